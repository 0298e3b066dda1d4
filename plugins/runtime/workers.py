"""Worker processes on multiprocess, whose deaths are noticed and pinned on the right task.

`Pool.map` hangs when a worker dies, and an executor then fails every task in flight.
"""

import gc
import io
import os
import random
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, Self

import cloudpickle
import multiprocess
import numpy as np
import psutil
from multiprocess.connection import wait
from threadpoolctl import threadpool_limits

from hybridneat.plugins.errors import EvaluationError, HybridneatError, SettingError
from hybridneat.plugins.registry import FILE_MODULE_PREFIX
from hybridneat.plugins.settings import Configurable, setting

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerSettings(Configurable):
    """How work is spread. No result depends on these."""

    workers: int = setting(1, "Processes that share the work.", ge=1, le=1024)
    start_method: str | None = setting(None, "'fork' or 'spawn'.", pattern="^(fork|spawn)$")


def usable_cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # In Python 3.11, a cached property holds a lock, which cannot be pickled.
        if type(value) is cached_property:
            return cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def pack(value: Any) -> bytes:
    """Pickle for another process, with the code of `__main__`, notebooks and named files."""
    for name, module in list(sys.modules.items()):
        if name.startswith(FILE_MODULE_PREFIX):
            cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(packed := io.BytesIO()).dump(value)
    except Exception as error:
        raise SettingError(
            f"The problem cannot be sent to a worker ({error}). Make what cannot be pickled, such "
            "as a connection or a simulator, in a functools.cached_property."
        ) from error
    return packed.getvalue()


def _start_method(asked: str | None) -> str:
    """Return the caller's choice, here or by `set_start_method`, or else fork only on Linux."""
    for module in (multiprocess, sys.modules.get("multiprocessing")):
        asked = asked or (module.get_start_method(allow_none=True) if module else None)
    forks = asked == "fork" if asked else sys.platform == "linux"
    # A child forked after a parallel numba kernel has run is killed by OpenMP.
    threaded = getattr(sys.modules.get("numba.np.ufunc.parallel"), "_is_initialized", False)
    return "fork" if forks and not threaded else "spawn"


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.05)
    os._exit(1)


def _serve(connection: Any, packed: bytes, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    if os.name == "posix":
        threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    threadpool_limits(1)
    gc.freeze()  # else the collector searches the libraries' objects again every few generations
    random.seed()  # forked workers would otherwise all draw the same numbers
    np.random.seed()  # noqa: NPY002
    function = None
    with suppress(EOFError, BrokenPipeError):
        while True:
            task = connection.recv_bytes()
            try:
                function = function or cloudpickle.loads(packed)
                answer = cloudpickle.dumps((function(cloudpickle.loads(task)), None))
            except Exception as error:
                known = isinstance(error, HybridneatError)
                sent = error if known else EvaluationError(f"A worker failed: {error!r}")
                sent.add_note(f"In the worker:\n{traceback.format_exc()}")
                answer = cloudpickle.dumps((None, sent))
            sys.stdout.flush()
            connection.send_bytes(answer)


class _Worker(NamedTuple):
    process: Any
    connection: Any

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


class Workers:
    """Up to `workers` processes that each hold a copy of `function`. Use it in a `with` block."""

    def __init__(self, function: Callable[[Any], Any], settings: WorkerSettings) -> None:
        self._packed, self._most = pack(function), settings.workers
        self._context = multiprocess.get_context(_start_method(settings.start_method))
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in (*self._idle, *self._busy):
            worker.stop()

    def _hand_out(self, key: Any, task: Any) -> None:
        packed = pack(task)
        if not self._idle:
            ours, theirs = self._context.Pipe()
            arguments = theirs, self._packed, os.getpid()
            process = self._context.Process(target=_serve, args=arguments, daemon=True)
            process.start()
            theirs.close()
            self._idle.append(_Worker(process, ours))
        worker = self._idle.pop()
        self._busy[worker] = key
        with suppress(OSError):  # a dead worker is found when its answer is awaited
            worker.connection.send_bytes(packed)

    def _collect(self) -> tuple[Any, Any, HybridneatError | None]:
        handles = {h: w for w in self._busy for h in (w.connection, w.process.sentinel)}
        worker = handles[wait(list(handles))[0]]
        with suppress(EOFError, OSError):
            if worker.connection.poll():
                answer, error = cloudpickle.loads(worker.connection.recv_bytes())
                self._idle.append(worker)
                return self._busy.pop(worker), answer, error
        worker.process.join(1)
        worker.stop()
        spawned = self._context.get_start_method() == "spawn"
        hint = " Under spawn, a script needs `if __name__ == '__main__':`." if spawned else ""
        death = EvaluationError(
            f"A worker process died (exit code {worker.process.exitcode}): the problem crashed or "
            f"exited, or memory ran out. A run with workers=1 shows a crash directly.{hint}"
        )
        return self._busy.pop(worker), None, death

    def each(self, tasks: Iterable[tuple[Any, Any]]) -> Iterator[tuple[Any, Any, Any]]:
        """For each (key, task), yield (key, answer, None) or (key, None, error) once it is done."""
        for key, task in tasks:
            done = self._collect() if len(self._busy) == self._most else None
            self._hand_out(key, task)
            if done:
                yield done
        while self._busy:
            yield self._collect()
