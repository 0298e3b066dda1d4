"""What a problem says about a network: a score, and perhaps objectives and descriptors."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hybridneat.plugins.errors import EvaluationError

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Evaluation:
    """A score with more beside it. Return it from `evaluate` in place of a number.

    `evaluate_batch` returns a list of them, or one whose fields have a row for each network.

    Attributes:
        score: what picks the champion. Higher is better.
        objectives: what a search with several objectives trades off. Higher is better.
        descriptors: numbers that describe the behaviour, for a search that seeks variety.
    """

    score: ArrayLike
    objectives: ArrayLike = ()
    descriptors: ArrayLike = ()

    def __float__(self) -> float:
        return float(self.score)  # type: ignore[arg-type]


class Evaluations(NamedTuple):
    """Those of some networks, with a row each. What a problem does not give has no columns."""

    scores: Numbers
    objectives: Numbers
    descriptors: Numbers

    def take(self, rows: Any) -> Evaluations:
        return Evaluations(*(array[rows] for array in self))


def _real(values: Any) -> Numbers | None:
    try:
        array = np.array(values)
    except ValueError:  # the rows differ in length
        return None
    if array.dtype == object and all(isinstance(value, int | float) for value in array.flat):
        array = array.astype(float)  # Python integers too large for numpy's
    return array.astype(float) if array.dtype.kind in "biuf" else None


def numbers(who: str, what: str, values: Any, count: int) -> Numbers:
    """Return `values` as `count` floats, none of them NaN, or raise EvaluationError."""
    array = _real(values)
    if array is None or array.shape != (count,):
        sample = values[0] if isinstance(values, list) and values else values
        shape = "" if array is None else f"the shape {array.shape}, starting with "
        raise EvaluationError(
            f"{who} must give one real number as each network's {what}. For {count} network(s) it "
            f"gave {shape}{sample!r:.60}."
        )
    if np.isnan(array).any():
        raise EvaluationError(
            f"{who} gave NaN as a {what}. Return a number; for a network that fails, a score of "
            "-inf means worst."
        )
    return array


def _columns(who: str, what: str, values: Any, count: int) -> Numbers:
    array = _real(values)
    if array is not None and array.size == 0:
        return np.empty((count, 0))
    if array is None or array.ndim > 2 or array.shape[:1] != (count,) or np.isnan(array).any():
        raise EvaluationError(
            f"{who} must give every network the same number of {what}, none of them NaN: a row "
            f"for each of {count} network(s). It gave {values!r:.60}."
        )
    return array.reshape(count, -1)


def tabulate(who: str, answer: Any, count: int) -> Evaluations:
    """Check what `evaluate_batch` may return for `count` networks, or raise EvaluationError."""
    if isinstance(answer, list | tuple) and Evaluation in map(type, answer):
        rows = [one if isinstance(one, Evaluation) else Evaluation(one) for one in answer]
        answer = Evaluation(*map(list, zip(*(vars(row).values() for row in rows), strict=True)))
    if not isinstance(answer, Evaluation):
        nothing = np.empty((count, 0))
        return Evaluations(numbers(who, "score", answer, count), nothing, nothing)
    return Evaluations(
        numbers(who, "score", answer.score, count),
        _columns(who, "objectives", answer.objectives, count),
        _columns(who, "descriptors", answer.descriptors, count),
    )


def concatenate(who: str, parts: list[Evaluations]) -> Evaluations:
    """Return the rows of all parts, or raise EvaluationError if their columns differ."""
    if len({(part.objectives.shape[1], part.descriptors.shape[1]) for part in parts}) > 1:
        raise EvaluationError(
            f"{who} must give every network the same number of objectives and of descriptors."
        )
    return Evaluations(*map(np.concatenate, zip(*parts, strict=True)))
