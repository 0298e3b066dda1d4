"""The speciated search that serves any encoding."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridneat.encodings.species import Species
from hybridneat.plugins.encoding import Encoding, Fitness, Genomes, Search, SearchContext
from hybridneat.plugins.runtime.randomness import Purpose, stream


class SpeciatedSearch(Search):
    """NEAT's generation loop (Stanley and Miikkulainen 2002), as Clune et al. configure it."""

    def __init__(self, encoding: Encoding, context: SearchContext) -> None:
        self.encoding = encoding
        self.genomes = context.genomes
        self.seed = context.seed
        self.species = Species(context.breeding)
        if context.memory:
            self.species.restore(context.memory, self.genomes)
        else:
            self.species.assign(self.genomes, encoding.near, context.generation)

    def step(self, evaluate: Callable[[Genomes], Fitness], generation: int) -> None:
        fitness = evaluate(self.genomes)
        rng = stream(self.seed, Purpose.BREEDING, generation)
        self.genomes = self.breed(fitness, generation, rng)
        self.species.assign(self.genomes, self.encoding.near, generation + 1)

    def breed(self, fitness: Fitness, generation: int, rng: np.random.Generator) -> Genomes:
        """Return the next generation."""
        matings = self.species.select(self.genomes, fitness, generation, rng)
        return self.encoding.vary(self.genomes, matings, rng)

    def species_count(self) -> int:
        return len(self.species.records)

    def memory(self) -> dict[str, NDArray[Any]]:
        return self.species.memory()

    def forget_scores(self) -> None:
        self.species.forget_scores()
