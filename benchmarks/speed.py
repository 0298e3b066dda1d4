"""Speed on one core, as a ratio to the yardstick (stock.py) in the same process.

python benchmarks/speed.py              # the headline table
python benchmarks/speed.py PART ...     # headline, long, scaling
"""

import resource
import sys
import time

import numpy as np
import psutil
from timing import cpu_ms, generation_ms, table, yardstick

from hybridneat.problems import BitMirroring, Quadruped, Retina, TargetWeights
from hybridneat.runners import run

DIAGNOSTIC = {"target-weights": TargetWeights(), "bit-mirroring": BitMirroring()}


def trial_ms(engine, step, robots):
    """Time robots like the yardstick's, whose small weights keep them on their feet."""
    problem = Quadruped(engine=engine, step=step, direction_changes=10**6)
    networks = problem.substrate.networks(np.random.default_rng(0).normal(0, 0.1, (robots, 800)))
    full_trials = problem.trials(networks).seconds.sum() / 6
    return cpu_ms(lambda _: problem.trials(networks)) / full_trials


def headline():
    row = table("case", "yardstick, ms", "hybridneat, ms", "ratio")
    for name, problem in DIAGNOSTIC.items():
        for algorithm in ("hyperneat", "ft-neat"):
            theirs, ours = yardstick(f"{name}/{algorithm}"), generation_ms(problem, algorithm)
            row(f"{name}, {algorithm}", theirs, ours, theirs / ours)
    theirs = yardstick("quadruped/trial")
    for engine, robots in (("pybullet", 4), ("reduced", 150)):
        for step in (0.005, 0.001):
            ours = trial_ms(engine, step, robots)
            row(f"6 s trial, {engine}, {step * 1e3:g} ms steps", theirs, ours, theirs / ours)
    theirs, ours = yardstick("bit-mirroring/ft-neat"), generation_ms(Retina(), "hyperneat")
    row("retina, hyperneat, against bit-mirroring, ft-neat", theirs, ours, theirs / ours)


def long():
    row = table(
        "Bit Mirroring, HybrID, 5000 generations",
        "s",
        "yardstick generations",
        "MB at 500, 2499, 4999",
        "peak MB",
    )
    unit = yardstick("bit-mirroring/ft-neat")
    run(BitMirroring(), generations=4, switch=2)
    for regularity in (1.0, 0.6):
        megabytes, start = [], time.process_time()

        def note(generation, seen=megabytes):
            if generation["generation"] in (500, 2499, 4999):
                seen.append(round(psutil.Process().memory_info().rss / 1e6))

        run(BitMirroring(column_regularity=regularity), seed=1, threads=1, callback=note)
        seconds = time.process_time() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        sizes = ", ".join(map(str, megabytes))
        row(f"column regularity {regularity}", seconds, seconds * 1e3 / unit, sizes, peak)


def scaling():
    row = table(
        "Bit Mirroring", "links", "population", "hyperneat, ns a weight", "ft-neat, ns a weight"
    )
    cases = {
        "tiny": (3, 50),
        "the paper's": (7, 500),
        "12x links": (13, 500),
        "10x population": (7, 5000),
    }
    for label, (size, population) in cases.items():
        times = [
            generation_ms(BitMirroring(size=size), name, 40, 1, population=population)
            for name in ("hyperneat", "ft-neat")
        ]
        row(label, size**4, population, *(ms * 1e6 / size**4 / population for ms in times))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (headline, long, scaling)}
    for name in sys.argv[1:] or ["headline"]:
        parts[name]()
