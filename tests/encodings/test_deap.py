import copy
import pickle
import random
import re

import numpy as np
import pytest
from deap import algorithms, base, cma, creator, tools
from scipy import stats

from hybridneat.encodings.adapters import to_deap
from hybridneat.encodings.cppn import CPPNEncoding
from hybridneat.encodings.direct import (
    FitnessMax,
    Individual,
    SpeciatedSelection,
    cx_uniform,
    ea_ft_neat,
    mut_gaussian,
    mut_uniform,
    register_problem,
)
from hybridneat.plugins import Evaluation, Problem, SettingError
from hybridneat.problems import BitMirroring, TargetWeights
from hybridneat.runners import run

PROBLEM = TargetWeights(size=2, regularity=0.5)
creator.create("Lowest", base.Fitness, weights=(-1.0,))
creator.create("Minimised", list, fitness=creator.Lowest)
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


def test_a_minimising_fitness_gets_the_negated_score(toolbox):
    start = population(creator.Minimised)
    first = min(map(toolbox.evaluate, start))[0]
    last, _ = algorithms.eaSimple(start, toolbox, 0.7, 0.5, 40, verbose=False)
    errors = np.abs(np.array(last) - PROBLEM.targets).sum(axis=1)
    assert [one.fitness.values[0] for one in last] == pytest.approx(errors, abs=1e-4)
    assert errors.min() < first / 3


def test_several_weights_get_the_objectives_or_a_refusal(toolbox):
    class Two(Problem):
        substrate = PROBLEM.substrate

        def evaluate(self, network, rng):
            return Evaluation(0.0, network.weights[:2])

    individual = Individual(np.arange(1.0, 17))
    individual.fitness = type("Mixed", (base.Fitness,), {"weights": (1, -1)})()
    with pytest.raises(SettingError, match="has 2 weights"):
        toolbox.evaluate(individual)
    register_problem(toolbox, Two())
    assert toolbox.map(toolbox.evaluate, [individual]) == [(1, -2)]


@pytest.mark.parametrize(
    "how", ["before", "after", "assigned", "decorated map", "decorated", "no map"]
)
def test_a_users_map_or_decorator_is_used_and_the_noise_stays_fresh_and_shared(how):
    toolbox, calls = base.Toolbox(), []

    def counting(function):
        return lambda *arguments: calls.append(1) or function(*arguments)

    if how == "before":
        toolbox.register("map", counting(map))
    register_problem(toolbox, BitMirroring(size=5))
    if how == "after":
        toolbox.register("map", counting(map))
    elif how == "assigned":
        toolbox.map = counting(map)
    elif how.startswith("decorated"):
        toolbox.decorate("map" if how == "decorated map" else "evaluate", counting)
    twins = [Individual(np.random.default_rng(0).normal(size=625))] * 2
    toolbox.map(toolbox.evaluate, twins)
    each = counting(map) if how == "no map" else toolbox.map
    generations = [list(each(toolbox.evaluate, twins)) for _ in range(8)]
    assert len(calls) >= 8 and all(first == second for first, second in generations)
    assert len({first for first, _ in generations}) > 3


KEYWORDS = {
    "selTournament": {"tournsize": 3},
    "selDoubleTournament": {"fitness_size": 3, "parsimony_size": 1.4, "fitness_first": True},
    "selEpsilonLexicase": {"epsilon": 0.1},
    "selNSGA3": {"ref_points": tools.uniform_reference_points(1, 4)},
    "cxUniform": {"indpb": 0.5},
    "cxUniformPartialyMatched": {"indpb": 0.5},
    "cxBlend": {"alpha": 0.5},
    "cxESBlend": {"alpha": 0.5},
    "cxSimulatedBinary": {"eta": 2},
    "cxSimulatedBinaryBounded": {"eta": 2, "low": -3, "up": 3},
    "mutGaussian": {"mu": 0, "sigma": 0.5, "indpb": 0.1},
    "mutPolynomialBounded": {"eta": 5, "low": -3, "up": 3, "indpb": 0.1},
    "mutShuffleIndexes": {"indpb": 0.1},
    "mutFlipBit": {"indpb": 0.1},
    "mutUniformInt": {"low": -3, "up": 3, "indpb": 0.1},
    "mutESLogNormal": {"c": 1, "indpb": 0.1},
}
REFUSED = {
    **dict.fromkeys(("cxESBlend", "cxESTwoPoint", "cxESTwoPoints", "mutESLogNormal"), "step sizes"),
    **dict.fromkeys(("cxOrdered", "cxPartialyMatched", "cxUniformPartialyMatched"), "permutation"),
    **dict.fromkeys(("selNSGA3", "selNSGA3WithMemory"), "two or more objectives"),
    "cxMessyOnePoint": "still have 16",
    "selTournamentDCD": "crowding distances",
}
ROLES = {"sel": "select", "cx": "mate", "mut": "mutate"}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", [n for n in dir(tools) if re.match("(sel|cx|mut)[A-Z]", n)])
def test_every_operator_of_deap_works_in_a_run_or_is_refused_with_the_reason(name):
    operator, role = getattr(tools, name), ROLES[re.match("[a-z]+", name)[0]]
    if isinstance(operator, type):
        operator = operator(**KEYWORDS["selNSGA3"])
    own, rows = base.Toolbox(), []
    own.register(role, operator, **KEYWORDS.get(name, {}))
    options = {"population": 40, "generations": 30, "direct_mutation_rate": 0.05, "seed": 1}
    if name in REFUSED:
        with pytest.raises(SettingError, match=REFUSED[name]):
            run(PROBLEM, "ft-neat", toolbox=own, callback=rows.append, **options)
        assert rows == []
        return
    result = run(PROBLEM, "ft-neat", toolbox=own, **options)
    medians = result.history["median_score"]
    assert np.abs(result.champion.weights).max() <= 3
    if name not in ("selRandom", "selWorst"):
        assert medians.iloc[-1] > 0.6 * medians[0], "selection has moved the whole population"


