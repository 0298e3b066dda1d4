"""Calling a run's problem, in this process or on workers, with the same result."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from functools import partial
from itertools import pairwise, takewhile
from typing import Any

import numpy as np

from hybridneat.plugins import EvaluationError, Network, Networks, Problem, setting
from hybridneat.plugins.evaluation import Evaluations, Numbers, concatenate
from hybridneat.plugins.problem import is_splittable, overrides, scores_singly
from hybridneat.plugins.runtime import scoring
from hybridneat.plugins.runtime.scoring import Draws, Scored
from hybridneat.plugins.runtime.workers import Overdue, Workers, WorkerSettings, time_limit
from hybridneat.plugins.search import Memory
from hybridneat.runners.runs.sharing import Sharing

_PARTS_PER_WORKER = 6  # trials differ in length, so small parts keep every worker busy
_BYTES_IN_A_PART = 2**20  # at first, so that it soon shows if sending costs more than it saves
Call = tuple[Networks, tuple[Any, ...]]


class EvaluatorSettings(WorkerSettings):
    """Where and for how long a problem is called."""

    evaluation_seconds: float | None = setting(None, "Fail if one evaluation takes longer.", gt=0)


def keys(networks: Networks) -> list[str]:
    """Return for each network a hash that only the same network has."""
    topology = networks.topology
    arrays: list[Any] = [networks.genes, *(topology.wiring if networks.substrate is None else ())]
    names = repr(topology.function_names).encode()
    # A grown network's rows are padded to its population's longest.
    rows = (
        [names, *(a[row].tobytes().rstrip(b"\0") for a in arrays)] for row in range(len(networks))
    )
    return [hashlib.sha256(b"/".join(row)).hexdigest()[:32] for row in rows]


def _packed(networks: Networks) -> tuple[Any, ...]:
    """A worker has the substrate already, and its wiring may be as large as a hundred networks."""
    if networks.substrate is None:
        return networks.topology, networks.genes, None
    return None, networks.weights, networks.topology.normaliser


def _in_worker(
    function: Callable[..., Any], packed: Any, arguments: Any, limit: float | None, problem: Problem
) -> Any:
    topology, genes, normaliser = packed
    if topology is None:
        networks = problem.substrate.networks(genes).normalised(normaliser)
    else:
        networks = Networks(topology, genes, None)
    with time_limit(limit * len(networks)) if limit else nullcontext():
        started = time.perf_counter()
        answer = function(problem, networks, *arguments)
        return answer, time.perf_counter() - started


def _of_one(function: Callable[..., Any], problem: Problem, networks: Networks, *rest: Any) -> Any:
    return function(problem, networks[0], *rest)


class Evaluator(ExitStack):
    """Scores networks for one problem instance. Use it in a `with` block.

    Attributes:
        spent: how many networks it has scored for selection, or to choose a champion.
        steps: how many steps the problem has counted, in any call.
        remembered: the last generation's evaluations, by `keys`, if the problem lets it keep them.
    """

    def __init__(self, problem: Problem, settings: EvaluatorSettings) -> None:
        super().__init__()
        self.problem, self.settings = problem, settings
        self.spent = self.steps = 0
        self.remembered: Memory = {}
        self.workers: Workers | None = None
        self._sharing = defaultdict[Any, Sharing](partial(Sharing, settings.workers))
        if settings.workers > 1 or settings.evaluation_seconds:  # only a process can be stopped
            self.workers = self.enter_context(Workers(settings, problem))
        self.callback(problem._release)

    def _each(
        self, function: Callable[..., Any], calls: Sequence[Call], generation: int
    ) -> list[Any]:
        """Return `function(problem, networks, generation, *arguments)` for each call."""
        sharing = self._sharing[getattr(function, "args", function)]
        lone, answers = len(calls) == 1 and len(calls[0][0]) == 1, {}
        if self.workers and (self.settings.evaluation_seconds or (sharing.pays and not lone)):
            answers = self._shared(function, calls, generation, sharing)
        started = time.perf_counter()
        done = [
            answers[index] if index in answers else function(self.problem, some, generation, *rest)
            for index, (some, rest) in enumerate(calls)
        ]
        if not (lone or answers):
            sharing.note_alone(time.perf_counter() - started)
        return done

    def _shared(
        self, function: Callable[..., Any], calls: Sequence[Call], generation: int, sharing: Sharing
    ) -> dict[int, Any]:
        """Return the workers' answers by the calls' places, for as many as were worth sending."""
        assert self.workers is not None
        limit = self.settings.evaluation_seconds
        tasks = (
            partial(_in_worker, function, _packed(networks), (generation, *rest), limit)
            for networks, rest in takewhile(lambda _: limit or sharing.pays, calls)
        )
        answers, started = {}, time.perf_counter()
        sharing.begin(len(calls))
        for index, answer, error in self.workers.each(enumerate(tasks)):
            if isinstance(error, Overdue):
                raise EvaluationError(
                    f"{scoring.who(self.problem, generation)} took more than evaluation_seconds = "
                    f"{limit:g} for one evaluation. Raise the limit, or make it end sooner."
                )
            if error is not None:
                raise error
            answers[index], busy = answer
            sharing.note_part(self.workers.sending, busy)
        sharing.note_shared(time.perf_counter() - started)
        return answers

    def _parts(self, networks: Networks) -> int:
        size, limit = len(networks), self.settings.evaluation_seconds
        sharing = self._sharing[scoring.score]
        if self.workers is None or not ((limit or sharing.pays) and is_splittable(self.problem)):
            return 1
        if limit and scores_singly(self.problem):
            return size
        by_bytes = 0 if limit or sharing.was_tried else networks.genes.nbytes // _BYTES_IN_A_PART
        return min(size, max(self.settings.workers * _PARTS_PER_WORKER, by_bytes))

    def score(self, networks: Networks, generation: int) -> Scored:
        """Score networks on a generation's draws, without counting or remembering them."""
        parts = self._parts(networks)
        bounds = np.linspace(0, len(networks), parts + 1).astype(int) if parts > 1 else ()
        calls = [(networks[start:stop], ()) for start, stop in pairwise(bounds)] or [(networks, ())]
        return self._joined(self._each(scoring.score, calls, generation), generation)

    def _joined(self, parts: list[Scored], generation: int) -> Scored:
        """Count their steps, and return them as one."""
        self.steps += sum(part.steps for part in parts)
        if len(parts) == 1:
            return parts[0]
        evaluations, drew, globally, steps, inputs = zip(*parts, strict=True)
        joined = concatenate(scoring.who(self.problem, generation), list(evaluations))
        sums = [own for own in inputs if own is not None]
        return Scored(
            joined, any(drew), any(globally), sum(steps), np.concatenate(sums) if sums else None
        )

    def score_generation(self, networks: Networks, generation: int, noisy: bool) -> Scored:
        """Score a population. Unless scores are `noisy`, those that it remembers are reused."""
        if noisy or not (self.problem.remember_scores and is_splittable(self.problem)):
            self.spent, self.remembered = self.spent + len(networks), {}
            return self.score(networks, generation)
        wanted, old = keys(networks), self.remembered
        place = (
            {key: row for row, key in enumerate(old["keys"].astype(str).tolist())} if old else {}
        )
        new = {key: row for row, key in enumerate(wanted) if key not in place}
        parts = [Evaluations(*(old[name] for name in Evaluations._fields))] if old else []
        scored = None
        if new:
            scored = self.score(networks[np.array([*new.values()])], generation)
            self.spent += len(new)
            if scored.drew and old:  # the old scores are from other draws
                return self.score_generation(networks, generation, noisy=True)
            start = len(old["keys"]) if old else 0
            place |= {key: start + index for index, key in enumerate(new)}
            parts.append(scored.evaluations)
        known = concatenate(scoring.who(self.problem, generation), parts)
        evaluations = known.take([place[key] for key in wanted])
        self.remembered = {"keys": np.array(wanted, "S"), **evaluations._asdict()}
        return scored._replace(evaluations=evaluations) if scored else Scored(evaluations)

    def rescore(self, network: Network, generation: int, draws: Sequence[Draws]) -> Numbers:
        """Return a network's score on each of the draws, alone."""
        apart = self.workers and (
            self.settings.evaluation_seconds or not scoring.takes_many_draws(self.problem)
        )
        calls = [
            (network.batch, (some,)) for some in ([[one] for one in draws] if apart else [draws])
        ]
        answers = self._each(partial(_of_one, scoring.score_draws), calls, generation)
        return self._joined([part for parts in answers for part in parts], generation).scores

    def measure(
        self, network: Network, generation: int, draws: Sequence[Draws | None] = (None,)
    ) -> Numbers:
        """Return a network's metric on each of the draws."""
        calls = [(network.batch, (one,)) for one in draws]
        return self._joined(
            self._each(partial(_of_one, scoring.measure), calls, generation), generation
        ).scores

    def observe(self, network: Network, generation: int) -> dict[str, float]:
        if not overrides(self.problem, "observe"):
            return {}
        return self._each(partial(_of_one, scoring.observe), [(network.batch, ())], generation)[0]
