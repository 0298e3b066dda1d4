"""Calling a problem, and checking what it returns."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.errors import EvaluationError, HybridneatError
from hybridneat.plugins.networks.network import Network, Networks
from hybridneat.plugins.problem import Problem, overrides
from hybridneat.plugins.runtime.randomness import Purpose, position, stream

Scores = NDArray[np.float64]
Answer = TypeVar("Answer")


class Scored(NamedTuple):
    scores: Scores
    noisy: bool  # whether the problem drew from its generator


def _place(error: BaseException) -> str:
    """Name the last line of the user's own code that the error passed through."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        if "site-packages" not in file and not module.startswith("hybridneat."):
            return f" ({Path(file).name}, line {line})"
    return ""


def ask(problem: Problem, generation: int, method: Callable[..., Answer], *args: Any) -> Answer:
    """Call one of the problem's methods. Whatever it raises becomes an EvaluationError."""
    vars(problem)["generation"] = generation
    try:
        return method(*args)
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, HybridneatError) else f"{type(error).__name__}: "
        raise EvaluationError(
            f"{type(problem).__name__} failed in generation {generation}{_place(error)}: "
            f"{kind}{error}"
        ) from error


def numbers(problem: Problem, what: str, values: Any, count: int) -> Scores:
    """Return `values` as `count` floats, none of them NaN, or raise EvaluationError."""
    where = f"{type(problem).__name__}, in generation {problem.generation},"
    try:
        array = np.array(values)
    except ValueError:
        array = np.array(None)
    if array.dtype == object and array.ndim == 1 and all(isinstance(v, int | float) for v in array):
        array = array.astype(float)  # Python integers too large for numpy's
    if array.dtype.kind not in "biuf" or array.shape != (count,):
        sample = values[0] if isinstance(values, list) and values else values
        raise EvaluationError(
            f"{where} must give one real number as each network's {what}. For {count} "
            f"network(s) it gave the shape {array.shape}, starting with {sample!r:.60}."
        )
    array = array.astype(float)
    if np.isnan(array).any():
        raise EvaluationError(
            f"{where} gave NaN as a {what}. Return a number; for a network that fails, "
            "a score of -inf means worst."
        )
    return array


def score(problem: Problem, networks: Networks, generation: int) -> Scored:
    """Score networks on the draws of a generation."""
    rng = stream(problem.seed, Purpose.SCORING, generation)
    untouched = position(rng)
    scores = ask(problem, generation, problem.evaluate_batch, networks, rng)
    return Scored(numbers(problem, "score", scores, len(networks)), position(rng) != untouched)


def measure(problem: Problem, network: Network, generation: int) -> float:
    """Return a network's metric, on draws that selection never saw."""
    rng = stream(problem.seed, Purpose.METRIC, generation)
    metric = ask(problem, generation, problem.measure, network, rng)
    return float(numbers(problem, "metric", [metric], 1)[0])


def log_weights(problem: Problem, scores: Scores) -> Scores | None:
    """Return the problem's checked log selection weights, or None where it leaves them to rank."""
    with np.errstate(over="ignore", divide="ignore"):
        weights = ask(problem, problem.generation, problem.log_weights, scores.copy())
    return None if weights is None else numbers(problem, "log weight", weights, len(scores))


def is_splittable(problem: Problem) -> bool:
    """Whether parts of a population get the same scores as they do within the whole."""
    return problem.splittable or not overrides(problem, "evaluate_batch")
