"""DEAP's operators, and users' own, on a population that is one array.

Each gets DEAP individuals and seeded draws. It is tried on made-up individuals first, so that one
that cannot work on weights is refused before the run starts.
"""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import Any

import numpy as np
from deap import tools

from hybridneat.encodings.breeding import Breeding, selection_weights
from hybridneat.encodings.direct.individual import ArrayIndividual, Individual, Population
from hybridneat.encodings.direct.operators import (
    cx_uniform,
    cx_uniform_all,
    mut_uniform,
    mut_uniform_all,
)
from hybridneat.encodings.weighted import WeightedEncoding
from hybridneat.plugins.encoding import Genomes, Matings, Rows
from hybridneat.plugins.errors import EvaluationError, SettingError
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.runtime.randomness import seeded_globals
from hybridneat.plugins.search import Fitness

_TRIED = 20  # individuals in a trial
_PROPORTIONATE = {"selRoulette", "selStochasticUniversalSampling"}
_NEEDS = {
    "strategy": "evolution-strategy individuals, which carry their own step sizes",
    "crowding_dist": "crowding distances, which only NSGA-II's own loop assigns",
    "NSGA3": "two or more objectives",
    "integer": "genes that are whole numbers, as in a permutation",
}


class _ThreadsRandom(threading.local):
    """Stands in for the `random` module inside DEAP, where a run gives its thread a private one."""

    source: Any = random

    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)


@cache
def _deaps_random() -> _ThreadsRandom:
    stand_in = _ThreadsRandom()
    for module in (tools.selection, tools.crossover, tools.mutation, tools.emo):
        module.random = stand_in
    return stand_in


def unwrapped(operator: Any) -> Any:
    """Return the function behind what a toolbox has registered."""
    while hasattr(operator, "func"):
        operator = operator.func
    return operator


@contextmanager
def _seeded(operator: Any, rng: np.random.Generator) -> Iterator[None]:
    """Seed what the operator draws from. DEAP's own need not share `random` with other threads."""
    seed, stand_in, function = int(rng.integers(2**32)), _deaps_random(), unwrapped(operator)
    home = getattr(function, "__globals__", {}).get("__name__", "")
    private = home.startswith("deap.tools.") and "NSGA3" not in function.__name__
    before, stand_in.source = stand_in.source, random.Random(seed)
    try:
        with nullcontext() if private else seeded_globals(seed ^ 1):
            yield
    finally:
        stand_in.source = before


