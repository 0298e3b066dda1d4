"""Whatever a plugin overrides or a user sets takes effect in a run, or is refused."""

import inspect
import random
import resource
import subprocess
import sys
import threading
from dataclasses import dataclass

import numpy as np
import pytest
from deap import base, tools
from threadpoolctl import threadpool_limits

from hybridneat.encodings.cppn import CPPNEncoding
from hybridneat.encodings.direct import DirectEncoding
from hybridneat.plugins import (
    Evaluation,
    EvaluationError,
    Matings,
    Phase,
    Problem,
    Search,
    SettingError,
    Substrate,
    checks,
    setting,
)
from hybridneat.problems import BitMirroring, Gymnasium, Quadruped, TargetWeights
from hybridneat.runners import Optimizer, Study, load, run
from hybridneat.runners.runs.memory import shared_limit

SMALL = {"population": 12, "generations": 6, "seed": 1}
GRID = Substrate.grids(2, 2)


@pytest.mark.parametrize("kind", [CPPNEncoding, DirectEncoding])
def test_an_encodings_vary_and_distances_are_what_a_run_uses(kind):
    class Cloning(kind):
        def vary(self, genomes, matings, rng):
            return {name: array[matings.mothers] for name, array in genomes.items()}

    class Apart(kind):
        def distances(self, genomes, rows, others, other):
            return np.full(len(rows), 1e9)

    cloned = run(TargetWeights(), [Phase(Cloning)], **SMALL | {"generations": 30}).history
    assert cloned["score"].nunique() == 1
    assert set(run(TargetWeights(), [Phase(Apart)], **SMALL).history["species"]) == {12}


class Truncation(Search):
    """The best few breed. It counts generations, to have something to remember."""

    parents: int = setting(3, ge=1)
    age = 0

    def breed(self, genomes, fitness, generation, rng):
        self.age += 1
        best = np.argsort(-fitness.scores)[: self.parents + self.age % 2]
        mothers = np.resize(best, len(fitness.scores))
        return self.encoding.vary(
            genomes, Matings(mothers, mothers, np.arange(len(mothers)) > 0), rng
        )

    def memory(self):
        return {"age": np.array(self.age)}

    def restore(self, genomes, memory):
        self.age = int(memory["age"])


def test_a_search_of_ones_own_serves_any_encoding_and_resumes(tmp_path):
    schedule = [Phase("cppn", search=Truncation), Phase("direct", "to-direct", search=Truncation)]
    whole = run(TargetWeights(), schedule, parents=2, **SMALL)
    assert whole.history["score"].is_monotonic_increasing and set(whole.history["species"]) == {1}
    assert not whole.history.equals(run(TargetWeights(), schedule, parents=6, **SMALL).history)
    for _ in range(6):
        run(TargetWeights(), schedule, parents=2, out=tmp_path, callback=lambda row: True, **SMALL)
    assert load(tmp_path).history.equals(whole.history)


def test_the_check_of_a_search_finds_state_that_a_resumed_run_would_lose():
    class Forgetful(Truncation):
        def restore(self, genomes, memory):
            pass

    checks.check_search(Truncation(CPPNEncoding(GRID)))
    with pytest.raises(AssertionError, match="restored search breeds differently"):
        checks.check_search(Forgetful(CPPNEncoding(GRID)))


def test_cma_es_is_a_search_that_a_phase_may_name_alone():
    short, full = [Phase("cma-es")], [Phase("direct", search="cma-es", name="cma-es")]
    assert run(TargetWeights(), short, **SMALL).history.equals(
        run(TargetWeights(), full, **SMALL).history
    )
    with pytest.raises(SettingError, match="needs the encoding 'direct'"):
        run(TargetWeights(), [Phase("cppn", search="cma-es")])


def test_cma_es_and_deaps_operators_repeat_beside_other_threads_and_on_any_blas_threads():
    toolbox = base.Toolbox()
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mutate", lambda one: tools.mutGaussian(one, 0, 0.5, 0.1))

    def histories():
        problem, options = TargetWeights(size=4), {"population": 40, "generations": 8, "seed": 1}
        cma = run(problem, [Phase("cma-es")], **options)
        return cma.history, run(problem, "ft-neat", toolbox=toolbox, **options).history

    def disturb():
        while not stop.wait(1e-5):
            random.random(), np.random.random()  # noqa: NPY002

    with threadpool_limits(1):
        expected = histories()
    stop, interval = threading.Event(), sys.getswitchinterval()
    (thread := threading.Thread(target=disturb)).start()
    sys.setswitchinterval(1e-4)
    try:
        with threadpool_limits(2):
            found = histories()
    finally:
        stop.set()
        thread.join()
        sys.setswitchinterval(interval)
    assert all(a.equals(b) for a, b in zip(found, expected, strict=True))


