"""Target Weights and Bit Mirroring, with small seeded versions of the papers' claims."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridneat.plugins.runtime.scoring import measure, score
from hybridneat.problems import BitMirroring, TargetWeights
from hybridneat.runners import run


def median(problem, algorithm, seeds=3, **settings):
    runs = [run(problem, algorithm, seed=seed, **settings) for seed in range(seeds)]
    return np.median([result.champion.metric for result in runs])


@given(st.integers(2, 5), st.floats(0.2, 1), st.integers(0, 99))
def test_the_regular_fraction_of_targets_shares_one_value(size, regularity, seed):
    problem = TargetWeights(size=size, regularity=regularity).instance(seed)
    assert np.unique(problem.targets, return_counts=True)[1].max() == round(regularity * size**4)
    assert np.abs(problem.targets).max() <= 3
    network = problem.substrate.network(problem.targets + 0.25)
    assert measure(problem, network, 0).scores.item() == pytest.approx(0.25, abs=1e-6)


@given(st.integers(1, 9), st.floats(0, 1), st.floats(0, 1), st.integers(0, 99))
def test_bit_targets_are_a_permutation_that_keeps_its_holds(size, columns, rows, seed):
    problem = BitMirroring(size=size, column_regularity=columns, row_regularity=rows).instance(seed)
    inputs, targets = np.arange(size**2), problem.targets
    assert sorted(targets) == list(inputs)
    assert (targets % size == inputs % size).sum() >= round(columns * size**2)
    assert (targets // size == inputs // size).sum() >= round(rows * size**2)
    ideal = np.eye(size**2)[targets].ravel()
    assert score(problem, problem.substrate.networks([ideal, -ideal]), 0).scores.tolist() == [
        10 * size**2,
        0,
    ]


def test_unheld_targets_go_anywhere():
    problem = BitMirroring(column_regularity=0, row_regularity=0)
    in_column = [problem.instance(seed).targets % 7 == np.arange(49) % 7 for seed in range(60)]
    assert np.mean(in_column) == pytest.approx(1 / 7, abs=0.02)


def test_patterns_are_shared_within_a_generation_and_fresh_in_the_next():
    problem = BitMirroring()
    twins = problem.substrate.networks([np.random.default_rng(0).normal(size=2401)] * 2)
    scores = np.array([score(problem, twins, generation).scores for generation in range(5)])
    assert (scores[:, 0] == scores[:, 1]).all() and len(set(scores[:, 0])) > 2


def test_hyperneat_gains_from_regularity_and_ft_neat_is_blind_to_it():
    """Section 3.2."""
    errors = {
        name: [median(TargetWeights(regularity=r), name, generations=150) for r in (0, 0.5, 0.9, 1)]
        for name in ("hyperneat", "ft-neat")
    }
    assert errors["hyperneat"] == sorted(errors["hyperneat"], reverse=True)
    assert errors["hyperneat"][-1] < 0.001
    assert max(errors["ft-neat"]) < min(1.5 * min(errors["ft-neat"]), errors["hyperneat"][1] / 10)


def test_hybrid_beats_both_parts_at_generation_250():
    """Section 5.3.1."""
    problem = TargetWeights(regularity=0.9)
    hybrid, *parts = (
        median(problem, a, generations=250) for a in ("hybrid", "hyperneat", "ft-neat")
    )
    assert hybrid < min(parts) / 3


def test_hyperneat_solves_regular_bit_mirroring_and_declines_without_regularity():
    """Section 3.1."""
    options = {"generations": 200, "target": 1.0}
    regular = median(BitMirroring(size=5), "hyperneat", **options)
    rows_only = median(BitMirroring(size=5, column_regularity=0), "hyperneat", **options)
    assert regular > 0.97 > 0.9 > rows_only > median(BitMirroring(size=5), "ft-neat", **options)


def test_hybrid_wins_on_bit_mirroring_of_intermediate_regularity():
    """Section 5.3.2."""
    problem, options = (
        BitMirroring(size=5, column_regularity=0.6),
        {"generations": 300, "switch": 150},
    )
    assert median(problem, "hybrid", **options) > median(problem, "hyperneat", **options) + 0.03


def test_bit_mirroring_scores_many_draws_at_once_as_it_does_one_by_one():
    problem = BitMirroring(size=4, column_regularity=0.5).instance(1)
    weights = np.random.default_rng(0).uniform(-3, 3, problem.substrate.link_count)
    network, seeds = problem.substrate.network(weights), range(7)
    singly = [problem.evaluate_batch(network.batch, np.random.default_rng(s))[0] for s in seeds]
    together = problem.evaluate_draws(network, [*map(np.random.default_rng, seeds)])
    assert together.tolist() == singly and len({*singly}) > 1
