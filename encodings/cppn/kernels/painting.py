"""From CPPNs' outputs to weights, while those are still in the cache."""

from typing import Any

import numpy as np

from hybridneat.plugins.kernels.compiled import inlined, kernel
from hybridneat.plugins.kernels.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    at_most,
    from_bits,
    load,
    spread,
    store,
    where,
)
from hybridneat.plugins.kernels.pipeline import empty
from hybridneat.plugins.kernels.tiles import copy_out, new_plan, run_tile, schedule
from hybridneat.plugins.kernels.wiring import Floats

type Mapping = tuple[float, float, float]
"""The dead zone, what is taken off an output's size outside it, and the factor on the rest."""


@inlined
def weight_of(output: Lanes, mapping: Mapping) -> Lanes:
    dead_zone, shift, scale = mapping
    size = (at_most(abs(output), 1) - shift) * scale
    return where(abs(output) > dead_zone, where(output < 0, -size, size), 0)


@inlined
def overflows(output: Lanes) -> Lanes:
    """NaN does too."""
    return where(abs(output) < 1e30, 0, 1)


@inlined
def _convert(outputs: Floats, mapping: Mapping, count: int, weights: Floats) -> bool:
    """Turn a tile's outputs into weights. Returns whether the first `count` were finite."""
    spoilt = spread(0)
    for row in range(-(-count // WIDTH)):
        output, left = load(outputs, row), count - row * WIDTH
        if left < WIDTH:
            output = where(from_bits(np.uint16((1 << left) - 1)), output, 0)
        spoilt += overflows(output)
        store(weights, row, weight_of(output, mapping))
    return not any_lane(spoilt)


@kernel
def paint(
    nodes: Any,
    links: Any,
    outputs: Any,
    sizes: Any,
    genes: Floats,
    opcodes: Any,
    tiles: Floats,
    varies: Any,
    tile: int,
    mapping: Mapping,
    columns: tuple[int, int],
    out: Floats,
) -> bool:
    """Fill a range of `columns` of (CPPNs, links) `out`. Returns whether all outputs were finite.

    The arguments start as those of `activate_many` do. A CPPN's second output is LEO's.
    """
    plan, (start, stop), finite = new_plan(nodes, links, tiles, varies), columns, True
    weights = empty(plan.depth * WIDTH, np.float32)
    for cppn in range(len(out)):
        own, slots = nodes[cppn][: sizes[cppn]], outputs[cppn]
        schedule(own, links[cppn], slots, genes[cppn], plan)
        for number in range(len(tiles)):
            run_tile(own, opcodes, plan, tiles[number], number == 0)
            piece = out[cppn][start + number * tile : min(stop, start + (number + 1) * tile)]
            output = plan.values[plan.slots[slots[0]].row // plan.depth]
            finite &= _convert(output, mapping, len(piece), weights)
            for row in range(plan.depth if len(slots) > 1 else 0):
                expressed = load(plan.values, plan.slots[slots[1]].row + row) > 0
                store(weights, row, where(expressed, load(weights, row), 0))
            copy_out(weights, piece)
    return finite
