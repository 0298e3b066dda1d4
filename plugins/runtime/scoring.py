"""Calling a problem on seeded draws, and checking what it returns."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hybridneat.plugins.errors import EvaluationError, HybridneatError
from hybridneat.plugins.evaluation import Evaluation, Evaluations, Numbers, numbers, tabulate
from hybridneat.plugins.networks.network import Network, Networks
from hybridneat.plugins.problem import Problem, overrides, scorer
from hybridneat.plugins.runtime.randomness import Purpose, position, stream

Draws = tuple[Any, ...]
"""Names a stream: the arguments of `stream` after the seed."""

_REPEATS_OF_ONE_NETWORK = 3  # one number may well come out the same by chance


class Scored(NamedTuple):
    """What one call of a problem gave."""

    evaluations: Evaluations
    drew: bool = False  # from its `rng`
    drew_globally: bool = False  # from `random` or `numpy.random`, in this call or an earlier one
    steps: int = 0
    inputs: Numbers | None = None  # what `Problem.count_steps` takes, if it was given any

    @property
    def scores(self) -> Numbers:
        return self.evaluations.scores


def _place(error: BaseException) -> str:
    """Name the last line of the user's own code that the error passed through."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        if "site-packages" not in file and not module.startswith("hybridneat."):
            return f" ({Path(file).name}, line {line})"
    return ""


def who(problem: Problem, generation: int) -> str:
    """Return the start of a sentence about what the problem gave."""
    return f"{type(problem).__name__}, in generation {generation},"


def ask[Answer](
    problem: Problem, generation: int, method: Callable[..., Answer], *args: Any
) -> Answer:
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


def _on_draws[Answer](
    problem: Problem, draws: Sequence[Draws], work: Callable[..., Answer], repeats: int
) -> tuple[Answer, Scored]:
    """Return `work(*rngs)`, with the global generators seeded if it needs them, and how it went."""
    tally: list[Any] = []

    def attempt() -> tuple[Answer, bool]:
        rngs = [stream(problem.run_seed, *one) for one in draws]
        untouched = [*map(position, rngs)]
        tally.clear()
        return work(*rngs), [*map(position, rngs)] != untouched

    def seed() -> int:
        return int(stream(problem.run_seed, Purpose.GLOBALS, *draws[0]).integers(2**32))

    # Looking costs more than a built-in problem's whole call.
    watched = problem._edited or not vars(type(problem)).get("_draws_only_from_rng")
    vars(problem)["_tally"] = tally
    try:
        answer, drew = problem._global_draws.call(attempt, seed, repeats if watched else 0)
    finally:
        del vars(problem)["_tally"]
    sums = [inputs for _, inputs in tally if inputs is not None]
    counted = sum(steps for steps, _ in tally), np.concatenate(sums) if sums else None
    return answer, Scored(answer, drew, problem._global_draws.found, *counted)  # type: ignore[arg-type]


def score(
    problem: Problem, networks: Networks, generation: int, draws: Draws | None = None
) -> Scored:
    """Score networks on the draws of a generation, or on other `draws`."""

    def work(rng: np.random.Generator) -> Evaluations:
        answer = ask(problem, generation, scorer(problem), networks, rng)
        return tabulate(who(problem, generation), answer, len(networks))

    repeats = 1 if len(networks) > 1 else _REPEATS_OF_ONE_NETWORK
    return _on_draws(problem, [draws or (Purpose.SCORING, generation)], work, repeats)[1]


def takes_many_draws(problem: Problem) -> bool:
    """Whether the class that scores has `evaluate_draws(network, rngs)`, to do so at once."""
    kind, names = type(problem), {"evaluate", "evaluate_batch", "evaluate_draws"}
    nearest = next(vars(base) for base in kind.__mro__ if names & vars(base).keys())
    return "evaluate_draws" in nearest and names.isdisjoint(vars(problem))


def score_draws(
    problem: Problem, network: Network, generation: int, draws: Sequence[Draws]
) -> list[Scored]:
    """Score one network on each of several draws. Each Scored has one row or more."""

    def work(*rngs: np.random.Generator) -> Evaluations:
        answer = ask(problem, generation, problem.evaluate_draws, network, rngs)  # type: ignore[attr-defined]
        return tabulate(who(problem, generation), answer, len(rngs))

    if takes_many_draws(problem) and not problem._global_draws.found:
        together = _on_draws(problem, draws, work, _REPEATS_OF_ONE_NETWORK)[1]
        if not together.drew_globally:  # those draws cannot be told apart
            return [together]
    return [score(problem, network.batch, generation, one) for one in draws]


def measure(
    problem: Problem, network: Network, generation: int, draws: Draws | None = None
) -> Scored:
    """Give a network's metric as its score, on draws that played no part in choosing it."""

    def work(rng: np.random.Generator) -> Evaluations:
        metric: Any = ask(problem, generation, problem.measure, network, rng)
        metric = metric.score if isinstance(metric, Evaluation) else metric
        checked = numbers(who(problem, generation), "metric", [metric], 1)
        return Evaluations(checked, np.empty((1, 0)), np.empty((1, 0)))

    draws = draws or (Purpose.METRIC, generation)
    return _on_draws(problem, [draws], work, _REPEATS_OF_ONE_NETWORK)[1]


def observe(problem: Problem, network: Network, generation: int) -> dict[str, float]:
    """Return the problem's own columns of the history."""
    seen = findings_of(problem, "observe", network, generation)
    for name, value in seen.items():
        if not name.isidentifier() or not isinstance(value, Real | np.bool_):
            raise EvaluationError(
                f"{type(problem).__name__}.observe must give numbers, named by identifiers, but it "
                f"gave {name!r:.40}: {value!r:.40}. Text belongs in `analyse`."
            )
    return {name: float(value) for name, value in seen.items()}


def findings_of(problem: Problem, method: str, network: Network, generation: int) -> dict[str, Any]:
    """Return what `observe` or `analyse` says about a network."""
    if not overrides(problem, method):
        return {}

    def work(_: np.random.Generator) -> dict[str, Any]:
        found = ask(problem, generation, getattr(problem, method), network)
        if not isinstance(found, Mapping):
            raise EvaluationError(
                f"{type(problem).__name__}.{method} must return a dict, not {found!r:.60}."
            )
        return {str(name): _unwrapped(value) for name, value in found.items()}

    return _on_draws(problem, [(Purpose.ANALYSIS, generation)], work, 1)[0]


def _unwrapped(value: Any) -> Any:
    return value.item() if getattr(value, "shape", None) == () else value


def log_weights(problem: Problem, scores: Numbers, generation: int) -> Numbers | None:
    """Return the problem's checked log selection weights, or None where it leaves them to rank."""
    with np.errstate(over="ignore", divide="ignore"):
        weights = ask(problem, generation, problem.log_weights, scores.copy())
    if weights is None:
        return None
    return numbers(who(problem, generation), "log weight", weights, len(scores))
