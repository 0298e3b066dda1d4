"""The contract of a search: given a generation's scores, who breeds and what is tried next."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.encoding import Encoding, Genomes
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


class Search(Configurable, ABC):
    """Carries a population from one generation to the next.

    Write `breed`, usually as a choice of Matings for `self.encoding.vary`. A search that keeps
    anything between generations also writes `memory` and `restore`, so that its runs can resume.
    Settings are declared as a Problem's are. To refuse an encoding, write `check_settings`.

    Attributes:
        default_encoding: what it works on in a phase that names only the search.
        least_population: a smaller one is refused.
    """

    encoding: Encoding = field(kw_only=False)
    default_encoding: ClassVar[str] = "direct"
    least_population: ClassVar[int] = 2
    _parts = _reserved = frozenset({"encoding"})

    def __init__(self, encoding: Encoding, **settings: Any) -> None:
        super().__init__(**settings)
        self.encoding = encoding

    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        """Return the first population of a run that is given none. `begin` follows."""
        return self.encoding.create(size, rng)

    def begin(self, genomes: Genomes, generation: int) -> None:
        """Meet the first population of a phase, before it is scored."""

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
