"""Carrying out a plan: stopping, resuming, checkpoints and Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from hybridneat.plugins import FolderError, setting
from hybridneat.plugins.runtime.workers import WorkerSettings
from hybridneat.runners.progress import Progress
from hybridneat.runners.runs.evaluator import Evaluator
from hybridneat.runners.runs.loop import Evolution, History, State, ending, rehearse
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.runs.result import Result
from hybridneat.runners.store.files import locked
from hybridneat.runners.store.run_folder import CHECKPOINT, RunFolder, history_table, make_record

ENDED = ("finished", "target")
Watcher = Callable[[Evolution, dict[str, Any]], bool]
Conclude = Callable[[Result], None] | None


class Controls(WorkerSettings):
    """How a run is carried out. No generation's outcome depends on these."""

    time_budget: float | None = setting(None, "Stop after so many seconds of this call.", gt=0)
    checkpoint_seconds: float = setting(10.0, "The time between checkpoints.", ge=0)
    progress: bool = setting(False, "Show progress on standard error.")


@contextmanager
def interruptible() -> Iterator[Callable[[], None]]:
    """Make Ctrl-C end in KeyboardInterrupt, though numba or a problem swallows or converts it.

    Yields a function that raises it if Ctrl-C has been pressed.
    """
    pressed = []

    def handle(*_: Any) -> None:
        pressed.append(True)
        raise KeyboardInterrupt

    def check() -> None:
        if pressed:
            raise KeyboardInterrupt from None

    ours = threading.current_thread() is threading.main_thread()
    ours = ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, handle)
    try:
        yield check
    except Exception:
        check()
        raise
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


class _Execution:
    def __init__(
        self, evolution: Evolution, controls: Controls, folder: RunFolder | None, conclude: Conclude
    ) -> None:
        self.evolution, self.controls, self.folder = evolution, controls, folder
        self.plan, self.conclude = evolution.plan, conclude

    def advance(self, progress: Progress, watch: Watcher | None) -> str:
        """Run generations until something ends the run. Returns its status."""
        evolution, controls = self.evolution, self.controls
        started = saved = time.monotonic()
        with interruptible() as check_interrupt:
            while not (status := ending(self.plan, evolution.state, evolution.history)):
                row = evolution.step()
                metric = f"{self.plan.problem.metric.name} {row['metric']:.4g}"
                progress.update(evolution.state.generation, row["phase"], metric)
                check_interrupt()
                stopped = watch is not None and watch(evolution, row)
                late = time.monotonic() - started >= (controls.time_budget or float("inf"))
                if stopped or late:
                    reached = ending(self.plan, evolution.state, evolution.history)
                    return reached or ("stopped" if stopped else "time")
                if self.folder and time.monotonic() - saved >= controls.checkpoint_seconds:
                    self.close("running")
                    saved = time.monotonic()
        return status

    def close(self, status: str) -> Any:
        """Store the run as it stands, and return its Result if it has a generation."""
        state, history, folder = self.evolution.state, self.evolution.history, self.folder
        record = make_record(self.plan, state, history, status)
        if state.champion is None:
            if folder:
                folder.write_record(record)
            return None
        table, path = history_table(history, state.generation), folder.path if folder else None
        result = Result(table, state.champion, state.before_switch, record, path, self.plan)
        final = self.conclude is not None and status in ENDED
        if self.conclude is not None and final:
            self.conclude(result)
        if folder:
            if not final:
                folder.write_checkpoint(state, history)
            folder.write_result(result)
            if final:
                (folder.path / CHECKPOINT).unlink(missing_ok=True)
        return result


def _resume(folder: RunFolder, plan: Plan) -> tuple[State, History]:
    folder.check(plan)
    record, (state, history) = folder.record(), folder.read_checkpoint()
    done = max(state.generation, record["generations_done"] if record else 0)
    if done > plan.settings.generations or (done and not state.generation):
        raise FolderError(
            f"{folder.path} has {done} generations, and no checkpoint from which to reach "
            f"{plan.settings.generations}. Read it with `load`, or run again in another folder."
        )
    return state, history


def execute(
    plan: Plan,
    out: Path | None,
    controls: Controls,
    *,
    watch: Watcher | None = None,
    head_start: tuple[State, History] | None = None,
    conclude: Conclude = None,
) -> Result:
    """Run a plan to its end, resuming what `out` holds.

    Args:
        watch: called after each generation. It returns whether to stop.
        head_start: generations that another run has computed and this one shares.
        conclude: called with a run that has ended, before the folder says so. Such a run is not
            to be extended, and keeps no checkpoint.
    """
    folder = None if out is None else RunFolder(out)
    starts = [head_start or (State(), {})]
    with ExitStack() as stack:
        if folder:
            folder.check(plan)  # before the lock is made, so that a refused folder is untouched
        evaluator = stack.enter_context(Evaluator(plan.problem, controls))
        total = plan.settings.generations
        progress = stack.enter_context(Progress(controls.progress, "generation", total))
        with interruptible():
            rehearse(plan)
        if folder:
            stack.enter_context(locked(folder.path))
            starts.insert(0, _resume(folder, plan))
            folder.write_record(make_record(plan, *starts[0], "running"))
        evolution = Evolution(plan, evaluator, *max(starts, key=lambda s: s[0].generation))
        starts.clear()
        execution = _Execution(evolution, controls, folder, conclude)
        try:
            status = execution.advance(progress, watch)
        except BaseException as error:
            execution.close("interrupted" if isinstance(error, KeyboardInterrupt) else "failed")
            raise
        return execution.close(status)
