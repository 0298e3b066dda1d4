import os
import threading
import time
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridneat.encodings.cppn import CPPNEncoding, NEATEncoding, expression
from hybridneat.plugins import Matings, Networks, Problem, SettingError, Substrate
from hybridneat.plugins.kernels import threads
from hybridneat.plugins.networks.building import graph_of
from hybridneat.plugins.networks.topology import Topology
from hybridneat.problems import BitMirroring, Boxes, Quadruped, Retina
from hybridneat.runners import run


@pytest.mark.parametrize(
    ("problem", "algorithm"),
    [
        (BitMirroring(size=4), "hybrid"),
        (Retina(), "es-hybrid"),
        (Retina(), "learning-hybrid"),
        (Retina(), "recommended"),
        (Quadruped(engine="reduced", duration=1), "neat"),
    ],
)
def test_threads_change_nothing_in_a_history(problem, algorithm, monkeypatch):
    monkeypatch.setattr(threads, "_WORTH_A_THREAD", 1)
    options = {"population": 100, "generations": 6, "seed": 1}
    alone = run(problem, algorithm, threads=1, **options).history
    assert run(problem, algorithm, threads=3, **options).history.equals(alone)
    assert run(problem, algorithm, threads=3, workers=2, **options).history.equals(alone)


def test_parts_run_at_once_and_an_error_in_any_is_raised():
    meeting = threading.Barrier(2, timeout=20)

    def work(rows):
        meeting.wait()
        if threading.current_thread().name.startswith(threads.OUR_THREAD):
            raise SettingError("In a helper.")

    with threads.using_threads(2), pytest.raises(SettingError, match="In a helper"):
        threads.in_parts(work, 2, 1e9)


@given(st.integers(0, 3000), st.floats(0, 1e7), st.integers(1, 50), st.integers(1, 8))
def test_parts_cover_the_rows_in_order_and_none_is_too_short(rows, nanoseconds, fewest, count):
    with threads.using_threads(count):
        parts = threads.in_parts(lambda part: range(rows)[part], rows, nanoseconds, fewest)
    assert [row for part in parts for row in part] == [*range(rows)]
    assert len(parts) == 1 or min(map(len, parts)) >= fewest


class Whereabouts(Problem):
    seconds: float = 0.0
    substrate = Substrate.grids(2, 1)

    def evaluate(self, network, rng):
        time.sleep(self.seconds)
        return os.getpid()


@pytest.mark.parametrize(("seconds", "stays_here"), [(0, True), (0.06, False)])
def test_workers_are_used_only_while_they_save_time(seconds, stays_here):
    result = run(Whereabouts(seconds=seconds), "ft-neat", population=8, generations=12, workers=2)
    assert ((result.history["median_score"] == os.getpid()).mean() > 0.5) == stays_here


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
