import itertools
import math

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from hybridneat.plugins import Problem, Substrate
from hybridneat.problems import TargetWeights
from hybridneat.runners import run, statistics
from hybridneat.runners.analyses import compressibility, mutation_effects, mutation_history


@given(st.permutations(range(9)), st.integers(1, 8))
def test_p_and_effect_match_counting_every_split(values, size):
    def wins(chosen):
        return sum(a > b for a in chosen for b in values if b not in chosen)

    own = wins(values[:size])
    others = np.array([wins(chosen) for chosen in itertools.combinations(values, size)])
    found = statistics.compare(values[:size], values[size:])
    assert found["p"] == pytest.approx(
        min(1, 2 * min(np.mean(others <= own), np.mean(others >= own)))
    )
    assert found["effect"] == pytest.approx(own / (size * (9 - size)))


def test_direction_decides_gain_and_effect():
    assert statistics.compare([1, 1, 1], [4, 4, 4], sign=-1) == pytest.approx(
        {"median_a": 1, "median_b": 4, "gain": 75, "effect": 1, "p": 0.1}
    )
    assert statistics.compare([-1, -1], [-4, -4])["gain"] == 75
    assert statistics.compare([2, 2], [2, 2])["p"] == 1


def test_holm_by_hand():
    corrected = statistics.holm([0.04, math.nan, 0.01, 0.03, 0.005])
    np.testing.assert_allclose(corrected, [0.06, math.nan, 0.03, 0.06, 0.02])


@pytest.mark.parametrize(
    ("runs", "tests", "expected"),
    [
        (3, 1, "too few runs to tell"),
        (4, 1, "no significant difference"),
        (4, 2, "too few runs to tell"),
    ],
)
def test_too_few_runs_are_called_so(runs, tests, expected):
    row = {"p_holm": 0.2, "effect": 1, "runs_a": runs, "runs_b": runs}
    assert statistics.verdict(row, tests) == expected


def test_summaries_and_the_coverage_of_their_interval():
    summary = statistics.summarise([1, 2, 3, 4, 10])
    assert [summary[name] for name in ("median", "q1", "q3", "mean")] == [3, 2, 4, 4]
    assert summary["sem"] == pytest.approx(math.sqrt(12.5 / 5))
    assert math.isnan(statistics.summarise([1])["sem"])
    assert statistics.summarise([-math.inf, 1, 2])["median"] == 1
    samples = np.random.default_rng(0).normal(size=(150, 25))
    covered = [s["median_low"] < 0 < s["median_high"] for s in map(statistics.summarise, samples)]
    assert 0.88 < np.mean(covered) < 0.99


def test_regular_weights_compress_better():
    noise = np.random.default_rng(0).uniform(-3, 3, 800)
    assert compressibility(np.tile(noise[:20], 40)) > 0.9 > 0.7 > compressibility(noise)


def test_a_direct_mutation_changes_the_score_by_at_most_its_size():
    result = run(TargetWeights(), "ft-neat", population=20, generations=3, seed=1)
    effects = mutation_effects(result, 2000)
    assert len(effects) == pytest.approx(2000 * 0.8 * (1 - 0.999**81), rel=0.25)
    assert np.quantile(np.abs(effects), 0.9) <= 1.5 and effects.min() < 0 < effects.max()


@given(
    st.lists(st.integers(0, 3), min_size=2, max_size=6),
    st.lists(st.integers(0, 3), min_size=2, max_size=6),
)
def test_p_with_ties_is_that_of_scipys_permutation_method(a, b):
    exact = scipy.stats.mannwhitneyu(a, b, method=scipy.stats.PermutationMethod())
    assert statistics.compare(a, b)["p"] == pytest.approx(exact.pvalue)


@pytest.mark.parametrize(("runs", "solved"), [(6, 2), (10, 6), (50, 44)])
def test_solved_or_not_gives_fishers_exact_test(runs, solved):
    found = statistics.compare([1] * runs, [1] * solved + [0] * (runs - solved))["p"]
    assert found == pytest.approx(
        scipy.stats.fisher_exact([[runs, 0], [solved, runs - solved]]).pvalue
    )


def test_the_mutants_of_a_whole_run_are_paired_with_their_parents():
    options = {"population": 200, "generations": 6, "seed": 1}

    class Heavy(Problem):
        substrate = Substrate.grids(30, 30)

        def evaluate_batch(self, networks, rng):
            return np.abs(networks.weights).sum(axis=1)

    still = mutation_history(Heavy, "ft-neat", weight_mutation_probability=0, **options)
    assert (still["change"] == 1).all() and len(still) > 200
    mutants = mutation_history(Heavy, "ft-neat", **options)
    assert 0 < (mutants["score"] - mutants["parent"]).abs().max() < 9
    assert ((mutants["change"] > 1) == (mutants["score"] > mutants["parent"])).all()
