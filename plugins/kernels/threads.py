"""Sharing a population's rows among threads. Kernels let go of the interpreter, so they overlap.

No row's result depends on the others, so the number of threads changes nothing but the time.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

OUR_THREAD = "hybridneat"  # starts the name of a thread that draws no random numbers
ALL = slice(None)
_WORTH_A_THREAD = 120_000  # nanoseconds


class _Helpers(NamedTuple):
    pool: ThreadPoolExecutor
    threads: int
    process: int


_helpers: ContextVar[_Helpers | None] = ContextVar("helpers", default=None)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Let `in_parts` use so many threads, the caller's included, within this block."""
    with ThreadPoolExecutor(max(1, count - 1), OUR_THREAD) as pool:
        token = _helpers.set(_Helpers(pool, count, os.getpid()) if count > 1 else None)
        try:
            yield
        finally:
            _helpers.reset(token)


def _bounds(rows: int, least: int, threads: int) -> list[int]:
    """Cut the rows into ever shorter slices: few in all, and yet the threads end together."""
    bounds = [0]
    while (left := rows - bounds[-1]) >= 2 * least:
        bounds.append(bounds[-1] + max(least, left // (2 * threads)))
    return [*bounds, rows]


def in_parts[Answer](
    work: Callable[[slice], Answer], rows: int, nanoseconds: float, lanes: int = 1
) -> list[Answer]:
    """Return `work` of consecutive slices of the rows: of one, unless it takes long enough.

    `nanoseconds` is a rough guess of the time for one row. Each thread takes the next slice as it
    gets free, since cores seldom keep the same pace. But work that runs rows in so many `lanes`
    leaves some idle at the end of every slice, so then there is only one slice for each thread.
    """
    helpers, worth = _helpers.get(), min(rows // lanes, int(rows * nanoseconds // _WORTH_A_THREAD))
    if helpers is None or worth < 2 or helpers.process != os.getpid():  # a fork has no threads
        return [work(ALL)]
    worth = min(worth, helpers.threads) if lanes > 1 else worth
    worth -= worth % min(worth, helpers.threads)  # three slices take two threads as long as four
    bounds = _bounds(rows, rows // worth, helpers.threads)
    parts = len(bounds) - 1
    waiting, answers = iter(range(parts)), dict[int, Answer]()

    def serve() -> None:
        for part in waiting:
            answers[part] = work(slice(bounds[part], bounds[part + 1]))

    futures = [helpers.pool.submit(serve) for _ in range(min(parts, helpers.threads) - 1)]
    try:
        serve()
        for future in futures:
            future.result()
    finally:
        wait(futures)
    return [answers[part] for part in range(parts)]


def joined(work: Callable[[slice], Any], rows: int, nanoseconds: float, lanes: int = 1) -> Any:
    """As `in_parts`, for work that gives an array with a row for each of its rows."""
    parts = in_parts(work, rows, nanoseconds, lanes)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def in_relay(
    prepare: Callable[[slice], None], finish: Callable[[slice], None], rows: int, nanoseconds: float
) -> None:
    """`prepare` slices as `in_parts` does, and meanwhile `finish` them one at a time, in order."""
    ready, turn, finished = dict[int, slice](), Lock(), 0

    def catch_up() -> None:
        nonlocal finished
        while part := ready.pop(finished, None):
            finish(part)
            finished = part.stop

    def work(part: slice) -> None:
        prepare(part)
        ready[part.start or 0] = part
        if turn.acquire(blocking=False):  # no thread waits for another, so an error stalls none
            catch_up()
            turn.release()

    in_parts(work, rows, nanoseconds)
    catch_up()
