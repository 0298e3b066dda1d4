"""What the searches that keep elites beside their population share."""

from abc import abstractmethod
from typing import cast

import numpy as np

from hybridneat.plugins.encoding import Genomes, Matings, Rows, count
from hybridneat.plugins.search import Elites, Fitness, Memory, Search
from hybridneat.plugins.settings import setting


class KeepingSearch(Search):
    """Each generation competes with the elites for their places, and the elites breed the next."""

    one_parent_probability: float = setting(0.25, "Offspring without crossover.", ge=0, le=1)
    _elites = cast(Elites | None, None)

    @abstractmethod
    def admit(self, candidates: Elites) -> Elites | None:
        """Return the elites, now that these have been scored."""

    def parents(self, elites: Elites, size: int, rng: np.random.Generator) -> Rows:
        """Return (2, size) rows of the elites."""
        return rng.integers(len(elites.scores), size=(2, size))

    def breed(
        self, genomes: Genomes, fitness: Fitness, generation: int, rng: np.random.Generator
    ) -> Genomes:
        candidates, size = Elites.among(genomes, fitness), count(genomes)
        self._elites = self.admit(candidates)
        breeders = self._elites or candidates
        first, second = self.parents(breeders, size, rng)
        second = np.where(rng.random(size) < self.one_parent_probability, first, second)
        swapped = breeders.scores[second] > breeders.scores[first]
        mothers, fathers = np.where(swapped, (second, first), (first, second))
        return self.encoding.vary(breeders.genomes, Matings(mothers, fathers, mothers >= 0), rng)

    def inherit(self, elites: Elites) -> None:
        self._elites = self.admit(elites)

    def memory(self) -> Memory:
        return self._elites.memory() if self._elites else {}

    def restore(self, genomes: Genomes, memory: Memory) -> None:
        self._elites = Elites.of(memory)

    def forget_scores(self) -> None:
        self._elites = None
