import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from hybridneat.encodings.cppn import CPPNEncoding, NEATEncoding
from hybridneat.plugins import SettingError
from hybridneat.problems import Quadruped
from hybridneat.problems.quadruped import Trace, gait_class
from hybridneat.runners import load, run

ENGINES = pytest.mark.parametrize("engine", ["pybullet", "reduced"])


def controller(problem, *paths):
    """Return a network in which each (input, output, gain) path has a hidden neuron of its own."""
    weights = np.zeros((2, 20, 20))
    for hidden, (source, target, gain) in enumerate(paths):
        weights[0, source, hidden], weights[1, hidden, target] = 3, gain
    return problem.substrate.network(weights.ravel())


@ENGINES
def test_a_trial_does_not_depend_on_the_others(engine):
    problem, rng = Quadruped(engine=engine, duration=1), np.random.default_rng(0)
    for encoding in (CPPNEncoding(problem.substrate), NEATEncoding(problem.substrate)):
        networks, order = encoding.express(encoding.create(40, rng)), rng.permutation(40)
        distances = problem.trials(networks).distance
        assert np.array_equal(problem.trials(networks[order]).distance, distances[order])
        assert problem.trace(networks[33]).distance == distances[33] > 0


@ENGINES
def test_a_grown_copy_of_a_network_moves_as_the_original(engine):
    problem = Quadruped(engine=engine, duration=0.5)
    weights = np.array(
        [controller(problem, (19, 0, gain), (8, 6, 0.2)).weights for gain in (0.3, -0.3)]
    )
    encoding = NEATEncoding(problem.substrate)
    grown = problem.trials(encoding.express(encoding.from_weights(weights))).distance
    assert grown == pytest.approx(
        problem.trials(problem.substrate.networks(weights)).distance, abs=1e-4
    )


@ENGINES
def test_both_early_stops_and_the_hips_range(engine):
    problem = Quadruped(engine=engine, duration=3)
    standing = problem.trace(controller(problem))
    assert (standing.ending, len(standing.time)) == ("time", 601) and standing.touch[-1].all()
    folding = controller(problem, *[(5 * leg + 2, 5 * leg + 2, 3) for leg in range(4)], (19, 2, 1))
    fallen = problem.trace(folding)
    knees = [Rotation.from_quat(fallen.attitude[-1]).apply(at) for at in fallen.joints[-1, :, 1]]
    assert fallen.ending == "fell" and fallen.position[-1, 2] + np.min(knees, axis=0)[2] < 0.021

    # All 12 joints follow the clock, whose period is 0.754 s, and change direction twice in each.
    joints = [5 * leg + joint for leg in range(4) for joint in range(3)]
    waving = controller(problem, *[(19, joint, 0.2) for joint in joints])
    worn = problem.with_settings(direction_changes=4 * 12).trace(waving)
    assert worn.ending == "worn" and worn.time[-1] == pytest.approx(2 * 0.754, abs=0.06)

    pushed = problem.trace(controller(problem, (8, 0, 3), (13, 0, 3), (18, 0, 3)))
    assert pushed.angles[:, 0, 0].max() == pytest.approx(np.pi / 2, abs=0.02)


@ENGINES
def test_a_servo_closes_on_its_error_at_twice_the_gap_a_second(engine):
    problem = Quadruped(engine=engine, faulty_joints=8).instance(5)
    assert np.count_nonzero(problem.faults) == 8 and np.abs(problem.faults).max() <= np.radians(2.5)
    falling = problem.trace(controller(problem)).angles[12].ravel()
    assert falling == pytest.approx(problem.faults * (1 - (1 - 2 * 0.005) ** 12), abs=5e-5)
    assert not np.array_equal(problem.faults, problem.instance(6).faults)


