import math
import os
import random
import threading
import time
import tracemalloc

import numpy as np
import pytest

from hybridneat.plugins import EvaluationError, Problem, SettingError, Substrate, register
from hybridneat.problems import BitMirroring, Gymnasium, Quadruped, Retina, TargetWeights
from hybridneat.runners import run

SMALL = {"population": 24, "generations": 12, "seed": 1}
SUBSTRATE = Substrate.grids((2, 2), (2, 1))
ALGORITHMS = sorted({*register.algorithm._installed} - {"learning-hybrid"})  # it needs examples


def scored_by(function, algorithm="hybrid", **settings):
    return run(function, algorithm, substrate=SUBSTRATE, **{**SMALL, **settings})


def noisy(network, rng):
    return float(network.activate([1, 0, -1, 1]).sum() + rng.normal())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "problem",
    [
        BitMirroring(size=3),
        Retina(),
        Quadruped(engine="reduced", duration=1),
        Gymnasium(most_steps=9),
    ],
    ids=lambda problem: type(problem).__name__,
)
def test_every_algorithm_runs_on_every_problem(problem, algorithm):
    result = run(problem, algorithm, population=10, generations=4, switch=2, seed=1)
    assert result.history["generation"].tolist() == [0, 1, 2, 3]
    assert set(result.history["population"]) == {10}
    assert result.champion.score == result.history["score"][result.champion.generation]
    assert result.retest() == result.champion.metric


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_history_ignores_workers_and_global_random_state(algorithm):
    random.seed(5)
    states = random.getstate(), np.random.get_state()[1].copy()  # noqa: NPY002
    history = scored_by(noisy, algorithm).history
    assert random.getstate() == states[0]
    assert np.array_equal(np.random.get_state()[1], states[1])  # noqa: NPY002
    disturbed = scored_by(noisy, algorithm, workers=3, callback=lambda row: random.seed())
    assert history.equals(disturbed.history)
    assert not history.equals(scored_by(noisy, algorithm, seed=2).history)


def test_runs_in_threads_do_not_disturb_each_other():
    histories = []

    def work():
        histories.append(run(TargetWeights(), population=50, generations=60, seed=1).history)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    work()
    assert len(histories) == 4 and all(history.equals(histories[-1]) for history in histories)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_problem_from_main_or_a_notebook_runs_in_workers(script, method):
    source = f"""
import os
from functools import cached_property
from hybridneat.plugins import Problem, Substrate, setting
from hybridneat.runners import run

CELL = '''
class Mirror(Problem):
    side: int = setting(2, ge=1)

    @cached_property
    def substrate(self):
        return Substrate.grids(self.side, self.side)

    def evaluate(self, network, rng):
        open(f"pid-{{os.getpid()}}", "w").close()
        return float(network.activate(rng.normal(size=self.side)).sum())
'''
if __name__ == "__main__":
    exec(CELL)
    options = dict(population=20, generations=4, seed=1, start_method="{method}")
    alone, shared = (run(Mirror(side=3), workers=n, **options).history for n in (1, 2))
    print(alone.equals(shared), sum(name.startswith("pid-") for name in os.listdir()))
"""
    assert script(source).split() == ["True", "3"]


def test_a_drawn_seed_is_recorded():
    result = scored_by(noisy, seed=None)
    assert result.history.equals(scored_by(noisy, seed=result.seed).history)
    assert result.seed != scored_by(noisy, seed=None).seed


class Recorder(Problem):
    substrate = Substrate.grids((3, 3), (3, 3), dead_zone=0.2)

    def __init__(self):
        self.seen = []

    def evaluate_batch(self, networks, rng):
        self.seen.append(networks.weights.copy())
        return -np.abs(networks.weights - np.linspace(-2, 2, 81)).sum(axis=1)


