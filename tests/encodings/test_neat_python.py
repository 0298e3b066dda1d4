import pickle

import neat
import neat.export
import numpy as np
import pytest

from hybridneat.encodings.adapters import to_deap, to_neat_population
from hybridneat.encodings.cppn import (
    CPPNGenome,
    express,
    express_all,
)
from hybridneat.plugins import SettingError, Substrate
from hybridneat.runners import load, run
from small_populations import OURS, PROBLEM, evolved, plain_weights, wobble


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


def test_one_by_one_or_at_once_gives_the_same_networks(neat_config):
    genomes = list(evolved(neat_config(CPPNGenome, **OURS)).population.values())
    substrates = Substrate.grids((8, 8), (8, 8)), Substrate.grids((2, 2), (2, 2))
    for substrate in substrates:
        expected = express_all(genomes, substrate).weights
        for row in (*range(150), 7, 3, 4, 149):
            assert np.array_equal(express(genomes[row], substrate).weights, expected[row])


@pytest.mark.parametrize("classes", [{}, OURS])
def test_assignments_to_the_config_take_effect_at_any_time(neat_config, classes):
    config = neat_config(CPPNGenome, pop_size=30, **classes)
    settings = config.genome_config
    settings.num_inputs, settings.input_keys = 7, list(range(-1, -8, -1))
    settings.node_add_prob, settings.weight_max_value = 0, 0.1
    population = neat.Population(config, seed=1)

    def by_size(genomes, config):
        for _, genome in genomes:
            genome.fitness = float(sum(genome.size()))

    population.run(by_size, 5)
    links = [
        link for genome in population.population.values() for link in genome.connections.values()
    ]
    assert max(link.weight for link in links) == pytest.approx(0.1)
    assert {link.key[0] for link in links} == set(settings.input_keys)
    settings.node_add_prob, settings.aggregation_default = 1, "max"
    winner = population.run(by_size, 5)
    assert "max" in {node.aggregation for node in winner.nodes.values()}


def test_the_papers_section_refuses_assignments():
    config = CPPNGenome.parse_config({})
    for name in ("num_inputs", "add_node_probability", "node_add_prob"):
        with pytest.raises(SettingError, match=f"{name} cannot be assigned"):
            setattr(config, name, 1)
    config.note = "a script's own"
    assert config.add_node_probability == 0.03


@pytest.mark.parametrize("classes", [{}, OURS])
def test_an_edited_gene_is_expressed_and_inherited(neat_config, classes):
    population = evolved(neat_config(CPPNGenome, pop_size=20, weight_mutate_rate=0, **classes), 3)
    config = population.config

    def edit(genomes, config):
        for _, genome in genomes:
            express(genome, PROBLEM.substrate)
            for link in genome.connections.values():
                link.weight = 0.25
            expected = plain_weights(genome, config, PROBLEM.substrate)
            np.testing.assert_allclose(
                express(genome, PROBLEM.substrate).weights, expected, atol=1e-4
            )
            genome.fitness = 0.0

    population.run(edit, 1)
    weights = [
        link.weight for g in population.population.values() for link in g.connections.values()
    ]
    assert np.mean(np.equal(weights, 0.25)) > 0.8

    built, settings = CPPNGenome(1), config.genome_config
    built.nodes[0] = built.create_node(settings, 0)
    built.add_connection(settings, -2, 0, 0.5, True)
    expected = plain_weights(built, config, PROBLEM.substrate)
    np.testing.assert_allclose(express(built, PROBLEM.substrate).weights, expected, atol=1e-4)


class Helpful(CPPNGenome):
    def describe(self):
        return len(self.nodes)


class Counting(CPPNGenome):
    def mutate(self, config):
        super().mutate(config)
        self.mutated = True


@pytest.mark.parametrize("kind", [Helpful, Counting, neat.DefaultGenome])
def test_our_reproduction_breeds_subclasses_with_their_own_methods(neat_config, kind):
    genomes = evolved(neat_config(kind, pop_size=30, **OURS), 3).population.values()
    assert {type(genome) for genome in genomes} == {kind}
    assert any(hasattr(genome, "mutated") for genome in genomes) == (kind is Counting)


@pytest.mark.parametrize("classes", [{}, OURS])
def test_an_activation_belongs_to_its_config_and_travels_with_a_winner(
    neat_config, classes, script, tmp_path
):
    def winner_with(factor):
        keys = {"activation_default": "gain", "activation_options": "gain", "pop_size": 10}
        config = neat_config(CPPNGenome, **keys, **classes)
        config.genome_config.add_activation("gain", lambda x: factor * x)
        return evolved(config, 2).best_genome, config

    (first, config), (second, other) = winner_with(0.1), winner_with(0.2)
    (tmp_path / "winner").write_bytes(pickle.dumps(second))
    expected = plain_weights(first, config, PROBLEM.substrate)
    np.testing.assert_allclose(express(first, PROBLEM.substrate).weights, expected, atol=1e-5)
    assert pickle.loads(pickle.dumps(neat_config(CPPNGenome))).genome_config.num_inputs == 5
    printed = script("""
import pickle
from hybridneat.encodings.cppn import express
from hybridneat.plugins import Substrate

winner = pickle.load(open("winner", "rb"))
print(winner.nodes[0].activation, express(winner, Substrate.grids((3, 3), (3, 3))).weights[0])
""").split()
    assert printed[0] == "gain"
    assert float(printed[1]) == pytest.approx(
        plain_weights(second, other, PROBLEM.substrate)[0], abs=1e-5
    )


def test_min_minimises_where_neat_python_does_and_is_refused_elsewhere(neat_config):
    config = neat_config(CPPNGenome, fitness_criterion="min", **OURS)
    if not hasattr(config, "is_better_fitness"):
        with pytest.raises(SettingError, match=r"needs neat-python 2\.1"):
            neat.Population(config)
    else:
        expected = evolved(neat_config(CPPNGenome, **OURS)).best_genome.fitness
        assert evolved(config).best_genome.fitness == -expected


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
