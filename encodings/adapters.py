"""Moving a population from one encoding to another, in a run or between your own pipelines.

Every adapter keeps every network exactly.
"""

from collections.abc import Callable, Iterable
from typing import Any

import neat

from hybridneat.encodings.cppn.activations import neat_name
from hybridneat.encodings.cppn.config import GenomeConfig
from hybridneat.encodings.cppn.encoding import CPPNEncoding
from hybridneat.encodings.cppn.evolvable import DiscoveredEncoding, EvolvableEncoding
from hybridneat.encodings.cppn.genome import as_genomes
from hybridneat.encodings.cppn.neat import NEATEncoding
from hybridneat.encodings.cppn.objects import to_objects
from hybridneat.encodings.cppn.pipeline import express_all
from hybridneat.encodings.direct.encoding import DirectEncoding
from hybridneat.encodings.direct.individual import Individual
from hybridneat.encodings.either import EitherEncoding
from hybridneat.encodings.two_part import TwoPartEncoding
from hybridneat.plugins.encoding import Encoding, Genomes, count
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.networks.substrate import Substrate
from hybridneat.plugins.registry import register


def _expect[Kind: Encoding](encoding: Encoding, kind: type[Kind], adapter: str) -> Kind:
    if not isinstance(encoding, kind):
        raise SettingError(
            f"The adapter {adapter!r} needs {kind.__name__} where it meets "
            f"{type(encoding).__name__}. `hybridneat list` shows the adapters."
        )
    return encoding


def to_direct(genomes: Genomes, source: Encoding, target: Encoding, rng: Any) -> Genomes:
    """Any encoding's weights become direct genes."""
    if isinstance(target, EitherEncoding):
        return target.from_weights(source.express(genomes).weights.copy())
    direct = _expect(target, DirectEncoding, "to-direct")
    return direct.newborn(source.express(genomes).weights.copy())


def to_neat(genomes: Genomes, source: Encoding, target: Encoding, rng: Any) -> Genomes:
    """Any encoding's networks become NEAT genomes, which can then grow."""
    grown = _expect(target, NEATEncoding, "to-neat")
    if isinstance(source, EvolvableEncoding):
        return source.discover(genomes)
    if isinstance(grown, DiscoveredEncoding):
        raise SettingError("The encoding 'discovered' can only follow 'evolvable': use 'neat'.")
    return grown.from_weights(source.express(genomes).weights)


def to_hybrid(genomes: Genomes, source: Encoding, target: Encoding, rng: Any) -> Genomes:
    """CPPNs gain a direct part that, at first, changes nothing."""
    if not _expect(source, CPPNEncoding, "to-hybrid").paints_alone:
        raise SettingError("'to-hybrid' would drop all but the CPPN: use 'keep' or 'to-direct'.")
    return _expect(target, TwoPartEncoding, "to-hybrid").extend(genomes)  # type: ignore[type-abstract]


def keep(genomes: Genomes, source: Encoding, target: Encoding, rng: Any) -> Genomes:
    """The genomes stay as they are, for a phase that only changes settings."""
    if type(source) is not type(target):
        raise SettingError("The adapter 'keep' needs the same encoding on both sides.")
    return genomes


def to_deap(
    population: Any,
    substrate: Substrate,
    individual: Callable[[Any], Any] = Individual,
    *,
    config: Any = None,
    **settings: Any,
) -> list[Any]:
    """Return a DEAP individual, with no fitness yet, for each CPPN of a neat-python population.

    `individual` is our class or one from `deap.creator`. The rest is as in `express_all`.
    """
    weights = express_all(population, substrate, config, **settings).weights
    return [individual(row if individual is Individual else row.tolist()) for row in weights]


def to_neat_genomes(
    individuals: Iterable[Any], substrate: Substrate, config: neat.Config
) -> dict[int, Any]:
    """Return a genome of the config's own type for each individual's flat weights, by key.

    The config needs the substrate's inputs, plus a last one for a bias neuron, and its outputs. It
    gains the substrate's functions as activations.
    """
    encoding, settings = NEATEncoding(substrate), config.genome_config
    genes = encoding.from_weights(DirectEncoding(substrate).adopt(individuals)["weights"])
    if substrate.has_memory:
        raise SettingError(
            "neat-python's networks cannot mix links with and without a delay, so they cannot hold "
            "this substrate's. In `run`, the adapter 'to-neat' can."
        )
    needed = genes["sizes"][0].item()[2:]
    if (settings.num_inputs, settings.num_outputs) != needed:
        raise SettingError("The config needs num_inputs = {} and num_outputs = {}.".format(*needed))
    for name in substrate.function_names:
        settings.add_activation(neat_name(name), register.function.get(name))
    if isinstance(settings, GenomeConfig):
        return as_genomes(genes, 1, settings, config.genome_type)
    settings.node_indexer = None  # it restarts above the keys of the first genome that grows
    return {row + 1: _stock_genome(genes, row, config) for row in range(count(genes))}


def _stock_genome(genes: Genomes, row: int, config: neat.Config) -> Any:
    settings, genome = config.genome_config, config.genome_type(row + 1)
    nodes, links = to_objects(genes, row)
    for key, node in nodes.items():
        genome.nodes[key] = genome.create_node(settings, key)  # with any attributes of its own
        vars(genome.nodes[key]).update(vars(node))
    for (source, target), link in links.items():
        genome.add_connection(settings, source, target, link.weight, link.enabled, link.innovation)
    return genome


def to_neat_population(
    individuals: Iterable[Any], substrate: Substrate, config: neat.Config
) -> neat.Population:
    """Return a neat.Population, ready to run, of the genomes that `to_neat_genomes` gives."""
    genomes = to_neat_genomes(individuals, substrate, config)
    species = config.species_set_type(config.species_set_config, neat.reporting.ReporterSet())
    species.speciate(config, genomes, 0)
    return neat.Population(config, (genomes, species, 0))
