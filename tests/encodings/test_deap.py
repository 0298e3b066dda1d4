import copy
import pickle
import random

import numpy as np
import pytest
from deap import algorithms, base, cma, creator, tools
from scipy import stats

from hybridneat.encodings.adapters import to_deap
from hybridneat.encodings.cppn import CPPNEncoding
from hybridneat.encodings.direct import (
    FitnessMax,
    Individual,
    cx_uniform,
    mut_gaussian,
    register_problem,
)
from hybridneat.plugins import SettingError
from hybridneat.problems import BitMirroring, TargetWeights
from hybridneat.runners import run

PROBLEM = TargetWeights(size=2, regularity=0.5)
creator.create("OwnList", list, fitness=FitnessMax)
creator.create("OwnArray", np.ndarray, fitness=FitnessMax)


def population(kind=Individual):
    genomes = CPPNEncoding(PROBLEM.substrate).create(40, np.random.default_rng(0))
    return to_deap(genomes, PROBLEM.substrate, kind)


@pytest.fixture
def toolbox():
    random.seed(0)
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.5, indpb=0.1)
    toolbox.register("select", tools.selTournament, tournsize=3)
    register_problem(toolbox, PROBLEM)
    return toolbox


@pytest.mark.parametrize("crossover", [tools.cxOnePoint, tools.cxTwoPoint])
def test_slice_crossovers_lose_no_gene(crossover):
    first, second = crossover(Individual(np.zeros(9)), Individual(np.ones(9)))
    assert 0 < sum(first) < 9 and (np.add(first, second) == 1).all()


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda i: pickle.loads(pickle.dumps(i))]
)
def test_copies_keep_an_independent_fitness(clone):
    original = Individual([1, 2])
    original.fitness.values = (3.0,)
    twin = clone(original)
    assert (twin == original) is True and twin.fitness.values == (3.0,)
    del twin.fitness.values
    twin[0] = 9
    assert original.fitness.valid and original[0] == 1


@pytest.mark.parametrize("kind", [Individual, creator.OwnList, creator.OwnArray])
def test_ea_simple_converges_with_hall_of_fame_and_statistics(toolbox, kind):
    best = tools.HallOfFame(3, **({"similar": np.array_equal} if kind is creator.OwnArray else {}))
    statistics = tools.Statistics(lambda individual: individual.fitness.values[0])
    statistics.register("max", max)
    _, log = algorithms.eaSimple(population(kind), toolbox, 0.7, 0.5, 60, statistics, best, False)
    assert log.select("max")[-1] > log.select("max")[0] / 4
    assert best[0].fitness.values[0] == pytest.approx(
        -np.abs(best[0] - PROBLEM.targets).sum(), abs=1e-4
    )


def test_mu_plus_lambda_with_nsga2_converges(toolbox):
    toolbox.register("select", tools.selNSGA2)
    start = max(map(toolbox.evaluate, population()))[0]
    last, _ = algorithms.eaMuPlusLambda(population(), toolbox, 40, 40, 0.4, 0.6, 50, verbose=False)
    assert max(individual.fitness.values[0] for individual in last) > start / 3


def test_cma_converges(toolbox):
    np.random.seed(0)  # noqa: NPY002
    strategy = cma.Strategy(population()[0], sigma=1.0, lambda_=30)
    toolbox.register("generate", strategy.generate, Individual)
    toolbox.register("update", strategy.update)
    last, _ = algorithms.eaGenerateUpdate(toolbox, 120, verbose=False)
    assert last[0].fitness.values[0] > -0.1


def test_map_batches_evaluate_with_fresh_draws_and_maps_anything_else(toolbox):
    register_problem(toolbox, BitMirroring(size=2))
    individuals = population()
    first = toolbox.map(toolbox.evaluate, individuals)
    assert first == [toolbox.evaluate(individual) for individual in individuals]
    assert first != toolbox.map(toolbox.evaluate, individuals)
    assert list(toolbox.map(abs, [-1, 2])) == [1, 2] and toolbox.map(toolbox.evaluate, []) == []


@pytest.mark.parametrize("name", ["select", "mate", "mutate"])
def test_run_uses_each_stock_operator_reproducibly(toolbox, name):
    calls, own = [], base.Toolbox()

    def spy(*individuals):
        calls.append(individuals[0][0] if name == "select" else individuals[0])
        return getattr(toolbox, name)(*individuals)

    own.register(name, spy)
    options = {"population": 30, "generations": 30, "switch": 5, "seed": 1, "toolbox": own}
    before = random.getstate()
    history = run(PROBLEM, **options).history
    assert random.getstate() == before
    assert len(calls) >= 25 and all(isinstance(individual, Individual) for individual in calls)
    assert (
        history["score"].is_monotonic_increasing and history["score"].iloc[-1] > history["score"][5]
    )
    random.random()
    assert history.equals(run(PROBLEM, **options).history)


def test_an_operator_that_breaks_deaps_contract_is_named():
    own = base.Toolbox()
    own.register("mutate", lambda individual: individual)
    with pytest.raises(SettingError, match="mutate must return a tuple"):
        run(PROBLEM, "ft-neat", toolbox=own, population=10, generations=3)


@pytest.mark.parametrize("kind", [Individual, creator.OwnArray])
@pytest.mark.parametrize("indpb", [0, 0.03, 0.5, 1])
def test_the_compiled_operators_have_the_stock_distributions(kind, indpb):
    random.seed(1)
    genes, outcomes = np.arange(1.0, 20_001), []
    for mate, mutate in ((cx_uniform, mut_gaussian), (tools.cxUniform, tools.mutGaussian)):
        first, second, mutant = kind(genes), kind(-genes), kind(np.zeros(len(genes)))
        assert mate(first, second, indpb)[0] is first and mutate(mutant, 2, 3, indpb)[0] is mutant
        assert np.array_equal(np.abs(first), genes) and np.array_equal(np.negative(first), second)
        outcomes.append((np.sign(first), np.array(mutant)))
    for ours, theirs in zip(*outcomes, strict=True):
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 0.001
        assert np.mean(ours < 0) == pytest.approx(np.mean(theirs < 0), abs=0.012)


def test_the_compiled_operators_follow_the_seed_and_converge(toolbox):
    toolbox.register("mate", cx_uniform, indpb=0.5)
    toolbox.register("mutate", mut_gaussian, mu=0, sigma=0.5, indpb=0.1)
    ends = []
    for seed in (1, 1, 2):
        random.seed(seed)
        ends.append(algorithms.eaSimple(population(), toolbox, 0.7, 0.8, 80, verbose=False)[0])
    assert ends[0] == ends[1] != ends[2]
    assert max(individual.fitness.values for individual in ends[0]) > (-3,)


@pytest.mark.parametrize("individual", [creator.OwnList([0.0, 1.0]), creator.OwnArray([0, 1])])
def test_the_compiled_operators_refuse_what_they_cannot_change_in_place(individual):
    with pytest.raises(SettingError, match="flat arrays of floats"):
        mut_gaussian(individual, 0, 1, 1)
