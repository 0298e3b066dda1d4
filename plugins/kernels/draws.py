"""Random numbers inside kernels (SplitMix64). `state` is an array of one uint64."""

import math
from typing import Any

import numpy as np

from hybridneat.plugins.kernels.compiled import allocating, inlined
from hybridneat.plugins.kernels.pipeline import empty


@allocating
def seeded(seed: int) -> Any:
    """Return a new state."""
    state = empty(1, np.uint64)
    state[0] = seed
    return state


@inlined
def scramble(value: Any) -> Any:
    """SplitMix64's bijection of a uint64."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inlined
def bits(state: Any) -> Any:
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return scramble(state[0])


@inlined
def uniform(state: Any) -> Any:
    """From 0 up to 1."""
    return np.int64(bits(state) >> np.uint64(11)) * 2.0**-53


@inlined
def below(state: Any, bound: int) -> int:
    return int(uniform(state) * bound)


@inlined
def chance(state: Any, probability: float) -> bool:
    return probability > 0 and uniform(state) < probability


@inlined
def deviation(state: Any, gaussian: bool) -> Any:
    """A standard normal number, or else a uniform one within plus or minus 1."""
    if gaussian:
        radius = math.sqrt(-2 * math.log(1 - uniform(state)))
        return radius * math.cos(2 * math.pi * uniform(state))
    return 2 * uniform(state) - 1
