"""Seeding. Every draw comes from a stream named by the seed, a purpose and a generation.

No stream carries over between generations, so a checkpoint needs no random state and nothing else
in the process can disturb a run.
"""

import copy
import random
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

import numpy as np


class Purpose(IntEnum):
    """What a stream is for. The numbers decide every seeded result: never change them."""

    INSTANCE = 0
    CREATION = 1
    BREEDING = 2
    SCORING = 3
    METRIC = 4
    SWITCH = 5
    ANALYSIS = 6


def stream(seed: int, purpose: Purpose, generation: int = 0) -> np.random.Generator:
    """Return a new generator, independent of that of any other arguments."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, generation)))


def _spawned(rng: np.random.Generator) -> int:
    return getattr(rng.bit_generator.seed_seq, "n_children_spawned", 0)


def position(rng: np.random.Generator) -> tuple[Any, int]:
    """Return a value that changes whenever the generator is drawn from or spawns another."""
    return rng.bit_generator.state, _spawned(rng)


def replays(rng: np.random.Generator, times: int) -> Iterator[np.random.Generator]:
    """Yield the generator's present state again and again. If any is used, `rng` moves on."""
    start, replay, used = position(rng), copy.deepcopy(rng), False
    for _ in range(times):
        yield replay
        used = used or position(replay) != start
        if _spawned(replay) != start[1]:
            replay = copy.deepcopy(rng)
        elif used:
            replay.bit_generator.state = start[0]
    if used:
        rng.random()


@contextmanager
def seeded_globals(rng: np.random.Generator) -> Iterator[None]:
    """Seed `random` and `numpy.random` for code that draws from them, then put both back."""
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    seed = int(rng.integers(2**32))
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002
