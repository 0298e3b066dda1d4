import json
import pickle

import neat
import neat.export
import numpy as np
import pytest

from hybridneat.encodings.cppn import (
    CPPNGenome,
    express_all,
    fitness_function,
)
from hybridneat.problems import TargetWeights
from hybridneat.runners import run
from small_populations import OURS, PROBLEM, evolved


@pytest.mark.parametrize("classes", [{}, OURS])
def test_reporters_checkpoints_and_export_work(neat_config, classes, tmp_path, capsys):
    config = neat_config(CPPNGenome, **classes)
    population, statistics = neat.Population(config, seed=1), neat.StatisticsReporter()
    for reporter in (
        statistics,
        neat.StdOutReporter(True),
        neat.Checkpointer(1, None, f"{tmp_path}/at-"),
    ):
        population.add_reporter(reporter)
    best = population.run(fitness_function(PROBLEM), 10)
    means = statistics.get_fitness_mean()
    assert means[-1] > means[0] and "Population of 150 members" in capsys.readouterr().out
    assert {sum(sizes) for sizes in statistics.get_species_sizes()} == {150}

    restored = neat.Checkpointer.restore_checkpoint(f"{tmp_path}/at-5")
    assert restored.run(fitness_function(PROBLEM), 5).fitness == best.fitness
    exported = neat.export.export_network_json(neat.nn.FeedForwardNetwork.create(best, config))
    assert json.loads(exported)["topology"]["num_inputs"] == 5
    assert len(pickle.dumps(best)) < 3000, "a genome does not carry its population along"

    config.save(tmp_path / "saved.ini")
    kinds = config.reproduction_type, config.species_set_type, neat.DefaultStagnation
    text = (tmp_path / "saved.ini").read_text().replace("seed                   = None", "")
    (tmp_path / "saved.ini").write_text(text)
    again = neat.Config(CPPNGenome, *kinds, str(tmp_path / "saved.ini"))
    # neat-python reads the key that it has saved here as false, and its absence as true.
    written = neat_config(CPPNGenome, single_structural_mutation=False, **classes)
    expected = evolved(written, 10).best_genome.fitness
    assert evolved(again, 10).best_genome.fitness == expected


def test_a_changed_threshold_holds_after_restoring(neat_config, tmp_path):
    def config(threshold):
        made = neat_config(CPPNGenome, **OURS)
        made.species_set_config |= {"species_threshold": threshold, "threshold_step": 0}
        return made

    population = neat.Population(config(0.3), seed=1)
    population.add_reporter(neat.Checkpointer(1, None, f"{tmp_path}/at-"))
    population.run(fitness_function(PROBLEM), 4)
    restored = neat.Checkpointer.restore_checkpoint(f"{tmp_path}/at-3", config(1000))
    restored.run(fitness_function(PROBLEM), 2)
    assert len(population.species.species) > 5 and len(restored.species.species) == 1


def test_a_checkpoint_from_a_runs_reporter_goes_on_in_neat_python(tmp_path):
    reporters = [neat.Checkpointer(1, None, f"{tmp_path}/at-")]
    result = run(PROBLEM, "hyperneat", population=30, generations=5, seed=0, reporters=reporters)
    restored = neat.Checkpointer.restore_checkpoint(f"{tmp_path}/at-4")
    assert restored.run(fitness_function(PROBLEM), 1).fitness == result.history["score"][4]
    assert restored.run(fitness_function(PROBLEM), 20).fitness > result.history["score"][4]


@pytest.mark.parametrize(
    "name", ["stock", "ours", "papers-stock", "papers-ours", "own-activation", "run"]
)
def test_a_checkpoint_of_version_0_1_loads_whole_and_goes_on(name, root, monkeypatch):
    folder, problem = root / "tests" / "encodings" / "checkpoints", TargetWeights(size=2)
    monkeypatch.syspath_prepend(folder)
    population = neat.Checkpointer.restore_checkpoint(folder / f"{name}-4")
    stored = json.loads((folder / "weights.json").read_text())[f"{name}-4"]
    genomes = list(population.population.values())
    np.testing.assert_allclose(
        express_all(genomes, problem.substrate).weights[:, :4], stored, atol=1e-4
    )
    # neat-python 2.1 takes a restored population for scored, which those of 2.0 are not.
    fitness_function(problem)(list(population.population.items()), population.config)
    first = max(genome.fitness for genome in genomes)
    if population.config.reproduction_type is neat.DefaultReproduction:  # 2.1 has more keys
        population.reproduction.reproduction_config = neat.DefaultReproduction.parse_config(
            {"elitism": "1"}
        )
        population.species.species_set_config = neat.DefaultSpeciesSet.parse_config(
            {"compatibility_threshold": "3"}
        )
    assert population.run(fitness_function(problem), 25).fitness > first
    assert pickle.loads(pickle.dumps(population.config)).genome_config.num_inputs == 5
