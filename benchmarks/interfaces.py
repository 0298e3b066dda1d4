"""Speed through the interfaces other than `run`, and on two cores.

python benchmarks/interfaces.py [pipelines] [command] [cores] [tiny]
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import neat
import numpy as np
import stock
from deap import algorithms, base, tools
from timing import cpu_ms, generation_ms, table, wall_seconds, yardstick

from hybridneat.encodings import cppn
from hybridneat.encodings.direct import Individual, register_problem
from hybridneat.problems import BitMirroring, Quadruped, TargetWeights
from hybridneat.runners import Study, load, run, write_report

SCRATCH = tempfile.TemporaryDirectory()


def folder():
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


def neat_ms(fitness, generations, *classes):
    """Time the yardstick's own INI file, with its genome's section renamed."""
    rows = [("weight", 0, 1.7, 0.08), ("bias", 0, 0, 0), ("response", 1, 0, 0)]
    text = stock.NEAT_CONFIG.format(
        population=500, attributes="".join(stock.ATTRIBUTE.format(*r) for r in rows)
    )
    path = folder() / "neat.ini"
    path.write_text(
        text.replace("DefaultGenome", "CPPNGenome") + "[CPPNSpeciesSet]\n[CPPNReproduction]"
    )
    config = neat.Config(cppn.CPPNGenome, *classes, neat.DefaultStagnation, str(path))
    neat.Population(config, seed=0).run(fitness, 1)
    return (
        cpu_ms(lambda seed: neat.Population(config, seed=seed).run(fitness, generations))
        / generations
    )


def deap_ms(problem):
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=1.4, indpb=0.001)
    toolbox.register("select", tools.selTournament, tournsize=5)
    register_problem(toolbox, problem)
    population = [*map(Individual, np.random.default_rng(0).uniform(-3, 3, (500, 2401)))]
    return (
        cpu_ms(lambda _: algorithms.eaSimple(population, toolbox, 0.75, 0.8, 5, verbose=False)) / 5
    )


def pipelines():
    problem, score = BitMirroring(), stock.bit_mirroring(7)

    def one_by_one(genomes, config):
        for _, genome in genomes:
            genome.fitness = score(cppn.express(genome, problem.substrate).weights)

    theirs, ours = (
        (neat.DefaultReproduction, neat.DefaultSpeciesSet),
        (cppn.CPPNReproduction, cppn.CPPNSpeciesSet),
    )
    cases = {
        "CPPNGenome, stock classes, `express`": neat_ms(one_by_one, 20, *theirs),
        "our classes, `express`": neat_ms(one_by_one, 100, *ours),
        "our classes, `fitness_function`": neat_ms(cppn.fitness_function(problem), 100, *ours),
        "`run`": generation_ms(problem, "hyperneat"),
    }
    row = table("Bit Mirroring", "ms a generation", "ratio to the yardstick")
    for label, ms in cases.items():
        row(label, ms, yardstick("bit-mirroring/hyperneat") / ms)
    ms = deap_ms(problem)
    row(
        "`eaSimple`, stock operators, `register_problem`",
        ms,
        yardstick("bit-mirroring/ft-neat") / ms,
    )


def command():
    row, program = table("command", "s"), Path(sys.executable).with_name("hybridneat")
    for arguments in ("--help", "run target-weights --generations 2", "run target-weights"):
        line = [program, *arguments.split()]
        row(
            f"`{arguments}`",
            min(
                wall_seconds(lambda c=line: subprocess.run(c, capture_output=True, check=True))
                for _ in range(3)
            ),
        )


def cores():
    options = {"population": 1000, "generations": 250}
    study = Study(problem="target-weights", algorithms=["hyperneat", "ft-neat"], runs=12, **options)
    run(TargetWeights(), generations=4, switch=2)
    Study(problem="target-weights", algorithms=["ft-neat"], runs=3, generations=2).run(
        folder(), report=False
    )  # imports scipy
    bare = wall_seconds(
        lambda: [
            run(TargetWeights(), cell.series, seed=seed, **options)
            for cell in study.cells
            for seed in study.seeds()
        ]
    )
    one, two = (
        wall_seconds(lambda n=n: study.run(folder(), workers=n, report=False)) for n in (1, 2)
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
            folder(),
        )
        times = [wall_seconds(lambda s=study, o=out: s.run(o, report=False)) for _ in range(2)]
        times.append(wall_seconds(lambda o=out: write_report(load(o))))
        row(2 * runs, *times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pipelines, command, cores, tiny)}
    for name in sys.argv[1:] or parts:
        parts[name]()
