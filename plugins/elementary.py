"""Elementary functions on lanes, as minimax fits that are exact to about float32's precision."""

import math

from hybridneat.plugins.compiled import inlined
from hybridneat.plugins.lanes import (
    Lanes,
    at_least,
    at_most,
    nearest_whole,
    negated_if_odd,
    power_of_two,
    where,
)

# Pi in two parts. The first has few enough bits for its whole multiples to be exact.
_PI_HIGH = 3.140625
_PI_LOW = math.pi - _PI_HIGH
_LOG2_E = math.log2(math.e)


@inlined
def clip(x: Lanes, limit: Lanes) -> Lanes:
    return at_most(at_least(x, -limit), limit)


@inlined
def sin(x: Lanes) -> Lanes:
    x = clip(x, 1e6)  # further out, float32 cannot tell one part of a period from another
    half_turns = nearest_whole(x * (1 / math.pi))
    rest = x - half_turns * _PI_HIGH - half_turns * _PI_LOW
    square = rest * rest
    tail = -0.16666657 + square * (8.3330173e-3 + square * (-1.9806613e-4 + square * 2.6000505e-6))
    return negated_if_odd(rest + rest * square * tail, half_turns)


@inlined
def cos(x: Lanes) -> Lanes:
    return sin(x + math.pi / 2)


@inlined
def decay(x: Lanes) -> Lanes:
    """Return exp(-x) for x >= 0. It levels off at 1e-12, well clear of slow subnormal numbers."""
    exponent = at_least(x * -_LOG2_E, -40)
    whole = nearest_whole(exponent)
    rest = exponent - whole
    tail = 0.24022235 + rest * (0.055503084 + rest * (9.6718803e-3 + rest * 1.3407262e-3))
    return power_of_two(whole) * (1 + rest * (0.69314721 + rest * tail))


@inlined
def tanh(x: Lanes) -> Lanes:
    x = clip(x, 9.0)
    square = x * x
    above = 0.134125039 + square * (3.53314879e-3 + square * (2.123687e-5 + square * 1.425013e-8))
    below = 0.467458277 + square * (0.0260193971 + square * (3.34744e-4 + square * 8.137193e-7))
    return clip(x * (1 + square * above) / (1 + square * below), 1.0)


@inlined
def atan2(y: Lanes, x: Lanes) -> Lanes:
    ratio = at_most(abs(x), abs(y)) / at_least(at_least(abs(x), abs(y)), 1e-30)
    square = ratio * ratio
    tail = 0.08216719 + square * (-0.035519339 + square * 7.3738133e-3)
    tail = -0.33325394 + square * (0.1986185 + square * (-0.13398772 + square * tail))
    angle = ratio + ratio * square * tail
    angle = where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    angle = where(x < 0, math.pi - angle, angle)
    return where(y < 0, -angle, angle)