def test_children_keep_the_weight_limit_and_roulette_takes_negative_scores():
    own = base.Toolbox()
    own.register("mate", tools.cxBlend, alpha=2)
    options = {"substrate": PROBLEM.substrate, "toolbox": own, "population": 30, "seed": 1}
    assert run(lambda n: n.weights.max(), "ft-neat", generations=9, **options).champion.score == 3
    own.unregister("mate")
    own.register("select", lambda individuals, k: tools.selRoulette(individuals, k))
    history = run(lambda n: n.weights.sum() - 99, "ft-neat", generations=2, **options).history
    assert history["median_score"][0] < history["median_score"][1] < history["score"][0]


def test_an_operator_written_for_numpy_individuals_works_in_a_run():
    def swap_halves(first, second):
        first[:8], second[:8] = second[:8].copy(), first[:8].copy()
        return first, second

    own = base.Toolbox()
    own.register("mate", swap_halves)
    history = run(PROBLEM, "ft-neat", toolbox=own, population=40, generations=5, seed=1).history
    assert history["score"].iloc[-1] > history["score"][0]


def ft_neat_toolbox(**selection):
    own = base.Toolbox()
    own.register("select", SpeciatedSelection(**selection))
    own.register("mate", cx_uniform)
    own.register("mutate", mut_uniform, indpb=0.05)
    register_problem(own, PROBLEM)
    return own


def test_ft_neats_public_operators_are_the_ones_that_a_run_uses():
    options = {"population": 40, "generations": 30, "seed": 1}
    expected = run(PROBLEM, "ft-neat", direct_mutation_rate=0.05, species_target=3, **options)
    found = run(PROBLEM, "ft-neat", toolbox=ft_neat_toolbox(species_target=3), **options)
    assert found.history.equals(expected.history)


@pytest.mark.parametrize("kind", [Individual, creator.OwnList, creator.OwnArray, creator.Minimised])
def test_ft_neats_loop_is_called_as_ea_simple_is(kind):
    random.seed(1)
    start, sign = population(kind), -1 if kind is creator.Minimised else 1
    best, statistics = (
        tools.HallOfFame(3, np.array_equal),
        tools.Statistics(lambda one: one.fitness.wvalues[0]),
    )
    statistics.register("max", max)
    last, log = ea_ft_neat(
        start, ft_neat_toolbox(), 80, stats=statistics, halloffame=best, verbose=False
    )
    scores = log.select("max")
    assert last is start and {type(one) for one in [*last, *best]} == {kind}
    assert (
        log.select("gen") == list(range(81))
        and scores == sorted(scores)
        and scores[-1] > scores[0] / 5
    )
    assert len(best) == 3 and best[0].fitness.wvalues[0] == scores[-1] >= best[2].fitness.wvalues[0]
    errors = np.abs(np.array(last) - PROBLEM.targets).sum(axis=1)
    assert [one.fitness.values[0] for one in last] == pytest.approx(-sign * errors, abs=1e-4)


def test_ft_neats_loop_and_operators_each_work_without_the_other(toolbox):
    toolbox.register("evaluate", lambda one: (-sum((gene - 1) ** 2 for gene in one),))
    ends = []
    for _ in range(2):
        random.seed(2)
        ends.append(ea_ft_neat(population(), toolbox, 60, verbose=False)[0])
    assert ends[0] == ends[1] and max(one.fitness.values for one in ends[0]) > (-0.5,)
    start = population()
    first = max(map(ft_neat_toolbox().evaluate, start))[0]
    last, _ = algorithms.eaSimple(start, ft_neat_toolbox(), 0.75, 0.8, 80, verbose=False)
    assert max(one.fitness.values for one in last)[0] > first / 4
