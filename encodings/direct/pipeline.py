"""Problems for the user's own DEAP pipeline."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from deap import base

from hybridneat.encodings.direct.individual import Population
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.problem import Problem, check_contract
from hybridneat.plugins.runtime.scoring import score


class _Evaluator:
    """A toolbox's `evaluate`. It counts generations, so that each has fresh draws."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.generation = problem, -1
        self.size = self.calls = 0  # of the last map, and of single calls since
        self.mapping = False

    def fitnesses(self, individuals: Sequence[Any]) -> list[tuple[float, ...]]:
        weights = (
            individuals.weights
            if isinstance(individuals, Population)
            else np.array(individuals, np.float32)
        )
        found = score(
            self.problem, self.problem.substrate.networks(weights), self.generation
        ).evaluations
        signs = np.sign(getattr(getattr(individuals[0], "fitness", None), "weights", [1]))
        values = found.scores[:, None] if len(signs) == 1 else found.objectives
        if values.shape[1] != len(signs):
            raise SettingError(
                f"The Fitness has {len(signs)} weights, but {type(self.problem).__name__} gives a "
                f"score and {values.shape[1]} objectives. Use one weight, or one an objective."
            )
        return list(map(tuple, (signs * values).tolist()))

    def evaluate(self, individual: Any) -> tuple[float, ...]:
        if not self.mapping:  # a loop of the user's own: a population's worth is a generation
            if self.calls >= self.size:
                self.generation, self.calls = self.generation + 1, 0
            self.calls += 1
        return self.fitnesses([individual])[0]


def _evaluator_behind(function: Any) -> Any:
    """Return whose `evaluate` a registered function is, if nothing has been wrapped around it."""
    return getattr(getattr(function, "func", function), "__self__", None)


@dataclass
class _Map:
    """The user's `map`, or Python's, which tells the evaluator of each generation."""

    toolbox: Any
    own: Callable[..., Any]

    def __call__(
        self, function: Callable[..., Any], *iterables: Iterable[Any], **options: Any
    ) -> Any:
        own, evaluator = self.own, self.toolbox._evaluator
        bare = _evaluator_behind(function) is evaluator
        if evaluator.mapping or not (bare or function is getattr(self.toolbox, "evaluate", None)):
            return own(function, *iterables, **options)
        individuals = iterables[0] if isinstance(iterables[0], Population) else list(iterables[0])
        evaluator.generation += 1
        evaluator.size, evaluator.calls, evaluator.mapping = len(individuals), 0, True
        try:
            if bare and getattr(own, "func", own) is map:
                return evaluator.fitnesses(individuals) if len(individuals) else []
            return list(own(function, individuals, *iterables[1:], **options))
        finally:
            evaluator.mapping = False


class _CountingToolbox(base.Toolbox):
    """A toolbox whose `map` is a _Map, whichever is registered, and whenever."""

    @property
    def map(self) -> Callable[..., Any]:
        # A partial, as `decorate` expects, of today's map, which a later one may wrap.
        return partial(_Map(self, self.__dict__["map"]))

    @map.setter
    def map(self, function: Callable[..., Any]) -> None:
        self.__dict__["map"] = function


@cache
def _counting(kind: type) -> type:
    if issubclass(_CountingToolbox, kind):
        return _CountingToolbox
    return (
        kind
        if issubclass(kind, _CountingToolbox)
        else type(kind.__name__, (_CountingToolbox, kind), {})
    )


def register_problem(toolbox: Any, problem: Problem, *, seed: int | None = None) -> None:
    """Give a DEAP toolbox an `evaluate` for flat weights.

    The fitness is `(score,)`, negated for a Fitness that minimises. One with several weights gets
    the problem's objectives. `seed` picks the problem's instance, as in `run`.

    Each `toolbox.map(toolbox.evaluate, ...)` is a generation, with fresh draws that its individuals
    share. They are scored at once, unless the toolbox has a `map` of its own or a decorated
    `evaluate`, from before or after this call.
    """
    check_contract(problem)
    toolbox.__class__ = _counting(type(toolbox))  # type: ignore[arg-type]
    toolbox._evaluator = _Evaluator(problem.instance(problem.run_seed if seed is None else seed))
    toolbox.register("evaluate", toolbox._evaluator.evaluate)


def registered_problem(toolbox: Any) -> Problem | None:
    """Return the problem whose own scores the toolbox's `evaluate` gives, if there is one."""
    evaluator = _evaluator_behind(toolbox.evaluate)
    return evaluator.problem if isinstance(evaluator, _Evaluator) else None
