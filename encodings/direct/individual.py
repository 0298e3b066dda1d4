"""DEAP individuals that are safe under every stock operator, and a population of them."""

import array
import copy
from collections.abc import Iterable, Sequence
from typing import Any, Self, cast

import numpy as np
from deap import base
from numpy.typing import NDArray

from hybridneat.plugins.kernels.wiring import Floats


class FitnessMax(base.Fitness):
    """One objective, maximised: a problem's score."""

    weights = (1.0,)


class Individual(array.array):  # type: ignore[type-arg]
    """Flat weights with a `fitness`.

    Unlike a numpy array's, its slices are copies and `==` gives one boolean, as DEAP's crossovers
    and HallOfFame need. Unlike a `creator` class, it can be unpickled in a fresh process.
    """

    def __new__(cls, weights: Iterable[float] = ()) -> Self:
        is_array = isinstance(weights, np.ndarray)
        values: Any = np.asarray(weights, float).tobytes() if is_array else weights
        return cast(Self, super().__new__(cls, "d", values))

    def __init__(self, weights: Iterable[float] = ()) -> None:
        self.fitness = FitnessMax()

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def __deepcopy__(self, memo: Any) -> Self:
        clone = cast(Self, array.array.__new__(type(self), "d", self))
        vars(clone).update({name: copy.deepcopy(item, memo) for name, item in vars(self).items()})
        return clone

    def __reduce_ex__(self, protocol: Any) -> Any:
        return type(self), (np.array(self),), vars(self)


class ArrayIndividual(np.ndarray):
    """For an operator that is written for `creator` classes based on numpy's arrays."""

    fitness: FitnessMax

    def __new__(cls, weights: Iterable[float]) -> Self:
        self = np.array(weights, float).view(cls)
        self.fitness = FitnessMax()
        return self


class Population(Sequence[Individual]):
    """A population in one array. Indexing it makes a new individual, with its score if known."""

    def __init__(
        self, weights: Floats, scores: NDArray[np.float64] | None, kind: Any = Individual
    ) -> None:
        self.weights, self.scores, self.kind = weights, scores, kind

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self[at] for at in range(len(self))[row]]
        genes = self.weights[row]
        individual = self.kind(genes if issubclass(self.kind, Individual) else genes.tolist())
        if self.scores is not None:
            individual.fitness.values = (float(self.scores[row]),)
        return individual
