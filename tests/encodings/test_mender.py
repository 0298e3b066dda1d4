import numpy as np
import pytest

from hybridneat.encodings.searches.mender import Mender


def mend(score, start, *, turns, rows=100, noisy=False, seed=0):
    """Yield the mender after each turn."""
    rng = np.random.default_rng(seed)
    mender = Mender(start, 1.5, rng)
    mender.noisy = noisy
    for _ in range(turns):
        weights = mender.sample(rows, rng)
        assert (weights != weights[0]).sum(axis=1).max() <= 1
        mender.learn(weights, score(weights.astype(float), rng))
        yield mender


@pytest.mark.parametrize("seed", range(3))
def test_it_mends_more_weights_than_it_has_turns(seed):
    wanted = np.random.default_rng(seed).uniform(-2, 2, 200)

    def score(weights, rng):
        return -np.abs(weights - wanted).sum(axis=1)

    *_, last = mend(score, np.zeros(200), turns=50, rows=1000, seed=seed)
    assert np.abs(last.best - wanted).max() < 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_changes_that_clash_never_cost_it_its_best_network(seed):
    def score(weights, rng):  # any one weight can close the gap, so several together overshoot
        return -np.abs(weights.sum(axis=-1) - 5)

    scores = [score(one.best, None) for one in mend(score, np.zeros(60), turns=40, seed=seed)]
    assert scores == sorted(scores) and scores[-1] > -0.02


def test_under_noise_it_makes_the_changes_that_gain_and_few_others():
    wrong = [3, 50, 170]

    def score(weights, rng):
        draws = rng.normal(0, 0.1, weights.shape[1])  # all rows meet the same
        return 3 * np.minimum(weights[:, wrong], 0.3).sum(axis=1) + weights @ draws

    *_, last = mend(score, np.zeros(200), turns=25, noisy=True)
    assert last.mean[wrong].min() > 0.25 and np.count_nonzero(last.mean) < 25


def test_it_learns_from_the_rows_as_they_were_clipped():
    mender = Mender(np.zeros(5), 1.5, rng := np.random.default_rng(0))
    for _ in range(10):
        weights = np.clip(mender.sample(30, rng), -0.25, 0.25)
        mender.learn(weights, weights.sum(axis=1, dtype=float))
    assert mender.mean.tolist() == [0.25] * 5