@contextmanager
def _explained(role: str, operator: Any, kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        name = getattr(function := unwrapped(operator), "__name__", type(function).__name__)
        needs = [need for word, need in _NEEDS.items() if word in f"{name} {error}"]
        reason = f"it needs {needs[0]}" if needs else f"{type(error).__name__}: {error}"
        raise kind(
            f"The toolbox's {role} ({name}) cannot work here, where individuals are real "
            f"weights with one score: {reason}. Use another, or DEAP's own loops with "
            "`register_problem`."
        ) from error


class _OneByOne:
    """A toolbox's `mate` or `mutate`. What it gives is clipped to the weight limit."""

    def __init__(self, role: str, operator: Callable[..., Any], encoding: WeightedEncoding) -> None:
        self.role, self.operator, self.limit = role, operator, encoding.weight_limit
        rng = np.random.default_rng(0)
        weights, rows = encoding.create(_TRIED, rng)["weights"], np.arange(_TRIED)
        partners = weights[::-1].copy() if role == "mate" else None
        refusals = []
        for kind in (Individual, ArrayIndividual):  # a user's own may be written for numpy
            self.kind: Any = kind
            try:
                self.apply(weights.copy(), rows, rng, partners, SettingError)
                return
            except SettingError as error:
                refusals.append(error)
        raise refusals[0]

    def apply(
        self,
        weights: Floats,
        rows: Rows,
        rng: np.random.Generator,
        partners: Floats | None = None,
        failure: type[Exception] = EvaluationError,
    ) -> None:
        """Replace those rows with the operator's first individual. `mate` gets a partner each."""
        own = Population(weights, None, self.kind)
        with _explained(self.role, self.operator, failure), _seeded(self.operator, rng):
            for index, row in enumerate(rows):
                others = [] if partners is None else [Population(partners, None, self.kind)[index]]
                answer = self.operator(own[row], *others)
                first = np.asarray(answer[0] if isinstance(answer, tuple | list) else (), float)
                if first.shape != weights.shape[1:] or not np.isfinite(first).all():
                    raise ValueError(
                        f"{self.role} must return a tuple of individuals that still have "
                        f"{weights.shape[1]} finite weights"
                    )
                weights[row] = np.clip(first, -self.limit, self.limit)


def _keywords(operator: Any, function: Any) -> dict[str, Any] | None:
    """Return what a toolbox passes to `function`, or None if the operator is anything else."""
    plain = getattr(operator, "func", operator) is function and not getattr(operator, "args", ())
    return dict(getattr(operator, "keywords", {})) if plain else None


def crossover_of(operator: Any, encoding: WeightedEncoding) -> Callable[..., Floats]:
    """Return a toolbox's `mate` in the form of `cx_uniform_all`."""
    if _keywords(operator, cx_uniform) in ({}, {"indpb": 0.5}):
        return cx_uniform_all
    one_by_one = _OneByOne("mate", operator, encoding)

    def mate(weights: Floats, matings: Matings, rng: np.random.Generator) -> Floats:
        children, paired = weights[matings.mothers], matings.mothers != matings.fathers
        one_by_one.apply(children, np.flatnonzero(paired), rng, weights[matings.fathers[paired]])
        return children

    return mate


def mutation_of(operator: Any, encoding: WeightedEncoding) -> Callable[..., Any]:
    """Return a toolbox's `mutate` in the form of `mut_uniform_all`."""
    one_by_one = _OneByOne("mutate", operator, encoding)
    if (keywords := _keywords(operator, mut_uniform)) is None:
        return one_by_one.apply
    keywords["limit"] = min(keywords.get("limit", np.inf), encoding.weight_limit)
    return partial(mut_uniform_all, **keywords)


class StockSelection:
    """A toolbox's `select`, in the place of species. The best individual passes on unchanged."""

    def __init__(
        self, operator: Callable[..., Any], breeding: Breeding, encoding: WeightedEncoding
    ) -> None:
        self.operator, self.breeding = operator, breeding
        function = unwrapped(operator)
        called = getattr(getattr(function, "__code__", None), "co_names", ())
        self.proportionate = bool(_PROPORTIONATE & {getattr(function, "__name__", ""), *called})
        rng = np.random.default_rng(0)
        for scores in (rng.random(_TRIED), 1.0 + np.arange(_TRIED) % 3):  # without ties, and with
            self(encoding.create(_TRIED, rng), Fitness(scores.astype(float)), rng, SettingError)

    def _chosen(self, individuals: list[Any], number: int) -> list[int]:
        rows = [getattr(one, "row", None) for one in self.operator(list(individuals), number)]
        if not rows or None in rows:
            raise ValueError("select must return some of the individuals that it is given")
        return rows  # type: ignore[return-value]

    def __call__(
        self,
        genomes: Genomes,
        fitness: Fitness,
        rng: np.random.Generator,
        failure: type[Exception] = EvaluationError,
    ) -> Matings:
        weights, scores, size = genomes["weights"], fitness.scores, len(fitness.scores)
        if self.proportionate and not (scores.min() > 0 and np.isfinite(scores.sum())):
            scores = selection_weights(fitness)  # a share of the wheel cannot be negative
        individuals = list(Population(weights, scores))
        for row, individual in enumerate(individuals):
            vars(individual)["row"] = row
        with _explained("select", self.operator, failure), _seeded(self.operator, rng):
            chosen = self._chosen(individuals, size)
            if len(set(chosen)) == size:  # it keeps the best k, as selBest and selNSGA2 do
                chosen = self._chosen(individuals, int(self.breeding.survivors(size)))
        mothers = np.resize(chosen, size)
        fathers = rng.permutation(mothers)
        alone = rng.random(size) < self.breeding.one_parent_probability
        fathers[alone] = mothers[alone]
        mothers[0] = fathers[0] = fitness.scores.argmax()
        return Matings(mothers, fathers, np.arange(size) > 0)
