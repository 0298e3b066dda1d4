"""A study's unit of work: the runs of one seed that share their first phase."""

import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from hybridneat.plugins import FolderError, HybridneatError, register
from hybridneat.plugins.kernels.compiled import compilation_notice
from hybridneat.plugins.problem import overrides
from hybridneat.plugins.search import Memory
from hybridneat.runners.analyses import findings
from hybridneat.runners.progress import say
from hybridneat.runners.runs.driver import Controls, Session
from hybridneat.runners.runs.loop import ending, switch_is_due
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.runs.records import Recorder
from hybridneat.runners.runs.result import Result
from hybridneat.runners.runs.signals import interruptible
from hybridneat.runners.store.files import replacing, write_json
from hybridneat.runners.store.fingerprint import Parts
from hybridneat.runners.store.run_folder import ERROR, FINDINGS, Outcome, RunFolder
from hybridneat.runners.store.snapshot import ENDED, Snapshot

# Most runs of a study take seconds, and are cheaper to repeat than to save on the way.
CHECKPOINT_SECONDS = 60.0


def run_folder(key: str, seed: int) -> str:
    return f"runs/{key}/seed-{seed}"


class Task(NamedTuple):
    """What is to be done for each seed of one cell."""

    plan: Plan
    sources: tuple[str, ...]  # its key, then those of shorter runs that it may go on from
    parts: Parts  # its fingerprint
    first_phase: str  # equal for tasks that can share theirs
    analysis: str  # a hash of what its findings depend on

    @property
    def key(self) -> str:
        return self.sources[0]

    def lacks(self, root: Path | None, seed: int) -> str | None:
        """Return what is still to do for a seed: the "run", only its "analysis", or None."""
        folder = RunFolder(root / run_folder(self.key, seed)) if root else None
        with suppress(FolderError):  # a damaged run is computed again
            if folder and folder.ended_record():
                stored = folder.findings() if overrides(self.plan.problem, "analyse") else None
                outdated = stored and (stored["error"] or stored["code"] != self.analysis)
                return "analysis" if outdated else None
        return "run"


class Stored(NamedTuple):
    """What the study's folder has of one run."""

    snapshot: Snapshot
    record: dict[str, Any] | None = None
    ended: Outcome | None = None


def _stored(task: Task, root: Path, seed: int) -> Stored:
    folders = [RunFolder(root / run_folder(key, seed)) for key in task.sources]
    with suppress(FolderError):
        if folders[0].ended_record():
            return Stored(Snapshot.empty(), ended=folders[0].read())
    found = [Stored(Snapshot.empty())]
    for folder in folders:
        with suppress(FolderError):
            if record := folder.record():
                found.append(Stored(folder.read_checkpoint(), record))
    return max(found, key=lambda one: one.snapshot.state.generation)


class Job(NamedTuple):
    tasks: tuple[Task, ...]
    seed: int
    controls: Controls
    announce: bool = False  # whether to say so when compiling
    root: Path | None = None  # the study's folder, if the worker can reach it
    stored: dict[str, Stored] | None = None  # by key, if it cannot

    def read(self, root: Path) -> dict[str, Stored]:
        return {task.key: _stored(task, root, self.seed) for task in self.tasks}


class Delivery(NamedTuple):
    """What a job has to say about one run, and what it could not store itself."""

    key: str
    ended: bool  # if not, and with no error, the run is to be sent again
    error: str | None = None
    saved: tuple[dict[str, Any], Snapshot, Memory] | None = None
    analysis: dict[str, Any] | None = None

    def store(self, root: Path, seed: int) -> None:
        folder = RunFolder(root / run_folder(self.key, seed))
        folder.path.mkdir(parents=True, exist_ok=True)
        if self.saved:
            folder.write(*self.saved)
        if self.analysis:
            write_json(folder.path / FINDINGS, self.analysis)
        if self.error is None:
            (folder.path / ERROR).unlink(missing_ok=True)
        else:
            with replacing(folder.path / ERROR) as file:
                file.write(self.error.encode(errors="backslashreplace"))


def _registered(functions: dict[str, Any], work: Callable[[], Any]) -> Any:
    for name, function in functions.items():
        if name not in register.function.names():
            register.function(name)(function)
    return work()


def with_functions(plan: Plan, work: Callable[[], Any]) -> Callable[[], Any]:
    """Return `work` for a new process, which lacks the functions that a decorator registered."""
    return partial(_registered, plan.functions, work)


