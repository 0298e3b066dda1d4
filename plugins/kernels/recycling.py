"""Using a population's memory again. Fresh memory has to be mapped and cleared first."""

import weakref
from typing import Any

import numpy as np

from hybridneat.plugins.kernels.wiring import Floats

# The allocator itself keeps the memory of fewer numbers, and more are too many to hold unused.
_FEWEST, _MOST = 2**20, 2**25


class Recycler:
    """Hands out arrays, in the memory of an earlier one if nothing refers to that any more."""

    def __init__(self) -> None:
        self._spare: dict[tuple[int, int], Floats] = {}

    def empty(self, rows: int, columns: int) -> Floats:
        if not _FEWEST <= rows * columns <= _MOST:
            return np.empty((rows, columns), np.float32)
        memory = self._spare.pop((rows, columns), None)
        if memory is None:
            self._spare.clear()
            memory = np.empty((rows, columns), np.float32)  # numpy asks for huge pages
        # Over a buffer, and not over an array, it is itself what all its views keep alive.
        array = np.asarray(memory.data)
        weakref.finalize(array, _keep, weakref.ref(self), memory)
        return array

    def __reduce__(self) -> Any:
        return Recycler, ()


def _keep(owner: weakref.ref[Recycler], memory: Any) -> None:
    if (recycler := owner()) is not None:
        recycler._spare[memory.shape] = memory
