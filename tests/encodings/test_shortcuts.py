"""What is done only for speed or memory gives the same as the plain way."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridneat.encodings.cppn import CPPNEncoding, NEATEncoding, expression, sweeps
from hybridneat.encodings.cppn.evolvable import DiscoveredEncoding, EvolvableEncoding
from hybridneat.encodings.cppn.kernels.packing import sort_links
from hybridneat.encodings.cppn.kernels.phenotype import graph_networks
from hybridneat.encodings.cppn.layout import LINK_GENE
from hybridneat.plugins import Matings, Networks, SettingError, Substrate, register
from hybridneat.plugins.networks.building import graph_of
from hybridneat.plugins.networks.topology import Topology
from hybridneat.problems import Boxes
from hybridneat.runners import run


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(1, 37) | st.integers(120, 420), min_size=3, max_size=3),
    st.sampled_from([1, 16, 17, 70, 300]),
    st.sampled_from([{}, {"bias": 0.5, "fan_in": "sqrt"}, {"bias": 1.0, "output_layer": 1}]),
    st.sampled_from([None, [(0, 2), (0, 1), (1, 2)]]),
)
def test_dense_layers_give_every_bit_that_a_list_of_links_does(sizes, patterns, options, links):
    substrate, rng = Substrate.grids(*sizes, connections=links, **options), np.random.default_rng(0)
    networks = substrate.networks(rng.normal(size=(3, substrate.link_count)))
    listed = Networks(
        Topology.of(graph_of(substrate), substrate.function_names), networks.genes, None
    )
    inputs = rng.normal(size=(patterns, sizes[0]))
    assert np.array_equal(networks.activate(inputs), listed.activate(inputs))
    assert np.array_equal(networks[1].activate(inputs[0]), listed.activate(inputs)[1, 0])


def test_a_substrate_painted_in_pieces_gets_the_same_weights(monkeypatch):
    options = {"bias": 1.0, "mask": lambda a, b: a[0] < b[0] + 1, "time_constant_range": (1, 5)}
    encoding = CPPNEncoding(Substrate.grids((5, 4), (3, 3), 2, **options), leo=True)
    genomes = encoding.create(5, np.random.default_rng(0))
    whole = encoding.express(genomes).weights
    monkeypatch.setattr(expression, "_MOST_KEPT", 0)
    monkeypatch.setattr(expression, "_PIECE", 30)
    assert np.array_equal(encoding.express(genomes).weights, whole)


def grown(encoding, size, rng):
    genomes, rows = encoding.create(size, rng), np.arange(size)
    for _ in range(25):
        genomes = encoding.vary(genomes, Matings(rows, rows, rows >= 0), rng)
    return genomes


@pytest.mark.parametrize(
    ("shapes", "options", "settings"),
    [
        ([(7, 7), (7, 7)], {}, {}),
        ([(13, 11), (9, 12)], {"bias": 1.0}, {"leo": True}),
        ([(5, 4, 3), (3, 4, 6)], {}, {"cppn_differences": True}),
        ([(8, 8), (8, 8)], {"mask": lambda a, b: (a[0] < 0) == (b[1] < 0)}, {}),
    ],
)
def test_every_sweep_paints_what_one_link_at_a_time_gives(shapes, options, settings, monkeypatch):
    substrate = Substrate.grids(*shapes, **options)
    encoding = CPPNEncoding(substrate, add_node_probability=0.6, **settings)
    genomes, counts = grown(encoding, 6, np.random.default_rng(0)), []

    def in_turn(queries, _):
        counts.append(len(own := queries._choice[0]))
        return own[turn % len(own)]

    with monkeypatch.context() as patched:
        patched.setattr(sweeps, "_as_listed", lambda links: np.arange(len(links))[:, None, None])
        plain = CPPNEncoding(substrate, **settings)
        patched.setattr(sweeps, "_WORTH_SORTING", np.inf)
        wanted = plain.express(genomes).weights
    monkeypatch.setattr(sweeps.Queries, "quickest", in_turn)
    for turn in range(1 + 2 * substrate.dimensions):  # noqa: B007
        assert np.array_equal(encoding.express(genomes).weights, wanted)
    assert max(counts) == 1 + 2 * substrate.dimensions
    assert len(np.unique(wanted)) > 100


@pytest.mark.parametrize("unread", range(4))
def test_the_sweep_runs_along_the_axis_that_the_cppns_do_not_read(unread):
    encoding = CPPNEncoding(Substrate.grids((9, 9), (9, 9)), add_node_probability=1.0)
    genomes = grown(encoding, 200, np.random.default_rng(0))
    genomes["links"]["enabled"][genomes["links"]["source"] == unread] = 0
    [(_, queries)] = encoding.painter._all_queries(5)
    sweep = queries.quickest(graph_networks(genomes, np.arange(1)))
    assert np.flatnonzero(sweep.varies).tolist() == [unread]


def test_a_fine_retest_needs_little_more_memory_than_its_weights():
    result = run(Boxes(), "hyperneat", population=10, generations=2, seed=0)
    tracemalloc.start()
    result.retest(size=55)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 4 * 55**4


@pytest.mark.parametrize("coefficient", [2, 0.005, 0])
def test_the_shortcut_for_large_genomes_agrees_with_their_distances(coefficient):
    options = {"add_node_probability": 0.5, "unmatched_coefficient": coefficient}
    encoding = NEATEncoding(Substrate.grids(20, 20), **options)
    rng, rows = np.random.default_rng(0), np.arange(60)
    genomes = encoding.create(60, rng)
    for _ in range(3):
        genomes = encoding.vary(genomes, Matings(rows, rows, rows >= 0), rng)
        distances = encoding.distances(genomes, rows, genomes, 7)
        for threshold in np.quantile(distances, [0.1, 0.5, 0.9]):
            near = encoding.near(genomes, rows, genomes, 7, threshold)
            assert np.array_equal(near, distances < threshold)


def test_networks_of_unlike_shapes_are_near_as_the_papers_formula_says():
    substrate, rng = Substrate.grids((5, 5), (5, 5)), np.random.default_rng(0)
    source = EvolvableEncoding(substrate, add_node_probability=0.1)
    genomes, rows = source.discover(grown(source, 40, rng)), np.arange(40)
    genes = [
        dict(links[["innovation", "weight"]][:size].tolist())
        for links, size in zip(genomes["links"], genomes["sizes"]["links"], strict=True)
    ]
    encoding = DiscoveredEncoding(substrate, unmatched_coefficient=0.005)
    assert np.median([*map(len, genes)]) > 500
    for other, theirs in enumerate(genes[:8]):
        distances = np.array(
            [
                0.005 * len(ours.keys() ^ theirs.keys())
                + np.mean([abs(ours[n] - theirs[n]) for n in ours.keys() & theirs.keys()] or 0)
                for ours in genes
            ]
        )
        for threshold in np.unique(distances) + 1e-4:
            near = encoding.near(genomes, rows, genomes, other, threshold)
            assert np.array_equal(near, distances < threshold)


HASHES = st.integers(2**52, 2**53 - 1)


@given(st.lists(HASHES | HASHES.map(lambda number: -number), unique=True, max_size=200))
def test_links_are_sorted_as_python_sorts_them(innovations):
    links, row = np.zeros(len(innovations), LINK_GENE), np.zeros(len(innovations) + 2, LINK_GENE)
    links["innovation"], links["source"] = innovations, range(len(innovations))
    sort_links(links, row)
    assert row.tolist() == sorted(links.tolist()) + np.zeros(2, LINK_GENE).tolist()


def pole_at_zero(x):
    return 1 / x


@pytest.mark.parametrize("side", [3, 23, 24])
def test_only_the_substrates_own_links_can_make_a_cppn_overflow(side):
    """Lanes that are left over must not get coordinates of 0, where no neuron stands."""
    register.function("pole-at-zero")(pole_at_zero)
    places = np.linspace(0.5, 1, side)[:, None]
    options = {"cppn_output_function": "pole-at-zero", "cppn_bias": 0.0}
    encoding = CPPNEncoding(Substrate([places, places]), **options)
    genomes = encoding.create(2, np.random.default_rng(0))
    genomes["links"]["weight"] = 2
    wanted = encoding.weight_limit / (2 * (places + places.T)).ravel()
    np.testing.assert_allclose(encoding.express(genomes).weights[1], wanted, rtol=1e-5)
    places[-1] = 0
    with pytest.raises(SettingError, match="NaN or overflows"):
        CPPNEncoding(Substrate([places, places]), **options).express(genomes)
