"""A study on an executor, such as Dask's."""

import os
import socket
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial

import cloudpickle

from hybridneat.plugins.errors import SettingError, import_extra
from hybridneat.plugins.runtime.pools import ExecutorPool
from hybridneat.plugins.runtime.workers import Workers, WorkerSettings

_CONNECT_SECONDS = 10


class _Child(threading.local):
    """The process in which one thread of an executor's worker does the tasks of one pool."""

    pool = ""
    workers: Workers | None = None


_CHILD = _Child()


def _process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


def _perform(packed: bytes) -> bytes:
    return cloudpickle.dumps(cloudpickle.loads(packed)())


def _perform_apart(home: tuple[str, int], pool: str, packed: bytes) -> bytes:
    """Do a task in a child of the executor's worker, so that a crash takes only that task.

    Dask would send it on from worker to worker until none was left, and then wait for ever.
    """
    if _process() == home:  # an executor of threads
        return _perform(packed)
    if _CHILD.workers is None or _CHILD.pool != pool:  # a new one reads edited modules anew
        if _CHILD.workers:
            _CHILD.workers.__exit__()
        _CHILD.pool, _CHILD.workers = pool, Workers(WorkerSettings())
    ((_, value, error),) = _CHILD.workers.each([(0, partial(_perform, packed))])
    if error:
        raise error
    return value


def executor_pool(executor: Executor) -> ExecutorPool:
    return ExecutorPool(executor, partial(_perform_apart, _process(), uuid.uuid4().hex))


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Yield an executor on the scheduler at `address`. Dask reruns a lost worker's jobs."""
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise SettingError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the tcp:// address that it prints."
        ) from None
    with client:
        yield client.get_executor(pure=False)