class Rich(Problem):
    substrate, remember_scores = GRID, True

    def evaluate(self, network, rng):
        w = network.weights
        return Evaluation(w.sum(), objectives=[w[0], w[1]], descriptors=[w[2]])


class RichBatch(Rich):
    splittable = True

    def evaluate_batch(self, networks, rng):
        w = networks.weights
        return Evaluation(w.sum(axis=1), objectives=w[:, :2], descriptors=w[:, 2])


class Suspicious(Truncation):
    def breed(self, genomes, fitness, generation, rng):
        assert np.array_equal(np.hstack(fitness[2:4]), genomes["weights"][:, :3])
        return super().breed(genomes, fitness, generation, rng)


@pytest.mark.parametrize("problem", [Rich(), RichBatch()])
def test_objectives_and_descriptors_survive_workers_the_cache_and_storage(problem, tmp_path):
    schedule, options = [Phase("direct", search=Suspicious)], SMALL | {"direct_mutation_rate": 0.2}
    for _ in range(3):
        run(
            problem,
            schedule,
            workers=2,
            out=tmp_path,
            callback=lambda row: row.generation % 2 == 1,
            **options,
        )
    result = load(tmp_path)
    assert result.history.equals(run(problem, schedule, **options).history)
    assert result.history["evaluations"].iloc[-1] < 72
    champion = result.champion
    assert [*champion.objectives, *champion.descriptors] == champion.weights[:3].tolist()


def test_ragged_objectives_are_an_error():
    with pytest.raises(EvaluationError, match="same number of objectives"):
        run(lambda n: Evaluation(1.0, n.weights[n.weights > 0]), "ft-neat", substrate=GRID, **SMALL)


def test_evaluate_counts_in_a_subclass_of_a_batch_problem():
    class Penalised(BitMirroring):
        def evaluate(self, network, rng):
            return super().evaluate(network, rng) - 1000

    plain, penalised = (run(kind(size=2), **SMALL).history for kind in (BitMirroring, Penalised))
    assert (plain["score"] - penalised["score"]).tolist() == [1000] * 6


class Constructed(Problem):
    substrate = GRID

    def __init__(self, seed: int | None = 5):
        self.seed = seed

    def evaluate(self, network, rng):
        return self.seed


class Annotated(Problem):
    substrate = GRID
    seed: int | None = 5
    evaluate = Constructed.evaluate


@dataclass
class Recorded(Problem):
    substrate = GRID
    seed: int | None = 5
    evaluate = Constructed.evaluate


@pytest.mark.parametrize("kind", [Constructed, Annotated, Recorded])
def test_a_problems_own_seed_is_kept(kind):
    assert [run(p, **SMALL).champion.score for p in (kind(), kind(seed=7), kind(seed=None))] == [
        5,
        7,
        1,
    ]
    result = run(kind, **SMALL, **{"problem.seed": 9})
    assert (result.champion.score, result.seed, result.retest()) == (9, 1, 9)
    assert run(kind(seed=None), **SMALL).record["problem_settings"] == {"seed": None}


def test_what_is_assigned_to_a_problem_takes_effect_or_is_refused():
    problem = TargetWeights(size=1)
    problem.targets = np.float32([2.5])
    for changes in ({}, {"regularity": 1}):
        result = run(problem, "ft-neat", **SMALL, **changes)
        assert result.champion.score == pytest.approx(-abs(result.champion.weights[0] - 2.5))
    problem.regularity = 7
    with pytest.raises(SettingError, match="regularity = 7"):
        run(problem)


def test_an_attribute_that_hides_a_method_is_named():
    class Late(Constructed):
        def __init__(self):
            self.goal = (1, 2)

    with pytest.raises(SettingError, match="attribute 'goal'"):
        Late()
    with pytest.raises(SettingError, match="attribute 'goal'"):

        class Early(Constructed):
            goal: float = 1.0


@pytest.mark.parametrize(
    "seen", [{"gait": "trot"}, {"size": "3"}, {"two words": 1}, [1.0], {"score": 1}]
)
def test_a_wrong_observation_is_named(seen):
    class Watching(Constructed):
        def observe(self, network):
            return seen

    with pytest.raises(EvaluationError, match=r"Watching\.observe must"):
        run(Watching(), **SMALL)