@pytest.mark.parametrize("algorithm", ["hybrid", "offset-hybrid", "choose-one-hybrid"])
def test_the_switch_keeps_every_network(algorithm):
    plain, hybrid = Recorder(), Recorder()
    run(plain, "hyperneat", **SMALL)
    result = run(hybrid, algorithm, switch=7, **SMALL)
    assert np.array_equal(hybrid.seen[:7], plain.seen[:7])
    assert np.array_equal(hybrid.seen[7], hybrid.seen[6])
    assert not np.array_equal(hybrid.seen[8], hybrid.seen[7])
    assert result.switches == [7] and result.history["phase"][6] != result.history["phase"][7]


def test_all_algorithms_meet_the_same_instance():
    targets = [
        run(TargetWeights(), name, **SMALL).problem.targets for name in ("ft-neat", "hybrid")
    ]
    assert np.array_equal(*targets) and not np.array_equal(targets[0], TargetWeights().targets)


def test_the_champion_is_a_snapshot_of_the_best_of_the_whole_run():
    class Fading(Recorder):
        def evaluate_batch(self, networks, rng):
            scores = super().evaluate_batch(networks, rng) - 1000 * abs(self.generation - 3)
            if len(networks) == 1:  # the run looks whether a changed score is noise
                self.seen.pop()
            return scores

    problem = Fading()
    champion = run(problem, "ft-neat", **SMALL).champion
    best = np.abs(problem.seen[3] - np.linspace(-2, 2, 81)).sum(axis=1).argmin()
    assert champion.generation == 3 and np.array_equal(champion.weights, problem.seen[3][best])


def test_a_noisy_metric_comes_from_draws_that_selection_never_saw():
    history = scored_by(lambda network, rng: rng.random()).history
    assert not set(history["metric"]) & set(history["score"])


@pytest.mark.parametrize(
    "transform",
    [
        lambda x: x - 1e6,
        lambda x: x * 1e300,
        lambda x: int(x * 1e6) * 10**30,
        lambda x: x if x > 0 else -math.inf,
    ],
)
def test_any_scale_of_score_improves(transform):
    result = scored_by(lambda network: transform(float(network.weights.sum())), "ft-neat")
    assert result.champion.score == float(transform(float(result.champion.weights.sum())))
    assert result.history["score"].iloc[-1] > result.history["score"][0]


@pytest.mark.parametrize("score", [0.0, -math.inf, math.inf])
def test_equal_scores_keep_the_population_alive(score):
    history = scored_by(lambda network: score, generations=60, population=2, switch="auto").history
    assert set(history["population"]) == {2} and set(history["score"]) == {score}


def crash(network):
    raise KeyError("no such sensor")


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda network: math.nan if network.weights[0] > 0 else 1.0, "gave NaN"),
        (lambda network: network.weights, "one real number"),
        (lambda network: None, "one real number"),
        (lambda network: "3", "one real number"),
        (lambda network: network.activate([1]), "has 4 inputs"),
        (crash, r"crash failed in generation 0 \(test_run.py, line \d+\): KeyError"),
    ],
)
def test_a_faulty_problem_ends_in_one_clear_error(function, message, workers):
    with pytest.raises(EvaluationError, match=message):
        scored_by(function, workers=workers)


