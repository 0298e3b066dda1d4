"""The reduced engine against PyBullet, with PyBullet at half its step as the ceiling.

python benchmarks/fidelity.py [CHAMPIONS]
"""

import sys

import numpy as np
from scipy.stats import spearmanr
from timing import table

from hybridneat.encodings.cppn import CPPNEncoding
from hybridneat.problems import Quadruped
from hybridneat.runners import run

REDUCED, BULLET, FINER = Quadruped(engine="reduced"), Quadruped(), Quadruped(step=0.0025)


def first_generations():
    encoding = CPPNEncoding(BULLET.substrate)
    networks = encoding.express(encoding.create(1500, np.random.default_rng(2027)))
    reference = BULLET.trials(networks)
    row = table("1500 first-generation CPPNs", "rank correlation", "agreement on falls")
    for label, problem in (("reduced", REDUCED), ("PyBullet at half the step", FINER)):
        found = problem.trials(networks)
        correlation = float(spearmanr(found.distance, reference.distance).statistic)
        row(
            label,
            correlation,
            float(np.mean((found.ending == "fell") == (reference.ending == "fell"))),
        )


def champions(count):
    row = table(
        f"{count} champions of 150 generations",
        "median distance",
        "last the trial",
        "median part kept",
    )
    for margins in (True, False):
        problem = REDUCED.with_settings(margins=margins)
        runs = [run(problem, "hyperneat", generations=150, seed=seed) for seed in range(count)]
        networks = problem.substrate.networks([result.champion.weights for result in runs])
        own, reference = problem.trials(networks), BULLET.trials(networks)
        steps = {"reduced, then PyBullet": (own, reference)}
        if margins:
            steps["PyBullet, then at half the step"] = reference, FINER.trials(networks)
        for label, (before, after) in steps.items():
            kept = float(np.median(after.distance / before.distance))
            label += "" if margins else ", with `margins=False`"
            row(label, float(np.median(before.distance)), int(np.sum(after.ending == "time")), kept)


if __name__ == "__main__":
    first_generations()
    champions(int(sys.argv[1]) if sys.argv[1:] else 10)
