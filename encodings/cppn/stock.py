"""Reading the populations that neat-python's users hold, DefaultGenome's included."""

import graphlib
from collections.abc import Mapping
from typing import Any

import neat
from neat.activations import ActivationFunctionSet

from hybridneat.encodings.cppn.config import registered_name
from hybridneat.encodings.cppn.genome import CPPNGenome, gather
from hybridneat.encodings.cppn.layout import (
    OLD,
    assemble,
    blank_links,
    blank_nodes,
    function_code,
)
from hybridneat.plugins.encoding import Genomes, join
from hybridneat.plugins.errors import SettingError


def _members(population: Any) -> list[Any]:
    """List the genomes of a neat.Population, a dict, (key, genome) pairs, a list, or just one."""
    if isinstance(population, neat.Population):
        population = population.population
    if isinstance(population, Mapping):
        population = population.values()
    if isinstance(population, CPPNGenome | neat.DefaultGenome):
        return [population]
    listed = list(population) if hasattr(population, "__iter__") else []
    genomes = [item[-1] if isinstance(item, tuple) else item for item in listed]
    if not genomes or not all(isinstance(g, CPPNGenome | neat.DefaultGenome) for g in genomes):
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
    genomes = _members(population)
    if all(isinstance(genome, CPPNGenome) for genome in genomes):
        return gather(genomes)
    config = config or getattr(population, "config", None)
    if config is None:
        raise SettingError("A DefaultGenome cannot be read without its neat.Config: pass config=.")
    settings = config.genome_config
    used = {node.activation for genome in genomes for node in genome.nodes.values()}
    definitions: ActivationFunctionSet = settings.activation_defs
    codes = {name: function_code(registered_name(name, definitions)) for name in used}
    return join(*(_convert(genome, settings, codes) for genome in genomes))


def _convert(genome: Any, settings: Any, codes: Mapping[str, int]) -> Genomes:
    hidden = [key for key in genome.nodes if key not in settings.output_keys]
    keys = [*settings.input_keys, *settings.output_keys, *hidden]
    place, inputs = {key: index for index, key in enumerate(keys)}, settings.num_inputs
    nodes = blank_nodes(1, inputs, len(keys) - inputs)
    for key, gene in genome.nodes.items():
        if gene.aggregation != "sum":
            raise SettingError(
                f"Genome {genome.key} has the aggregation {gene.aggregation!r}, and only 'sum' can "
                "be expressed. Evolve with aggregation_options = sum."
            )
        nodes[0, place[key]] = key, codes[gene.activation], gene.bias, gene.response
    genes = list(genome.connections.values())
    order: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for gene in genes:
        order.add(*gene.key)
    try:
        order.prepare()
    except graphlib.CycleError:
        message = f"Genome {genome.key} has a cycle. Evolve with feed_forward = True."
        raise SettingError(message) from None
    links = blank_links(1, [place[g.key[0]] for g in genes], [place[g.key[1]] for g in genes])
    links["weight"], links["enabled"] = [g.weight for g in genes], [g.enabled for g in genes]
    links["age"] = OLD
    return assemble(nodes, links, inputs, settings.num_outputs)
