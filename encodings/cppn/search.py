"""Showing a run's search to neat-python's reporters, as a `neat.Population` would."""

from collections.abc import Iterable
from typing import Any

import neat

from hybridneat.encodings.cppn.genome import CPPNGenome, as_genomes
from hybridneat.encodings.cppn.graph import GraphGenes
from hybridneat.encodings.cppn.reproduction import CPPNReproduction, CPPNSpeciesSet
from hybridneat.encodings.species import Species
from hybridneat.plugins.encoding import Genomes, count
from hybridneat.plugins.evaluation import Numbers

_SeededReproduction = CPPNReproduction  # the name under which version 0.1's checkpoints stored it


class _Config(neat.Config):
    """A neat-python Config that no file stands behind. Checkpoints store it by this name."""

    def __init__(self, encoding: GraphGenes, species: Species) -> None:
        self.pop_size, self.seed = 0, None
        self.fitness_criterion, self.fitness_threshold = "max", float("inf")
        self.no_fitness_termination = self.reset_on_extinction = False
        self.genome_type, self.genome_config = CPPNGenome, encoding.config
        self.reproduction_type, self.species_set_type = CPPNReproduction, CPPNSpeciesSet
        self.reproduction_config = CPPNReproduction.part_of(species.breeding)
        self.species_set_config = CPPNSpeciesSet.part_of(species.breeding)
        self.stagnation_type = neat.DefaultStagnation
        self.stagnation_config = neat.DefaultStagnation.parse_config({})


class Reporting:
    """Gives reporters views of each generation. What they do to those changes nothing."""

    def __init__(self, reporters: Iterable[Any], encoding: GraphGenes, species: Species) -> None:
        self.reporters = neat.reporting.ReporterSet()
        for reporter in reporters:
            self.reporters.add(reporter)
        self.config = _Config(encoding, species)
        self.species_set = CPPNSpeciesSet(self.config.species_set_config, self.reporters)
        self.species_set.table = species

    def _show(self, genomes: Genomes, generation: int) -> dict[int, CPPNGenome]:
        self.config.pop_size = count(genomes)
        population = as_genomes(genomes, generation * count(genomes) + 1, self.config.genome_config)
        self.species_set.show(population)
        return population

    def scored(self, genomes: Genomes, scores: Numbers, generation: int) -> None:
        population = self._show(genomes, generation)
        members = list(population.values())
        for genome, score in zip(members, scores.tolist(), strict=True):
            genome.fitness = score
        best = members[scores.argmax()]
        self.reporters.post_evaluate(self.config, population, self.species_set, best)

    def bred(self, children: Genomes, generation: int) -> None:
        population = self._show(children, generation + 1)
        self.reporters.end_generation(self.config, population, self.species_set)
