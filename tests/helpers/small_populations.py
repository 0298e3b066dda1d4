import neat
import neat.export

from hybridneat.encodings.cppn import (
    CPPNReproduction,
    CPPNSpeciesSet,
    fitness_function,
)
from hybridneat.problems import TargetWeights

PROBLEM = TargetWeights(regularity=0.5)
OURS = {"reproduction": CPPNReproduction, "species": CPPNSpeciesSet}


def evolved(config, generations=12):
    population = neat.Population(config, seed=1)
    population.run(fitness_function(PROBLEM), generations)
    return population


def plain_weights(genome, config, substrate):
    cppn = neat.nn.FeedForwardNetwork.create(genome, config)
    sources, targets = substrate.layers
    return [3 * cppn.activate([*a, *b, 0.3])[0] for a in sources for b in targets]


def wobble(x):
    return x / (1 + x * x)
