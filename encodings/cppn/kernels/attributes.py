"""Drawing and mutating one weight, bias or response."""

from typing import Any

from hybridneat.encodings.cppn.layout import Attribute
from hybridneat.plugins.kernels.compiled import inlined
from hybridneat.plugins.kernels.draws import deviation, uniform


@inlined
def fresh(state: Any, rule: Attribute) -> Any:
    """Draw a new value of an attribute."""
    value = rule.mean + rule.spread * deviation(state, rule.gaussian_start)
    return min(max(value, rule.low), rule.high)


@inlined
def mutated(state: Any, rule: Attribute, value: float, certain: bool) -> Any:
    """Perturb or replace a value at the rule's rates, or perturb it for `certain`."""
    draw = uniform(state)
    if certain or draw < rule.rate:
        moved = value + rule.power * deviation(state, rule.gaussian_step)
        return min(max(moved, rule.low), rule.high)
    return fresh(state, rule) if draw < rule.rate + rule.replace_rate else value
