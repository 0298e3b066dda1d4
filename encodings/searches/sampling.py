"""Evolution strategies: normal distributions over weights that move towards good scores.

Each gives any number of rows at a time, of which the first is its best guess, and learns from those
rows alone. So its arrays are all of its state, and rows may have been clipped in between. No sum
goes through BLAS, whose rounding depends on its number of threads.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from hybridneat.plugins.evaluation import Numbers
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.networks.layers import Layers
from hybridneat.plugins.search import Memory

_LEAST_STEP, _MOST_STEP, _MOST_DEVIATIONS = 1e-12, 1e6, 6.0
_CALIBRATION, _CLEAR_TREND = (3, 12), -0.5  # its fewest and most turns, and what keeps it going
BOUND = 1e150  # scores are held within this, so that their squares are finite
_MOST_LAG = 10  # the worst score counts as at most so many times the best one's lead behind
_MOMENTUM, _GLIDING_STEP = 0.6, 0.5  # without noise: what it keeps of its last move, and of a step
_SETTLING = 16  # under noise: the pairs for each weight after which it moves half as far
# A move's agreement with the path counts in standard deviations, of which it may lack the slack.
_BRAKING, _SLACK, _LEAST_HELD, _PATH_TURNS = 0.06, 0.4, 0.02, 5
_GAINS = 1.5  # its pairs are scaled by up to e to this power, either way


def unit_steps(substrate: Layers) -> Numbers:
    """Return a step for each link with which all of a neuron's links move its sum by about 1."""
    targets = substrate.links.target[: substrate.blocks[-1].stop]
    links = np.bincount(targets)[targets]
    steps = np.ones(substrate.link_count)
    steps[: len(targets)] = 1 / (np.sqrt(links) * substrate.response(links))
    return steps


def _log_ranks(size: int) -> tuple[Numbers, Numbers]:
    """Return weights for the better half, best first, that sum to 1, and for the worse to -1."""
    raw = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
    better, worse = np.maximum(raw, 0), np.minimum(raw, 0)
    return better / better.sum(), worse / -worse.sum()


def _by_rank(scores: Numbers, weights: Numbers) -> Numbers:
    """Give each score the weight of its rank. Those that tie share theirs."""
    ordered, totals = np.sort(-scores), np.concatenate([[0], np.cumsum(weights)])
    first, last = (np.searchsorted(ordered, -scores, side) for side in ("left", "right"))
    return (totals[last] - totals[first]) / (last - first)


def _ramp(pairs: int) -> Numbers:
    """Return numbers from -1 to 1, once for the plus rows and once for the minus rows."""
    return np.tile(np.linspace(-1, 1, pairs) * (pairs > 1), 2)


def _weighted_sum(weights: Numbers, rows: Floats) -> Numbers:
    return np.einsum("i,ij->j", weights.astype(np.float32), rows).astype(float)


class Storable:
    """An object whose attributes are arrays and numbers."""

    def memory(self) -> Memory:
        return {name: np.array(value) for name, value in vars(self).items()}

    @classmethod
    def restored(cls, memory: Memory) -> Self:
        own = cls.__new__(cls)
        vars(own).update({name: a.copy() if a.ndim else a.item() for name, a in memory.items()})
        return own


