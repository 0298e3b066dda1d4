"""Reading the populations that neat-python's users hold, DefaultGenome's included."""

from collections.abc import Mapping
from typing import Any

import neat

from hybridneat.encodings.cppn.genome import gather
from hybridneat.plugins.encoding import Genomes
from hybridneat.plugins.errors import SettingError


def _members(population: Any) -> list[Any]:
    """List the genomes of a neat.Population, a dict, (key, genome) pairs, a list, or just one."""
    if isinstance(population, neat.Population):
        population = population.population
    if isinstance(population, Mapping):
        population = population.values()
    if isinstance(population, neat.DefaultGenome):
        return [population]
    listed = list(population) if hasattr(population, "__iter__") else []
    genomes = [item[-1] if isinstance(item, tuple) else item for item in listed]
    if not genomes or not all(
        issubclass(kind, neat.DefaultGenome) for kind in {*map(type, genomes)}
    ):
        raise SettingError(
            "Expected a neat.Population, or a dict or list of CPPNGenome or DefaultGenome, "
            f"not {population!r:.60}."
        )
    return genomes


def genes_of(population: Any, config: Any = None) -> Genomes:
    """Return the arrays of anything that `_members` takes.

    DefaultGenomes need their neat.Config, unless they come in a neat.Population, which has it.
    """
    if isinstance(population, dict) and "sizes" in population:
        return population
    config = config or getattr(population, "config", None)
    return gather(_members(population), getattr(config, "genome_config", config))
