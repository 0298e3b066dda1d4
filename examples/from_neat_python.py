"""An INI-configured neat-python script with CPPNGenome swapped in, then our breeding too."""

from pathlib import Path

import neat

from hybridneat.encodings.cppn import (
    CPPNGenome,
    CPPNReproduction,
    CPPNSpeciesSet,
    express,
    fitness_function,
)
from hybridneat.plugins import Substrate
from hybridneat.problems import TargetWeights

INI = str(Path(__file__).with_name("neat.ini"))
SUBSTRATE = Substrate.grids((3, 3), (3, 3))


def eval_genome(genome, config):
    network = express(genome, SUBSTRATE)
    return -float(abs(network.weights - 1).mean())


if __name__ == "__main__":
    stock = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    population = neat.Population(neat.Config(CPPNGenome, *stock, INI), seed=1)
    population.add_reporter(neat.StatisticsReporter())
    with neat.ParallelEvaluator(2, eval_genome) as evaluator:
        best = population.run(evaluator.evaluate, 20)
    print("stock classes:", best.fitness)

    ours = CPPNReproduction, CPPNSpeciesSet, neat.DefaultStagnation
    population = neat.Population(neat.Config(CPPNGenome, *ours, INI), seed=1)
    best = population.run(fitness_function(TargetWeights(regularity=1)), 40)
    print("our classes:", best.fitness / 81)
