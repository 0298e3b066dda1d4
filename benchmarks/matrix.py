"""The wall seconds of the same job through each interface, for every problem and algorithm.

python benchmarks/matrix.py [PROBLEM ...]
"""

import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pipelines
from timing import PROGRAM, scratch, table, wall_seconds

from hybridneat.plugins import register
from hybridneat.runners import Study, run

LATE, GENERATIONS = 450, 50
INTERFACES = ("run", "command", "study", "stock")


class Case(NamedTuple):
    problem: str
    settings: dict
    population: int | None  # the papers'; None where a simulator takes nearly all the time

    def sizes(self):
        """Return the population and the generations of each job."""
        if self.population is None:
            return [(10, 4)]
        larger = 10 * self.population, GENERATIONS // 10
        return [(20, GENERATIONS), (self.population, GENERATIONS), larger]

    def build(self):
        return register.problem.resolve(self.problem)(**self.settings)


CASES = {
    "target-weights": Case("target-weights", {}, 1000),
    "bit-mirroring": Case("bit-mirroring", {}, 500),
    "retina": Case("retina", {}, 500),
    "reduced": Case("quadruped", {"engine": "reduced"}, 150),
    "plain": Case(f"{Path(__file__).with_name('plain_problem.py')}:PlainPython", {}, 150),
    "pybullet": Case("quadruped", {"engine": "pybullet"}, None),
    "cartpole": Case("gymnasium", {"env": "CartPole-v1"}, None),
}


def stock_seconds(case, algorithm, population, generations):
    if algorithm == "hyperneat":
        evolve = pipelines.neat_script(case.build(), population, pipelines.STOCK_CLASSES)
    elif algorithm == "ft-neat":
        evolve = pipelines.deap_script(case.build(), population, pipelines.OUR_OPERATORS)
    else:
        return "-"
    evolve(2 if population <= 20 else 1)
    return wall_seconds(lambda: evolve(generations))


def job_seconds(case, algorithm, population, generations):
    """Time one job through each of INTERFACES."""
    settings = {"population": population, "generations": generations, **case.settings}
    line = [PROGRAM, "run", case.problem, "--algorithm", algorithm, "--seed", "0", "--quiet"]
    line += [f"--set={name}={value}" for name, value in settings.items()]
    study = Study(problem=case.problem, algorithms=[algorithm], runs=1, settings=settings)
    return [
        wall_seconds(lambda: run(case.problem, algorithm, seed=0, **settings)),
        wall_seconds(lambda: subprocess.run(line, capture_output=True, check=True)),
        wall_seconds(lambda: study.run(scratch(), workers=1, report=False)),
        stock_seconds(case, algorithm, population, generations),
    ]


def late_seconds(case, algorithm):
    clock = []
    size = {"population": case.population, "generations": LATE + GENERATIONS, **case.settings}
    run(
        case.problem,
        algorithm,
        seed=0,
        callback=lambda _: clock.append(time.perf_counter()),
        **size,
    )
    return clock[-1] - clock[LATE - 1]


def main(names):
    sizes = ("tiny", "papers'", "10x")
    columns = [f"{size}: {interface}" for size in sizes for interface in INTERFACES]
    row = table("problem", "algorithm", *columns, "late: run")
    for name in names:
        case = CASES[name]
        for algorithm in register.algorithm.names():
            if algorithm == "neat" and case.build().fixed_substrate:
                continue
            run(case.problem, algorithm, population=4, generations=4, **case.settings)  # compiles
            times = [t for size in case.sizes() for t in job_seconds(case, algorithm, *size)]
            times += [late_seconds(case, algorithm)] if case.population else ["-"] * 9
            row(name, algorithm, *(t if t == "-" else float(f"{t:.2g}") for t in times))


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
