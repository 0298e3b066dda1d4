"""Our breeding in neat-python's slots.

The kernels vary and compare a whole population's arrays where they cover its config and its genome
class. For anything else, the genomes' own methods do.
"""

import copy
import random
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import IO, Any

import neat
import numpy as np
from numpy.typing import NDArray

from hybridneat.encodings.breeding import Breeding
from hybridneat.encodings.cppn import ini
from hybridneat.encodings.cppn.config import GenomeConfig, Operators
from hybridneat.encodings.cppn.genome import Brood, CPPNGenome, as_genomes, gather
from hybridneat.encodings.species import Species
from hybridneat.plugins.encoding import Genomes, Matings, Rows
from hybridneat.plugins.errors import EvaluationError, SettingError
from hybridneat.plugins.search import Fitness
from hybridneat.plugins.settings import checked

_OF_SPECIES = ("species_threshold", "species_target", "threshold_step")
_MAY_OVERRIDE = {"parse_config", "write_config", "size", "__str__", "__doc__", "__module__"}


def _kernels_cover(kind: type, config: Any) -> bool:
    if not issubclass(kind, CPPNGenome):
        return False
    inherited = {*vars(neat.DefaultGenome), *vars(CPPNGenome)} - _MAY_OVERRIDE
    added = (base for base in kind.__mro__ if base not in CPPNGenome.__mro__)
    plain = all(inherited.isdisjoint(vars(base)) for base in added)
    return plain and (isinstance(config, GenomeConfig) or ini.is_covered(config))


def _boxed(genomes: list[Any]) -> Genomes:
    """Return genome objects in the form that Species takes."""
    box = np.empty(len(genomes), object)
    box[:] = genomes
    return {"genome": box}


def _unboxed(exemplar: Genomes, kind: type[CPPNGenome] = CPPNGenome) -> Any:
    return exemplar["genome"][0] if "genome" in exemplar else kind.in_arrays(0, Brood(exemplar))


class _SpeciesView(neat.species.Species):
    """One species as neat-python's reporters read it. Its members are listed only on demand."""

    def __init__(self, owner: CPPNSpeciesSet, label: int, record: Any) -> None:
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
        return _unboxed(self._source[-1])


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
        self.species: dict[int, _SpeciesView] = {}

    def follow(self, config: Any) -> None:
        """Take the config's settings as they are now: they may have been changed or replaced."""
        breeding = self.table.breeding
        wanted = {**config.species_set_config, **config.reproduction_config}
        if any(vars(breeding).get(name) != value for name, value in wanted.items()):
            self.table.breeding = Breeding(**breeding.settings | wanted)
            if self.table.breeding.species_threshold != breeding.species_threshold:
                self.table.threshold = self.table.breeding.species_threshold

    def genes(self, config: Any, population: dict[int, Any]) -> tuple[Genomes, Operators | None]:
        """Return the population as `table` takes it, and the kernels' operators if they serve."""
        members, table = list(population.values()), self.table
        boxed = table.exemplars and "genome" in table.exemplars[0]  # there is no way back
        if not boxed and _kernels_cover(config.genome_type, config.genome_config):
            with suppress(SettingError):  # an edited genome that arrays cannot hold
                genes = gather(members, config.genome_config, to_breed=True)
                return genes, Operators.of(config.genome_config)
        table.exemplars = [_boxed([_unboxed(one, config.genome_type)]) for one in table.exemplars]
        return _boxed(members), None

    def speciate(self, config: Any, population: dict[int, CPPNGenome], generation: int) -> None:
        if not issubclass(config.reproduction_type, CPPNReproduction):
            raise SettingError("CPPNSpeciesSet needs CPPNReproduction: swap both in, or neither.")
        if config.fitness_criterion == "min" and not hasattr(config, "is_better_fitness"):
            raise SettingError(
                "fitness_criterion = min needs neat-python 2.1: this version would return the "
                "highest fitness as the winner. Negate your fitness and use max, or upgrade."
            )

        def near(
            genomes: Genomes, rows: Rows, others: Genomes, other: int, threshold: float
        ) -> Any:
            exemplar, settings = others["genome"][other], config.genome_config
            return (
                np.array([exemplar.distance(g, settings) for g in genomes["genome"][rows]])
                < threshold
            )

        self.follow(config)
        newborn, *found = vars(self).pop("newborn", [None])
        genes, operators = found if newborn is population else self.genes(config, population)
        self.table.assign(genes, operators.near if operators else near, generation)
        self.show(population)

    def show(self, population: dict[int, CPPNGenome]) -> None:
        """Present `table`, which is already assigned, as the species of this population."""
        self.population = population
        records = enumerate(self.table.records.tolist())
        self.species = {record[0]: _SpeciesView(self, label, record) for label, record in records}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state.pop("genes", None)  # version 0.1 kept them here
        vars(self).update(state)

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
        self.innovation_tracker = neat.InnovationTracker()

    def create_new(self, genome_type: Any, config: Any, size: int) -> dict[int, Any]:
        config.innovation_tracker = self.innovation_tracker
        if isinstance(config, GenomeConfig) and _kernels_cover(genome_type, config):
            rng = np.random.default_rng(random.getrandbits(63))
            return as_genomes(config.create(size, rng), 1, config, genome_type)
        population = {key: genome_type(key) for key in range(1, size + 1)}
        for genome in population.values():
            genome.configure_new(config)
        return population

    def reproduce(
        self, config: Any, species: CPPNSpeciesSet, size: int, generation: int
    ) -> dict[int, Any]:
        if not isinstance(species, CPPNSpeciesSet):
            raise SettingError("CPPNReproduction needs CPPNSpeciesSet: swap both in, or neither.")
        species.follow(config)
        rng = np.random.default_rng(random.getrandbits(63))  # neat-python seeds `random`
        genes, operators = species.genes(config, species.population)
        matings = species.table.select(genes, _fitness(config, species), generation, rng, size)
        first_key = max(species.population) + 1
        if operators is None:
            return self._one_by_one(config, genes["genome"], matings, first_key)
        children = operators.vary(genes, matings, int(rng.integers(2**63)))
        population = as_genomes(children, first_key, config.genome_config, config.genome_type)
        vars(species)["newborn"] = population, children, operators  # `speciate` comes next
        return population

    def _one_by_one(
        self, config: Any, parents: NDArray[Any], matings: Matings, first_key: int
    ) -> dict[int, Any]:
        settings, children = config.genome_config, {}
        settings.innovation_tracker = self.innovation_tracker
        self.innovation_tracker.reset_generation()
        options = {"fitness_criterion": "min"} if config.fitness_criterion == "min" else {}
        for key, (mother, father, mutable) in enumerate(zip(*matings, strict=True), first_key):
            if mutable:
                child = config.genome_type(key)
                child.configure_crossover(parents[mother], parents[father], settings, **options)
                child.mutate(settings)
            else:
                child = copy.deepcopy(parents[mother])
                child.key, child.fitness = key, None
            children[key] = child
        return children


def _fitness(config: Any, species: CPPNSpeciesSet) -> Fitness:
    """Return the scores, to be weighted by rank."""
    values = [genome.fitness for genome in species.population.values()]
    if None in values:
        raise EvaluationError(
            "The species hold genomes that were never scored. Pickle a population together with "
            "its species, as neat.Checkpointer does, so that both hold the same genomes."
        )
    scores = np.array(values, float)
    if np.isnan(scores).any():
        raise EvaluationError("A genome's fitness is NaN. For one that fails, -inf means worst.")
    return Fitness(-scores if config.fitness_criterion == "min" else scores)
