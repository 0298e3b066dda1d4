"""A stock DefaultGenome population, as pureples leaves one, goes on in the direct phase."""

import tempfile
from pathlib import Path

import neat

from hybridneat.encodings.adapters import to_deap
from hybridneat.encodings.cppn import fitness_function
from hybridneat.problems import TargetWeights
from hybridneat.runners import run

problem = TargetWeights(regularity=0.9).instance(seed=1)

with tempfile.TemporaryDirectory() as folder:
    ini = Path(folder, "stock.ini")
    text = Path(__file__).with_name("neat.ini").read_text()
    ini.write_text(text.replace("[CPPNGenome]", "[DefaultGenome]"))
    stock = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    population = neat.Population(neat.Config(neat.DefaultGenome, *stock, str(ini)), seed=1)
    population.add_reporter(neat.Checkpointer(10, filename_prefix=f"{folder}/checkpoint-"))
    print("CPPNs:", -population.run(fitness_function(problem), 10).fitness / 81)
    population = neat.Checkpointer.restore_checkpoint(f"{folder}/checkpoint-10")

individuals = to_deap(population, problem.substrate)
result = run(problem, "ft-neat", start=individuals, generations=400, seed=1)
print("then direct:", result.champion.metric)
