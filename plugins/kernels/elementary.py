"""Elementary functions on lanes, as minimax fits that stay within 3e-6 of the exact ones."""

import math

from hybridneat.plugins.kernels.compiled import inlined
from hybridneat.plugins.kernels.lanes import (
    Lanes,
    at_least,
    at_most,
    nearest_whole,
    negated_if_odd,
    times_power_of_two,
    where,
)


@inlined
def clip(x: Lanes, limit: Lanes) -> Lanes:
    return at_most(at_least(x, -limit), limit)


@inlined
def sin_pi(x: Lanes) -> Lanes:
    """Return sin(pi x). In half turns, reducing the argument is exact."""
    whole = nearest_whole(x)
    rest = x - whole
    square = rest * rest
    odd = 3.14158202 + square * (-5.16714276 + square * (2.54189864 + square * -0.554635153))
    return negated_if_odd(rest * odd, whole)


@inlined
def sin(x: Lanes) -> Lanes:
    return sin_pi(x * (1 / math.pi))


@inlined
def cos(x: Lanes) -> Lanes:
    return sin_pi(x * (1 / math.pi) + 0.5)


@inlined
def bell(x: Lanes) -> Lanes:
    """Return 2**(-x*x). It levels off at 1e-12, well clear of slow subnormal numbers."""
    exponent = at_least(x * -x, -40)
    whole = nearest_whole(exponent)
    rest = exponent - whole
    tail = 0.240220209 + rest * (0.0559197218 + rest * 9.68191122e-3)
    return times_power_of_two(1 + rest * (0.693121525 + rest * tail), whole)


@inlined
def tanh(x: Lanes) -> Lanes:
    x = clip(x, 7.0)
    square = x * x
    above = 0.123216935 + square * (2.2926641e-3 + square * 3.99368972e-6)
    below = 0.456543556 + square * (0.0211498304 + square * 1.43935524e-4)
    return x * (1 + square * above) / (1 + square * below)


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