def _first_phase_ends(plan: Plan) -> int | None:
    end = plan.stages[1].fixed_start if len(plan.stages) > 1 else plan.settings.generations
    return end and min(end, plan.settings.generations)


def _share(sessions: list[Session], snapshot: Snapshot) -> None:
    """Move each waiting run on to a generation that another has computed, if it is theirs too."""
    generation = snapshot.state.generation
    for session in sessions if snapshot.state.phase == 0 else ():
        plan, own = session.plan, session.snapshot
        if own.state.phase or own.state.generation >= generation or ending(plan, own.state):
            continue
        # A rule must be asked at every generation, or the run might have switched unseen.
        next_one = own.state.generation + 1 == generation and not switch_is_due(plan, own)
        if next_one or generation <= (_first_phase_ends(plan) or 0):
            session.snapshot = snapshot


def _described(error: Exception) -> str:
    summary = str(error) if isinstance(error, HybridneatError) else repr(error)
    return f"{' '.join(summary.splitlines())}\n\n{traceback.format_exc()}"


def _analysis(task: Task, plan: Plan, outcome: Outcome) -> dict[str, Any] | None:
    if not overrides(plan.problem, "analyse"):
        return None
    analysis = {"findings": {}, "error": "", "code": task.analysis}
    try:
        return analysis | {"findings": findings(Result(*outcome, None, plan), plan.problem)}
    except Exception as error:
        return analysis | {"error": _described(error)}


class _Work:
    """A job being done. The run with the longest first phase goes first, and the others follow."""

    def __init__(self, job: Job) -> None:
        self.job, self.started = job, time.monotonic()
        self.tasks = sorted(job.tasks, key=lambda task: -(_first_phase_ends(task.plan) or 0))
        self.stored = job.read(job.root) if job.root else job.stored or {}
        self.waiting = {task.key: self._session(task) for task in self.tasks}

    def _session(self, task: Task) -> Session:
        job, (snapshot, record, _) = self.job, self.stored[task.key]
        folder = RunFolder(job.root / run_folder(task.key, job.seed)) if job.root else None
        recorder = Recorder(task.plan.with_seed(job.seed), task.parts, record)
        return Session(recorder, snapshot, job.controls, folder)

    def _is_time_to_report(self) -> bool:
        """Without the study's folder, a job's only way to save its runs is to come back."""
        return (
            not self.job.root
            and time.monotonic() - self.started >= self.job.controls.checkpoint_seconds
        )

    def _watch(self, snapshot: Snapshot, _: Any) -> bool:
        _share([s for key, s in self.waiting.items() if not self.stored[key].ended], snapshot)
        return self._is_time_to_report()

    def _delivery(self, task: Task, session: Session, error: str | None = None) -> Delivery:
        saved = session.saved() if session.record and not self.job.root else None
        return Delivery(task.key, session.record.get("status") in ENDED, error, saved)

    def _one(self, task: Task) -> Delivery:
        session, outcome = self.waiting.pop(task.key), self.stored[task.key].ended
        delivery = Delivery(task.key, ended=True)
        if outcome is None:
            try:
                session.carry_out(self._watch)
            except Exception as error:
                return self._delivery(task, session, _described(error))
            delivery = self._delivery(task, session)
            outcome = Outcome.of(*session.saved()) if delivery.ended else None
        return delivery._replace(analysis=outcome and _analysis(task, session.plan, outcome))

    def _pause(self) -> list[Delivery]:
        """Save what the runs that have not had their turn share with the others."""
        for key, session in self.waiting.items():
            if session.snapshot is not self.stored[key].snapshot:
                session.save("interrupted")
        return [self._delivery(t, self.waiting[t.key]) for t in self.tasks if t.key in self.waiting]

    def deliveries(self) -> list[Delivery]:
        done: list[Delivery] = []
        with interruptible():
            try:
                for task in self.tasks:
                    if not (done and self._is_time_to_report()):
                        done.append(self._one(task))
            finally:
                done += self._pause()
        return done


def _perform(job: Job) -> list[Delivery]:
    with compilation_notice(say) if job.announce else nullcontext():
        return _Work(job).deliveries()


def performance(job: Job) -> Callable[[], list[Delivery]]:
    """Return a function that does the job in any process. A run that fails stops no other."""
    functions = {name: f for task in job.tasks for name, f in task.plan.functions.items()}
    return partial(_registered, functions, partial(_perform, job))
