import numpy as np
import pytest
from scipy.integrate import solve_ivp

from hybridneat.problems import DoublePole
from hybridneat.runners import run

MASS, HALF = np.array([0.1, 0.01]), np.array([0.5, 0.05])


def lagrange(_, state, force):
    """Uniform rods on a cart, by their mass matrix rather than by Wieland's formulas."""
    angle, spin = state[1:3], state[4:]
    inertia = np.diag([1 + MASS.sum(), *(4 / 3 * MASS * HALF**2)])
    inertia[0, 1:] = inertia[1:, 0] = MASS * HALF * np.cos(angle)
    push = force + (MASS * HALF * spin**2 * np.sin(angle)).sum()
    torques = 9.8 * MASS * HALF * np.sin(angle) - 2e-6 * spin
    return np.r_[state[3:], np.linalg.solve(inertia, [push, *torques])]


def plain_trial(problem, network):
    state, memory = np.array([0, np.radians(4.5), 0, 0, 0, 0]), None
    for steps in range(problem.most_steps):
        senses = (state / [4.8, 0.52, 0.52, 2, 2, 2])[: problem.substrate.inputs]
        output, memory = network.step(senses, memory)
        state = solve_ivp(lagrange, (0, 0.02), state, args=(10.0 * output[0],), rtol=1e-8).y[:, -1]
        if abs(state[0]) > 2.4 or np.abs(state[1:3]).max() > np.radians(36):
            return state, steps
    return state, problem.most_steps


@pytest.mark.parametrize("velocities", [True, False])
def test_trials_match_an_independent_integration(velocities):
    problem = DoublePole(velocities=velocities, most_steps=25)
    weights = np.random.default_rng(0).normal(0, 0.5, (20, problem.substrate.link_count))
    networks = problem.substrate.networks(weights)
    for found, network in zip(problem.trials(networks), networks, strict=True):
        state, steps = plain_trial(problem, network)
        assert found[6] == steps
        np.testing.assert_allclose(found[:6], state, rtol=5e-3, atol=5e-3)


def test_an_evolved_controller_balances_the_independent_poles():
    result = run(
        DoublePole(most_steps=3000),
        "neat",
        target=3000,
        generations=500,
        weight_limit=20,
        seed=1,
    )
    assert plain_trial(DoublePole(most_steps=300), result.champion.network)[1] == 300
