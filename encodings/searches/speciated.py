"""The speciated search, which serves any encoding."""

from functools import cached_property
from typing import Any, cast

import numpy as np

from hybridneat.encodings.breeding import Breeding
from hybridneat.encodings.cppn.graph import GraphGenes
from hybridneat.encodings.cppn.search import Reporting
from hybridneat.encodings.direct.encoding import DirectEncoding
from hybridneat.encodings.direct.ft_neat import SpeciatedSelection
from hybridneat.encodings.direct.stock import StockSelection, unwrapped
from hybridneat.encodings.species import Species
from hybridneat.plugins.encoding import Encoding, Genomes, Matings
from hybridneat.plugins.search import Fitness, Memory, Search


class SpeciatedSearch(Search, Breeding):
    """NEAT's species and selection (Stanley and Miikkulainen 2002), as Clune et al. set them."""

    _selection = cast(StockSelection | None, None)
    _reporting = cast(Reporting | None, None)

    @cached_property
    def species(self) -> Species:
        return Species(Breeding(**{name: vars(self)[name] for name in Breeding.declared()}))

    def attach(self, name: str, hook: Any) -> bool:
        encoding: Encoding = self.encoding
        if name == "toolbox" and isinstance(encoding, DirectEncoding):
            encoding.use_operators(hook)
            if isinstance(own := unwrapped(getattr(hook, "select", None)), SpeciatedSelection):
                self.species = Species(Breeding(**own.settings))  # a run keeps its own species
            elif own is not None:
                self._selection = StockSelection(hook.select, self.species.breeding, encoding)
            return True
        if name == "reporters" and isinstance(encoding, GraphGenes) and encoding.is_only_a_graph:
            self._reporting = Reporting(hook, encoding, self.species)
            return True
        return False

    def before_scoring(self, generation: int) -> None:
        if self._reporting:
            self._reporting.reporters.start_generation(generation)

    def begin(self, genomes: Genomes, generation: int) -> None:
        self.species.assign(genomes, self.encoding.near, generation)

    def select(
        self, genomes: Genomes, fitness: Fitness, generation: int, rng: np.random.Generator
    ) -> Matings:
        """Choose the parents of each offspring."""
        if self._selection:
            return self._selection(genomes, fitness, rng)
        return self.species.select(genomes, fitness, generation, rng)

    def breed(
        self, genomes: Genomes, fitness: Fitness, generation: int, rng: np.random.Generator
    ) -> Genomes:
        if self._reporting:
            self._reporting.scored(genomes, fitness.scores, generation)
        children = self.encoding.vary(genomes, self.select(genomes, fitness, generation, rng), rng)
        self.species.assign(children, self.encoding.near, generation + 1)
        if self._reporting:
            self._reporting.bred(children, generation)
        return children

    def species_count(self) -> int:
        return len(self.species.records)

    def memory(self) -> Memory:
        return self.species.memory()

    def restore(self, genomes: Genomes, memory: Memory) -> None:
        self.species.restore(memory, genomes)

    def forget_scores(self) -> None:
        self.species.forget_scores()
