"""From CPPNs' outputs to weights, while those are still in the cache."""

from typing import Any, NamedTuple

import numpy as np

from hybridneat.plugins.kernels.compiled import inlined, kernel
from hybridneat.plugins.kernels.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    at_most,
    load,
    spread,
    store,
    store_at,
    where,
)
from hybridneat.plugins.kernels.pipeline import empty, zeros
from hybridneat.plugins.kernels.tiles import Plan, new_plan, run_tile, schedule, take_inputs
from hybridneat.plugins.kernels.wiring import Floats

type Mapping = tuple[float, float, float]
"""The dead zone, what is taken off an output's size outside it, and the factor on the rest."""
_FUNCTION = 10  # operations, roughly, where a link takes one


class Sweep(NamedTuple):
    """Links in the order in which they are painted. Lanes that are left over repeat a link."""

    tiles: Floats  # (tiles, inputs, lanes): the CPPNs' inputs
    varies: Any  # by input: whether it changes within a round
    period: int  # the tiles of a round
    places: Any  # (tiles, rows, WIDTH): each lane's place among the weights
    whole: Any  # (tiles, rows): whether the row's places are consecutive


@inlined
def weight_of(output: Lanes, mapping: Mapping) -> Lanes:
    dead_zone, shift, scale = mapping
    size = (at_most(abs(output), 1) - shift) * scale
    return where(abs(output) > dead_zone, where(output < 0, -size, size), 0)


@inlined
def gated(weight: Lanes, leo: Lanes) -> Lanes:
    return where(leo > 0, weight, 0)


@inlined
def overflows(output: Lanes) -> Lanes:
    """NaN does too."""
    return where(abs(output) < 1e30, 0, 1)


@inlined
def _put_weights(
    plan: Plan, slots: Any, mapping: Mapping, places: Any, whole: Any, out: Floats, spare: Floats
) -> bool:
    """Turn a tile's outputs into weights, and store them. Returns whether they were finite."""
    spoilt, outputs, gates = spread(0), plan.slots[slots[0]].row, plan.slots[slots[-1]].row
    for row in range(plan.depth):
        output = load(plan.values, outputs + row)
        spoilt += overflows(output)
        weights = weight_of(output, mapping)
        if len(slots) > 1:
            weights = gated(weights, load(plan.values, gates + row))
        if whole[row]:
            store_at(out, places[row, 0], weights)
        else:
            store(spare, 0, weights)
            for lane in range(WIDTH):
                out[places[row, lane]] = spare[lane]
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
    period: int,
    places: Any,
    whole: Any,
    mapping: Mapping,
    out: Floats,
) -> bool:
    """Fill a Sweep's places in (CPPNs, links) `out`. Returns whether all outputs were finite.

    The arguments start as those of `activate_many` do. A CPPN's second output is LEO's.
    """
    plan, spare, finite = new_plan(nodes, links, tiles, varies), empty(WIDTH, np.float32), True
    for cppn in range(len(out)):
        own, slots, weights = nodes[cppn][: sizes[cppn]], outputs[cppn], out[cppn]
        schedule(own, links[cppn], slots, genes[cppn], plan)
        for tile in range(len(tiles)):
            first = tile % period == 0
            if first:
                take_inputs(plan.values, tiles[tile])
            run_tile(own, opcodes, plan, tiles[tile], first)
            finite &= _put_weights(plan, slots, mapping, places[tile], whole[tile], weights, spare)
    return finite


@kernel
def operations_by_inputs(nodes: Any, links: Any, sizes: Any, inputs: int, step: int) -> Any:
    """Sum the work of every `step`th CPPN's nodes, by the set of inputs that each depends on.

    A set has a bit for each input, lowest first.
    """
    totals, sets = zeros(1 << inputs, np.float64), empty(inputs + nodes.shape[1], np.uint32)
    for slot in range(inputs):
        sets[slot] = 1 << slot
    for cppn in range(0, len(sizes), step):
        for index in range(sizes[cppn]):
            node, own = nodes[cppn, index], 0
            for link in range(node.first, node.last):
                own |= sets[links[cppn, link].source]
            sets[inputs + index] = own
            totals[own] += _FUNCTION + node.last - node.first
    return totals
