"""On a noisy problem, the champion is good rather than lucky, and its metric is honest."""

import random
import threading

import numpy as np
import pytest

from hybridneat.plugins import Problem, Substrate
from hybridneat.problems import BitMirroring
from hybridneat.runners import load, run

GRID = Substrate.grids(2, 2)
SOURCES = {
    "rng": lambda rng: rng.random(),
    "numpy": lambda rng: np.random.random(),  # noqa: NPY002
    "random": lambda rng: random.random(),
    "unseeded": lambda rng: np.random.default_rng().random(),
}
SEEDED = ["rng", "numpy", "random"]


class Weather(Problem):
    """A network is as good as its weights' sum. Some days are far better than others for all."""

    substrate = GRID
    source: str = "rng"

    def evaluate(self, network, rng):
        draw = SOURCES[self.source]
        shared = 0.5 if self.source == "unseeded" else 100
        return float(network.weights.sum()) + shared * (draw(rng) - 0.5)


@pytest.mark.parametrize("remember", [False, True])
@pytest.mark.parametrize("source", SEEDED)
def test_the_champion_is_the_best_network_and_not_the_luckiest_days(source, remember):
    class Watched(Weather):
        remember_scores = remember

        def observe(self, network):
            return {"quality": network.weights.sum()}

    options = {
        "population": 12,
        "generations": 40,
        "direct_mutation_rate": 0.5,
        "mutation_size": 0.1,
        "seed": 2,
    }
    result = run(Watched(source=source), "ft-neat", **options)
    quality, champion = result.history["quality"], result.champion
    assert quality.is_monotonic_increasing, "every network of a generation met the same draws"
    assert champion.weights.sum() == quality.max() > quality[result.history["score"].idxmax()]
    assert champion.metric != champion.score and champion.metric == result.retest()


def test_noise_that_nothing_seeds_is_found_too():
    options = {"population": 12, "generations": 40, "mutation_size": 0, "species_threshold": 99}
    champions = [
        run(Weather(source="unseeded"), "ft-neat", seed=s, **options).champion for s in range(25)
    ]
    # The luckiest of 480 scores is flattered by nearly 0.25. An honest mean is 0, within 0.03.
    assert abs(np.mean([one.metric - one.weights.sum() for one in champions])) < 0.15


@pytest.mark.parametrize("source", SEEDED)
def test_ties_are_not_broken_by_a_lucky_metric(source):
    class Coin(Problem):
        substrate = GRID

        def evaluate(self, network, rng):
            return 1.0

        def measure(self, network, rng):
            return np.mean([SOURCES[source](rng) < 0.7 for _ in range(10)])

    options = {"population": 4, "generations": 30}
    metrics = [run(Coin(), "ft-neat", seed=seed, **options).champion.metric for seed in range(30)]
    assert np.mean(metrics) == pytest.approx(0.7, abs=0.08)
    statuses = {run(Coin(), "ft-neat", seed=s, target=0.9, **options).status for s in range(8)}
    assert statuses == {"finished"}


@pytest.mark.parametrize("source", ["numpy", "random"])
def test_global_draws_repeat_on_any_workers_and_are_put_back(source, tmp_path):
    problem, options = Weather(source=source), {"population": 12, "generations": 9, "seed": 1}
    states = random.getstate(), np.random.get_state()[1].copy()  # noqa: NPY002
    expected = run(problem, **options)
    assert random.getstate() == states[0]
    assert np.array_equal(np.random.get_state()[1], states[1])  # noqa: NPY002
    for _ in range(3):
        run(
            problem,
            workers=2,
            out=tmp_path,
            callback=lambda row: row.generation % 3 == 2,
            **options,
        )
    assert load(tmp_path).history.equals(expected.history)
    assert load(tmp_path).champion.metric == expected.champion.metric


def test_another_threads_draws_are_not_taken_for_the_problems():
    def total(network):
        neighbour = threading.Thread(target=lambda: drawn.append(random.random()))
        neighbour.start()
        neighbour.join()
        return float(network.weights.sum())

    drawn, stop = [], threading.Event()
    (idle := threading.Thread(target=stop.wait)).start()
    try:
        result = run(total, substrate=GRID, population=6, generations=9, seed=1)
    finally:
        stop.set()
        idle.join()
    assert len(set(drawn)) == len(drawn) and result.history["evaluations"].iloc[-1] == 54


@pytest.mark.parametrize("seed", range(3, 9))
def test_a_target_is_reached_only_by_the_champion_that_is_returned(seed, tmp_path):
    problem, options = BitMirroring(size=3, row_regularity=0.5), {"population": 60, "seed": seed}
    result = run(problem, "hyperneat", generations=100, target=0.75, out=tmp_path, **options)
    if result.status == "target":
        assert result.champion.metric >= 0.75 and result.retest(metric_patterns=20_000) > 0.74
        assert load(tmp_path).champion.metric == result.champion.metric
        raised = run(problem, "hyperneat", generations=101, target=1.1, out=tmp_path, **options)
        assert (raised.status, len(raised.history)) == ("finished", 101)
    else:
        assert result.retest(metric_patterns=20_000) < 0.76


@pytest.mark.parametrize("remember", [False, True])
@pytest.mark.parametrize("noise", [0, 1])
def test_evaluations_are_counted(noise, remember):
    calls = []

    class Counted(Problem):
        substrate, remember_scores = GRID, remember

        def evaluate(self, network, rng):
            calls.append(self.generation)
            return float(network.weights.sum()) + (noise and rng.normal())

        def measure(self, network, rng):
            return 0.0

    history = run(
        Counted(), "ft-neat", population=10, generations=8, seed=1, direct_mutation_rate=0.2
    ).history
    looks = 4 * (remember and not noise)  # for noise, in generations 0, 1, 2 and 4
    assert history["evaluations"].iloc[-1] == len(calls) - looks
    assert np.sign(len(calls) - 80) == (1 if noise else -remember)
