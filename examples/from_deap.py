"""Our problems in a DEAP pipeline, DEAP's operators in our run, and the way back to NEAT."""

import random
from pathlib import Path

import neat
from deap import algorithms, base, tools

from hybridneat.encodings.adapters import to_deap, to_neat_population
from hybridneat.encodings.cppn import CPPNGenome, fitness_function
from hybridneat.encodings.direct import register_problem
from hybridneat.plugins import Substrate
from hybridneat.problems import TargetWeights
from hybridneat.runners import run

problem = TargetWeights(regularity=0.9).instance(seed=1)
ini = Path(__file__).with_name("neat.ini")
stock = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
cppns = neat.Population(neat.Config(CPPNGenome, *stock, str(ini)), seed=1)
print("CPPNs:", -cppns.run(fitness_function(problem), 10).fitness / 81)

toolbox = base.Toolbox()
toolbox.register("select", tools.selTournament, tournsize=4)
toolbox.register("mate", tools.cxTwoPoint)
toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.5, indpb=0.02)
register_problem(toolbox, problem)

random.seed(1)
individuals, best = to_deap(cppns, problem.substrate), tools.HallOfFame(1)
algorithms.eaSimple(individuals, toolbox, 0.7, 0.8, 60, halloffame=best, verbose=False)
print("then eaSimple:", -best[0].fitness.values[0] / 81)

result = run(problem, toolbox=toolbox, population=150, generations=70, switch=10, seed=1)
print("run with the toolbox:", result.champion.metric)

# The config's 5 inputs and 1 output fit this substrate, so NEAT can grow its networks further.
substrate = Substrate.grids(5, 3, 1)
weights = [[random.uniform(-1, 1) for _ in range(substrate.link_count)] for _ in range(150)]
grown = to_neat_population(weights, substrate, neat.Config(CPPNGenome, *stock, str(ini)))
print("NEAT genomes of size:", grown.population[1].size())
