import copy
import json
import pickle

import neat
import neat.export
import numpy as np
import pytest

from hybridneat.encodings.adapters import to_deap, to_neat_population
from hybridneat.encodings.cppn import (
    CPPNGenome,
    CPPNReproduction,
    CPPNSpeciesSet,
    express,
    express_all,
    fitness_function,
)
from hybridneat.encodings.cppn.stock import genes_of
from hybridneat.plugins import SettingError, Substrate
from hybridneat.problems import TargetWeights
from hybridneat.runners import load, run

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


@pytest.mark.parametrize("kind", [CPPNGenome, neat.DefaultGenome])
def test_expression_keeps_activations_biases_and_responses(neat_config, kind):
    options = "sin gauss tanh sigmoid hat wobble"
    config = neat_config(kind, activation_options=options, activation_mutate_rate=0.3, pop_size=60)
    config.genome_config.add_activation("wobble", wobble)
    population, substrate = evolved(config), Substrate.grids((4, 5), (3, 2))
    genomes = list(population.population.values())
    assert any("wobble" in node.activation for g in genomes for node in g.nodes.values())
    for genome, network in zip(genomes, express_all(population, substrate), strict=True):
        np.testing.assert_allclose(
            network.weights, plain_weights(genome, config, substrate), atol=1e-3
        )
        assert np.array_equal(express(genome, substrate, config).weights, network.weights)


@pytest.mark.parametrize("classes", [{}, OURS])
def test_reporters_checkpoints_and_export_work(neat_config, classes, tmp_path, capsys):
    config = neat_config(CPPNGenome, **classes)
    population, statistics = neat.Population(config, seed=1), neat.StatisticsReporter()
    for reporter in (
        statistics,
        neat.StdOutReporter(True),
        neat.Checkpointer(5, None, f"{tmp_path}/at-"),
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
    assert evolved(again, 10).best_genome.fitness == best.fitness


def test_one_by_one_or_at_once_gives_the_same_networks(neat_config):
    genomes = list(evolved(neat_config(CPPNGenome, **OURS)).population.values())
    substrates = Substrate.grids((8, 8), (8, 8)), Substrate.grids((2, 2), (2, 2))
    for substrate in substrates:
        expected = express_all(genomes, substrate).weights
        for row in (*range(150), 7, 3, 4, 149):
            assert np.array_equal(express(genomes[row], substrate).weights, expected[row])


def offspring_statistics(config):
    """Describe a population that has been mutated for a while, with no selection."""
    genomes = list(neat.Population(config, seed=0).population.values())
    for genome in genomes * 12:
        genome.mutate(config.genome_config)
    links = [link for genome in genomes for link in genome.connections.values()]
    nodes = [node for genome in genomes for node in genome.nodes.values()]
    return {
        "nodes": len(nodes) / len(genomes),
        "links": len(links) / len(genomes),
        "enabled": np.mean([link.enabled for link in links]),
        "weight": np.std([link.weight for link in links]),
        "bias": np.std([node.bias for node in nodes]),
        "response": np.mean([node.response for node in nodes]),
        "tanh": np.mean([node.activation == "tanh" for node in nodes]),
    }


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"num_hidden": 2, "initial_connection": "partial_nodirect 0.5", "conn_delete_prob": 0.3},
        {"num_hidden": 1, "initial_connection": "fs_neat_hidden", "weight_init_type": "uniform"},
        {"single_structural_mutation": True, "node_delete_prob": 0.2, "enabled_mutate_rate": 0.2},
    ],
)
def test_default_genome_keys_do_what_they_do_for_default_genome(neat_config, keys):
    ours, stock = (
        offspring_statistics(neat_config(kind, pop_size=600, compatibility_threshold=99, **keys))
        for kind in (CPPNGenome, neat.DefaultGenome)
    )
    assert ours == pytest.approx(stock, rel=0.12)


def test_distance_is_default_genomes(neat_config):
    population = evolved(neat_config(neat.DefaultGenome, pop_size=40))
    genes, ours = genes_of(population), neat_config(CPPNGenome).genome_config
    stock = list(population.population.values())
    for row, genome in enumerate(stock):
        found = CPPNGenome(0, genes, row).distance(CPPNGenome(0, genes, 0), ours)
        assert found == pytest.approx(
            genome.distance(stock[0], population.config.genome_config), abs=1e-5
        )


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"feed_forward": False}, "feed_forward"),
        ({"aggregation_options": "sum max", "aggregation_mutate_rate": 0.1}, "aggregation_options"),
        ({"time_constant_mutate_rate": 0.1}, "time_constant_mutate_rate"),
        ({"conn_ad_prob": 0.1}, "conn_add_prob"),
        ({"initial_connection": "some"}, "initial_connection"),
        ({"num_inputs": 3}, "num_inputs = 5"),
        ({"activation_options": "tanh sinus"}, "sinus"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(neat_config, keys, named):
    with pytest.raises(SettingError, match=named):
        evolved(neat_config(CPPNGenome, **keys), 1)


def test_a_short_section_takes_the_papers_settings():
    config = CPPNGenome.parse_config({"num_outputs": "2", "add_node_probability": "1"})
    genome = CPPNGenome(1)
    genome.configure_new(config)
    before = copy.deepcopy(genome)
    genome.mutate(config)
    assert (before.size(), len(genome.nodes)) == ((2, 10), 3)


def test_a_stock_population_starts_a_run_with_its_own_networks(neat_config, tmp_path):
    population = evolved(neat_config(neat.DefaultGenome, pop_size=40))
    errors = np.abs(np.array(to_deap(population, PROBLEM.substrate)) - PROBLEM.targets).mean(axis=1)
    result = run(PROBLEM, start=population, generations=9, switch=4, seed=0, out=tmp_path / "run")
    assert result.history["metric"][0] == pytest.approx(errors.min(), abs=1e-6)
    assert set(result.history["population"]) == {40}
    assert load(tmp_path / "run").retest() == result.champion.metric


def test_run_calls_reporters_during_the_indirect_phase():
    statistics, options = neat.StatisticsReporter(), {"population": 30, "generations": 8, "seed": 1}
    result = run(PROBLEM, reporters=[statistics], switch=5, **options)
    assert [g.fitness for g in statistics.most_fit_genomes] == result.history["score"][:5].tolist()
    assert all(isinstance(genome, CPPNGenome) for genome in statistics.most_fit_genomes)
    assert result.history.equals(run(PROBLEM, switch=5, **options).history)


@pytest.mark.parametrize("kind", [CPPNGenome, neat.DefaultGenome])
def test_direct_weights_become_genomes_that_neat_python_runs_and_grows(neat_config, kind):
    substrate, inputs = Substrate.grids(4, 3, 1, bias=2), [0.5, -1, 0.2, 1]
    weights = np.random.default_rng(0).uniform(-2, 2, (20, substrate.link_count))
    config = neat_config(kind, pop_size=20, compatibility_threshold=9)
    population = to_neat_population(weights, substrate, config)

    def output(genome):
        return neat.nn.FeedForwardNetwork.create(genome, config).activate([*inputs, 2])[0]

    found = [output(genome) for genome in population.population.values()]
    np.testing.assert_allclose(found, substrate.networks(weights).activate(inputs)[:, 0], atol=1e-5)

    def favour_size(genomes, config):
        for _, genome in genomes:
            genome.fitness = len(genome.nodes) + output(genome) / 10

    assert len(population.run(favour_size, 15).nodes) > 4