@ENGINES
def test_the_authors_wiring_has_a_faster_clock_other_motors_and_roll_first(engine):
    ours, theirs = (Quadruped(engine=engine, duration=1, authors_wiring=w) for w in (False, True))
    knee = theirs.trace(controller(theirs, (19, 4, 0.2))).angles[:, 0, 2]
    peaks = np.flatnonzero(np.diff(np.sign(np.diff(knee[30:]))) < 0)
    assert np.diff(peaks) * 0.005 == pytest.approx(2 * np.pi * 0.05, abs=0.015) and len(peaks) > 1

    # Without the clock, the same controller differs only in where its neurons stand.
    first = ours.trace(controller(ours, (3, 1, 1), (8, 7, 1), (4, 12, 3), (9, 16, -3)))
    second = theirs.trace(controller(theirs, (3, 2, 1), (8, 9, 1), (9, 14, 3), (4, 17, -3)))
    assert (
        np.array_equal(first.angles, second.angles) and np.abs(first.angles[:, 2, 2]).max() > 0.01
    )


@ENGINES
def test_the_final_distance_is_where_the_torso_ends(engine):
    problem = Quadruped(engine=engine, duration=1, margins=False, final_distance=True)
    swaying = controller(problem, *[(19, 5 * leg, 0.5) for leg in range(4)])
    trace = problem.trace(swaying)
    distances = np.hypot(*trace.position[:, :2].T)
    assert trace.distance == pytest.approx(distances[-1], rel=1e-5)
    greatest = problem.with_settings(final_distance=False).trace(swaying).distance
    assert greatest == pytest.approx(distances.max(), rel=1e-5) and greatest > 1.01 * trace.distance


def test_margins_only_withhold_distance():
    problem = Quadruped(engine="reduced")
    encoding = CPPNEncoding(problem.substrate)
    networks = encoding.express(encoding.create(300, np.random.default_rng(0)))
    strict, plain = problem.trials(networks), problem.with_settings(margins=False).trials(networks)
    assert np.array_equal(strict.seconds, plain.seconds)
    assert (strict.distance <= plain.distance).all() and (strict.distance < plain.distance).any()


def test_geometries_move_only_coordinates():
    def inputs(seed=0, **settings):
        return Quadruped(engine="reduced", **settings).instance(seed).substrate.layers[0]

    for geometry, dimensions in (("1-d", 1), ("2d", 2), ("3d", 3), ("prys-row", 2)):
        assert np.unique(inputs(geometry=geometry), axis=0).shape == (20, dimensions)
    assert inputs(geometry="prys-row")[4::5, 1].tolist() == [1] * 4
    assert inputs(leg_order="FL-FR-BL-BR")[::5, 1].argsort().tolist() == [0, 3, 1, 2]
    assert sorted(inputs(scramble=True).tolist()) == sorted(inputs().tolist())
    assert not np.array_equal(inputs(1, scramble=True), inputs(2, scramble=True))
    assert np.array_equal(inputs(1, scramble_seed=4), inputs(2, scramble_seed=4))
    assert inputs(geometry=list(range(20)))[:, 0].tolist() == list(range(20))
    for bad in ({"geometry": "4d"}, {"geometry": [1, 2]}, {"leg_order": "FL-FL-BR-FR"}):
        with pytest.raises(SettingError, match=next(iter(bad))):
            inputs(**bad)


@pytest.mark.parametrize(
    ("phases", "sizes", "expected"),
    [
        ((0, 10, -15, 20), (1, 1, 0.8, 1), "four-way"),
        ((0, 0, 180, 180), (1, 1, 1, 1), "left-right"),
        ((0, 170, 190, 0), (1, 1, 1, 1), "front-back"),
        ((0, 90, 200, 0), (1, 0, 0, 1), "front-back"),
        ((0, 180, 0, 180), (1, 1, 1, 1), "diagonal"),
        ((0, 0, 0, 180), (1, 1, 1, 1), "one leg out (FR)"),
        ((0, 90, 180, 270), (1, 1, 1, 1), "irregular"),
        ((0, 0, 0, 0), (0, 0, 0, 0), "none"),
    ],
)
def test_gait_classes(phases, sizes, expected):
    time = np.arange(1200) * 0.005
    angles = np.random.default_rng(0).normal(0, 0.005, (1200, 4, 3))
    angles[:, :, 1] += np.array(sizes) * np.sin(time[:, None] / 0.12 + np.radians(phases))
    assert gait_class(Trace(time, None, None, angles, None, None, 0, "time")) == expected


