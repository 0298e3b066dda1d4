"""Users' own neat-python and DEAP scripts, set up as the yardstick's are."""

import random
import tempfile
from pathlib import Path

import neat
import numpy as np
import stock
from deap import algorithms, base, tools

from hybridneat.encodings import cppn, direct

STOCK_CLASSES = neat.DefaultReproduction, neat.DefaultSpeciesSet
OUR_CLASSES = cppn.CPPNReproduction, cppn.CPPNSpeciesSet
STOCK_OPERATORS = tools.cxUniform, tools.mutGaussian
OUR_OPERATORS = direct.cx_uniform, direct.mut_gaussian


def read_config(text, kind, classes):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "neat.ini")
        path.write_text(text)
        return neat.Config(kind, *classes, neat.DefaultStagnation, str(path))


def neat_script(problem, population, classes, fitness=None):
    """Return a function of generations and a seed, on the yardstick's INI file with CPPNGenome."""
    rows = [("weight", 0, 1.7, 0.08), ("bias", 0, 0, 0), ("response", 1, 0, 0)]
    attributes = "".join(stock.ATTRIBUTE.format(*row) for row in rows)
    text = stock.NEAT_CONFIG.format(population=population, attributes=attributes)
    text = text.replace("num_inputs = 5", f"num_inputs = {2 * problem.substrate.dimensions + 1}")
    text = text.replace("DefaultGenome", "CPPNGenome") + "[CPPNSpeciesSet]\n[CPPNReproduction]"

    def evolve(generations, seed=0):
        config = read_config(text, cppn.CPPNGenome, classes)
        scorer = fitness or cppn.fitness_function(problem)
        neat.Population(config, seed=seed).run(scorer, generations)

    return evolve


def ft_neat_script(problem, population, watched=False):
    """Return a function of generations and a seed, which runs `ea_ft_neat`."""
    toolbox = base.Toolbox()
    direct.register_problem(toolbox, problem)
    statistics = tools.Statistics(lambda individual: individual.fitness.values[0])
    statistics.register("max", max)

    def evolve(generations, seed=0):
        watchers = (statistics, tools.HallOfFame(1)) if watched else (None, None)
        individuals = first_individuals(problem, population, seed)
        direct.ea_ft_neat(individuals, toolbox, generations - 1, *watchers, verbose=False)

    return evolve


def first_individuals(problem, population, seed):
    random.seed(seed)
    rows = np.random.default_rng(seed).uniform(-3, 3, (population, problem.substrate.link_count))
    return [*map(direct.Individual, rows)]


def xor_script(kind, classes):
    """As `neat_script`, for a tiny job that uses nothing of ours but the swapped classes."""
    text = (Path(__file__).parents[1] / "examples" / "neat.ini").read_text()
    text = text.replace("num_inputs         = 5", "num_inputs = 2")
    cases = [((a, b), a ^ b) for a in (0, 1) for b in (0, 1)]

    def fitness(genomes, config):
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            genome.fitness = -sum((network.activate(x)[0] - y) ** 2 for x, y in cases)

    def evolve(generations, seed=0):
        config = read_config(text.replace("[CPPNGenome]", f"[{kind.__name__}]"), kind, classes)
        neat.Population(config, seed=seed).run(fitness, generations)

    return evolve


def deap_script(problem, population, operators):
    """Return a function of generations and a seed, which runs `eaSimple`."""
    toolbox = base.Toolbox()
    toolbox.register("mate", operators[0], indpb=0.5)
    toolbox.register("mutate", operators[1], mu=0, sigma=1.4, indpb=0.001)
    toolbox.register("select", tools.selTournament, tournsize=5)
    direct.register_problem(toolbox, problem)

    def evolve(generations, seed=0):
        individuals = first_individuals(problem, population, seed)
        # eaSimple scores one population more than its number of generations.
        algorithms.eaSimple(individuals, toolbox, 0.75, 0.8, generations - 1, verbose=False)

    return evolve
