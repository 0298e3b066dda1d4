"""The contract of a search: given a generation's scores, who breeds and what is tried next."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.encoding import Encoding, Genomes, join, take
from hybridneat.plugins.evaluation import Numbers
from hybridneat.plugins.settings import Configurable

Memory = Mapping[str, NDArray[Any]]


class Fitness(NamedTuple):
    """How a generation did, with a row for each individual. Higher is better throughout."""

    scores: Numbers
    log_weights: Numbers | None = None  # the problem's selection weights; None leaves them to rank
    objectives: Numbers | None = None  # (individuals, objectives), if the problem gives any
    descriptors: Numbers | None = None  # likewise
    noisy: bool = False  # whether the same network may get another score next time


class Elites(NamedTuple):
    """Individuals that a search keeps beside its population, with how they did.

    A search puts them in its memory. They then cross a switch, and reach the run's result.

    Attributes:
        facts: for `result.front`, the mask `front`. For `result.archive`, each one's `cells`, and
            the `shape` and the `ranges` of the grid.
    """

    genomes: Genomes
    scores: Numbers
    objectives: Numbers
    descriptors: Numbers
    facts: Memory

    @classmethod
    def among(cls, genomes: Genomes, fitness: Fitness) -> Elites:
        """Return a whole population as candidates."""
        nothing = np.empty((len(fitness.scores), 0))
        objectives, descriptors = (nothing if own is None else own for own in fitness[2:4])
        return cls(genomes, fitness.scores, objectives, descriptors, {})

    def take(self, rows: Any, **facts: Any) -> Elites:
        scores, objectives, descriptors = (array[rows] for array in self[1:4])
        return Elites(take(self.genomes, rows), scores, objectives, descriptors, facts)

    def after(self, earlier: Elites | None) -> Elites:
        """Return the `earlier` ones, if any, and then these."""
        if earlier is None:
            return self
        pairs = zip(earlier[1:4], self[1:4], strict=True)
        scores, objectives, descriptors = map(np.concatenate, pairs)
        return Elites(join(earlier.genomes, self.genomes), scores, objectives, descriptors, {})

    def memory(self) -> Memory:
        memory = {f"elite.{name}": getattr(self, name) for name in self._fields[1:4]}
        memory |= {f"elite.genomes.{name}": array for name, array in self.genomes.items()}
        return memory | {f"elite.facts.{name}": array for name, array in self.facts.items()}

    @classmethod
    def of(cls, memory: Memory) -> Elites | None:
        """Return those in a search's memory, if it has any."""
        if not (own := part_of(memory, "elite")):
            return None
        scores, objectives, descriptors = (own[name] for name in cls._fields[1:4])
        return cls(part_of(own, "genomes"), scores, objectives, descriptors, part_of(own, "facts"))


def part_of(memory: Memory, owner: object) -> dict[str, NDArray[Any]]:
    """Return the arrays that are named "OWNER.NAME", by NAME."""
    start = f"{owner}."
    return {name.removeprefix(start): a for name, a in memory.items() if name.startswith(start)}


class Search(Configurable, ABC):
    """Carries a population from one generation to the next.

    Write `breed`, usually as a choice of Matings for `self.encoding.vary`. A search that keeps
    anything between generations also writes `memory` and `restore`, so that its runs can resume.
    Settings are declared as a Problem's are. To refuse an encoding, write `check_settings`.

    Attributes:
        default_encoding: what it works on in a phase that names only the search.
        least_population: a smaller one is refused.
        problem_defaults: values that it needs for the problem's settings, where it has such.
    """

    encoding: Encoding = field(kw_only=False)
    default_encoding: ClassVar[str] = "direct"
    least_population: ClassVar[int] = 2
    problem_defaults: ClassVar[Mapping[str, Any]] = {}
    _parts = _reserved = frozenset({"encoding"})

    def __init__(self, encoding: Encoding, **settings: Any) -> None:
        super().__init__(**settings)
        self.encoding = encoding

    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        """Return the first population of a run that is given none. `begin` follows."""
        return self.encoding.create(size, rng)

    def begin(self, genomes: Genomes, generation: int) -> None:
        """Meet the first population of a phase, before it is scored."""

    def inherit(self, elites: Elites) -> None:
        """After `begin`, meet the Elites that the phase before has kept, converted."""

    def before_scoring(self, generation: int) -> None:
        """Hear that a generation is about to be scored."""

    @abstractmethod
    def breed(
        self, genomes: Genomes, fitness: Fitness, generation: int, rng: np.random.Generator
    ) -> Genomes:
        """Return the next population, as large as `genomes`, in new arrays. Draw from `rng`."""

    def memory(self) -> Memory:
        """Return all that it keeps between generations, in arrays that it will not change."""
        return {}

    def restore(self, genomes: Genomes, memory: Memory) -> None:
        """Go on from what `memory` gave, in place of `begin`. `genomes` are scored next."""

    def forget_scores(self) -> None:
        """Drop whatever depends on past scores: the goal has changed."""

    def favourite(self) -> int | None:
        """Return the row of the population scored next that it expects to be best, if it has one.

        On a noisy problem that network stands for its generation, and not the luckiest.
        """
        return None

    def species_count(self) -> int:
        """Return the number of species in the population that is scored next."""
        return 1

    def attach(self, name: str, hook: Any) -> bool:
        """Take `run`'s `toolbox` or `reporters`. Returns whether it will use them."""
        return False
