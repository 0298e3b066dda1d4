"""The functions that a CPPN node or a substrate neuron applies to its summed input.

Each has a plain Python form, which is its definition. The common ones also have a form on lanes;
any other is compiled from its Python form when first used.
"""

import ctypes
import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numba
import numpy as np
from neat import activations as stock
from numba.core.errors import NumbaError
from numpy.typing import NDArray

from hybridneat.plugins.compiled import inlined
from hybridneat.plugins.elementary import clip, decay, sin, tanh
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.lanes import Lanes, at_least, call_on_lanes
from hybridneat.plugins.registry import register

Function = Callable[[float], float]


@register.function("sigmoid")
def bipolar_sigmoid(x: float) -> float:
    """2 / (1 + e^-x) - 1, from -1 to 1."""
    return math.tanh(x / 2)


@register.function("sine")
def sine(x: float) -> float:
    """sin x."""
    return math.sin(x)


@register.function("gaussian")
def gaussian(x: float) -> float:
    """e^(-x^2)."""
    return math.exp(-x * x)


@register.function("linear")
def linear(x: float) -> float:
    """x / 3, clipped to -1..1."""
    return max(-3.0, min(3.0, x)) / 3


@register.function("tanh")
def hyperbolic_tangent(x: float) -> float:
    """tanh x."""
    return math.tanh(x)


# neat-python's own functions keep their scaling, under a prefix where the name would mislead.
for _name, _function in stock.ActivationFunctionSet().functions.items():
    _scaled = _name in ("sigmoid", "tanh", "sin", "gauss", "softplus")
    register.function(f"neat-{_name}" if _scaled else _name)(_function)

# A function's place here is its opcode in `apply`.
_ON_LANES: tuple[Function, ...] = (
    bipolar_sigmoid,
    sine,
    gaussian,
    linear,
    stock.identity_activation,
    hyperbolic_tangent,
    stock.relu_activation,
    stock.abs_activation,
    stock.clamped_activation,
    stock.sigmoid_activation,
    stock.tanh_activation,
    stock.sin_activation,
    stock.gauss_activation,
)


@inlined
def apply(opcode: int, x: Lanes) -> Lanes:
    """Apply the function that `opcodes` gave this opcode."""
    if opcode == 0:
        return tanh(x * 0.5)
    if opcode == 1:
        return sin(x)
    if opcode == 2:
        return decay(x * x)
    if opcode == 3:
        return clip(x * (1 / 3), 1.0)
    if opcode == 4:
        return x
    if opcode == 5:
        return tanh(x)
    if opcode == 6:
        return at_least(x, 0)
    if opcode == 7:
        return abs(x)
    if opcode == 8:
        return clip(x, 1.0)
    if opcode == 9:
        return 0.5 + 0.5 * tanh(x * 2.5)
    if opcode == 10:
        return tanh(x * 2.5)
    if opcode == 11:
        return sin(clip(x * 5, 60.0))
    if opcode == 12:
        return decay(5 * x * x)
    return call_on_lanes(opcode, x)


@cache
def _compiled(function: Function) -> Any:
    """Return a C pointer to `function`. The cache keeps the machine code alive."""
    if function is stock.inv_activation:  # it catches an exception, which numba cannot compile
        return ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(function)
    try:
        return numba.cfunc("float64(float64)", error_model="numpy")(function).ctypes
    except (NumbaError, TypeError) as error:
        raise SettingError(
            f"The function {function!r} cannot be compiled. Write it as a plain function of one "
            "float that uses only arithmetic, `math` and numpy's scalar functions."
        ) from error


@cache
def _opcode(function: Function) -> int:
    if function in _ON_LANES:
        return _ON_LANES.index(function)
    return ctypes.cast(_compiled(function), ctypes.c_void_p).value or 0


def opcodes(functions: Iterable[Function]) -> NDArray[np.int64]:
    """Return what `apply` needs to run each function. An opcode is good for this process only."""
    return np.array([_opcode(function) for function in functions], np.int64)
