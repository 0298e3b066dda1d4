"""Carrying tasks to other processes: the one loop that hands them out and gathers the answers."""

import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from queue import SimpleQueue
from typing import Any, NamedTuple, Self

import cloudpickle

from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.registry import FILE_MODULE_PREFIX

_MOST_TASKS_IN_FLIGHT, _MOST_BYTES_IN_FLIGHT = 2000, 10**9
Tasks = Iterable[tuple[Any, Callable[..., Any]]]


def pack(value: Any) -> bytes:
    """Pickle for another process, with the code of `__main__`, notebooks and named files."""
    for name, module in list(sys.modules.items()):
        if name.startswith(FILE_MODULE_PREFIX):
            cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise SettingError(
            f"The problem cannot be sent to a worker ({error}). Make what cannot be pickled, such "
            "as a connection or a simulator, in a functools.cached_property."
        ) from error


class Answer(NamedTuple):
    """What became of a task: its `value`, or else its `error`."""

    key: Any
    value: Any = None
    error: BaseException | None = None


class Pool(ABC):
    """Somewhere that tasks are done. A task is a function of no arguments. Use it in a `with`."""

    sending = 0.0  # the seconds for which the latest task kept the caller busy

    @abstractmethod
    def _has_room(self) -> bool: ...

    @abstractmethod
    def _hand_out(self, key: Any, packed: bytes) -> None: ...

    @abstractmethod
    def _collect(self) -> Answer: ...

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    def __enter__(self) -> Self:
        return self

    def each(self, tasks: Tasks, more: list[Tasks] | None = None) -> Iterator[Answer]:
        """For each (key, task), yield its Answer once it is done, in any order.

        Further tasks that the caller appends to `more` meanwhile go first.
        """
        queue, flying = [] if more is None else more, 0
        queue.insert(0, tasks)
        done: list[Answer] = []
        while queue or flying or done:
            while queue and (not flying or self._has_room()):
                queue[-1] = iter(queue[-1])
                if (entry := next(queue[-1], None)) is None:  # type: ignore[call-overload]
                    queue.pop()
                else:
                    started = time.perf_counter()
                    self._hand_out(entry[0], pack(entry[1]))
                    self.sending, flying = time.perf_counter() - started, flying + 1
            if done:  # only now, so that no worker waits for the caller
                yield done.pop()
            elif flying:
                done.append(self._collect())
                flying -= 1


class ExecutorPool(Pool):
    """A concurrent.futures executor, which calls `perform` on each packed task.

    `perform` returns the packed value. Bytes travel, since an executor's own pickling may not
    carry the user's code.
    """

    def __init__(self, executor: Executor, perform: Callable[[bytes], bytes]) -> None:
        self._executor, self._perform = executor, perform
        self._flying: dict[Future[bytes], tuple[Any, int]] = {}
        self._finished: SimpleQueue[Future[bytes]] = SimpleQueue()
        self._bytes = 0

    def _has_room(self) -> bool:
        light = len(self._flying) < _MOST_TASKS_IN_FLIGHT and self._bytes < _MOST_BYTES_IN_FLIGHT
        return light and self._finished.empty()

    def _hand_out(self, key: Any, packed: bytes) -> None:
        try:
            future = self._executor.submit(self._perform, packed)
        except RuntimeError as error:  # the executor is broken or shut down
            future = Future()
            future.set_exception(error)
        self._flying[future] = key, len(packed)
        self._bytes += len(packed)
        future.add_done_callback(self._finished.put)

    def _collect(self) -> Answer:
        future = self._finished.get()
        key, size = self._flying.pop(future)
        self._bytes -= size
        try:
            return Answer(key, cloudpickle.loads(future.result()))
        except Exception as error:
            return Answer(key, error=error)

    def __exit__(self, *_: object) -> None:
        for future in self._flying:
            future.cancel()
