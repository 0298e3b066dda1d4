"""Carrying out a plan: stopping, checkpoints and interruptions."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Annotated, Any

from hybridneat.plugins import Elites, FolderError, setting
from hybridneat.plugins.kernels.threads import using_threads
from hybridneat.plugins.runtime.workers import usual_threads
from hybridneat.plugins.search import Memory
from hybridneat.plugins.settings import Listed
from hybridneat.runners.progress import Progress
from hybridneat.runners.runs.evaluator import Evaluator, EvaluatorSettings
from hybridneat.runners.runs.loop import Evolution, ending
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.runs.records import Recorder
from hybridneat.runners.runs.result import Result
from hybridneat.runners.runs.signals import interruptible
from hybridneat.runners.store import elites
from hybridneat.runners.store.run_folder import Outcome, RunFolder
from hybridneat.runners.store.snapshot import Snapshot

Watcher = Callable[[Snapshot, dict[str, Any]], bool]


class Controls(EvaluatorSettings):
    """How a run is carried out. No generation's outcome depends on these."""

    threads: int | None = setting(
        None, "Threads for the kernels; by default, the cores.", ge=1, le=1024
    )
    time_budget: float | None = setting(None, "Stop after so many seconds of this call.", gt=0)
    checkpoint_seconds: float = setting(10.0, "The time between checkpoints.", ge=0)
    progress: bool = setting(False, "Show progress on standard error.")
    unchanged: Annotated[list[str], Listed] = setting([], "Edited names that change no score.")

    def threading(self) -> AbstractContextManager[None]:
        """Return a context in which the kernels use them."""
        return using_threads(self.threads or usual_threads())


def resumption(folder: RunFolder, plan: Plan) -> Snapshot:
    """Return the folder's checkpoint, or raise FolderError if it has lost the one that it had."""
    record, snapshot = folder.record(), folder.read_checkpoint()
    done = max(snapshot.state.generation, record["generations_done"] if record else 0)
    if done > plan.settings.generations or (done and not snapshot.state.generation):
        raise FolderError(
            f"{folder.path} has {done} generations, and no checkpoint from which to reach "
            f"{plan.settings.generations}. Read it with `load`, or run again in another folder."
        )
    return snapshot


class Session:
    """One stretch of a run, from `start` until it ends or is stopped.

    Attributes:
        snapshot: the last generation that is known to be whole.
        record: what was last saved, or would have been if there were a folder.
    """

    def __init__(
        self, recorder: Recorder, start: Snapshot, controls: Controls, folder: RunFolder | None
    ) -> None:
        self.recorder, self.plan, self.snapshot = recorder, recorder.plan, start
        self.controls, self.folder = controls, folder
        self.record: dict[str, Any] = {}
        self._saved = time.monotonic()

    def saved(self) -> tuple[dict[str, Any], Snapshot, Memory]:
        """Return what a folder is given: the record, the snapshot, and the further arrays."""
        plan, state, packed = self.plan, self.snapshot.state, dict[str, Any]()
        if kept := Elites.of(state.memory):
            encoding = plan.stages[state.phase].build(plan.problem)
            packed |= elites.pack(kept, encoding, plan.normaliser)
        if state.champion and state.champion.network.substrate is None:
            packed |= {f"problem.{n}": a for n, a in plan.problem.substrate.to_arrays().items()}
        return self.record, self.snapshot, packed

    def save(self, status: str) -> None:
        self.record = self.recorder.record(self.snapshot, status)
        if self.folder:
            self.folder.write(*self.saved())
        self._saved = time.monotonic()

    @property
    def checkpoint_is_due(self) -> bool:
        return (
            bool(self.folder) and time.monotonic() - self._saved >= self.controls.checkpoint_seconds
        )

    def result(self) -> Result:
        path = self.folder.path if self.folder else None
        return Result(*Outcome.of(*self.saved()), path, self.plan)

    def carry_out(self, watch: Watcher | None = None, *, new_target: bool = False) -> None:
        """Run generations until something ends the run, and save it, even after an exception.

        Args:
            watch: called after each generation. It returns whether to stop.
            new_target: whether `start` was computed with another target than the plan's.
        """
        with interruptible() as check_signals, self.controls.threading():
            try:
                with Evaluator(self.plan.problem, self.controls) as evaluator:
                    evolution = Evolution(self.plan, self.snapshot, evaluator)
                    if new_target:
                        evolution.judge_new_target()
                        self.snapshot = evolution.snapshot
                    status = self._advance(evolution, watch, check_signals)
                self.save(status)
            except BaseException as error:
                self.save("interrupted" if _was_interrupted(error, check_signals) else "failed")
                raise

    def _advance(
        self, evolution: Evolution, watch: Watcher | None, check_signals: Callable[[], None]
    ) -> str:
        plan, budget, started = self.plan, self.controls.time_budget, time.monotonic()
        with Progress(self.controls.progress, "generation", plan.settings.generations) as progress:
            while not (status := ending(plan, self.snapshot.state)):
                row = evolution.step()
                check_signals()  # a problem that swallowed one has given a wrong score
                self.snapshot = evolution.snapshot
                metric = f"{plan.problem.metric.name} {row['metric']:.4g}"
                progress.update(self.snapshot.state.generation, row["phase"], metric)
                stopped = watch is not None and watch(self.snapshot, row)
                if stopped or (budget and time.monotonic() - started >= budget):
                    return ending(plan, self.snapshot.state) or ("stopped" if stopped else "time")
                if self.checkpoint_is_due:
                    self.save("running")
        return status


def _was_interrupted(error: BaseException, check_signals: Callable[[], None]) -> bool:
    try:
        check_signals()
    except KeyboardInterrupt:
        return True
    return isinstance(error, KeyboardInterrupt)
