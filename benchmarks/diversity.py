"""ES-HyperNEAT on the retina, link length as an objective, MAP-Elites, and what those cost.

python benchmarks/diversity.py [evolvable] [objective] [archive] [cost]
"""

import sys
from itertools import product

import multiprocess
import numpy as np
from timing import generation_ms, table

from hybridneat.plugins import Evaluation, Phase
from hybridneat.problems import Quadruped, Retina
from hybridneat.problems.modularity import link_measures
from hybridneat.runners import run

SEEDS = range(10)


def medians(work, name, seeds=SEEDS):
    with multiprocess.get_context("fork").Pool() as pool:
        return np.median(pool.starmap(work, product([name], seeds), 1), axis=0).tolist()


def _on_the_retina(algorithm, seed):
    champion = run(Retina(), algorithm, population=150, generations=300, seed=seed).champion
    return champion.metric, np.count_nonzero(champion.weights)


def evolvable():
    row = table("algorithm", "answers right", "links")
    for algorithm in ("hyperneat", "hybrid", "es-hyperneat", "es-hybrid"):
        row(algorithm, *medians(_on_the_retina, algorithm))


_NSGA2 = [Phase("cppn", search="nsga2")], {"link_objective": True}
_PRESSURES = {
    "none": ("hyperneat", {}),
    "cost": ("hyperneat", {"link_cost": 0.02}),
    "objective": _NSGA2,
}
_LEO = {"yes": {"leo": True}, "seeded": {"leo": True, "leo_seed": "x"}}


def _under_pressure(names, seed):
    algorithm, settings = _PRESSURES[names[1]]
    champion = run(Retina(), algorithm, seed=seed, **settings, **_LEO[names[0]]).champion
    measures = link_measures(champion.network)
    return champion.metric, measures["midline_links"], measures["modularity"]


def objective():
    row = table("LEO", "link length", "answers right", "midline links", "Q")
    for names in product(("yes", "seeded"), _PRESSURES):
        row(*names, *medians(_under_pressure, names))


_CPPNS, _DIRECT = Phase("cppn", search="map-elites"), Phase("direct", search="map-elites")
_FILLERS = {
    "CPPNs": [_CPPNS],
    "direct genes": [_DIRECT],
    "CPPNs, then direct genes": [_CPPNS, Phase("direct", "to-direct", search="map-elites")],
}


def _filled(name, seed):
    settings = {"generations": 400, "switch": 200, "direct_mutation_rate": 0.02, "seed": seed}
    archive = run(Quadruped(engine="reduced"), _FILLERS[name], **settings).archive
    return 100 * archive.coverage, archive.scores.sum(), archive.scores.max()


def archive():
    row = table("genomes", "cells filled, %", "summed distance, m", "best distance, m")
    for name in _FILLERS:
        row(name, *medians(_filled, name, range(7)))


class DescribedRetina(Retina):
    """Its descriptors are the mean size of each half of the weights."""

    def evaluate_batch(self, networks, rng):
        halves = np.array_split(np.abs(networks.weights) / 3, 2, axis=1)
        descriptors = np.column_stack([half.mean(axis=1) for half in halves])
        return Evaluation(super().evaluate_batch(networks, rng), descriptors=descriptors)


def cost():
    row = table("ms a generation", "`speciated`", "`nsga2`", "`map-elites`")
    problems = {"retina": DescribedRetina(), "quadruped": Quadruped(engine="reduced")}
    for (name, problem), encoding in product(problems.items(), ("cppn", "direct")):
        times = [
            generation_ms(problem, [Phase(encoding, search=s)], link_objective=s == "nsga2")
            for s in ("speciated", "nsga2", "map-elites")
        ]
        row(f"{name}, {encoding}", *times)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (evolvable, objective, archive, cost)}
    for name in sys.argv[1:] or parts:
        parts[name]()
