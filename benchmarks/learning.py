"""At equal CPU time: a CPPN with learning, HybrID, and learning from random weights.

python benchmarks/learning.py

Each learner gets the best of three rates on two other seeds.
"""

import time
from itertools import product

import multiprocess
import numpy as np
from threadpoolctl import threadpool_limits
from timing import table

from hybridneat.encodings.learning import LearningEncoding
from hybridneat.plugins import SwitchRule
from hybridneat.problems import BitMirroring, Boxes, Retina
from hybridneat.runners import run

SECONDS, RATES, CHOOSING, REPORTING = 1.5, (0.1, 0.5, 2.5), (100, 101), range(7)
PROBLEMS = {
    "Bit Mirroring, regular": BitMirroring(),
    "column regularity 0.6": BitMirroring(column_regularity=0.6),
    "column regularity 0": BitMirroring(column_regularity=0),
    "no regularity": BitMirroring(column_regularity=0, row_regularity=0),
    "retina": Retina(),
    "boxes (lower is better)": Boxes(),
}


class Halfway(SwitchRule):
    started: float

    def due(self, history, start):
        return time.process_time() - self.started >= SECONDS / 2


def evolved(problem, algorithm, seed, **settings):
    started = time.process_time()

    def is_over(_):
        return time.process_time() - started >= SECONDS

    settings |= {"generations": 10**6, "switch": Halfway(started=started), "callback": is_over}
    return run(problem, algorithm, seed=seed, population=100, **settings).champion.network


def from_random_weights(problem, seed, rate):
    """Sixteen networks learn side by side, which costs no more than one. The best is kept."""
    started, rng = time.process_time(), np.random.default_rng(seed)
    learner = LearningEncoding(problem.substrate, learning_steps=64, learning_rate=rate)
    learner.meet(problem)
    weights = rng.uniform(-0.5, 0.5, (16, problem.substrate.link_count))
    while time.process_time() - started < SECONDS:
        weights = learner.learn(weights)
    networks = problem.substrate.networks(weights)
    return networks[int(np.argmax(problem.evaluate_batch(networks, rng)))]


def metric(name, method, rate, seed):
    problem = PROBLEMS[name].instance(seed)
    with threadpool_limits(1):
        if method == "hybrid":
            network = evolved(problem, "hybrid", seed)
        elif method == "random weights":
            network = from_random_weights(problem, seed, rate)
        else:
            network = evolved(
                problem, "learning-hybrid", seed, inheritance=method, learning_rate=rate
            )
    return problem.measure(network, np.random.default_rng(1))


def median(pool, name, method):
    rate, sign = None, PROBLEMS[name].metric.sign
    if method != "hybrid":
        trials = pool.starmap(metric, product([name], [method], RATES, CHOOSING), 1)
        rate = RATES[np.argmax(sign * np.reshape(trials, (len(RATES), -1)).mean(axis=1))]
    return float(np.median(pool.starmap(metric, product([name], [method], [rate], REPORTING), 1)))


if __name__ == "__main__":
    for algorithm in ("hybrid", "learning-hybrid"):
        run(BitMirroring(), algorithm, population=20, generations=4)  # compiles
    methods = "baldwin", "lamarck", "hybrid", "random weights"
    row = table("problem", *methods)
    with multiprocess.get_context("fork").Pool() as workers:
        for name in PROBLEMS:
            row(name, *(median(workers, name, method) for method in methods))
