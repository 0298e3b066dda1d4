"""The functions that a CPPN node or a substrate neuron applies to its summed input.

These plain Python forms are their definitions; `kernels.opcodes` has the compiled ones. Users'
neat-python checkpoints name this module, so they must stay here.
"""

import math
from collections.abc import Callable

from neat import activations as stock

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
