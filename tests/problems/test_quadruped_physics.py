"""The reduced engine against mechanics, and against PyBullet."""

import numpy as np
import pytest
from numba import njit
from scipy.spatial.transform import Rotation
from scipy.stats import spearmanr

from hybridneat.encodings.cppn import CPPNEncoding
from hybridneat.plugins.kernels.lanes import WIDTH
from hybridneat.problems import Quadruped
from hybridneat.problems.quadruped import bullet, contacts, reduced, robot, trial
from hybridneat.runners import run

REDUCED, BULLET = Quadruped(engine="reduced"), Quadruped()


def drive(rules, steps, height, speeds=(0,) * 12, velocity=(0, 0, 0)):
    """Return the states of a robot whose joints turn at fixed speeds."""
    state = np.zeros((reduced.ROWS, WIDTH), np.float32)
    state[trial.POSITION + 2], state[trial.ATTITUDE + 3] = height, 1
    state[trial.SPEED : trial.SPEED + 12] = np.array(speeds)[:, None]
    state[reduced.VELOCITY : reduced.VELOCITY + 3] = np.array(velocity)[:, None]
    table, states = np.zeros((12 * contacts.FIELDS, WIDTH), np.float32), []
    for _ in range(steps):
        states.append(_step(state, rules, table))
    return np.array(states)


@njit
def _step(state, rules, table):
    trial.place_legs(state)
    reduced.locate_torso(state)
    before = state[:, 0].copy()
    reduced.advance(state, rules, table)
    return before


def parts(state, rules):
    """Return each part's mass, inertia, place and orientation in the world, by plain kinematics."""
    torso, origin = Rotation.from_quat(state[trial.ATTITUDE : trial.ANGLE]), state[:3].astype(float)
    found = [(robot.TORSO_MASS, robot.torso_inertia.py_func(rules), origin, torso)]
    capsule = robot.SEGMENT_ACROSS, robot.SEGMENT_ACROSS, robot.SEGMENT_ALONG
    for leg, angles in enumerate(state[trial.ANGLE : trial.SPEED].reshape(4, 3)):
        hip, down = origin + torso.apply(robot.hip.py_func(rules, leg)), [0, 0, -0.075]
        upper = torso * Rotation.from_euler("YX", angles[:2])
        lower = upper * Rotation.from_euler("y", angles[2])
        found.append((robot.HIP_MASS, (0, 0, 0), hip, torso))
        found.append((0.5, capsule, hip + upper.apply(down) / 2, upper))
        found.append((0.5, capsule, hip + upper.apply(down) + lower.apply(down) / 2, lower))
    return found


def test_in_flight_the_centre_falls_freely_and_angular_momentum_stays_zero():
    rules = REDUCED.with_settings(step=0.001).rules
    speeds = np.random.default_rng(0).uniform(-6, 6, 12)
    states = drive(rules, 301, height=1.0, speeds=speeds)
    start, before, after = (parts(states[step], rules) for step in (0, 290, 300))

    def centre(pieces):
        return sum(mass * place for mass, _, place, _ in pieces) / robot.MASS

    assert centre(after) - centre(start) == pytest.approx([0, 0, -9.8 * 0.3**2 / 2], abs=2e-3)
    momenta = []
    for (mass, inertia, old, was), (_, _, new, now) in zip(before, after, strict=True):
        orbit = mass * np.cross(old - centre(before), new - centre(after)) / 0.01
        momenta.append(orbit + was.apply(inertia * (was.inv() * now).as_rotvec()) / 0.01)
    assert np.linalg.norm(sum(momenta)) < 0.01 * sum(map(np.linalg.norm, momenta))
    assert Rotation.from_quat(states[300, trial.ATTITUDE : trial.ANGLE]).magnitude() > 0.01


def test_standing_still_the_ground_carries_exactly_the_weight():
    last = drive(REDUCED.rules, 400, height=0.17)[-1]
    assert last[:3] == pytest.approx([0, 0, 0.17], abs=1e-3)
    carried = last[reduced.IMPULSE : reduced.IMPULSE + 12].reshape(4, 3).sum(axis=0)
    assert carried == pytest.approx([0, 0, robot.MASS * 9.8 * 0.005], abs=5e-3)


@pytest.mark.parametrize("friction", [0.1, 0.3])
def test_a_sliding_robot_slows_by_friction_times_gravity(friction):
    rules = REDUCED.with_settings(friction=friction).rules
    speeds = drive(rules, 41, height=0.17, velocity=(2, 0, 0))[:, reduced.VELOCITY]
    assert speeds[0] - speeds[40] == pytest.approx(friction * 9.8 * 0.2, rel=0.03)


def test_without_friction_the_centre_of_mass_cannot_travel():
    rules = REDUCED.with_settings(friction=0).rules
    states = drive(rules, 60, height=0.17, speeds=[3, 1, -2] * 4)
    assert np.abs(states[:, reduced.CENTRE : reduced.CENTRE + 2]).max() < 1e-6


@pytest.fixture(scope="module")
def first_generation():
    encoding = CPPNEncoding(REDUCED.substrate)
    return encoding.express(encoding.create(450, np.random.default_rng(1)))


def test_both_engines_fly_alike(first_generation):
    for network in first_generation[:5]:
        ours, reference = (problem.trace(network) for problem in (REDUCED, BULLET))
        flight = slice(min(ours.touch.any(axis=1).argmax(), reference.touch.any(axis=1).argmax()))
        for name in ("position", "attitude", "angles"):
            assert getattr(ours, name)[flight] == pytest.approx(
                getattr(reference, name)[flight], abs=5e-3
            )


def test_first_generations_rank_and_fall_as_in_pybullet(first_generation):
    ours, reference = REDUCED.trials(first_generation), BULLET.trials(first_generation)
    assert spearmanr(ours.distance, reference.distance).statistic > 0.9
    assert np.mean((ours.ending == "fell") == (reference.ending == "fell")) > 0.94


def test_touch_is_what_pybullet_finds_within_a_millimetre(first_generation):
    world, seen = bullet.World(), set()
    for network in first_generation[:8]:
        trace, body = BULLET.trace(network), world.build(BULLET.rules)
        for step in range(0, len(trace.time), 3):
            world.call(
                "resetBasePositionAndOrientation", body, trace.position[step], trace.attitude[step]
            )
            for joint, angle in enumerate(trace.angles[step].ravel()):
                world.call("resetJointState", body, joint, angle)
            links = {
                point[3]
                for point in world.call("getClosestPoints", body, 0, 0.001)
                if point[8] < 0.001
            }
            assert [3 * leg + 2 in links for leg in range(4)] == list(trace.touch[step])
            seen.add(tuple(trace.touch[step]))
    assert len(seen) > 3


def test_hyperneats_gaits_beat_ft_neats_and_carry_over_to_pybullet():
    def champions(algorithm):
        runs = [run(REDUCED, algorithm, generations=90, seed=seed) for seed in range(3)]
        return REDUCED.substrate.networks([result.champion.weights for result in runs])

    walkers = champions("hyperneat")
    distances = REDUCED.trials(walkers).distance
    assert np.median(distances) > max(
        2, 1.5 * np.median(REDUCED.trials(champions("ft-neat")).distance)
    )
    assert np.median(BULLET.trials(walkers).distance / distances) > 0.6
