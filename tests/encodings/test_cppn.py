from types import SimpleNamespace

import neat
import networkx as nx
import numpy as np
import pytest

from hybridneat.encodings.cppn import CPPNEncoding, CPPNGenome, NEATEncoding
from hybridneat.encodings.cppn.genome import Brood
from hybridneat.encodings.two_part import ChooseOneEncoding, OffsetEncoding
from hybridneat.plugins import Matings, Substrate, register
from hybridneat.problems import Retina


def drifted(encoding, generations=40, size=12, seed=0):
    """Breed without selection."""
    rng = np.random.default_rng(seed)
    genomes = encoding.create(size, rng)
    for _ in range(generations):
        genomes = encoding.vary(
            genomes, Matings(*rng.integers(size, size=(2, size)), np.ones(size, bool)), rng
        )
    return genomes


def stock_network(encoding, genomes, row):
    config = SimpleNamespace(genome_config=encoding.config)
    return neat.nn.FeedForwardNetwork.create(CPPNGenome.in_arrays(0, Brood(genomes), row), config)


@register.function("test-softsign")
def softsign(x):
    return x / (1 + abs(x))


@pytest.mark.parametrize(
    ("substrate", "settings"),
    [
        (Substrate.grids((2, 2), (3, 1)), {}),
        (Substrate.grids((7, 7), (7, 7), dead_zone=0.2), {}),
        (Substrate.grids((5, 4), (5, 4), (5, 4), bias=1), {"cppn_differences": True}),
        (Substrate.grids(37, 29), {"cppn_functions": "test-softsign hat abs"}),
        (Retina().substrate, {"leo": True}),
    ],
)
def test_the_compiled_cppn_agrees_with_neat_python(substrate, settings):
    encoding = CPPNEncoding(
        substrate, add_node_probability=0.4, add_link_probability=0.6, **settings
    )
    genomes = drifted(encoding)
    assert genomes["sizes"]["nodes"].min() > 12
    weights, zone = encoding.express(genomes).weights, substrate.dead_zone
    for row in (0, 5, 11):
        cppn, expected = stock_network(encoding, genomes, row), []
        for source, target, pattern in zip(*substrate.links, strict=True):
            a, b = substrate.positions[source], substrate.positions[target]
            outputs = cppn.activate([*a, *b, *(b - a if encoding.cppn_differences else ()), 0.3])
            output = outputs[pattern] * (not encoding.leo or outputs[-1] > 0)
            size = (abs(output) - zone) / (1 - zone) if substrate.rescale else abs(output)
            expected.append(3 * np.sign(output) * size * (abs(output) > zone))
        np.testing.assert_allclose(weights[row], expected, atol=1e-3)
        assert np.median(np.abs(weights[row] - expected)) < 1e-5


def test_grown_networks_agree_with_neat_python():
    encoding = NEATEncoding(Substrate.grids(4, 9, 3, bias=2), add_node_probability=0.5)
    genomes, inputs = drifted(encoding), [0.3, -1, 0.5, 0.9]
    outputs = encoding.express(genomes).activate(inputs)
    for row in range(12):
        expected = stock_network(encoding, genomes, row).activate([*inputs, 2])
        np.testing.assert_allclose(outputs[row], expected, atol=1e-4)


def test_genomes_grow_without_limit_and_without_cycles():
    encoding = CPPNEncoding(Substrate.grids(2, 2), add_node_probability=1, add_link_probability=1)
    genomes = drifted(encoding, generations=600, size=2)
    genome = CPPNGenome.in_arrays(0, Brood(genomes), 1)
    assert len(genome.nodes) == 601 and len(genome.connections) == genomes["sizes"]["links"][1]
    assert nx.is_directed_acyclic_graph(nx.DiGraph(list(genome.connections)))
    assert np.isfinite(encoding.express(genomes).weights).all()


def test_distance_counts_unmatched_links_and_averages_the_rest():
    encoding = CPPNEncoding(Substrate.grids(2, 2), add_node_probability=0.3)
    genomes = drifted(encoding, generations=8)
    first = CPPNGenome.in_arrays(0, Brood(genomes), 0).connections
    for row, found in enumerate(encoding.distances(genomes, np.arange(12), genomes, 0)):
        other = CPPNGenome.in_arrays(0, Brood(genomes), row).connections
        differences = [
            abs(first[key].weight - other[key].weight) for key in first.keys() & other.keys()
        ]
        assert found == pytest.approx(2 * len(first.keys() ^ other.keys()) + np.mean(differences))


