"""Problems for the user's own DEAP pipeline."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from hybridneat.plugins.problem import Problem, check_contract
from hybridneat.plugins.runtime.scoring import score


class _Evaluator:
    def __init__(self, problem: Problem, other_map: Callable[..., Any]) -> None:
        self.problem = problem
        self.other_map = other_map
        self.generation = -1

    def _fitnesses(self, individuals: list[Any]) -> list[tuple[float]]:
        networks = self.problem.substrate.networks(np.array(individuals, np.float32))
        scores = score(self.problem, networks, max(self.generation, 0)).scores
        return [(value,) for value in scores.tolist()]

    def evaluate(self, individual: Any) -> tuple[float]:
        return self._fitnesses([individual])[0]

    def map(self, function: Callable[..., Any], *iterables: Iterable[Any]) -> Any:
        # A toolbox wraps what it registers in a partial. Anything else is the user's own function.
        if getattr(function, "func", function) != self.evaluate:
            return self.other_map(function, *iterables)
        self.generation += 1
        individuals: list[Any] = list(*iterables)
        return self._fitnesses(individuals) if individuals else []


def register_problem(toolbox: Any, problem: Problem, *, seed: int | None = None) -> None:
    """Give a DEAP toolbox an `evaluate` for flat weights, and a `map` that scores them at once.

    The fitness is `(score,)`, to be maximised. Each `map(evaluate, ...)` counts as a generation,
    with fresh draws. `seed` picks the problem's instance, as in `run`.
    """
    check_contract(problem)
    evaluator = _Evaluator(
        problem.instance(problem.run_seed if seed is None else seed), toolbox.map
    )
    toolbox.register("evaluate", evaluator.evaluate)
    toolbox.register("map", evaluator.map)