@pytest.mark.parametrize("algorithm", ["hyperneat", "offset-hybrid", "choose-one-hybrid", "hybrid"])
def test_weights_keep_their_limit_whatever_a_cppn_gives(algorithm):
    options = {"substrate": Substrate.grids((3, 3), (3, 3)), "cppn_output_function": "identity"}
    result = run(lambda n: float(np.abs(n.weights).max()), algorithm, **options, **SMALL)
    assert result.champion.score == 3


def test_a_limit_on_one_evaluation_changes_no_result_and_stops_a_hang(tmp_path):
    def stuck(network):
        while network.weights[0] > 2.5:
            pass
        return float(network.weights[0])

    expected = run(BitMirroring(size=2), **SMALL).history
    assert run(BitMirroring(size=2), evaluation_seconds=30, **SMALL).history.equals(expected)
    with pytest.raises(EvaluationError, match=r"more than evaluation_seconds = 0\.3"):
        run(stuck, "ft-neat", substrate=GRID, evaluation_seconds=0.3, seed=1, out=tmp_path)


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/jobs/7/step", "jobs/7/memory.max"),
        ("4:memory:/jobs/7", "memory/jobs/memory.limit_in_bytes"),
    ],
)
def test_a_containers_memory_limit_is_found_at_any_level(line, file, tmp_path):
    for name, text in (
        ("proc/self/cgroup", line),
        ("sys/fs/cgroup/memory.max", "max"),
        (f"sys/fs/cgroup/{file}", "12345\n"),
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert shared_limit(tmp_path) == 12345


def test_the_processs_memory_limit_refuses_a_run(command):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)

    line = [command, "run", "bit-mirroring", "--population", "100000"]
    done = subprocess.run(line, preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 2 and "this process may use" in done.stderr


def test_signatures_name_what_to_pass():
    for callable_, names in (
        (TargetWeights, "size regularity target_range"),
        (Quadruped, "engine faulty_joints"),
        (Gymnasium, "env substrate episodes"),
        (CPPNEncoding, "substrate weight_limit leo"),
        (Study, "problem algorithms runs vary"),
        (run, "population generations switch seed"),
        (Optimizer, "substrate population generations switch seed"),
    ):
        assert {*names.split()} <= inspect.signature(callable_).parameters.keys()
    assert str(inspect.signature(TargetWeights)).startswith(
        "(*, size: int = 3, regularity: float = 0.5"
    )


def test_a_worker_that_is_stopped_as_it_starts_needs_no_killing(script):
    printed = script("""
import os, time
from hybridneat.plugins.runtime.workers import Workers, WorkerSettings
from hybridneat.plugins.runtime.pools import pack
from hybridneat.runners.runs.signals import interruptible

os.register_at_fork(after_in_child=lambda: time.sleep(0.5))
with interruptible(), Workers(WorkerSettings(start_method="fork")) as workers:
    workers._hand_out(0, pack(lambda: time.sleep(100)))
    (worker,) = workers._busy
    time.sleep(0.1)
print(worker.process.exitcode)
""")
    assert int(printed) == -15


def test_a_users_mypy_sees_the_real_signatures(tmp_path, root):
    (tmp_path / "mine.py").write_text("""
from hybridneat.encodings.direct import DirectEncoding
from hybridneat.problems import Gymnasium, Quadruped, TargetWeights
from hybridneat.runners import Study, load, run

problem = TargetWeights(regularity=0.9)
DirectEncoding(problem.substrate, weight_limit=2), Gymnasium(substrate=problem.substrate)
Study(problem=problem, algorithms=["hybrid"], runs=3).run("out").summary
run(problem, "hybrid", population=9, leo=True).champion.metric
TargetWeights(regularty=0.9)  # wrong
Quadruped(engine="ode")  # wrong
Gymnasium(episodes="three")  # wrong
Study(problem=problem, runz=3)  # wrong
run(problem, generations="many")  # wrong
load("out").nothing  # wrong
""")
    line = [
        sys.executable,
        "-m",
        "mypy",
        "--cache-dir",
        root / ".mypy_cache" / "user",
        "--ignore-missing-imports",
        "mine.py",
    ]
    printed = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True).stdout
    flagged = {int(row.split(":")[1]) for row in printed.splitlines() if ": error:" in row}
    assert flagged == set(range(10, 16)), printed