def test_a_dead_worker_is_an_error_not_a_hang():
    with pytest.raises(EvaluationError, match=r"worker process died \(exit code 7\)"):
        scored_by(lambda network: os._exit(7), workers=2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"populaton": 9}, "Did you mean 'population'"),
        ({"regularty": 1}, "Did you mean 'regularity'"),
        ({"survival_fracton": 1}, "Did you mean 'survival_fraction'"),
        ({"algorithm": "hybird"}, "Did you mean 'hybrid'"),
        ({"switch": "atuo"}, "Did you mean 'auto'"),
        ({"cppn_functions": ["sin"]}, "Did you mean 'sine'"),
        ({"regularity": 1.5}, "less than or equal to 1"),
        ({"algorithm": "ft-neat", "add_node_probability": 2}, "less than or equal to 1"),
        ({"population": 1}, "greater than or equal to 2"),
        ({"switch": -1}, "switch = -1"),
        ({"switch": 9, "generations": 9}, "would never come"),
        ({"workers": 0}, "workers = 0"),
        ({"algorithm": "neat"}, "needs a fixed substrate"),
        ({"algorithm": "ft-neat", "reporters": [object()]}, "uses `reporters`"),
        ({"size": 300}, r"needs about [\d,.]+ GB"),
        ({"population": 10**12}, r"needs about [\d,.]+ GB"),
    ],
)
def test_bad_settings_are_refused_before_any_work(settings, message, tmp_path):
    with pytest.raises(SettingError, match=message):
        run("target-weights", out=tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_every_search_setting_reaches_the_search():
    changes = {
        "species_threshold": 0.7,
        "species_target": 2,
        "threshold_step": 1,
        "stagnation_age": 2,
        "survival_fraction": 0.9,
        "one_parent_probability": 1,
        "elite_species_size": 1,
        "weight_limit": 2,
        "mutation_size": 0.2,
        "weight_mutation_probability": 0.1,
        "weight_coefficient": 5,
        "unmatched_coefficient": 0.1,
        "add_node_probability": 0.5,
        "add_link_probability": 0.5,
        "cppn_mutation_rate": 0.9,
        "young_link_age": 0,
        "cppn_functions": "relu",
        "cppn_output_function": "sine",
        "cppn_bias": 1,
        "direct_mutation_rate": 0.1,
        "direct_mutations": 2,
        "mutation_decades": 2,
    }
    options = {"population": 80, "generations": 50, "switch": 35, "seed": 1}
    default = run(TargetWeights(), **options).history
    same = [
        k
        for k, v in changes.items()
        if default.equals(run(TargetWeights(), **options, **{k: v}).history)
    ]
    assert same == []


def test_callback_target_and_time_budget_stop_a_run():
    stopped = run(
        TargetWeights(), callback=lambda row: row.generation == row["generation"] == 4, **SMALL
    )
    assert (stopped.status, len(stopped.history)) == ("stopped", 5)
    reached = run(TargetWeights(), "ft-neat", target=0.5, seed=1)
    assert reached.status == "target"
    assert reached.history["metric"].iloc[-1] <= 0.5 < reached.history["metric"].iloc[-2]
    late = run(TargetWeights(), time_budget=0.01, callback=lambda row: time.sleep(0.02), **SMALL)
    assert (late.status, len(late.history)) == ("time", 1)


def test_the_api_is_quiet_unless_asked(capfd):
    run(TargetWeights(), **SMALL)
    assert capfd.readouterr() == ("", "")
    run(TargetWeights(), progress=True, **SMALL)
    assert "generation 12/12  ft-neat  mean absolute error" in capfd.readouterr().err


def test_a_cppn_retests_at_another_resolution_and_direct_genes_do_not():
    result = run(TargetWeights(regularity=1), "hyperneat", population=200, generations=60, seed=2)
    assert result.retest(target_range=3.0) == result.champion.metric < 0.05
    assert result.retest(size=6) < 0.1, "the shared value is the same at any size"
    with pytest.raises(SettingError, match="Only a CPPN"):
        run(TargetWeights(), "ft-neat", **SMALL).retest(size=4)


def test_memory_stays_flat_over_the_generations():
    used = {}

    def note(row):
        used[row.generation] = tracemalloc.get_traced_memory()[0]

    run(BitMirroring(), population=60, generations=2, seed=1)
    tracemalloc.start()
    try:
        run(BitMirroring(), population=60, generations=300, switch=150, seed=1, callback=note)
    finally:
        tracemalloc.stop()
    population = 60 * 2401 * 4
    assert used[149] - used[30] < population and used[299] - used[180] < population
