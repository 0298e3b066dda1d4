"""Neurons' functions inside kernels.

The common ones have a form on lanes. Any other is compiled from its Python form when first used.
"""

import ctypes
import math
from functools import cache, lru_cache
from typing import Any

import numba
import numpy as np
from neat import activations as stock
from numba.core.errors import NumbaError
from numpy.typing import NDArray

from hybridneat.plugins import functions as ours
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.functions import Function
from hybridneat.plugins.kernels.compiled import inlined
from hybridneat.plugins.kernels.elementary import bell, clip, sin_pi, tanh
from hybridneat.plugins.kernels.lanes import Lanes, at_least, call_on_lanes

TANH, SINE, BELL, CLIP, IDENTITY, RELU, ABS, LOGISTIC, BOUNDED_SINE = range(9)
_TO_BELL = math.sqrt(math.log2(math.e))

# Each of these is one of `apply`'s shapes, on its input times a scale.
_ON_LANES: dict[Function, tuple[int, float]] = {
    ours.bipolar_sigmoid: (TANH, 0.5),
    ours.sine: (SINE, 1 / math.pi),
    ours.gaussian: (BELL, _TO_BELL),
    ours.linear: (CLIP, 1 / 3),
    ours.hyperbolic_tangent: (TANH, 1),
    stock.identity_activation: (IDENTITY, 1),
    stock.relu_activation: (RELU, 1),
    stock.abs_activation: (ABS, 1),
    stock.clamped_activation: (CLIP, 1),
    stock.sigmoid_activation: (LOGISTIC, 2.5),
    stock.tanh_activation: (TANH, 2.5),
    stock.sin_activation: (BOUNDED_SINE, 5 / math.pi),
    stock.gauss_activation: (BELL, math.sqrt(5) * _TO_BELL),
}
OPCODE = np.dtype([("shape", "i8"), ("scale", "f4")], align=True)


@inlined
def apply(shape: int, x: Lanes) -> Lanes:
    """Apply an opcode's shape to an input that is already scaled. Any other shape is an address."""
    if shape == TANH:
        return tanh(x)
    if shape == SINE:
        return sin_pi(x)
    if shape == BELL:
        return bell(x)
    if shape == CLIP:
        return clip(x, 1.0)
    if shape == IDENTITY:
        return x
    if shape == RELU:
        return at_least(x, 0)
    if shape == ABS:
        return abs(x)
    if shape == LOGISTIC:
        return 0.5 + 0.5 * tanh(x)
    if shape == BOUNDED_SINE:
        return sin_pi(clip(x, 60 / math.pi))
    return call_on_lanes(shape, x)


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


def _opcode(function: Function) -> tuple[int, float]:
    if function in _ON_LANES:
        return _ON_LANES[function]
    return ctypes.cast(_compiled(function), ctypes.c_void_p).value or 0, 1


@lru_cache(maxsize=1024)
def opcodes(*functions: Function) -> NDArray[Any]:
    """Return an OPCODE for each function. They are good for this process only."""
    return np.array([_opcode(function) for function in functions], OPCODE)
