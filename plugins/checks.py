"""Checks for plugin authors to call from their own tests. Each raises AssertionError.

>>> from hybridneat.plugins.checks import check_problem
>>> from hybridneat.problems import BitMirroring
>>> check_problem(BitMirroring(size=3))
"""

import copy
from functools import partial
from typing import Any, Literal

import numpy as np

from hybridneat.plugins.algorithm import SwitchRule
from hybridneat.plugins.encoding import Adapter, Encoding, Genomes, Matings, count, take
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.networks.substrate import Substrate
from hybridneat.plugins.problem import Problem, check_contract, is_splittable
from hybridneat.plugins.registry import register
from hybridneat.plugins.runtime.scoring import log_weights, measure, score
from hybridneat.plugins.runtime.workers import Workers, WorkerSettings
from hybridneat.plugins.search import Fitness, Search

_SIZE = 6


def _require(holds: Any, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


def _scores(problem: Problem, weights: Any) -> Any:
    return score(problem, problem.substrate.networks(weights), 0).scores


def check_problem(
    problem: Problem, *, start_method: Literal["fork", "spawn"] | None = None
) -> None:
    """Check shapes, determinism, that a batch scores as its members do, and use in a worker.

    A problem that fails or gives a wrong shape raises the same error as it would in a run.
    """
    check_contract(problem)
    problem, rng = problem.instance(1), np.random.default_rng(0)
    weights = rng.uniform(-3, 3, (_SIZE, problem.substrate.link_count))
    networks, scores = problem.substrate.networks(weights), _scores(problem, weights)
    mend = "Draw only from `rng` and `instance_rng()`, and keep no state between calls."
    for again in (problem, problem.instance(1)):
        _require(np.array_equal(scores, _scores(again, weights)), f"Scores do not repeat. {mend}")
    metrics = [measure(problem, networks[0], 0).scores for _ in range(2)]
    _require(metrics[0] == metrics[1], f"The metric does not repeat. {mend}")

    if is_splittable(problem):
        singles = [_scores(problem, row[None])[0] for row in weights]
        _require(
            np.array_equal(scores, singles), "A network scores differently alone and in a batch."
        )
    if problem.remember_scores:
        scored = score(problem, networks, 0)
        steady = is_splittable(problem) and not (scored.drew or scored.drew_globally)
        _require(steady, "remember_scores needs a problem that is splittable and draws nothing.")
    logs = log_weights(problem, np.sort(scores), 0)
    _require(logs is None or (logs[1:] >= logs[:-1]).all(), "log_weights falls as scores rise.")

    settings = WorkerSettings(start_method=start_method)
    with Workers(settings, problem) as workers:
        ((_, remote, error),) = workers.each([(0, partial(_scores, weights=weights))])
    _require(error is None, f"It fails in a worker: {error}")
    _require(np.array_equal(scores, remote), f"A worker gives other scores. {mend}")


def _same(a: Genomes, b: Genomes) -> bool:
    return a.keys() == b.keys() and all(
        np.array_equal(a[name], b[name], equal_nan=a[name].dtype.kind == "f") for name in a
    )


def _check_genomes(genomes: Genomes, size: int, maker: str) -> None:
    arrays = isinstance(genomes, dict) and all(isinstance(a, np.ndarray) for a in genomes.values())
    _require(arrays and genomes, f"{maker} must return a dict of numpy arrays.")
    for name, array in genomes.items():
        _require(
            not array.dtype.hasobject, f"{maker}: {name!r} holds objects, which cannot be stored."
        )
        _require(array.shape[:1] == (size,), f"{maker}: {name!r} needs a row for each individual.")


def _behaviour(networks: Networks) -> Any:
    """Return the outputs for 8 patterns, after enough steps for any memory to show."""
    steps = np.random.default_rng(0).uniform(-1, 1, (4, 1, 8, networks.topology.inputs))
    state = None
    for inputs in steps:
        outputs, state = networks.step(inputs.repeat(len(networks), axis=0), state)
    return outputs


def check_encoding(encoding: Encoding) -> None:
    """Check shapes, determinism, elitism, distances, and that parents are left unchanged."""
    genomes = encoding.create(_SIZE, np.random.default_rng(0))
    _check_genomes(genomes, _SIZE, "create")
    pristine = encoding.create(_SIZE, np.random.default_rng(0))
    _require(_same(genomes, pristine), "create does not repeat: draw only from `rng`.")
    behaviour = _behaviour(encoding.express(genomes))
    shape = _SIZE, 8, encoding.substrate.outputs
    _require(behaviour.shape == shape, "express must give one network for each individual.")
    alone = _behaviour(encoding.express(take(genomes, [2])))[0]
    _require(np.allclose(alone, behaviour[2], atol=1e-5), "A genome expresses differently alone.")

    mothers, fathers = np.arange(50) % _SIZE, np.arange(50) // 10
    matings = Matings(mothers, fathers, np.arange(50) > 0)
    children, twins = (encoding.vary(genomes, matings, np.random.default_rng(1)) for _ in range(2))
    _check_genomes(children, 50, "vary")
    _require(_same(children, twins), "vary does not repeat: draw only from `rng`.")
    _require(_same(genomes, pristine), "vary or express changed the parents: make new arrays.")
    offspring = _behaviour(encoding.express(children))
    _require(
        np.allclose(offspring[0], behaviour[0], atol=1e-6), "An elite must be copied unchanged."
    )
    _require(not np.array_equal(offspring, behaviour[mothers]), "vary changes nothing.")

    rows = np.arange(_SIZE)
    table = np.array([encoding.distances(genomes, rows, genomes, row) for row in range(_SIZE)])
    metric = table.shape == (_SIZE, _SIZE) and np.allclose(table, table.T) and (table >= 0).all()
    _require(metric and not table.diagonal().any(), "distances must be symmetric, and 0 to itself.")
    threshold = float(table[0].mean())
    near = encoding.near(genomes, rows, genomes, 0, threshold)
    _require(np.array_equal(near, table[0] < threshold), "near disagrees with distances.")


def check_adapter(adapter: Adapter, source: Encoding, target: Encoding) -> None:
    """Check that it keeps every network, and leaves the genomes that it was given unchanged."""
    genomes, pristine = (source.create(_SIZE, np.random.default_rng(0)) for _ in range(2))
    converted = adapter(genomes, source, target, np.random.default_rng(1))
    _check_genomes(converted, count(genomes), "The adapter")
    _require(_same(genomes, pristine), "The adapter changed the genomes that it was given.")
    before, after = _behaviour(source.express(genomes)), _behaviour(target.express(converted))
    _require(np.allclose(before, after, atol=1e-4), "The adapter changes the networks.")


def check_search(search: Search, *, population: int = 12, generations: int = 6) -> None:
    """Check shapes, determinism, that parents are left unchanged, and that it resumes exactly.

    Its networks are given made-up scores, with two objectives and two descriptors from -1 to 1.
    """
    encoding = search.encoding

    def twin() -> Search:
        return search.from_settings(search.settings, encoding=encoding)

    def step(one: Search, genomes: Genomes, generation: int) -> Genomes:
        outputs = np.tanh(_behaviour(encoding.express(genomes))[:, :, 0], dtype=float)
        fitness = Fitness(outputs.sum(axis=1), None, outputs[:, :2], outputs[:, 2:4])
        return one.breed(genomes, fitness, generation, np.random.default_rng(generation))

    genomes, search = encoding.create(population, np.random.default_rng(0)), twin()
    search.begin(genomes, 0)
    for generation in range(generations):
        memory = search.memory()
        kept, parents = copy.deepcopy((dict(memory), genomes))
        storable = all(isinstance(a, np.ndarray) and not a.dtype.hasobject for a in kept.values())
        _require(storable, "memory must give numpy arrays of numbers, which can be stored.")
        children = step(search, genomes, generation)
        _check_genomes(children, population, "breed")
        _require(_same(genomes, parents), "breed changed the parents: make new arrays.")
        _require(_same(dict(memory), kept), "breed changed arrays that memory gave: give copies.")
        resumed = twin()
        resumed.restore(genomes, kept)
        _require(
            _same(children, step(resumed, genomes, generation)),
            "A restored search breeds differently. Draw only from `rng`, and let `memory` and "
            "`restore` carry all that it keeps.",
        )
        genomes = children


def check_switch_rule(rule: SwitchRule) -> None:
    """Check that its answer depends on the history alone, as a resumed run needs."""
    scores = np.minimum(np.arange(300.0), 40).tolist()
    columns = {"generation": list(range(300)), "score": scores, "metric": scores}
    histories = [{name: column[:n] for name, column in columns.items()} for n in range(1, 300)]
    forwards = [rule.due(history, 0) for history in histories]
    backwards = [rule.due(history, 0) for history in reversed(histories)]
    _require(forwards == backwards[::-1], "The rule keeps state between calls.")


def check_function(name: str) -> None:
    """Check that a registered function compiles, and agrees with its Python form from -3 to 3."""
    function = register.function.get(name)
    inputs = np.linspace(-3, 3, 601).astype(np.float32)
    compiled = Substrate([[0], [0]], activation=name).network([1.0]).activate(inputs[:, None])[:, 0]
    exact = [function(value) for value in inputs.tolist()]
    _require(
        np.allclose(compiled, exact, rtol=1e-6, atol=1e-5), f"{name} compiles to other values."
    )
