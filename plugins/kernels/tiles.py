"""Running a graph on many patterns, a tile of them at a time.

Each network is first scheduled. A node's values take the place of ones that are no longer needed,
so that even a large graph stays in the fastest cache, and a node whose inputs are the same in
every tile is computed for the first tile only.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hybridneat.plugins.kernels.compiled import allocating, helper, inlined, kernel
from hybridneat.plugins.kernels.lanes import WIDTH, Lanes, load, spread, store
from hybridneat.plugins.kernels.opcodes import BELL, CLIP, SINE, TANH, apply
from hybridneat.plugins.kernels.pipeline import empty, zeros
from hybridneat.plugins.kernels.wiring import Floats

TILE = 256
_KEPT = 2**31 - 1  # as a last use: the values are needed after the tile is done
_ONE = np.float32(1)
_TERM = np.dtype([("row", "u4"), ("weight", "f4")])
_SLOT = np.dtype([("row", "u4"), ("last_use", "i4"), ("varies", "?")], align=True)


class Plan(NamedTuple):
    """The schedule of one network at a time, and the room to run it."""

    values: Floats  # rows of lanes, of which a slot's tile takes `depth`
    slots: Any  # _SLOT
    terms: Any  # _TERM, a link each
    free: Any  # a stack of rows to use again
    inputs: int
    depth: int


class _Short(NamedTuple):
    """A node whose sum has one term or two."""

    rows: tuple[int, int]
    weights: tuple[float, float]
    has_two: bool
    bias: Lanes
    gain: Lanes


@inlined
def _find_uses(nodes: Any, links: Any, outputs: Any, plan: Plan) -> None:
    for index in range(len(nodes)):
        node, slot = nodes[index], plan.slots[plan.inputs + index]
        slot.varies, slot.last_use = False, index
        for link in range(node.first, node.last):
            slot.varies |= plan.slots[links[link].source].varies
        for link in range(node.first, node.last):
            source = plan.slots[links[link].source]
            outlives = slot.varies and not source.varies
            source.last_use = _KEPT if outlives else max(source.last_use, index)
    for output in outputs:
        plan.slots[output].last_use = _KEPT


@helper
def schedule(nodes: Any, links: Any, outputs: Any, weights: Floats, plan: Plan) -> None:
    """Give each of a network's slots its rows, and each link its term."""
    _find_uses(nodes, links, outputs, plan)
    fresh, free = plan.inputs * plan.depth, 0
    for index in range(len(nodes)):
        for link in range(nodes[index].first, nodes[index].last):
            source, term = plan.slots[links[link].source], plan.terms[link]
            term.row, term.weight = source.row, weights[links[link].gene]
            if source.last_use == index:
                plan.free[free], source.last_use, free = source.row, -1, free + 1
        slot = plan.slots[plan.inputs + index]
        # What is computed once and kept must not share rows with what every tile computes anew.
        if free and (slot.varies or slot.last_use != _KEPT):
            slot.row, free = plan.free[free - 1], free - 1
        else:
            slot.row, fresh = fresh, fresh + plan.depth


@inlined
def _sum(terms: Any, values: Floats, row: int, depth: int) -> None:
    """Four rows at a time: independent sums keep the processor's pipelines full."""
    for a in range(0, depth, 4):
        b, c, d = min(a + 1, depth - 1), min(a + 2, depth - 1), min(a + 3, depth - 1)
        first = second = third = fourth = spread(0)
        for term in terms:
            first += load(values, term.row + a) * term.weight
            second += load(values, term.row + b) * term.weight
            third += load(values, term.row + c) * term.weight
            fourth += load(values, term.row + d) * term.weight
        store(values, row + a, first)
        store(values, row + b, second)
        store(values, row + c, third)
        store(values, row + d, fourth)


@inlined
def _finish(shape: int, short: _Short, values: Floats, row: int, depth: int) -> None:
    for block in range(depth):
        total = spread(0) + load(values, short.rows[0] + block) * short.weights[0]
        if short.has_two:
            total += load(values, short.rows[1] + block) * short.weights[1]
        store(values, row + block, apply(shape, short.bias + short.gain * total))


