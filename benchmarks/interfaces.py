"""Speed in users' own pipelines, of the command's start, on two cores and in large studies.

python benchmarks/interfaces.py [scripts] [swap] [command] [cores] [tiny]
"""

import resource
import runpy
import subprocess
import sys
from pathlib import Path

import neat
import numpy as np
import pipelines
import stock
from timing import PROGRAM, cpu_ms, generation_ms, scratch, table, wall_seconds, yardstick

from hybridneat.encodings import cppn
from hybridneat.problems import BitMirroring, Quadruped, TargetWeights
from hybridneat.runners import Study, load, run, write_report


def script_ms(evolve, generations):
    evolve(2)
    return cpu_ms(lambda seed: evolve(generations, seed)) / generations


def scripts():
    problem, score = BitMirroring(), stock.bit_mirroring(7)

    def one_by_one(genomes, config):
        for _, genome in genomes:
            genome.fitness = score(cppn.express(genome, problem.substrate).weights)

    def neat_ms(generations, classes, fitness=None):
        return script_ms(pipelines.neat_script(problem, 500, classes, fitness), generations)

    def deap_ms(generations, operators):
        return script_ms(pipelines.deap_script(problem, 500, operators), generations)

    cases = {
        "hyperneat": {
            "CPPNGenome, stock classes, `express`": neat_ms(
                20, pipelines.STOCK_CLASSES, one_by_one
            ),
            "our classes, `express`": neat_ms(100, pipelines.OUR_CLASSES, one_by_one),
            "our classes, `fitness_function`": neat_ms(100, pipelines.OUR_CLASSES),
            "`run`": generation_ms(problem, "hyperneat"),
        },
        "ft-neat": {
            "`eaSimple`, stock operators": deap_ms(20, pipelines.STOCK_OPERATORS),
            "`eaSimple`, our operators": deap_ms(50, pipelines.OUR_OPERATORS),
            "`ea_ft_neat`": script_ms(pipelines.ft_neat_script(problem, 500), 100),
            "with statistics and a hall of fame": script_ms(
                pipelines.ft_neat_script(problem, 500, watched=True), 100
            ),
        },
    }
    row = table("Bit Mirroring", "ms a generation", "ratio to the yardstick")
    for algorithm, times in cases.items():
        for label, ms in times.items():
            row(label, ms, yardstick(f"bit-mirroring/{algorithm}") / ms)


def swap():
    """Alternate the cases, since they differ by little, and take each one's fastest time."""
    cases = {
        "DefaultGenome": pipelines.xor_script(neat.DefaultGenome, pipelines.STOCK_CLASSES),
        "CPPNGenome": pipelines.xor_script(cppn.CPPNGenome, pipelines.STOCK_CLASSES),
        "with our reproduction": pipelines.xor_script(cppn.CPPNGenome, pipelines.OUR_CLASSES),
    }
    row = table("XOR, ms a generation", *cases)
    for generations in (10, 100):
        rounds = [[script_ms(evolve, generations) for evolve in cases.values()] for _ in range(5)]
        row(f"{generations} generations", *map(float, np.min(rounds, axis=0)))

    own = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "own_hybrid.py"))["hybrid"]
    problem = BitMirroring(column_regularity=0.6)
    own(problem, 4, 2, 0), run(problem, generations=4, switch=2)
    script = cpu_ms(lambda seed: own(problem, 400, 200, seed), 5)
    ours = cpu_ms(
        lambda seed: run(problem, "hybrid", generations=400, switch=200, seed=seed, threads=1), 5
    )
    row = table("HybrID on Bit Mirroring", "own_hybrid.py, s", "`run`, s", "ratio")
    row("400 generations", script / 1e3, ours / 1e3, script / ours)


def command_seconds(arguments):
    line = [PROGRAM, *arguments.split()]
    return wall_seconds(lambda: subprocess.run(line, capture_output=True, check=True))


def command():
    row = table("command", "s")
    for arguments in ("--help", "run target-weights --generations 2"):
        row(f"`{arguments}`", min(command_seconds(arguments) for _ in range(5)))


def cores():
    options = {"population": 1000, "generations": 250}
    study = Study(problem="target-weights", algorithms=["hyperneat", "ft-neat"], runs=12, **options)
    run(TargetWeights(), generations=4, switch=2)
    Study(problem="target-weights", algorithms=["ft-neat"], runs=3, generations=2).run(
        scratch(), report=False
    )  # imports scipy
    bare = wall_seconds(
        lambda: [
            run(TargetWeights(), cell.series, seed=seed, threads=1, **options)
            for cell in study.cells
            for seed in study.seeds()
        ]
    )
    one, two = (
        wall_seconds(lambda n=n: study.run(scratch(), workers=n, report=False)) for n in (1, 2)
    )
    row = table("wall time", "one worker, s", "two workers, s", "speed-up", "bare runs, s")
    row("study of 24 runs", one, two, one / two, bare)

    walker = run(Quadruped(engine="reduced"), "hyperneat", generations=60, seed=0).champion.weights
    start = walker + np.random.default_rng(0).normal(0, 0.01, (60, 800))
    one, two = (
        wall_seconds(
            lambda n=n: run(Quadruped(), "ft-neat", start=start, generations=2, seed=0, workers=n)
        )
        for n in (1, 2)
    )
    row("PyBullet, 60 walking robots, 2 generations", one, two, one / two, "-")


def tiny():
    row = table("tiny runs", "compute, s", "resume, s", "report, s", "peak MB")
    for runs in (250, 2500):
        keys = {"population": 10, "generations": 5, "runs": runs}
        study, out = (
            Study(problem="target-weights", algorithms=["hyperneat", "hybrid"], **keys),
            scratch(),
        )
        times = [wall_seconds(lambda s=study, o=out: s.run(o, report=False)) for _ in range(2)]
        times.append(wall_seconds(lambda o=out: write_report(load(o))))
        row(2 * runs, *times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scripts, swap, command, cores, tiny)}
    for name in sys.argv[1:] or parts:
        parts[name]()
