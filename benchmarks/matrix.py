"""Every algorithm on one thread: at each size, early and late, and through each interface.

python benchmarks/matrix.py [sizes] [interfaces]
"""

import subprocess
import sys
import time
from contextlib import suppress
from itertools import product
from pathlib import Path

import pipelines
from timing import PROGRAM, scratch, table, wall_seconds

from hybridneat.plugins import SettingError, register
from hybridneat.runners import Optimizer, Study, run

PLAIN = f"{Path(__file__).with_name('plain_problem.py')}:PlainPython"
PROBLEMS = {  # with their usual populations
    "retina": ("retina", {"task": "or"}, 500),
    "boxes": ("boxes", {}, 100),
    "bit-mirroring": ("bit-mirroring", {"size": 5, "row_regularity": 0.5}, 500),
    "double-pole": ("double-pole", {"velocities": False, "most_steps": 1000}, 150),
    "plain Python": (PLAIN, {}, 150),
}
EARLY, LATE = 20, 200


def microseconds(name, algorithm, population, generations):
    """Return those of an individual, in the last EARLY generations."""
    (problem, settings, _), clock = PROBLEMS[name], [time.process_time()]
    size = {"population": population, "generations": generations, "seed": 0, "threads": 1}
    run(
        problem, algorithm, callback=lambda _: clock.append(time.process_time()), **size, **settings
    )
    return (clock[-1] - clock[-1 - EARLY]) / EARLY / population * 1e6


def sizes():
    row = table("µs an individual", "algorithm", "population 20", "usual", "ten times", "late")
    for name, algorithm in product(PROBLEMS, register.algorithm.names()):
        usual = PROBLEMS[name][2]
        with suppress(SettingError):  # it offers no examples
            microseconds(name, algorithm, 40, 20)  # compiles
            jobs = (20, EARLY), (usual, EARLY), (10 * usual, EARLY), (usual, LATE)
            row(name, algorithm, *(microseconds(name, algorithm, *job) for job in jobs))


def told(problem, algorithm, **settings):
    optimizer = Optimizer(problem.substrate, algorithm, **settings)
    while not optimizer.done:
        optimizer.tell(problem.evaluate_batch(optimizer.ask(), None))


def through_each(algorithm, population, generations):
    size, problem = (
        {"population": population, "generations": generations},
        register.problem.get("retina")(),
    )
    line = [
        PROGRAM,
        "run",
        "retina",
        "--algorithm",
        algorithm,
        "--seed=0",
        "--threads=1",
        "--quiet",
    ]
    line += [f"--{name}={value}" for name, value in size.items()]
    study = Study(problem="retina", algorithms=[algorithm], runs=1, **size)
    scripts = {
        "hyperneat": lambda: pipelines.neat_script(problem, population, pipelines.STOCK_CLASSES),
        "ft-neat": lambda: pipelines.deap_script(problem, population, pipelines.OUR_OPERATORS),
    }
    run(problem, algorithm, population=40, generations=20)  # compiles
    return (
        wall_seconds(lambda: run(problem, algorithm, seed=0, threads=1, **size)),
        wall_seconds(lambda: told(problem, algorithm, seed=0, threads=1, **size)),
        wall_seconds(lambda: subprocess.run(line, capture_output=True, check=True)),
        wall_seconds(lambda: study.run(scratch(), workers=1, report=False)),
        wall_seconds(lambda: scripts[algorithm]()(generations)) if algorithm in scripts else "",
    )


def interfaces():
    columns = "`run`", "`Optimizer`", "the command", "a study", "a stock pipeline"
    row = table("the retina, s", "population", *columns)
    for algorithm in ("hyperneat", "ft-neat", "recommended", "es-hybrid"):
        for population, generations in ((20, 50), (500, 50), (5000, 5)):
            row(f"`{algorithm}`", population, *through_each(algorithm, population, generations))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sizes, interfaces)}
    for part in sys.argv[1:] or parts:
        parts[part]()
