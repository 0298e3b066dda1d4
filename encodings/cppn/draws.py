"""Random numbers inside kernels (SplitMix64). `state` is an array of one uint64."""

import math
from typing import Any

import numpy as np

from hybridneat.encodings.cppn.layout import Attribute, scramble
from hybridneat.plugins.compiled import inlined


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
def _deviation(state: Any, gaussian: bool) -> Any:
    if gaussian:
        radius = math.sqrt(-2 * math.log(1 - uniform(state)))
        return radius * math.cos(2 * math.pi * uniform(state))
    return 2 * uniform(state) - 1


@inlined
def fresh(state: Any, rule: Attribute) -> Any:
    """Draw a new value of an attribute."""
    value = rule.mean + rule.spread * _deviation(state, rule.gaussian_start)
    return min(max(value, rule.low), rule.high)


@inlined
def mutated(state: Any, rule: Attribute, value: float, certain: bool) -> Any:
    """Perturb or replace a value at the rule's rates, or perturb it for `certain`."""
    draw = uniform(state)
    if certain or draw < rule.rate:
        moved = value + rule.power * _deviation(state, rule.gaussian_step)
        return min(max(moved, rule.low), rule.high)
    return fresh(state, rule) if draw < rule.rate + rule.replace_rate else value
