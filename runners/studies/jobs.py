"""A study's unit of work: the runs of one seed that share their first phase."""

import traceback
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from hybridneat.plugins import HybridneatError, register
from hybridneat.plugins.functions import Function
from hybridneat.plugins.kernels.compiled import compilation_notice
from hybridneat.plugins.problem import overrides
from hybridneat.runners.analyses import findings, store_findings
from hybridneat.runners.progress import say
from hybridneat.runners.runs.driver import Controls, execute
from hybridneat.runners.runs.loop import Evolution, History, State, ending, switch_is_due
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.runs.result import Result
from hybridneat.runners.store.fingerprint import digest

# Most runs of a study take seconds, and are cheaper to repeat than to save.
_CONTROLS = Controls(checkpoint_seconds=60)


class Job(NamedTuple):
    plans: dict[str, Plan]  # by their folders within the study
    seed: int
    root: Path | None  # the study's folder, if the worker can write to it
    functions: dict[str, Function]  # a new process lacks those that a decorator registered
    announce: bool  # whether to say so when compiling


class Outcome(NamedTuple):
    folder: str
    error: str | None = None
    result: Result | None = None  # where the worker could not store it
    findings: dict[str, Any] | None = None


def first_phase(plan: Plan) -> str:
    """Return a key that is equal for plans whose first phases are, for as long as both last."""
    shared = {**plan.description, "algorithm": None, "phases": plan.description["phases"][0]}
    return digest(shared)


def _length_of_first_phase(plan: Plan) -> float:
    """A guess, to choose the run that the others can share for longest."""
    if len(plan.stages) == 1:
        return plan.settings.generations
    return getattr(plan.stages[1].rule, "switch", 0)


class _Riders:
    """Follows one run, and notes for each other plan the last state that it shares with it."""

    def __init__(self, plans: dict[str, Plan], starts: dict[str, tuple[State, History]]) -> None:
        self.plans, self.starts = dict(plans), starts

    def __call__(self, evolution: Evolution, row: dict[str, Any]) -> bool:
        state, history = evolution.state, evolution.history
        for folder, plan in list(self.plans.items()):
            reached = self.starts[folder][0].generation if folder in self.starts else 0
            # After a gap, as when the run was resumed, the plan may have switched unseen.
            shares = state.phase == 0 and state.generation == reached + 1
            if shares:
                self.starts[folder] = state, history
            if not shares or ending(plan, state, history) or switch_is_due(plan, state, history):
                del self.plans[folder]
        return False


def _perform_one(folder: str, plan: Plan, root: Path | None, **options: Any) -> Outcome:
    found: dict[str, Any] = {}

    def analyse(result: Result) -> None:
        if overrides(plan.problem, "analyse"):
            found.update(findings(result, plan.problem))
        if found and root is not None:
            store_findings(root / folder, found)

    try:
        result = execute(plan, root and root / folder, _CONTROLS, conclude=analyse, **options)
    except Exception as error:
        summary = str(error) if isinstance(error, HybridneatError) else repr(error)
        return Outcome(folder, f"{' '.join(summary.splitlines())}\n\n{traceback.format_exc()}")
    return Outcome(folder) if root else Outcome(folder, None, replace(result, _plan=None), found)


def perform(job: Job) -> list[Outcome]:
    """Compute a job's runs. One that fails gives an error, and does not stop the others."""
    for name, function in job.functions.items():
        if name not in register.function.names():
            register.function(name)(function)
    ordered = sorted(job.plans.items(), key=lambda item: -_length_of_first_phase(item[1]))
    waiting = {folder: plan.with_seed(job.seed) for folder, plan in ordered}
    starts: dict[str, tuple[State, History]] = {}
    outcomes = []
    with compilation_notice(say) if job.announce else nullcontext():
        for folder in list(waiting):
            plan, start = waiting.pop(folder), starts.pop(folder, None)
            riders = None if start else _Riders(waiting, starts)
            outcomes.append(_perform_one(folder, plan, job.root, watch=riders, head_start=start))
    return outcomes


def perform_packed(job: bytes) -> bytes:
    """As `perform`, for an executor whose own pickling may not carry the user's code."""
    return cloudpickle.dumps(perform(cloudpickle.loads(job)))
