from itertools import product

import numpy as np
import pytest

from hybridneat.encodings.cppn.evolvable import EvolvableEncoding
from hybridneat.encodings.cppn.kernels.phenotype import graph_networks
from hybridneat.plugins import Matings, Problem, SettingError, Substrate
from hybridneat.plugins.encoding import individual
from hybridneat.problems import DoublePole, Retina
from hybridneat.runners import load, run, write_report

PLANE = Substrate([[(-1, -1), (0.1, -1), (1, -1)], [(-0.4, 1), (0.6, 1)]], dead_zone=0.2)
CUBE = Substrate([[(-1, 0.3, 1), (1, 0, 1)], [(0, 0.1, -1)]])


class Xor(Problem):
    substrate = Substrate.grids(2, 1, bias=1.0)

    def evaluate_batch(self, networks, rng):
        outputs = networks.activate([[-1, -1], [-1, 1], [1, -1], [1, 1]])[..., 0]
        return -np.square(outputs - [-1, 1, 1, -1]).sum(axis=1)


def grown(encoding, size=12):
    rng, rows = np.random.default_rng(0), np.arange(size)
    genomes = encoding.create(size, rng)
    for _ in range(10):
        genomes = encoding.vary(genomes, Matings(rows, rows, rows >= 0), rng)
    return genomes


def plain_links(encoding, genome):
    """The paper's algorithms 1 to 3, by recursion, one query at a time."""
    cppn, space, depth = graph_networks(genome, np.arange(1))[0], encoding.space, encoding.max_depth
    dead, axes = encoding.substrate.dead_zone, np.eye(space.axes)

    def band_cells(origin, outgoing):
        def weight(point):
            ends = (*origin, *point) if outgoing else (*point, *origin)
            out = float(cppn.activate([*ends, encoding.cppn_bias])[0])
            return np.sign(out) * max(0, abs(out) - dead) / (1 - dead) * 3

        def divided(centre, level):
            points = [centre + np.array(c) / 2**level for c in product((-1, 1), repeat=len(axes))]
            varies = np.var([*map(weight, points)]) > encoding.division_threshold
            finer = level < depth and (level < encoding.initial_depth or varies)
            return [(point, divided(point, level + 1) if finer else []) for point in points]

        def leaves(point, parts):
            return [w for part in parts for w in leaves(*part)] or [weight(point)]

        def extracted(parts, level):
            for point, own in parts:
                if np.var(leaves(point, own)) > encoding.variance_threshold:
                    yield from extracted(own, level + 1)
                    continue
                sides = [[weight(point + s * a * 2 / 2**level) for s in (-1, 1)] for a in axes]
                band = np.abs(np.array(sides) - weight(point)).min(axis=1).max()
                if band > encoding.band_threshold and weight(point):
                    yield tuple(point), weight(point)

        return dict(extracted(divided(np.zeros(len(axes)), 1), 1))

    def allowed(links):
        def onwards(a, b):
            return space.sign * (b[space.axis] - a[space.axis]) > 0

        return {ends: w for ends, w in links if encoding.recurrent_links or onwards(*ends)}

    links, origins = {}, {*map(tuple, space.inputs)}
    for _ in range(1 + encoding.iteration_level):
        links |= allowed(((a, b), w) for a in origins for b, w in band_cells(a, True).items())
        origins = {b for _, b in links}
    useful = {*map(tuple, space.outputs)}
    into = (((a, b), w) for b in useful for a, w in band_cells(b, False).items() if a in origins)
    links |= allowed(into)
    while new := {a for a, b in links if b in useful} - useful:
        useful |= new
    return {ends: weight for ends, weight in links.items() if ends[1] in useful}


@pytest.mark.parametrize(
    ("substrate", "settings"),
    [
        (PLANE, {"initial_depth": 1, "max_depth": 3, "iteration_level": 0}),
        (PLANE, {"initial_depth": 0, "max_depth": 2, "iteration_level": 2}),
        (PLANE, {"max_depth": 2, "recurrent_links": True}),
        (CUBE, {"initial_depth": 1, "max_depth": 2, "iteration_level": 0}),
    ],
)
def test_it_finds_the_links_that_the_papers_algorithm_does(substrate, settings):
    encoding = EvolvableEncoding(substrate, add_node_probability=0.5, **settings)
    genomes, total = grown(encoding), 0
    for row in range(12):
        graph = encoding.neurons(genome := individual(genomes, row))
        place = graph.nodes(data="place")
        found = {(place[a], place[b]): weight for a, b, weight in graph.edges(data="weight")}
        expected = plain_links(encoding, genome)
        rounded = [{str(np.round(k, 6) + 0.0): w for k, w in d.items()} for d in (found, expected)]
        assert rounded[0] == pytest.approx(rounded[1], abs=1e-4)
        total += len(found)
    assert total > 20


def test_a_pattern_that_is_dense_everywhere_stops_at_the_limit():
    settings = {"initial_depth": 6, "band_threshold": 0, "iteration_level": 9, "most_links": 300}
    encoding = EvolvableEncoding(PLANE, **settings)
    sizes = encoding.discover(grown(encoding))["sizes"]
    assert 200 < sizes["links"].max() <= 600 and sizes["nodes"].max() <= 305


def test_it_solves_xor_in_nine_of_ten_seeds():
    runs = (run(Xor(), "es-hyperneat", seed=s, generations=300, target=-0.1) for s in range(10))
    assert sum(result.status == "target" for result in runs) >= 9


@pytest.mark.parametrize("problem", [Retina(), DoublePole(velocities=False), Xor()], ids=str)
def test_the_hybrid_keeps_each_network_and_then_changes_only_weights(problem, tmp_path):
    result = run(
        problem, "es-hybrid", population=40, generations=30, switch=4, seed=1, out=tmp_path
    )
    before, after = result.history.iloc[3], result.history.iloc[4]
    assert (before["score"], before["median_score"]) == (after["score"], after["median_score"])
    assert result.champion.score >= result.before_switch.score
    assert bool(result.champion.network.batch.topology.memory) == problem.substrate.has_memory
    graph = result.encoding(problem).neurons(result.champion.genome)
    assert all(np.abs(place).max() <= 1.25 for _, place in graph.nodes(data="place"))
    write_report(load(tmp_path))
    assert {"neurons.png", "cppn.png"} <= {path.name for path in tmp_path.glob("figures/*")}


@pytest.mark.parametrize(
    ("substrate", "settings", "message"),
    [
        (PLANE, {"max_depth": 9}, "cells"),
        (PLANE, {"max_depth": 1}, "initial_depth"),
        (Substrate([[0, 5], [0]]), {}, "from -1 to 1"),
        (Substrate.grids((2, 2, 2), (2, 2, 2)), {}, "room between"),
    ],
)
def test_what_it_cannot_search_is_refused(substrate, settings, message):
    with pytest.raises(SettingError, match=message):
        EvolvableEncoding(substrate, **settings)
