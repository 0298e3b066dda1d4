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
from hybridneat.encodings.cppn.config import Operators
from hybridneat.encodings.cppn.genome import as_genomes
from hybridneat.encodings.cppn.stock import genes_of
from hybridneat.plugins import Matings, SettingError, Substrate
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


def test_one_by_one_or_at_once_gives_the_same_networks(neat_config):
    genomes = list(evolved(neat_config(CPPNGenome, **OURS)).population.values())
    substrates = Substrate.grids((8, 8), (8, 8)), Substrate.grids((2, 2), (2, 2))
    for substrate in substrates:
        expected = express_all(genomes, substrate).weights
        for row in (*range(150), 7, 3, 4, 149):
            assert np.array_equal(express(genomes[row], substrate).weights, expected[row])


def offspring_statistics(config, in_kernels):
    """Describe a population that has been mutated for a while, with no selection."""
    genomes, settings = (
        list(neat.Population(config, seed=0).population.values()),
        config.genome_config,
    )
    genes, rows = genes_of(genomes), np.arange(len(genomes))
    for seed in range(12):
        settings.innovation_tracker.reset_generation()
        genes = Operators.of(settings).vary(genes, Matings(rows, rows, rows >= 0), seed)
        for genome in genomes:
            genome.mutate(settings)
    genomes = list(as_genomes(genes, 1, settings).values()) if in_kernels else genomes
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
def test_the_kernels_do_with_default_genomes_keys_what_it_does(neat_config, keys):
    config = neat_config(CPPNGenome, pop_size=600, compatibility_threshold=99, **keys)
    ours, stock = (offspring_statistics(config, in_kernels) for in_kernels in (True, False))
    if hasattr(neat.DefaultGenome, "_prune_dangling_nodes"):  # from 2.1 on, it deletes more
        for name in ("nodes", "links", "tanh", "enabled", "bias"):
            del ours[name], stock[name]
    assert ours == pytest.approx(stock, rel=0.12)


def test_the_kernels_distance_is_default_genomes(neat_config):
    population = evolved(neat_config(CPPNGenome, pop_size=40, **OURS))
    genes, settings = genes_of(population), population.config.genome_config
    found = Operators.of(settings).distances(genes, np.arange(40), genes, 0)
    genomes = list(population.population.values())
    assert found == pytest.approx(
        [genome.distance(genomes[0], settings) for genome in genomes], abs=1e-5
    )


BEYOND_THE_KERNELS = [
    {"feed_forward": False},
    {"aggregation_options": "sum max", "aggregation_mutate_rate": 0.3},
    {"time_constant_mutate_rate": 0.5, "time_constant_mutate_power": 0.1},
]


def xor(genomes, config):
    for _, genome in genomes:
        kind = (
            neat.nn.FeedForwardNetwork
            if config.genome_config.feed_forward
            else neat.nn.RecurrentNetwork
        )
        network, cases = kind.create(genome, config), ((0, 0), (0, 1), (1, 0), (1, 1))
        genome.fitness = -sum(
            (network.activate([a, b, 1, 0, 0])[0] - (a ^ b)) ** 2 for a, b in cases
        )


@pytest.mark.parametrize(
    "keys", [{}, {"num_hidden": 3, "compatibility_threshold": 4}, *BEYOND_THE_KERNELS]
)
def test_with_stock_reproduction_it_is_default_genome_draw_for_draw(neat_config, keys):
    ends = []
    for kind in (CPPNGenome, neat.DefaultGenome):
        population = neat.Population(neat_config(kind, pop_size=40, **keys), seed=1)
        winner = population.run(xor, 15)
        pruned = winner.get_pruned_copy(population.config.genome_config)
        ends.append([str(genome) for genome in (pruned, *population.population.values())])
    assert ends[0] == ends[1]


@pytest.mark.parametrize("keys", BEYOND_THE_KERNELS)
def test_our_reproduction_leaves_what_the_kernels_lack_to_the_genomes(neat_config, keys):
    population = neat.Population(neat_config(CPPNGenome, pop_size=40, **keys, **OURS), seed=1)
    statistics = neat.StatisticsReporter()
    population.add_reporter(statistics)
    population.run(xor, 15)
    best, genomes = [g.fitness for g in statistics.most_fit_genomes], population.population.values()
    assert best == sorted(best) and best[-1] > best[0]
    loops = any(a == b for genome in genomes for a, b in genome.connections)
    kinds = {(n.aggregation, n.time_constant) for genome in genomes for n in genome.nodes.values()}
    assert loops or kinds != {("sum", 1.0)}


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"feed_forward": False}, "has a cycle"),
        ({"aggregation_options": "max", "aggregation_default": "max"}, "only 'sum'"),
        ({"num_inputs": 3}, "num_inputs = 5"),
        ({"activation_options": "sinus", "activation_default": "sinus"}, "sinus"),
    ],
)
def test_a_genome_that_is_no_cppn_is_refused_when_it_is_expressed(neat_config, keys, named):
    genome = neat.Population(neat_config(CPPNGenome, **keys)).population[1]
    with pytest.raises(SettingError, match=named):
        express(genome, PROBLEM.substrate)


def test_a_key_that_neat_python_would_ignore_is_pointed_out(neat_config):
    with pytest.warns(UserWarning, match="Did you mean 'conn_add_prob'"):
        neat_config(CPPNGenome, conn_ad_prob=0.1)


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
