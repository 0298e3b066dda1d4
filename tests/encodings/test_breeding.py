import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybridneat.encodings.breeding import Breeding, apportion, selection_weights
from hybridneat.encodings.direct import DirectEncoding
from hybridneat.encodings.species import Species
from hybridneat.plugins import Matings, Substrate
from hybridneat.plugins.search import Fitness

LINE = DirectEncoding(Substrate.grids(1, 1))


def on_a_line(*places):
    return {"weights": np.array(places, np.float32)[:, None]}


def species_of(genomes, **settings):
    species = Species(Breeding(**settings))
    species.assign(genomes, LINE.near, 0)
    return species


@given(st.lists(st.floats(0, 1e6), min_size=1, max_size=30), st.integers(2, 2000))
def test_offspring_shares_are_exact_and_proportional(shares, total):
    shares = np.array(shares)
    counts = apportion(shares, total, favoured=0)
    assert counts.sum() == total and counts[0] >= 1 and counts.min() >= 0
    if shares.sum() > 0:
        assert np.abs(counts - shares / shares.sum() * total).max() < 2


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=30))
def test_default_weights_ignore_sign_offset_and_scale(scores):
    scores = np.array(scores, float)
    expected = selection_weights(Fitness(scores))
    assert np.array_equal(selection_weights(Fitness(scores * 1e200 - 1e203)), expected)
    assert expected[scores.argmax()] == 1


def test_log_weights_do_not_overflow():
    scores = np.array([5000.0, 4999.0, -np.inf])
    assert selection_weights(Fitness(scores, scores * np.log(2))) == pytest.approx([1, 0.5, 0])


def test_an_individual_joins_the_first_species_in_reach_not_the_nearest():
    assert species_of(on_a_line(0, 7, 5.9, 12.9, 14)).labels.tolist() == [0, 1, 0, 1, 2]


@pytest.mark.parametrize(
    ("start", "target", "moved"), [(6, 8, 5.7), (6, 1, 6.3), (6, 2, 6), (0.5, 8, 0.25), (0.5, 1, 1)]
)
def test_the_threshold_moves_towards_the_target(start, target, moved):
    species = species_of(on_a_line(0, 100), species_threshold=start, species_target=target)
    assert species.threshold == pytest.approx(moved)


def test_selection_follows_the_method():
    genomes = on_a_line(*[0] * 500, *[100] * 500)
    scores, rng = np.arange(1000.0), np.random.default_rng(0)
    logs = np.log(np.repeat([1.0, 3.0], 500))
    mothers, fathers, mutable = species_of(genomes).select(genomes, Fitness(scores, logs), 0, rng)
    assert (mothers < 500).sum() == 250, "offspring follow the mean weight"
    assert set(np.r_[mothers, fathers]) <= {*range(400, 500), *range(900, 1000)}, "the best 20%"
    assert np.array_equal(mothers < 500, fathers < 500) and (mothers >= fathers).all()
    assert mothers[~mutable].tolist() == fathers[~mutable].tolist() == [499, 999]
    assert (mothers == fathers).mean() == pytest.approx(0.26, abs=0.04)


def test_a_stagnant_species_starves_unless_it_holds_the_champion_or_the_goal_changes():
    genomes, rng = on_a_line(*[0] * 50, *[100] * 50), np.random.default_rng(0)
    species, fitness = species_of(genomes), Fitness(np.repeat([1.0, 2.0], 50), np.zeros(100))

    def offspring_of_the_worse(generation):
        return (species.select(genomes, fitness, generation, rng).mothers < 50).sum()

    assert [offspring_of_the_worse(generation) for generation in (0, 14, 15)] == [50, 50, 0]
    species.forget_scores()
    assert offspring_of_the_worse(16) == 50


def test_direct_operators_have_the_methods_rates():
    encoding, rng = DirectEncoding(Substrate.grids(45, 45)), np.random.default_rng(0)
    parents = {"weights": np.repeat(np.float32([[0], [1]]), 2025, axis=1)}
    first, second = np.zeros(2000, int), np.ones(2000, int)
    crossed = encoding.vary(parents, Matings(first, second, first > 0), rng)["weights"]
    assert np.abs(crossed.mean(axis=0) - 0.5).max() < 0.05
    mutated = encoding.vary(parents, Matings(first, first, second > 0), rng)["weights"]
    assert (mutated != 0).mean() == pytest.approx(0.0008, rel=0.07)
    assert 1.49 < np.abs(mutated).max() <= 1.5
    assert np.abs(mutated[mutated != 0]).mean() == pytest.approx(0.75, rel=0.05)


@given(st.integers(1, 400), st.integers(0, 9))
def test_direct_distance_is_the_mean_difference(links, seed):
    encoding = DirectEncoding(Substrate.grids(links, 1))
    genomes, rows = encoding.create(9, np.random.default_rng(seed)), np.arange(9)
    expected = np.abs(genomes["weights"] - genomes["weights"][3]).mean(axis=1)
    np.testing.assert_allclose(encoding.distances(genomes, rows, genomes, 3), expected, rtol=1e-5)
    assert np.array_equal(encoding.near(genomes, rows, genomes, 3, 1.97), expected < 1.97)
