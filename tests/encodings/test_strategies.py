import numpy as np
import pytest
from deap import cma
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridneat.encodings.direct.individual import Population
from hybridneat.encodings.searches.sampling import Mirrored, SeparableCMA, unit_steps
from hybridneat.plugins import Phase, SettingError, Substrate
from hybridneat.problems import TargetWeights
from hybridneat.runners import Optimizer, run


def advance(strategy, score, size, turns, seed=0):
    rng = np.random.default_rng(seed)
    for _ in range(turns):
        rows = strategy.sample(size, rng)
        strategy.learn(rows, score(rows.astype(float)))
    return strategy


def sphere(rows):
    return -np.square(rows).sum(axis=1)


def test_separable_cma_keeps_pace_with_deaps_full_cma_on_a_sphere():
    theirs, rng = cma.Strategy(np.ones(20), 0.5, lambda_=20), np.random.default_rng(0)
    for _ in range(100):
        rows = theirs.centroid + theirs.sigma * rng.standard_normal((20, 20)) @ theirs.BD.T
        theirs.update(list(Population(rows.astype(np.float32), sphere(rows))))
    ours = advance(SeparableCMA(np.ones(20), np.full(20, 0.5)), sphere, 21, 100)
    rates = [np.log(np.linalg.norm(mean) / 20**0.5) for mean in (ours.mean, theirs.centroid)]
    assert rates[0] / rates[1] == pytest.approx(1, abs=0.25)


def test_separable_cma_learns_steps_that_undo_an_ellipsoids_axes():
    axes = np.logspace(0, 3, 10)
    found = advance(SeparableCMA(np.ones(10), np.ones(10)), lambda x: sphere(x * axes), 21, 100)
    assert np.ptp(np.log10(found.steps * axes)) < 0.6
    assert np.abs(found.mean * axes).max() < 0.01


def test_separable_cma_has_no_drift_when_selection_is_random():
    noise, start = np.random.default_rng(1), (np.zeros(50), np.ones(50))
    runs = (advance(SeparableCMA(*start), lambda x: noise.random(21), 21, 40, s) for s in range(20))
    assert abs(np.mean([np.log(one.steps) for one in runs])) < 0.25


def test_mirrored_steps_come_to_rest_at_a_symmetric_optimum_without_shrinking():
    found = advance(Mirrored(np.full(10, 3), np.ones(10)), sphere, 101, 200)
    assert np.abs(found.average).max() < 1e-4 and (found.steps == 1).all()


def mirrored(mean, **traits):
    strategy = Mirrored(mean, np.ones(len(mean)))
    vars(strategy).update(traits)
    return strategy


def test_gliding_goes_further_up_a_slope_on_steps_of_half_the_size():
    plain, gliding = (
        advance(mirrored(np.zeros(5), glides=glides), lambda x: x[:, 0], 41, 200)
        for glides in (False, True)
    )
    assert gliding.mean[0] / plain.mean[0] == pytest.approx(0.5 / (1 - 0.6), rel=0.03)
    rows = gliding.sample(2001, np.random.default_rng(0))[1:]
    assert (rows - gliding.mean).std() == pytest.approx(0.5, rel=0.03)


def test_settling_comes_nearer_to_an_optimum_in_noise():
    def distance(settles):
        noise, strategy = np.random.default_rng(1), mirrored(np.ones(10), settles=settles)
        advance(strategy, lambda x: sphere(x) + noise.normal(0, 20, len(x)), 21, 400)
        return np.linalg.norm(strategy.mean)

    assert distance(True) < distance(False) / 2


def test_where_scores_say_nothing_weights_decay_geometrically():
    found = advance(mirrored(np.full(3, 8), decay=0.5), lambda x: np.zeros(len(x)), 9, 3)
    assert found.mean.tolist() == [1, 1, 1]


@pytest.mark.parametrize(("score", "shrinks"), [(sphere, True), (lambda x: x[:, 0], False)])
def test_calibration_shrinks_steps_only_where_smaller_is_clearly_better(score, shrinks):
    strategy = Mirrored(np.zeros(30), np.ones(30))
    strategy.calibrating = True
    steps = advance(strategy, score, 33, 20).steps
    assert (steps < 0.1).all() if shrinks else (steps == 1).all()
    assert not strategy.calibrating


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.sampled_from([Mirrored, SeparableCMA]),
    st.lists(
        st.sampled_from([-np.inf, -1e300, 0, 0, 1, 2, 1e300, np.inf]), min_size=3, max_size=12
    ),
)
def test_no_scores_make_a_strategy_lose_its_way(kind, scores):
    found = advance(kind(np.zeros(4), np.ones(4)), lambda x: np.array(scores), len(scores), 5)
    assert np.isfinite(found.sample(5, np.random.default_rng(0))).all()


@pytest.mark.parametrize("fan_in", [None, "sqrt", "mean"])
def test_a_unit_step_moves_every_neurons_sum_by_one(fan_in):
    substrate = Substrate.grids(99, 3, bias=1.0, activation="identity", fan_in=fan_in)
    weights = unit_steps(substrate) * np.random.default_rng(0).standard_normal((2000, 300))
    assert substrate.networks(weights).activate(np.ones(99)).std() == pytest.approx(1, abs=0.03)


def test_sep_cma_es_climbs_on_100_000_weights():
    substrate = Substrate.grids(1000, 100)
    optimizer = Optimizer(substrate, "sep-cma-es", population=20, generations=6, seed=1)
    while not optimizer.done:
        optimizer.tell(optimizer.ask().weights.sum(axis=1))
    assert optimizer.result.history["median_score"].diff().mean() > 5


@pytest.mark.parametrize("search", ["sep-cma-es", "mirrored-es"])
def test_a_strategy_refines_what_cppns_found_within_the_weight_limit(search):
    schedule, problem = [Phase("cppn"), Phase(search, "to-direct")], TargetWeights(size=2)
    result = run(problem, schedule, population=40, generations=150, switch=10, seed=1)
    assert result.champion.metric < result.before_switch.metric / 5
    assert np.abs(result.champion.weights).max() <= 3


@pytest.mark.parametrize("algorithm", ["sep-cma-es", "recommended"])
def test_a_population_too_small_to_sample_is_refused(algorithm):
    with pytest.raises(SettingError, match="at least 4"):
        run(TargetWeights(), algorithm, population=3)