def test_time_until_falling_goes_beyond_the_trial():
    problem = Quadruped(engine="reduced", duration=1, direction_changes=2)
    assert problem.time_until_falling(controller(problem, (19, 2, 0.1)), limit=8) == 8


def test_replay_and_report_from_the_command(cli, tmp_path):
    options = ["--population", 30, "--generations", 8, "--seed", 1, "--out", "walk"]
    assert (
        cli(
            "run", "quadruped", "--set", "engine=reduced", "--set", "duration=1", *options
        ).returncode
        == 0
    )
    assert cli("replay", "walk").returncode == 0
    with Image.open(tmp_path / "walk" / "replay.gif") as animation:
        assert animation.n_frames > 5
    assert (tmp_path / "walk" / "gait.png").exists()
    assert cli("report", "walk").returncode == 0
    in_pybullet = load(tmp_path / "walk").retest(engine="pybullet")
    page = (tmp_path / "walk" / "report.html").read_text()
    assert "pybullet distance" in page and f"<td>{in_pybullet:.4g}</td>" in page


def test_workers_and_remembered_scores_change_nothing_in_pybullet():
    problem, options = Quadruped(duration=0.4), {"population": 12, "generations": 4, "seed": 1}
    history = run(problem, **options).history
    assert history.equals(run(problem, workers=2, **options).history)
    problem.remember_scores = False
    forgetful = run(problem, **options).history
    assert history.pop("evaluations").iloc[-1] < forgetful.pop("evaluations").iloc[-1]
    assert history.equals(forgetful)


def test_all_else_works_without_pybullet(script):
    printed = script(
        "import sys; sys.modules['pybullet'] = None\n"
        "from hybridneat.problems import Quadruped\n"
        "from hybridneat.runners import run\n"
        "result = run(Quadruped(engine='reduced', duration=1), population=4, generations=2)\n"
        "print(sorted(result.problem.analyse(result.champion.network)))\n"
        "try: Quadruped()\n"
        "except ImportError as error: print(error)\n"
    )
    assert "['gait', 'seconds_until_falling']" in printed and ".[quadruped]" in printed


def test_a_users_own_pybullet_calls_do_not_reach_our_world(script):
    source = """
import numpy as np, pybullet
from hybridneat.problems import Quadruped

problem = Quadruped(duration=0.5)
networks = problem.substrate.networks(np.random.default_rng(0).normal(size=(2, 800)))
before = problem.trials(networks).distance
print(pybullet.connect(pybullet.DIRECT))
pybullet.setPhysicsEngineParameter(numSolverIterations=1)
pybullet.disconnect()
print((problem.trials(networks).distance == before).all())
"""
    assert script(source).split()[-2:] == ["0", "True"]


@pytest.mark.parametrize("engine", ["pybullet", "reduced"])
def test_a_recurrent_controller_uses_its_memory_and_starts_each_trial_without(engine):
    plain, recurrent = (Quadruped(engine=engine, duration=0.5, recurrent=r) for r in (False, True))
    rng, links = np.random.default_rng(0), plain.substrate.link_count
    weights = rng.normal(0, 0.3, (20, recurrent.substrate.link_count))
    scores = recurrent.evaluate_batch(recurrent.substrate.networks(weights), rng)
    assert np.array_equal(
        scores[::-1], recurrent.evaluate_batch(recurrent.substrate.networks(weights[::-1]), rng)
    )
    expected = plain.evaluate_batch(plain.substrate.networks(weights[:, :links]), rng)
    assert not np.allclose(scores, expected)
    weights[:, links:] = 0
    assert recurrent.evaluate_batch(recurrent.substrate.networks(weights), rng) == pytest.approx(
        expected
    )
