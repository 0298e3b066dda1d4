"""Worker processes on multiprocess, whose deaths are noticed and pinned on the right task.

`Pool.map` hangs when a worker dies, and an executor then fails every task in flight.
"""

import gc
import math
import os
import random
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

import cloudpickle
import multiprocess
import numpy as np
import psutil
from multiprocess.connection import wait
from threadpoolctl import threadpool_limits

from hybridneat.plugins.errors import EvaluationError, HybridneatError
from hybridneat.plugins.kernels.compiled import delays
from hybridneat.plugins.kernels.threads import OUR_THREAD
from hybridneat.plugins.runtime.pools import Answer, Pool, pack
from hybridneat.plugins.settings import Configurable, setting

_SECONDS_TO_STOP = 20.0  # for a worker to save its run; schedulers allow about 30
_SECONDS_BETWEEN_LOOKS = 0.05
_MOST_USUAL_THREADS = 8
_STOPPING = signal.SIGINT, signal.SIGTERM
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerSettings(Configurable):
    """How work is spread. No result depends on these."""

    workers: int = setting(1, "Processes that share the work.", ge=1, le=1024)
    start_method: Literal["fork", "spawn"] | None = setting(None, "'fork' or 'spawn'.")


def usable_cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def usual_threads() -> int:
    """Return the cores, up to a number that memory can feed, or 1 in a process of some pool."""
    modules = multiprocess, sys.modules.get("multiprocessing")
    pooled = any(module and module.parent_process() for module in modules)
    return 1 if pooled else min(usable_cores(), _MOST_USUAL_THREADS)


def _start_method(asked: str | None) -> str:
    """Return the caller's choice, here or by `set_start_method`, or else fork only on Linux."""
    for module in (multiprocess, sys.modules.get("multiprocessing")):
        asked = asked or (module.get_start_method(allow_none=True) if module else None)
    forks = asked == "fork" if asked else sys.platform == "linux"
    # A child forked after a parallel numba kernel has run is killed by OpenMP.
    threaded = getattr(sys.modules.get("numba.np.ufunc.parallel"), "_is_initialized", False)
    return "fork" if forks and not threaded else "spawn"


def _start(process: Any) -> None:
    """Hold back signals until it has settled in. The parent's handlers would lose them there."""
    if os.name != "posix":
        process.start()
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING)
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def in_background(work: Callable[[], object]) -> None:
    """Do work that nothing relies on in a forked process, if there is a core for it."""

    def quietly(parent: int) -> None:
        _settle_in(parent, None)
        with suppress(Exception):
            work()

    if usual_threads() > 1 and _start_method(None) == "fork":
        context = multiprocess.get_context("fork")
        _start(context.Process(target=quietly, args=(os.getpid(),), daemon=True))


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    os._exit(1)


class _Here:
    deadline: Any = None  # in a worker, a time that its parent watches


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """In a worker's task: have the parent kill it if the block takes longer. Compiling is free."""

    def set_to(seconds: float) -> None:
        _Here.deadline.value = time.monotonic() + seconds

    set_to(seconds)
    try:
        with delays(lambda: set_to(math.inf), lambda: set_to(seconds)):
            yield
    finally:
        set_to(math.inf)


def _settle_in(parent: int, deadline: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a forked worker has the parent's handler
    if os.name == "posix":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPPING)
        threading.Thread(target=_exit_with, args=(parent,), name=OUR_THREAD, daemon=True).start()
    multiprocess.current_process().daemon = False  # a study's worker may need one of its own
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    threadpool_limits(1)
    gc.freeze()  # else the collector searches the libraries' objects again every few generations
    random.seed()  # forked workers would otherwise all draw the same numbers
    np.random.seed()  # noqa: NPY002
    _Here.deadline = deadline


def _serve(connection: Any, shared: bytes, parent: int, deadline: Any) -> None:
    _settle_in(parent, deadline)
    arguments = None
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while task := connection.recv_bytes():
            try:
                arguments = arguments or cloudpickle.loads(shared)
                answer = cloudpickle.dumps((cloudpickle.loads(task)(*arguments), None))
            except Exception as error:
                known = isinstance(error, HybridneatError)
                sent = error if known else EvaluationError(f"A worker failed: {error!r}")
                sent.add_note(f"In the worker:\n{traceback.format_exc()}")
                answer = cloudpickle.dumps((None, sent))
            sys.stdout.flush()
            connection.send_bytes(answer)
    del arguments
    gc.collect()  # a problem's simulators close as it goes


@dataclass(eq=False)
class _Worker:
    process: Any
    connection: Any
    deadline: Any

    def stop(self, patience: float) -> None:
        self.process.join(max(0.0, patience))
        self.process.kill()
        self.process.join()
        self.connection.close()


class Overdue(EvaluationError):
    """A task has passed its `time_limit`."""


class Workers(Pool):
    """Up to `workers` local processes. Each has a copy of `shared`, to pass to its tasks."""

    def __init__(self, settings: WorkerSettings, *shared: Any) -> None:
        self._shared, self._most = pack(shared), settings.workers
        self._context = multiprocess.get_context(_start_method(settings.start_method))
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, Any] = {}

    def __exit__(self, *_: object) -> None:
        for worker in self._idle:
            with suppress(OSError):
                worker.connection.send_bytes(b"")
        for worker in self._busy:
            worker.process.terminate()
        end = time.monotonic() + _SECONDS_TO_STOP
        for worker in (*self._idle, *self._busy):
            worker.stop(end - time.monotonic())

    def _has_room(self) -> bool:
        return len(self._busy) < self._most

    def _hand_out(self, key: Any, packed: bytes) -> None:
        if not self._idle:
            ours, theirs = self._context.Pipe()
            deadline = self._context.RawValue("d", math.inf)
            arguments = theirs, self._shared, os.getpid(), deadline
            process = self._context.Process(target=_serve, args=arguments, daemon=True)
            _start(process)
            theirs.close()
            self._idle.append(_Worker(process, ours, deadline))
        worker = self._idle.pop()
        self._busy[worker] = key
        with suppress(OSError):  # a dead worker is found when its answer is awaited
            worker.connection.send_bytes(packed)

    def _collect(self) -> Answer:
        handles = {h: w for w in self._busy for h in (w.connection, w.process.sentinel)}
        ready: list[Any] = []
        while not ready:
            for worker in self._busy:
                if time.monotonic() > worker.deadline.value:
                    worker.stop(0)
                    return Answer(self._busy.pop(worker), error=Overdue())
            ready = wait(list(handles), _SECONDS_BETWEEN_LOOKS)
        worker = handles[ready[0]]
        with suppress(EOFError, OSError):
            if worker.connection.poll():
                value, error = cloudpickle.loads(worker.connection.recv_bytes())
                self._idle.append(worker)
                return Answer(self._busy.pop(worker), value, error)
        worker.stop(1)
        spawned = self._context.get_start_method() == "spawn"
        hint = " Under spawn, a script needs `if __name__ == '__main__':`." if spawned else ""
        death = EvaluationError(
            f"A worker process died (exit code {worker.process.exitcode}): the problem crashed or "
            f"exited, or memory ran out. A run with workers=1 shows a crash directly.{hint}"
        )
        return Answer(self._busy.pop(worker), error=death)
