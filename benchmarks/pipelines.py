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


def neat_script(problem, population, classes, fitness=None):
    """Return a function of generations and a seed, on the yardstick's INI file with CPPNGenome."""
    rows = [("weight", 0, 1.7, 0.08), ("bias", 0, 0, 0), ("response", 1, 0, 0)]
    attributes = "".join(stock.ATTRIBUTE.format(*row) for row in rows)
    text = stock.NEAT_CONFIG.format(population=population, attributes=attributes)
    text = text.replace("num_inputs = 5", f"num_inputs = {2 * problem.substrate.dimensions + 1}")
    text = text.replace("DefaultGenome", "CPPNGenome") + "[CPPNSpeciesSet]\n[CPPNReproduction]"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "neat.ini")
        path.write_text(text)
        config = neat.Config(cppn.CPPNGenome, *classes, neat.DefaultStagnation, str(path))

    def evolve(generations, seed=0):
        scorer = fitness or cppn.fitness_function(problem)
        neat.Population(config, seed=seed).run(scorer, generations)

    return evolve


def deap_script(problem, population, operators):
    """Return a function of generations and a seed, which runs `eaSimple`."""
    toolbox = base.Toolbox()
    toolbox.register("mate", operators[0], indpb=0.5)
    toolbox.register("mutate", operators[1], mu=0, sigma=1.4, indpb=0.001)
    toolbox.register("select", tools.selTournament, tournsize=5)
    direct.register_problem(toolbox, problem)

    def evolve(generations, seed=0):
        random.seed(seed)
        rows = np.random.default_rng(seed).uniform(
            -3, 3, (population, problem.substrate.link_count)
        )
        individuals = [*map(direct.Individual, rows)]
        # eaSimple scores one population more than its number of generations.
        algorithms.eaSimple(individuals, toolbox, 0.75, 0.8, generations - 1, verbose=False)

    return evolve
