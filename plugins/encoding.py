"""The contracts of an encoding, and of the adapters between encodings."""

from abc import ABC, abstractmethod
from dataclasses import field
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.networks.substrate import Substrate
from hybridneat.plugins.problem import Problem
from hybridneat.plugins.settings import Configurable, overrides_first

Genomes = dict[str, NDArray[Any]]
"""A population's genes: named numeric arrays with a row an individual. Never changed in place."""

Rows = NDArray[np.int64]


def take(genomes: Genomes, rows: Any) -> Genomes:
    """Return the individuals that an index array or a slice picks."""
    if isinstance(rows, np.ndarray) and rows.dtype.kind == "i":
        # On records, `take` copies whole rows where indexing goes field by field.
        return {name: array.take(rows, axis=0) for name, array in genomes.items()}
    return {name: array[rows] for name, array in genomes.items()}


def individual(genomes: Genomes, row: int) -> Genomes:
    """Return one individual as a population of one, which does not keep the rest alive."""
    return take(genomes, np.array([row], np.int64))


def join(*parts: Genomes) -> Genomes:
    """Return the individuals of all parts. Shorter rows are padded with zeros."""
    joined = {}
    for name, first in parts[0].items():
        arrays = [part[name] for part in parts]
        width = tuple(map(max, zip(*(array.shape[1:] for array in arrays), strict=True)))
        whole = joined[name] = np.zeros((sum(map(len, arrays)), *width), first.dtype)
        start = 0
        for array in arrays:
            whole[start : start + len(array), *map(slice, array.shape[1:])] = array
            start += len(array)
    return joined


def count(genomes: Genomes) -> int:
    return len(next(iter(genomes.values())))


class Matings(NamedTuple):
    """Who the parents of each individual of the next generation are."""

    mothers: Rows  # the fitter parent
    fathers: Rows  # equal to the mother where there is one parent
    mutable: NDArray[np.bool_]  # False for an elite, which must be an exact copy of its mother


class Encoding(Configurable, ABC):
    """How genomes are made, varied and compared, and how they become networks.

    Who breeds is the business of a Search. An encoding keeps no state but its settings, which are
    declared as a Problem's are.

    Attributes:
        fixed_substrate: False if its networks grow their own topology.
        bytes_per_link: memory for one individual, for each link of the substrate.
        expression_settings: the settings that decide which network a genome stands for. A run
            that starts from a champion takes them over.
    """

    substrate: Substrate = field(kw_only=False)
    fixed_substrate: ClassVar[bool] = True
    bytes_per_link: ClassVar[int] = 4
    expression_settings: ClassVar[tuple[str, ...]] = ()
    _parts = _reserved = frozenset({"substrate"})

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if overrides_first(cls, "distances", "near"):  # a parent's shortcut would bypass it
            cls.near = Encoding.near  # type: ignore[method-assign]

    def __init__(self, substrate: Substrate, **settings: Any) -> None:
        super().__init__(**settings)
        self.substrate = substrate

    def meet(self, problem: Problem) -> None:
        """Take what it needs from the problem, before any other call. May raise SettingError."""

    @abstractmethod
    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        """Return `size` random genomes."""

    @abstractmethod
    def express(self, genomes: Genomes) -> Networks:
        """Return their networks, usually as `self.substrate.networks(weights)`."""

    @abstractmethod
    def vary(self, genomes: Genomes, matings: Matings, rng: np.random.Generator) -> Genomes:
        """Return a child of each mating, in new arrays: crossed over, and mutated if mutable."""

    @abstractmethod
    def distances(self, genomes: Genomes, rows: Rows, others: Genomes, other: int) -> NDArray[Any]:
        """Return the distance from each of `genomes`' `rows` to row `other` of `others`."""

    def near(
        self, genomes: Genomes, rows: Rows, others: Genomes, other: int, threshold: float
    ) -> NDArray[np.bool_]:
        """Return which distances are below the threshold. Override it to stop summing early."""
        return self.distances(genomes, rows, others, other) < threshold

    def adopt(self, population: Any) -> Genomes:
        """Return a user's starting population as genomes. Raises SettingError."""
        if not isinstance(population, dict) or not all(
            isinstance(array, np.ndarray) for array in population.values()
        ):
            raise SettingError(f"{type(self).__name__} starts only from its own arrays, by name.")
        return {name: array.copy() for name, array in population.items()}

    def regular_part(self, genome: Genomes) -> tuple[Encoding, Genomes] | None:
        """Return a CPPN that a genome holds, with its encoding, for `start` to fall back on."""
        return None

    def neurons(self, genome: Genomes) -> Any:
        """Return a networkx.DiGraph of neurons that one genome has given a `place`, or None."""
        return None

    def graph(self, genome: Genomes) -> Any:
        """Return one genome as a networkx.DiGraph for drawing, or None if it is no graph."""
        return None


class Adapter(Protocol):
    """Turns one encoding's population into another's, keeping every network where it can."""

    def __call__(
        self, genomes: Genomes, source: Encoding, target: Encoding, rng: np.random.Generator, /
    ) -> Genomes: ...