@inlined
def _compute(node: Any, opcode: Any, terms: Any, values: Floats, row: int, depth: int) -> None:
    """Most of a CPPN's nodes have a link or two, which are summed on the way to the function."""
    own = terms[node.first : node.last]
    if 0 < len(own) <= 2:
        rows, weights = (own[0].row + 0, own[-1].row + 0), (own[0].weight, own[-1].weight)
    else:
        _sum(own, values, row, depth)
        rows, weights = (row + 0, row + 0), (_ONE, _ONE)
    bias, gain = spread(node.bias * opcode.scale), spread(node.response * opcode.scale)
    short = _Short(rows, weights, len(own) == 2, bias, gain)
    # With the shape a constant, each of the usual functions gets a loop with no branch in it.
    if opcode.shape == TANH:
        _finish(TANH, short, values, row, depth)
    elif opcode.shape == SINE:
        _finish(SINE, short, values, row, depth)
    elif opcode.shape == BELL:
        _finish(BELL, short, values, row, depth)
    elif opcode.shape == CLIP:
        _finish(CLIP, short, values, row, depth)
    else:
        _finish(opcode.shape, short, values, row, depth)


@helper
def run_tile(nodes: Any, opcodes: Any, plan: Plan, tile: Floats, first: bool) -> None:
    """Compute the scheduled network's values for a tile, which may be the `first` that it meets."""
    values = plan.values
    for slot in range(plan.inputs):
        if plan.slots[slot].varies:
            for row in range(slot * plan.depth, (slot + 1) * plan.depth):
                store(values, row, load(tile, row))
    for index in range(len(nodes)):
        node, slot = nodes[index], plan.slots[plan.inputs + index]
        if first or slot.varies:
            _compute(node, opcodes[node.function], plan.terms, values, slot.row, plan.depth)


@inlined
def copy_out(values: Floats, out: Floats) -> None:
    """Fill `out` from the start of `values`. Both are flat."""
    whole = len(out) // WIDTH
    for block in range(whole):
        store(out, block, load(values, block))
    for lane in range(whole * WIDTH, len(out)):
        out[np.uint64(lane)] = values[np.uint64(lane)]


@inlined
def _differ(piece: Floats, first: Floats) -> bool:
    differences = 0
    for at in range(len(piece)):  # with no early way out, it becomes vector instructions
        differences += piece[np.uint64(at)] != first[np.uint64(at)]
    return differences > 0


@kernel
def _cut(patterns: Floats) -> tuple[Floats, Any]:
    """Return the patterns as (tiles, inputs, padded tile), and whether each input varies."""
    inputs, count = patterns.shape
    lanes = -(-min(TILE, count) // WIDTH) * WIDTH
    tiles = zeros((-(-count // TILE), inputs, lanes), np.float32)
    varies = zeros(inputs, np.bool_)
    for index in range(inputs):
        for number in range(len(tiles)):
            piece = patterns[index][number * TILE : (number + 1) * TILE]
            copy_out(piece, tiles[number, index][: len(piece)])
            varies[index] = varies[index] or _differ(piece, patterns[index])
    return tiles, varies


class Patterns:
    """Contiguous (inputs, count) `values`, which are cut into tiles once for all who run them."""

    def __init__(self, values: Floats) -> None:
        self.values, self.count = values, values.shape[1]

    @cached_property
    def tiled(self) -> tuple[Floats, Any]:
        return _cut(self.values)


@inlined
def take_inputs(values: Floats, tile: Floats) -> None:
    """Put all of a tile's inputs in a Plan's values. `run_tile` takes only those that vary."""
    for row in range(tile.size // WIDTH):
        store(values, row, load(tile, row))


@allocating
def new_plan(nodes: Any, links: Any, tiles: Floats, varies: Any) -> Plan:
    """Return one that has room for any network of a Wiring, with the first tile in its inputs."""
    inputs, depth = len(varies), tiles.shape[2] // WIDTH
    count = inputs + nodes.shape[1]
    values, slots = empty((count, depth * WIDTH), np.float32), empty(count, _SLOT)
    for index in range(inputs):
        slot = slots[index]
        slot.row, slot.last_use, slot.varies = index * depth, _KEPT, varies[index]
    take_inputs(values, tiles[0])
    return Plan(values, slots, empty(links.shape[1], _TERM), empty(count, np.uint32), inputs, depth)


@kernel
def activate_many(
    nodes: Any,
    links: Any,
    outputs: Any,
    sizes: Any,
    weights: Floats,
    opcodes: Any,
    tiles: Floats,
    varies: Any,
    out: Floats,
) -> None:
    """As `activate_few`, into `out`, for any number of patterns that are `tiled`."""
    plan = new_plan(nodes, links, tiles, varies)
    for network in range(len(weights)):
        graph = network if len(sizes) > 1 else 0
        own = nodes[graph][: sizes[graph]]
        schedule(own, links[graph], outputs[graph], weights[network], plan)
        for number in range(len(tiles)):
            run_tile(own, opcodes, plan, tiles[number], number == 0)
            for index, slot in enumerate(outputs[graph]):
                piece = out[network, index][number * TILE : (number + 1) * TILE]
                copy_out(plan.values[plan.slots[slot].row // plan.depth], piece)
