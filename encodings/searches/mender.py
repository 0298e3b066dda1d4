"""The search for exceptions: it tries one weight a row, and makes all the changes that paid.

Selection takes up about one good mutation a generation, however many it was shown. Where weights
act apart from each other, as the exceptions to a pattern do, this takes up all of them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridneat.encodings.searches.sampling import Strategy
from hybridneat.plugins.evaluation import Numbers
from hybridneat.plugins.kernels.wiring import Floats

_CHANGE = np.dtype(
    [
        ("link", "i8"),
        ("weight", "f4"),
        ("tests", "i8"),
        ("gain", "f8"),
        ("squares", "f8"),
        ("lost", "?"),
    ]
)
_COPIES = 0.05  # the part of the new changes that copy another weight
_FACTORS = 0, 2, 5  # on a heavy weight. The last lets it outweigh several that were mistakes.
# Without noise and with it: the parts that multiply a heavy weight, and that are fine steps.
_HEAVY, _FINE = (0.05, 0.15), (0.9, 0.1)
_FIRST_STEP, _COARSE_STEP = 0.5, 0.7  # as parts of `reach`
_LEAST_STEP = 1e-7  # as a part of its weight: float32 has no finer one, so it starts over
_SPREAD = 2.0  # a step is up to this many times longer or shorter than its usual length
_GROWTH, _SHRINKING = 1.7, 0.7  # of a link's fine step, for each that gains or loses
_FIRST_WIDTH = 16
_RETESTS = 0.2  # under noise: the most of the rows that try a change again
_TESTS, _SURE = (5, 12), 4.0  # the fewest and most of a change, and the standard errors to gain


def _first_of_each_link(changes: NDArray[Any]) -> NDArray[Any]:
    return changes[np.sort(np.unique(changes["link"], return_index=True)[1])]


class Mender(Strategy):
    """Goes through the links in turn. Coarse steps are about `reach` long, and fine ones adapt.

    Where scores repeat, it makes its `width` best changes together. If they clash, it goes back to
    its `best` network and makes fewer. Under noise, it tries a change again until it is sure of it.

    Attributes:
        changes: those that its last rows tried, or that wait for another test, the best first.
    """

    noisy = False

    def __init__(self, mean: Any, reach: float, rng: np.random.Generator) -> None:
        super().__init__(mean, np.full(len(mean), _FIRST_STEP))
        self.reach, self.order, self.tried = reach, rng.permutation(len(mean)), 0
        self.move_to(mean)

    def move_to(self, mean: Any) -> None:
        """Go on from another network, with the steps that it has learnt, at the next link."""
        self.mean, self.best = np.array(mean, float), np.array(mean, float)
        self.changes, self.width = np.zeros(0, _CHANGE), _FIRST_WIDTH
        self.forget_scores()

    def forget_scores(self) -> None:
        self.best_score = -np.inf

    def _swept(self, size: int, rng: np.random.Generator) -> tuple[Any, Numbers]:
        """Return the next links and their new weights. A link's steps go up and down by turns."""
        sweeps, places = np.divmod(self.tried + np.arange(size), len(self.order))
        links, (kind, length, copy) = self.order[places], rng.random((3, size))
        self.tried += size
        usual = np.where(kind < _FINE[self.noisy], self.steps[links], _COARSE_STEP)
        steps = usual * _SPREAD ** (2 * length - 1) * (1 - 2 * ((sweeps + links) % 2))
        copied = rng.choice(self.mean, size)
        return links, np.where(copy < _COPIES, copied, self.mean[links] + self.reach * steps)

    def _heavy(self, size: int, rng: np.random.Generator) -> tuple[Any, Numbers]:
        shares = np.cumsum(np.abs(self.mean))
        links = np.searchsorted(shares, shares[-1] * rng.random(size))
        return links, self.mean[links] * rng.choice(_FACTORS, size)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        again = self.changes[: int(_RETESTS * size)]
        new = np.zeros(size - 1 - len(again), _CHANGE)
        heavy = int(_HEAVY[self.noisy] * len(new))
        parts = self._swept(len(new) - heavy, rng), self._heavy(heavy, rng)
        new["link"], new["weight"] = map(np.concatenate, zip(*parts, strict=True))
        rows = np.tile(self.mean.astype(np.float32), (size, 1))
        same = new["weight"] == rows[0, new["link"]]
        new["weight"][same] += self.reach * rng.normal(0, _COARSE_STEP, same.sum())
        self.changes = np.concatenate([again, new])
        rows[np.arange(1, size), self.changes["link"]] = self.changes["weight"]
        return rows

    def learn(self, weights: Floats, scores: Numbers) -> None:
        tried, gains = self.changes.copy(), scores[1:] - scores[0]
        tried["weight"] = weights[np.arange(1, len(scores)), tried["link"]]
        tried["tests"] += 1
        tried["gain"] += gains
        tried["squares"] += np.square(gains)
        tried["lost"] |= gains < 0
        good = tried[tried["gain"] > 0]
        good = good[np.argsort(-good["gain"] / np.sqrt(good["tests"]), kind="stable")]
        self.mean, self.changes = weights[0].astype(float), good[:0]
        made = self._sure(good) if self.noisy else self._widest(good, weights, scores)
        self._adapt_steps(tried, gains, made, weights[0])
        self.mean[made["link"]] = made["weight"]

    def _adapt_steps(
        self, tried: NDArray[Any], gains: Numbers, made: NDArray[Any], before: Floats
    ) -> None:
        """A step is too short if it gains half of the time. A long move leaves a long way to go."""
        lengths, moves = (
            np.abs(own["weight"] - before[own["link"]]) / (self.reach or 1) for own in (tried, made)
        )
        fine = lengths <= _SPREAD * self.steps[tried["link"]]
        factors = np.where(gains[fine] < 0, _SHRINKING, _GROWTH)
        logs = np.bincount(tried["link"][fine], np.log(factors), len(self.steps))
        self.steps = self.steps * np.exp(np.clip(logs, -2, 2))
        np.maximum.at(self.steps, made["link"], moves / 3)
        spent = self.reach * self.steps < _LEAST_STEP * np.maximum(np.abs(before), 1e-3)
        self.steps[spent | (self.steps > 1)] = 1

    def _sure(self, good: NDArray[Any]) -> NDArray[Any]:
        """Return the changes that surely gain. Those that still may are kept for another test."""
        tests, (fewest, most) = good["tests"], _TESTS
        mean = good["gain"] / tests
        variance = np.maximum(good["squares"] / tests - mean**2, 0) / np.maximum(tests - 1, 1)
        sure = (tests >= fewest) & (mean > _SURE * np.sqrt(variance))
        made = good[sure | ((tests == most) & ~good["lost"])]  # it may mend a rare fault
        self.changes = good[(tests < most) & ~np.isin(good["link"], made["link"])]
        return _first_of_each_link(made)

    def _widest(self, good: NDArray[Any], weights: Floats, scores: Numbers) -> NDArray[Any]:
        """Return as many changes as may go together, or none if it has to go back."""
        clashed = scores[0] < self.best_score
        self.width = max(1, self.width // 4) if clashed else min(2 * self.width, len(self.mean))
        top = len(scores) - 1 - int(scores[::-1].argmax())  # on a plateau, it drifts
        if scores[top] >= self.best_score:
            self.best, self.best_score = weights[top].astype(float), float(scores[top])
            if len(good):
                return _first_of_each_link(good)[: self.width]
        self.mean = self.best.copy()
        return good[:0]