class Strategy(Storable, ABC):
    """Starts at `mean`, with a deviation of `steps` for each weight."""

    def __init__(self, mean: Any, steps: Numbers) -> None:
        self.mean, self.steps = np.array(mean, float), steps

    @classmethod
    def near_zero(cls, steps: Numbers, rng: np.random.Generator) -> Self:
        """At zero itself, a step and its mirror image would often be the same network."""
        return cls(steps * rng.standard_normal(len(steps)), steps)

    @abstractmethod
    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Return three or more rows of weights, of which the first is its best guess."""

    @abstractmethod
    def learn(self, weights: Floats, scores: Numbers) -> None:
        """Move, given the scores of the last rows that it sampled."""


class Mirrored(Strategy):
    """Tries each step in both directions, and moves along those that did better one way.

    Its steps do not shrink as it closes in, so it does not settle in the first dip, or in noise. It
    hovers instead, and its best guess is an average of its latest means.

    While it is `calibrating`, each pair is also scaled as a whole. For as long as the smaller pairs
    clearly do better, the mean and the steps shrink together.

    Attributes:
        glides: whether it tries smaller steps, and makes a part of its last `move` again.
        settles: whether it moves less far, the more `pairs` it has tried.
        pace: how far it moves before it has settled, as a factor.
        brakes: whether it moves less far, by the factor `held`, while its moves undo its `path`.
        decay: the part by which the mean shrinks in a turn.
    """

    glides, settles, pace, decay, pairs = False, False, 1.0, 0.0, 0
    brakes, held = False, 1.0
    move: Any = 0.0
    path: Any = 0.0

    def __init__(self, mean: Any, steps: Numbers) -> None:
        super().__init__(mean, steps)
        self.average, self.turns, self.calibrating, self.trend = self.mean, 0, False, 0.0

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        pairs, rows = (size - 1) // 2, np.empty((size, len(self.mean)), np.float32)
        steps = rng.standard_normal((pairs, len(self.mean)), np.float32)
        steps *= (self.steps * _GLIDING_STEP**self.glides).astype(np.float32)
        rows[:], rows[0] = self.mean.astype(np.float32), self.average
        rows[-2 * pairs : -pairs] += steps
        rows[-pairs:] -= steps
        if self.calibrating:
            rows[-2 * pairs :] *= np.exp(_GAINS * _ramp(pairs), dtype=np.float32)[:, None]
        return rows

    def utilities(self, scores: Numbers) -> Numbers:
        """Return how far to go along each pair's step, from (2, pairs) scores.

        As in Augmented Random Search (Mania, Guy and Recht 2018), the better half of the pairs
        count, by their differences over their deviation. A failure must not drown those.
        """
        scores = np.clip(scores, -BOUND, BOUND)
        middle = np.sort(scores, axis=None)[scores.size // 2]
        if (lead := scores.max() - middle) > 0:
            scores = np.maximum(scores, middle - _MOST_LAG * lead)
        kept = np.argsort(-scores.max(axis=0), kind="stable")[: max(1, scores.shape[1] // 2)]
        utilities, deviation = np.zeros(scores.shape[1]), scores[:, kept].std()
        if deviation > 0:
            utilities[kept] = (scores[0, kept] - scores[1, kept]) / (len(kept) * deviation)
        return utilities

    def learn(self, weights: Floats, scores: Numbers) -> None:
        pairs, self.turns = (len(scores) - 1) // 2, self.turns + 1
        plus, minus = weights[-2 * pairs :].reshape(2, pairs, -1)
        utilities = self.utilities(scores[-2 * pairs :].reshape(2, pairs))
        self.pairs += pairs
        pace = 1 / (
            1 / (self.pace * self.held) + self.settles * self.pairs / (_SETTLING * len(self.mean))
        )
        move = pace * _weighted_sum(utilities / 2, plus - minus)
        if self.brakes:
            self._brake(move / self.steps)
        self.move = move + _MOMENTUM * self.move if self.glides else move
        self.mean = (1 - pace * self.decay) * self.mean + self.move
        if self.calibrating:
            self._calibrate(scores[-2 * pairs :])
        rate = np.clip(15 / self.turns, 0.1, 0.5)  # it reaches back two turns at first, later ten
        self.average = self.average + rate * (self.mean - self.average)

    def _brake(self, move: Numbers) -> None:
        """With many more weights than pairs, most of a move is chance, and later ones undo it."""
        length, before = math.sqrt(np.square(move).sum()), math.sqrt(np.square(self.path).sum())
        if length and before:
            deviations = (move * self.path).sum() / (length * before) * math.sqrt(len(move))
            change = math.exp(_BRAKING * (np.clip(deviations, -3, 3) + _SLACK))
            self.held = float(np.clip(self.held * change, _LEAST_HELD, 1))
        if length:
            self.path = self.path + (move / length - self.path) / _PATH_TURNS

    def _calibrate(self, scores: Numbers) -> None:
        """`trend` is the latest rank correlation between a pair's size and its scores."""
        ranks, (fewest, most) = _by_rank(scores, np.linspace(1, -1, len(scores))), _CALIBRATION
        correlation = 3 * (ranks * _ramp(len(scores) // 2)).mean()
        self.trend += (correlation - self.trend) / min(fewest, self.turns)
        if self.turns >= fewest:
            self.calibrating = bool(self.trend < _CLEAR_TREND and self.turns <= most)
            factor = math.exp(self.trend / 2 * self.calibrating)
            self.mean, self.steps = self.mean * factor, self.steps * factor
            self.average = self.average * factor


class SeparableCMA(Strategy):
    """CMA-ES with a diagonal covariance, in the form of Akimoto and Hansen (2020).

    The names of its constants are theirs. A path's `gamma` is the variance that it would have by
    now if selection were random.
    """

    def __init__(self, mean: Any, steps: Numbers) -> None:
        super().__init__(mean, steps)
        self.paths, self.gammas = np.zeros((2, len(steps))), np.zeros(2)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        rows = rng.standard_normal((size, len(self.mean)), np.float32)
        rows[0] = 0
        rows *= self.steps.astype(np.float32)
        rows += self.mean.astype(np.float32)
        return rows

    def learn(self, weights: Floats, scores: Numbers) -> None:
        weights, scores = weights[1:], scores[1:]
        if scores.min() == scores.max():
            return
        (size, n), (better, worse) = weights.shape, _log_ranks(len(scores))
        mu, mu_worse = 1 / np.square(better).sum(), 1 / np.square(worse).sum()
        c_sigma, c_1 = (mu + 2) / (n + mu + 5), 1 / (4 * (n + 1) ** 0.75 + mu / 2)
        d_sigma = 1 + c_sigma + 2 * max(0, math.sqrt((mu - 1) / (n + 1)) - 1)
        c_mu = min((mu + 1 / mu - 2 + size / (2 * size + 10)) * c_1, 1 - c_1)
        worse = worse * min(1 + c_1 / c_mu, 1 + 2 * mu_worse / (mu + 2))
        better, worse = _by_rank(scores, better), _by_rank(scores, worse)

        z = (weights - self.mean.astype(np.float32)) * (1 / self.steps).astype(np.float32)
        shift = _weighted_sum(better, np.clip(z, -_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=z))
        self.mean = self.mean + self.steps * shift
        shift = shift / math.sqrt(np.square(better).sum())
        self._extend_path(0, c_sigma, shift)
        length = np.square(self.paths[0]).sum()
        steady = length / self.gammas[0] < (2 + 4 / (n + 1)) * n
        self._extend_path(1, math.sqrt(mu * c_1) / 2, shift, steady)

        expected = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))
        common = c_sigma / d_sigma * (math.sqrt(length) / expected - math.sqrt(self.gammas[0]))
        squares = np.square(z, out=z)
        scaled = better + worse * n / np.maximum(squares.sum(axis=1), 1e-9)
        own = c_mu * (_weighted_sum(scaled, squares) - (better + worse).sum())
        own += c_1 * (np.square(self.paths[1]) - self.gammas[1])
        self.steps = np.clip(
            self.steps * np.exp(np.minimum(common + own / 2, 1)), _LEAST_STEP, _MOST_STEP
        )

    def _extend_path(self, path: int, rate: float, shift: Numbers, moves: bool = True) -> None:
        paths, gammas, fresh = self.paths.copy(), self.gammas.copy(), moves * rate * (2 - rate)
        paths[path] = (1 - rate) * paths[path] + math.sqrt(fresh) * shift
        gammas[path] = (1 - rate) ** 2 * gammas[path] + fresh
        self.paths, self.gammas = paths, gammas
