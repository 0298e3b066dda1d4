"""Seeding. Every draw comes from a stream named by the seed, a purpose and a generation.

No stream carries over between generations, so a checkpoint needs no random state and nothing else
in the process can disturb a run.
"""

import copy
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

import numpy as np

from hybridneat.plugins.kernels.threads import OUR_THREAD

_ACQUITTALS = 3


class Purpose(IntEnum):
    """What a stream is for. The numbers decide every seeded result: never change them."""

    INSTANCE = 0
    CREATION = 1
    BREEDING = 2
    SCORING = 3
    METRIC = 4
    SWITCH = 5
    ANALYSIS = 6
    CHOICE = 7
    CONFIRMATION = 8
    GLOBALS = 9
    EXAMPLES = 10


def stream(seed: int, purpose: Purpose, generation: int = 0, *more: int) -> np.random.Generator:
    """Return a new generator, independent of that of any other arguments."""
    key = (purpose, generation, *more)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def _spawned(rng: np.random.Generator) -> int:
    return getattr(rng.bit_generator.seed_seq, "n_children_spawned", 0)


def position(rng: np.random.Generator) -> tuple[Any, int]:
    """Return a value that changes whenever the generator is drawn from or spawns another."""
    return rng.bit_generator.state, _spawned(rng)


def _global_state() -> tuple[Any, Any]:
    """Return the states of `random` and `numpy.random`, in a form that `==` compares."""
    kind, key, *rest = np.random.get_state()  # noqa: NPY002
    return random.getstate(), (kind, np.asarray(key).tobytes(), *rest)


def _set_global_state(state: tuple[Any, Any]) -> None:
    kind, key, *rest = state[1]
    random.setstate(state[0])
    np.random.set_state((kind, np.frombuffer(key, np.uint32), *rest))  # type: ignore[arg-type]  # noqa: NPY002


class _Seeded(threading.local):
    now = False


_SEEDED, _GLOBALS_IN_USE = _Seeded(), threading.RLock()


def globals_are_seeded() -> bool:
    """Whether this thread is inside `seeded_globals`."""
    return _SEEDED.now


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random` for code that draws from them, then put both back."""
    with _GLOBALS_IN_USE:
        before, nested = _global_state(), _SEEDED.now
        try:
            _SEEDED.now = True
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
            yield
        finally:
            _SEEDED.now = nested
            _set_global_state(before)


def replays(rng: np.random.Generator, times: int) -> Iterator[np.random.Generator]:
    """Yield the generator's present state again and again. If any is used, `rng` moves on.

    Inside `seeded_globals`, the global generators are wound back each time too.
    """
    if times == 1:
        yield rng
        return
    start, replay, used = position(rng), copy.deepcopy(rng), False
    global_start = _global_state() if _SEEDED.now else None
    for _ in range(times):
        if global_start:
            _set_global_state(global_start)
        yield replay
        used = used or position(replay) != start
        if _spawned(replay) != start[1]:
            replay = copy.deepcopy(rng)
        elif used:
            replay.bit_generator.state = start[0]
    if used:
        rng.random()


class GlobalDraws:
    """Finds out whether some code draws from `random` or `numpy.random`, and then seeds them.

    They belong to the whole process, so they are left alone for code that does not.
    """

    def __init__(self) -> None:
        self.found = False
        self._acquittals = 0

    def call[Answer](
        self, work: Callable[[], Answer], seed: Callable[[], int], repeats: int
    ) -> Answer:
        """Return `work()`. The first call that is seen to draw is made again, with `seed()`.

        Beside another thread, which may have made the draws, it is first repeated: `work` is taken
        to draw only if one of so many `repeats` gives another answer. With 0, it does not look.
        """
        if not self.found:
            if not repeats or self._acquittals == _ACQUITTALS:
                return work()
            before, answer = _global_state(), work()
            if _global_state() == before:
                return answer
            alone = sum(not one.name.startswith(OUR_THREAD) for one in threading.enumerate()) == 1
            if not alone and all(_same(work(), answer) for _ in range(repeats)):
                self._acquittals += 1
                return answer
            self.found = True
            _set_global_state(before)
        with seeded_globals(seed()):
            return work()


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, tuple):
        return all(map(_same, first, second, strict=True))
    return bool(np.array_equal(first, second))
