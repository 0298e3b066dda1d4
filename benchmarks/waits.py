"""The places where users would otherwise wait, each against what it should keep up with.

python benchmarks/waits.py [cores] [install] [single] [dense] [late] [memory] [growth]
"""

import os
import subprocess
import sys
import timeit
import tracemalloc
from functools import partial

import multiprocess
import numba
import numpy as np
from threadpoolctl import threadpool_limits
from timing import PROGRAM, generation_ms, scratch, table, wall_seconds

from hybridneat.encodings.cppn import CPPNEncoding
from hybridneat.encodings.cppn.kernels.phenotype import graph_networks
from hybridneat.plugins import Substrate
from hybridneat.plugins.kernels.compiled import HAS_WIDE_REGISTERS
from hybridneat.plugins.kernels.lanes import load, spread, store
from hybridneat.problems import BitMirroring, Boxes, Quadruped
from hybridneat.runners import run
from hybridneat.runners.store.run_folder import RunFolder


def microseconds(*works, number=1, rounds=15):
    """Return each work's shortest time. They take turns, so that a busy host slows them alike."""
    times = [[timeit.timeit(work, number=number) for work in works] for _ in range(rounds + 1)]
    return (np.min(times[1:], axis=0) / number * 1e6).tolist()


def side_by_side(work):
    processes = [multiprocess.get_context("fork").Process(target=work) for _ in range(2)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()


def cores():
    columns = "`threads=2`", "times as fast", "two runs at once, each", "`workers=2` on one thread"
    row = table("wall time, s", "one thread", *columns)
    jobs = {
        "Bit Mirroring of side 13, HyperNEAT": (BitMirroring(size=13), "hyperneat", 80),
        "the same, for 300 generations": (BitMirroring(size=13), "hyperneat", 300),
        "Bit Mirroring of side 13, FT-NEAT": (BitMirroring(size=13), "ft-neat", 80),
        "boxes, `neat`": (Boxes(), "neat", 80),
        "reduced quadruped, HyperNEAT": (Quadruped(engine="reduced"), "hyperneat", 80),
    }
    for name, (*job, generations) in jobs.items():
        alone = partial(run, *job, generations=generations, seed=0, threads=1)
        works = partial(alone, threads=2), partial(side_by_side, alone), partial(alone, workers=2)
        one, two, *others = (time / 1e6 for time in microseconds(alone, *works, rounds=5))
        row(name, one, two, one / two, *others)


def install():
    row = table("after installing, s", "the first command", "the second")
    env = os.environ | {"NUMBA_CACHE_DIR": str(scratch())}
    for problem in ("bit-mirroring", "quadruped --set engine=reduced"):
        line = [PROGRAM, "run", *problem.split(), "--generations", "4", "--quiet"]
        command = partial(subprocess.run, line, env=env, capture_output=True, check=True)
        row(problem, wall_seconds(command), wall_seconds(command))


def single():
    substrate, inputs = Substrate.grids(3, 8, 1, activation="neat-sigmoid"), [0.1, -0.4, 0.7]
    network = substrate.network(np.random.default_rng(0).uniform(-1, 1, substrate.link_count))
    theirs, state = network.to_neat(), network.step(inputs)[1]
    row = table("one pattern on 3-8-1", "µs", "neat-python's, µs", "ratio")
    calls = {
        "activate": lambda: network.activate(inputs),
        "step": lambda: network.step(inputs, state),
    }
    for name, call in calls.items():
        ours, stock = microseconds(call, lambda: theirs.activate(inputs), number=5000)
        row(name, ours, stock, stock / ours)


def dense():
    row = table("dense layers", "networks", "patterns", "ms", "numpy, ms", "ratio")
    rng, jobs = np.random.default_rng(0), [((121, 121), 100, 75), ((784, 100, 10), 100, 256)]
    jobs += [((64, 30, 10), 100, 600), ((376, 256, 256, 17), 30, 40), ((2000, 2000), 3, 200)]
    for sizes, size, patterns in jobs:
        substrate = Substrate.grids(*sizes, activation="identity")
        networks = substrate.networks(rng.uniform(-1, 1, (size, substrate.link_count)))
        inputs = rng.random((patterns, sizes[0]), np.float32)
        stacks = [*map(np.array, zip(*map(substrate.matrices, networks.weights), strict=True))]

        def products(values=inputs, stacks=stacks):
            for stack in stacks:
                values = values @ stack

        with threadpool_limits(1):
            ours, theirs = microseconds(partial(networks.activate, inputs), products)
        row("-".join(map(str, sizes)), size, patterns, ours / 1e3, theirs / 1e3, theirs / ours)


CHAINS = 8 if HAS_WIDE_REGISTERS else 6  # enough to keep the units busy, and all in registers


@numba.njit
def multiply_adds(values, rounds):
    a, b, c, d = load(values, 0), load(values, 1), load(values, 2), load(values, 3)
    e, f, g, h = load(values, 4), load(values, 5), load(values, 6), load(values, 7)
    for _ in range(rounds):
        a, b, c, d = a * 0.9 + 1, b * 0.9 + 1, c * 0.9 + 1, d * 0.9 + 1
        e, f, g, h = e * 0.9 + 1, f * 0.9 + 1, g * 0.9 + 1, h * 0.9 + 1
    store(values, 0, a + b + c + d + e + f + (g + h if HAS_WIDE_REGISTERS else spread(0)))


def operations(cppns, sweep):
    """Count the vector operations for a row of links. A node that is kept counts once a round."""
    costs, total = {"sigmoid": 11, "gaussian": 11, "sine": 10, "linear": 2}, 0
    for arrays in (cppn.to_arrays() for cppn in cppns):
        varies = np.append(sweep.varies, np.zeros(len(arrays["function"]), bool))
        for source, target in zip(arrays["source"], arrays["target"], strict=True):
            varies[target] |= varies[source]
        shares = np.where(varies, 1, 1 / sweep.period)
        total += shares[arrays["target"]].sum()
        total += shares[arrays["inputs"] :] @ [1 + costs[name] for name in arrays["function"]]
    return total


def late_generations(problem, seed):
    """Return the milliseconds of an early generation and of a late one, and the last genomes."""
    clock, out = [], scratch()
    settings = {"generations": 1450, "seed": seed, "threads": 1, "out": out}
    run(problem, "hyperneat", callback=lambda _: clock.append(timeit.default_timer()), **settings)
    times = [1e3 * np.median(np.diff(clock[n : n + 50])) for n in (50, 1400)]
    return *times, RunFolder(out).read_checkpoint().state.genomes


def late():
    columns = "from generation 50, ms", "from 1400", "gain from the sweep", "painting, % of peak"
    row = table("HyperNEAT on Bit Mirroring 0.6, seed", *columns)
    problem = BitMirroring(column_regularity=0.6)
    for seed in (0, *range(10, 15)):
        *times, genomes = late_generations(problem, seed)
        painter = CPPNEncoding(problem.substrate).painter
        cppns, [(_, queries)] = graph_networks(genomes, np.arange(1)), painter._all_queries(5)
        sweep, weights = queries.quickest(cppns), painter.weights(genomes)
        rounds = int(operations(cppns, sweep) * problem.substrate.link_count / 16 / CHAINS)
        ours, listed, least = microseconds(
            partial(painter._paint, cppns, sweep, weights, slice(None)),
            partial(painter._paint, cppns, queries.listed, weights, slice(None)),
            partial(multiply_adds, np.ones(128, np.float32), rounds),
            rounds=100,
        )
        row(seed, *times, listed / ours, 100 * least / ours)


def memory():
    result = run(Boxes(), "hyperneat", generations=3, seed=0)
    tracemalloc.start()
    seconds = wall_seconds(lambda: result.retest(size=55))
    row = table("boxes at 55 x 55", "s", "peak MB", "the weights, MB")
    row("`retest`", seconds, tracemalloc.get_traced_memory()[1] / 1e6, 55**4 * 4 / 1e6)
    tracemalloc.stop()


def growth():
    row = table("`neat` on Bit Mirroring", "µs an individual and generation")
    for population in (500, 1500, 5000):
        ms = generation_ms(BitMirroring(), "neat", 8, 1, population=population)
        row(population, ms * 1e3 / population)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cores, install, single, dense, late, memory, growth)}
    for name in sys.argv[1:] or parts:
        parts[name]()