def test_young_links_always_mutate_and_old_ones_at_the_papers_rate():
    encoding = CPPNEncoding(
        Substrate.grids((2, 2), (2, 2)), add_node_probability=0, add_link_probability=0
    )
    rng, parent = np.random.default_rng(0), np.zeros(8000, int)
    for age, rate in ((0, 0.8), (18, 0.08)):
        genome = encoding.create(1, rng)
        genome["links"]["age"], genome["links"]["weight"] = age, 0
        children = encoding.vary(genome, Matings(parent, parent, parent == 0), rng)
        assert (children["links"]["weight"][:, :5] != 0).mean() == pytest.approx(rate, rel=0.06)


def test_a_split_link_is_disabled_and_bridged():
    settings = {
        "add_node_probability": 1,
        "add_link_probability": 0,
        "weight_mutation_probability": 0,
    }
    genomes = drifted(CPPNEncoding(Substrate.grids(2, 2), **settings), generations=1, size=40)
    functions = set()
    for row in range(40):
        genome = CPPNGenome.in_arrays(0, Brood(genomes), row)
        (split,) = [link for link in genome.connections.values() if not link.enabled]
        (node,) = genome.nodes.keys() - {0}
        assert genome.connections[split.key[0], node].weight == 1
        assert genome.connections[node, 0].weight == split.weight
        functions.add(genome.nodes[node].activation)
    assert functions == {"sine", "gaussian", "linear", "bipolar_sigmoid"}


@pytest.mark.parametrize("kind", [OffsetEncoding, ChooseOneEncoding])
def test_a_neutral_direct_part_gives_hyperneats_network_exactly(kind):
    substrate = Substrate.grids((5, 3), (3, 3), dead_zone=0.2)
    cppns = drifted(CPPNEncoding(substrate))
    expected = CPPNEncoding(substrate).express(cppns).weights
    assert np.array_equal(kind(substrate).express(kind(substrate).extend(cppns)).weights, expected)


def test_offsets_add_and_bits_choose():
    substrate = Substrate.grids((5, 3), (3, 3))
    indirect = CPPNEncoding(substrate)
    offset = OffsetEncoding(substrate, direct_mutation_rate=0.02)
    genomes = drifted(offset)
    expected = np.clip(indirect.express(genomes).weights + genomes["genes"], -3, 3)
    assert genomes["genes"].any() and np.array_equal(offset.express(genomes).weights, expected)

    choose = ChooseOneEncoding(substrate, direct_mutation_rate=0.02)
    genomes = drifted(choose)
    bits = np.unpackbits(genomes["chosen"].view(np.uint8), axis=1, bitorder="little")[:, :135]
    expected = np.where(bits, genomes["genes"], indirect.express(genomes).weights)
    assert 0.1 < bits.mean() < 0.6 and np.array_equal(choose.express(genomes).weights, expected)


def test_seeded_leo_starts_with_exactly_the_short_links():
    substrate = Retina(dead_zone=0).substrate
    encoding = CPPNEncoding(substrate, leo=True, leo_seed="x")
    weights = encoding.express(encoding.create(5, np.random.default_rng(0))).weights
    x = substrate.positions[:, 0]
    span = np.abs(x[substrate.links.source] - x[substrate.links.target])
    assert ((weights != 0) == (span < np.sqrt(np.log(2)))).all()


@pytest.mark.parametrize("kind", [CPPNEncoding, NEATEncoding])
def test_stopping_a_distance_early_never_changes_who_is_near(kind):
    encoding = kind(Substrate.grids((3, 3), (3, 3)), add_node_probability=0.3)
    genomes, rows = drifted(encoding, generations=40), np.arange(12)
    for other in rows:
        exact = encoding.distances(genomes, rows, genomes, other)
        for threshold in (*exact, *(exact + 1e-9), 1.0):
            near = encoding.near(genomes, rows, genomes, other, threshold)
            assert np.array_equal(near, exact < threshold)
