"""The search of graph genomes, inside a real `neat.Population`."""

from collections.abc import Callable
from typing import Any

import neat
import numpy as np

from hybridneat.encodings.cppn.genome import CPPNGenome, as_genomes
from hybridneat.encodings.cppn.graph import GraphGenes
from hybridneat.encodings.cppn.reproduction import CPPNReproduction, CPPNSpeciesSet
from hybridneat.encodings.searches.speciated import SpeciatedSearch
from hybridneat.plugins.encoding import Fitness, Genomes, SearchContext, count
from hybridneat.plugins.runtime.randomness import Purpose, stream


class _SeededReproduction(CPPNReproduction):
    """Draws from the run's streams, not from `random`, and uses the problem's weights."""

    seed: int
    scored: Fitness

    def generator(self, generation: int) -> np.random.Generator:
        return stream(self.seed, Purpose.BREEDING, generation)

    def fitness(self, population: dict[int, CPPNGenome]) -> Fitness:
        return self.scored


class _Config(neat.Config):
    """A neat-python Config that no file stands behind."""

    def __init__(self, encoding: GraphGenes, size: int) -> None:
        self.pop_size, self.seed = size, None
        # The run decides when to stop: no fitness is ever at or above NaN.
        self.fitness_criterion, self.fitness_threshold = "max", np.nan
        self.no_fitness_termination = self.reset_on_extinction = False
        self.genome_type, self.genome_config = CPPNGenome, encoding.config
        self.reproduction_type, self.species_set_type = _SeededReproduction, CPPNSpeciesSet
        self.reproduction_config: dict[str, Any] = {}
        self.species_set_config: dict[str, Any] = {}
        self.stagnation_type = neat.DefaultStagnation
        self.stagnation_config = neat.DefaultStagnation.parse_config({})


class PopulationSearch(SpeciatedSearch):
    """The shared speciated search, driven by `population.run`, with the caller's reporters."""

    def __init__(self, encoding: GraphGenes, context: SearchContext) -> None:
        super().__init__(encoding, context)
        size = count(self.genomes)
        genomes = as_genomes(self.genomes, context.generation * size + 1)
        species = CPPNSpeciesSet({}, None)
        species.table = self.species
        species.show(genomes, self.genomes)
        start = genomes, species, context.generation
        self.population = neat.Population(_Config(encoding, size), start)
        self.population.reproduction.seed = context.seed
        for reporter in context.hooks.get("reporters", ()):
            self.population.add_reporter(reporter)

    def step(self, evaluate: Callable[[Genomes], Fitness], generation: int) -> None:
        def assign_fitness(genomes: list[tuple[int, CPPNGenome]], config: neat.Config) -> None:
            fitness = self.population.reproduction.scored = evaluate(self.genomes)
            for (_, genome), score in zip(genomes, fitness.scores.tolist(), strict=True):
                genome.fitness = score

        self.population.run(assign_fitness, 1)
        self.genomes = self.population.species.genes
