"""Boxes (Stanley, D'Ambrosio and Gauci 2009): point at the centre of the larger of two squares."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins import Metric, Network, Networks, Problem, Substrate, setting

_CELLS = 11  # boxes stand on this grid, whatever the resolution
Places = NDArray[np.int64]  # (trials, 2): rows and columns of that grid
_EXAMPLES = 256
_AT_ONCE = 64  # networks, so that their outputs stay in the cache


def _training() -> tuple[Places, Places]:
    """Return the small and the large box of the 75 trials.

    The small one stands at 25 places. The large one is five cells below it, to its right, or both,
    wrapping round, and is moved in where it would cross the edge.
    """
    small = np.indices((5, 5)).reshape(2, -1).T.repeat(3, axis=0) * 2 + 1
    large = (small + np.tile([(5, 0), (0, 5), (5, 5)], (25, 1))) % _CELLS
    return small, np.clip(large, 1, _CELLS - 2)


def _anywhere(trials: int, rng: np.random.Generator) -> tuple[Places, Places]:
    """Return boxes at random places, with a gap between them."""
    large, cells = (
        rng.integers(1, _CELLS - 1, (trials, 2)),
        np.indices((_CELLS, _CELLS)).reshape(2, -1).T,
    )
    apart = np.abs(cells - large[:, None]).max(axis=2) > 2
    return cells[(rng.random(apart.shape) * apart).argmax(axis=1)], large


class Boxes(Problem):
    """Point at the larger of two boxes in a square field."""

    size: int = setting(11, "The side of the field, in pixels.", ge=11, le=1000)
    metric_trials: int = setting(200, "Fresh placings behind the metric.", ge=1, le=100_000)

    metric = Metric("distance from the centre", "cells of 11", "min")
    defaults: ClassVar[Mapping[str, Any]] = {"population": 100, "generations": 300, "switch": 150}
    splittable = True
    _draws_only_from_rng = True

    @cached_property
    def substrate(self) -> Substrate:  # type: ignore[override]
        side = self.size, self.size  # only the largest output counts, so none may saturate
        return Substrate.grids(side, side, activation="identity", dead_zone=0.2)

    @cached_property
    def _centres(self) -> NDArray[np.float64]:
        """Where each row or column of pixels lies, in cells."""
        return (np.arange(self.size) + 0.5) * _CELLS / self.size - 0.5

    def fields(self, small: Places, large: Places) -> NDArray[np.float32]:
        """Return a flat image for each trial, with 1 in the two boxes and 0 elsewhere."""
        lit = np.zeros((len(small), self.size, self.size), bool)
        for places, reach in ((small, 0.5), (large, 1.5)):
            rows, columns = np.abs(self._centres - places.T[:, :, None]) < reach
            lit |= rows[:, :, None] & columns[:, None, :]
        return lit.reshape(len(lit), -1).astype(np.float32)

    @cached_property
    def _training_set(self) -> tuple[NDArray[np.float32], Places]:
        return self.fields(*_training()), _training()[1]

    def learning_examples(self, rng: np.random.Generator) -> tuple[Any, Any]:
        """Random placings other than the 75 that are scored. The large box's centre is wanted."""
        placings, scored = np.hstack(_anywhere(_EXAMPLES, rng)), np.hstack(_training())
        small, large = np.hsplit(placings[~(placings[:, None] == scored).all(2).any(1)], 2)
        return self.fields(small, large), self.fields(large, np.full_like(large, -_CELLS))

    def _squared_misses(self, networks: Networks, fields: Any, large: Places) -> Any:
        parts = (networks[row : row + _AT_ONCE] for row in range(0, len(networks), _AT_ONCE))
        largest = np.concatenate([part.activate(fields).argmax(axis=2) for part in parts])
        pointed = np.stack(np.divmod(largest, self.size), axis=2)
        return np.square(self._centres[pointed] - large).sum(axis=2)

    def evaluate_batch(self, networks: Networks, rng: np.random.Generator) -> NDArray[np.float64]:
        """The score is the mean squared distance of the largest output from the centre, negated."""
        return -self._squared_misses(networks, *self._training_set).mean(axis=1)

    def measure(self, network: Network, rng: np.random.Generator) -> float:
        small, large = _anywhere(self.metric_trials, rng)
        return float(
            np.sqrt(self._squared_misses(network.batch, self.fields(small, large), large)).mean()
        )
