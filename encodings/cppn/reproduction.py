"""Our breeding in neat-python's slots. Both classes work on the whole population's arrays."""

import random
from collections.abc import Mapping
from functools import cached_property
from typing import IO, Any

import neat
import numpy as np

from hybridneat.encodings.breeding import Breeding
from hybridneat.encodings.cppn.genome import CPPNGenome, as_genomes, gather
from hybridneat.encodings.species import Species
from hybridneat.plugins.encoding import Genomes
from hybridneat.plugins.errors import EvaluationError, SettingError
from hybridneat.plugins.search import Fitness
from hybridneat.plugins.settings import checked

_OF_SPECIES = ("species_threshold", "species_target", "threshold_step")


class _SpeciesView(neat.species.Species):
    """One species as neat-python's reporters read it. Its members are listed only on demand."""

    def __init__(self, owner: "CPPNSpeciesSet", label: int, record: Any) -> None:
        self.key, self.created, self.last_improved, best = record
        self.fitness = None if best == -np.inf else best
        self.adjusted_fitness = None
        self.fitness_history: list[float] = []
        self._source = owner.population, owner.table.labels, label, owner.table.exemplars[label]

    @cached_property
    def members(self) -> dict[int, CPPNGenome]:
        population, labels, label, _ = self._source
        pairs = zip(population.items(), labels == label, strict=True)
        return dict(member for member, belongs in pairs if belongs)

    @cached_property
    def representative(self) -> CPPNGenome:
        return CPPNGenome(0, self._source[-1])


class _Section:
    """Reads and writes a section of Breeding's settings, all of which are optional."""

    _names: tuple[str, ...]

    @classmethod
    def parse_config(cls, section: Mapping[str, str]) -> dict[str, Any]:
        return checked({name: Breeding.declared()[name] for name in cls._names}, section)

    @classmethod
    def part_of(cls, breeding: Breeding) -> dict[str, Any]:
        """Return the section that would give these settings."""
        return {name: vars(breeding)[name] for name in cls._names}

    @classmethod
    def write_config(cls, file: IO[str], config: Mapping[str, Any]) -> None:
        file.writelines(f"{key} = {value}\n" for key, value in config.items())


class CPPNSpeciesSet(_Section):
    """Use it in place of `neat.DefaultSpeciesSet`, together with CPPNReproduction."""

    _names = _OF_SPECIES

    def __init__(self, config: Mapping[str, Any], reporters: Any) -> None:
        self.reporters = reporters
        self.table = Species(Breeding(**config))
        self.population: dict[int, CPPNGenome] = {}
        self.genes: Genomes = {}
        self.species: dict[int, _SpeciesView] = {}

    def speciate(self, config: Any, population: dict[int, CPPNGenome], generation: int) -> None:
        if not issubclass(config.reproduction_type, CPPNReproduction):
            raise SettingError("CPPNSpeciesSet needs CPPNReproduction: swap both in, or neither.")
        self.table.assign(
            genes := gather(population.values()), config.genome_config.near, generation
        )
        self.show(population, genes)

    def show(self, population: dict[int, CPPNGenome], genes: Genomes) -> None:
        """Present `table`, which is already assigned, as the species of this population."""
        self.population, self.genes = population, genes
        records = enumerate(self.table.records.tolist())
        self.species = {record[0]: _SpeciesView(self, label, record) for label, record in records}

    def get_species_id(self, key: int) -> int:
        return int(self.table.records["key"][self.table.labels[list(self.population).index(key)]])

    def get_species(self, key: int) -> Any:
        return self.species[self.get_species_id(key)]


class CPPNReproduction(_Section):
    """Use it in place of `neat.DefaultReproduction`, together with CPPNSpeciesSet.

    It has its own rule for stagnation, so the config's stagnation class is not consulted.
    """

    _names = tuple(name for name in Breeding.declared() if name not in _OF_SPECIES)

    def __init__(self, config: Mapping[str, Any], reporters: Any, stagnation: Any) -> None:
        self.reporters = reporters
        self.settings = config

    def generator(self, generation: int) -> np.random.Generator:
        """Return a generation's draws. They follow `random`, which neat-python seeds."""
        return np.random.default_rng(random.getrandbits(63))

    def fitness(self, population: dict[int, CPPNGenome]) -> Fitness:
        """Return the scores, to be weighted by rank."""
        scores = np.array([genome.fitness for genome in population.values()], float)
        if np.isnan(scores).any():
            raise EvaluationError(
                "A genome's fitness is NaN. For one that fails, -inf means worst."
            )
        return Fitness(scores)

    def create_new(self, genome_type: type, config: Any, size: int) -> dict[int, CPPNGenome]:
        if genome_type is not CPPNGenome:
            raise SettingError("CPPNReproduction breeds only CPPNGenome: swap that in as well.")
        return as_genomes(config.create(size, self.generator(0)), 1)

    def reproduce(
        self, config: Any, species: CPPNSpeciesSet, size: int, generation: int
    ) -> dict[int, CPPNGenome]:
        if not isinstance(species, CPPNSpeciesSet):
            raise SettingError("CPPNReproduction needs CPPNSpeciesSet: swap both in, or neither.")
        vars(species.table.breeding).update(self.settings)
        rng, fitness = self.generator(generation), self.fitness(species.population)
        matings = species.table.select(species.genes, fitness, generation, rng, size)
        children = config.genome_config.vary(species.genes, matings, int(rng.integers(2**63)))
        return as_genomes(children, next(reversed(species.population)) + 1)
