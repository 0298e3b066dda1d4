"""A whole HybrID in a script of your own: neat-python, then the adapter, then DEAP."""

from pathlib import Path

import neat
from deap import base, tools

from hybridneat.encodings.adapters import to_deap
from hybridneat.encodings.cppn import CPPNGenome, CPPNReproduction, CPPNSpeciesSet, fitness_function
from hybridneat.encodings.direct import (
    SpeciatedSelection,
    cx_uniform,
    ea_ft_neat,
    mut_uniform,
    register_problem,
)
from hybridneat.problems import BitMirroring

INI = str(Path(__file__).with_name("papers.ini"))


def hybrid(problem, generations, switch, seed):
    """Return the last generation's best individual."""
    classes = CPPNGenome, CPPNReproduction, CPPNSpeciesSet, neat.DefaultStagnation
    cppns = neat.Population(neat.Config(*classes, INI), seed=seed)  # this seeds `random` too
    cppns.run(fitness_function(problem, seed=seed), switch)

    toolbox = base.Toolbox()
    toolbox.register("select", SpeciatedSelection(species_target=8))
    toolbox.register("mate", cx_uniform)
    toolbox.register("mutate", mut_uniform, size=1.5, indpb=0.001)
    register_problem(toolbox, problem, seed=seed)
    individuals = to_deap(cppns, problem.substrate)
    individuals, _ = ea_ft_neat(individuals, toolbox, generations - switch - 1, verbose=False)
    return tools.selBest(individuals, 1)[0]


if __name__ == "__main__":
    best = hybrid(BitMirroring(column_regularity=0.6), generations=400, switch=200, seed=1)
    print("bits right:", best.fitness.values[0] / 490)
