import copy

import neat
import neat.export
import numpy as np
import pytest

from hybridneat.encodings.cppn import (
    CPPNGenome,
    express,
)
from hybridneat.encodings.cppn.config import Operators
from hybridneat.encodings.cppn.genome import as_genomes
from hybridneat.encodings.cppn.stock import genes_of
from hybridneat.plugins import Matings, SettingError
from small_populations import OURS, PROBLEM, evolved


def offspring_statistics(config, in_kernels):
    """Describe a population that has been mutated for a while, with no selection."""
    genomes, settings = (
        list(neat.Population(config, seed=0).population.values()),
        config.genome_config,
    )
    genes, rows = genes_of(genomes), np.arange(len(genomes))
    for seed in range(12):
        settings.innovation_tracker.reset_generation()
        genes = Operators.of(settings).vary(genes, Matings(rows, rows, rows >= 0), seed)
        for genome in genomes:
            genome.mutate(settings)
    genomes = list(as_genomes(genes, 1, settings).values()) if in_kernels else genomes
    links = [link for genome in genomes for link in genome.connections.values()]
    nodes = [node for genome in genomes for node in genome.nodes.values()]
    return {
        "nodes": len(nodes) / len(genomes),
        "links": len(links) / len(genomes),
        "enabled": np.mean([link.enabled for link in links]),
        "weight": np.std([link.weight for link in links]),
        "bias": np.std([node.bias for node in nodes]),
        "response": np.mean([node.response for node in nodes]),
        "tanh": np.mean([node.activation == "tanh" for node in nodes]),
    }


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"num_hidden": 2, "initial_connection": "partial_nodirect 0.5", "conn_delete_prob": 0.3},
        {"num_hidden": 1, "initial_connection": "fs_neat_hidden", "weight_init_type": "uniform"},
        {"single_structural_mutation": True, "node_delete_prob": 0.2, "enabled_mutate_rate": 0.2},
    ],
)
def test_the_kernels_do_with_default_genomes_keys_what_it_does(neat_config, keys):
    config = neat_config(CPPNGenome, pop_size=600, compatibility_threshold=99, **keys)
    ours, stock = (offspring_statistics(config, in_kernels) for in_kernels in (True, False))
    if hasattr(neat.DefaultGenome, "_prune_dangling_nodes"):  # from 2.1 on, it deletes more
        for name in ("nodes", "links", "tanh", "enabled", "bias"):
            del ours[name], stock[name]
    assert ours == pytest.approx(stock, rel=0.12)


def test_the_kernels_distance_is_default_genomes(neat_config):
    population = evolved(neat_config(CPPNGenome, pop_size=40, **OURS))
    genes, settings = genes_of(population), population.config.genome_config
    found = Operators.of(settings).distances(genes, np.arange(40), genes, 0)
    genomes = list(population.population.values())
    assert found == pytest.approx(
        [genome.distance(genomes[0], settings) for genome in genomes], abs=1e-5
    )


BEYOND_THE_KERNELS = [
    {"feed_forward": False},
    {"aggregation_options": "sum max", "aggregation_mutate_rate": 0.3},
    {"time_constant_mutate_rate": 0.5, "time_constant_mutate_power": 0.1},
]


def xor(genomes, config):
    for _, genome in genomes:
        kind = (
            neat.nn.FeedForwardNetwork
            if config.genome_config.feed_forward
            else neat.nn.RecurrentNetwork
        )
        network, cases = kind.create(genome, config), ((0, 0), (0, 1), (1, 0), (1, 1))
        genome.fitness = -sum(
            (network.activate([a, b, 1, 0, 0])[0] - (a ^ b)) ** 2 for a, b in cases
        )


@pytest.mark.parametrize(
    "keys", [{}, {"num_hidden": 3, "compatibility_threshold": 4}, *BEYOND_THE_KERNELS]
)
def test_with_stock_reproduction_it_is_default_genome_draw_for_draw(neat_config, keys):
    ends = []
    for kind in (CPPNGenome, neat.DefaultGenome):
        population = neat.Population(neat_config(kind, pop_size=40, **keys), seed=1)
        winner = population.run(xor, 15)
        pruned = winner.get_pruned_copy(population.config.genome_config)
        ends.append([str(genome) for genome in (pruned, *population.population.values())])
    assert ends[0] == ends[1]


@pytest.mark.parametrize("keys", BEYOND_THE_KERNELS)
def test_our_reproduction_leaves_what_the_kernels_lack_to_the_genomes(neat_config, keys):
    population = neat.Population(neat_config(CPPNGenome, pop_size=40, **keys, **OURS), seed=1)
    statistics = neat.StatisticsReporter()
    population.add_reporter(statistics)
    population.run(xor, 15)
    best, genomes = [g.fitness for g in statistics.most_fit_genomes], population.population.values()
    assert best == sorted(best) and best[-1] > best[0]
    loops = any(a == b for genome in genomes for a, b in genome.connections)
    kinds = {(n.aggregation, n.time_constant) for genome in genomes for n in genome.nodes.values()}
    assert loops or kinds != {("sum", 1.0)}


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"feed_forward": False}, "has a cycle"),
        ({"aggregation_options": "max", "aggregation_default": "max"}, "only 'sum'"),
        ({"num_inputs": 3}, "num_inputs = 5"),
        ({"activation_options": "sinus", "activation_default": "sinus"}, "sinus"),
    ],
)
def test_a_genome_that_is_no_cppn_is_refused_when_it_is_expressed(neat_config, keys, named):
    genome = neat.Population(neat_config(CPPNGenome, **keys)).population[1]
    with pytest.raises(SettingError, match=named):
        express(genome, PROBLEM.substrate)


def test_a_key_that_neat_python_would_ignore_is_pointed_out(neat_config):
    with pytest.warns(UserWarning, match="Did you mean 'conn_add_prob'"):
        neat_config(CPPNGenome, conn_ad_prob=0.1)


def test_a_short_section_takes_the_papers_settings():
    config = CPPNGenome.parse_config({"num_outputs": "2", "add_node_probability": "1"})
    genome = CPPNGenome(1)
    genome.configure_new(config)
    before = copy.deepcopy(genome)
    genome.mutate(config)
    assert (before.size(), len(genome.nodes)) == ((2, 10), 3)
