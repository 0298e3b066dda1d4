"""Feed-forward graphs as arrays, and the one kernel that runs them.

It serves every network: a substrate on input patterns, a grown controller, and a CPPN, whose
patterns are the coordinates of the substrate's links.

Values live in slots: the inputs first, then the nodes in the order in which they are computed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.compiled import inlined, kernel
from hybridneat.plugins.functions import apply
from hybridneat.plugins.lanes import WIDTH, Lanes, load, spread, store

Floats = NDArray[np.float32]

NODE = np.dtype(
    [
        ("first", "u4"),  # its incoming links are first..last-1
        ("last", "u4"),
        ("function", "u4"),  # an index into the table of functions
        ("twins", "u4"),  # so many nodes from here on share their sources, with consecutive genes
        ("bias", "f4"),  # the node gives function(bias + response * weighted sum)
        ("response", "f4"),
    ]
)
LINK = np.dtype([("source", "u4"), ("gene", "u4")])  # a slot, and an index into the weights
TILE = 16  # rows of lanes that are computed together: few enough to stay in the fastest cache


class Wiring(NamedTuple):
    """The topologies of some networks: a padded row each, or one row that they all share."""

    nodes: NDArray[Any]  # NODE (rows, most nodes)
    links: NDArray[Any]  # LINK (rows, most links)
    outputs: NDArray[np.uint32]  # (rows, outputs): their slots
    sizes: NDArray[np.uint32]  # (rows,): the number of nodes


@inlined
def _weight(weights: Floats, gene: int) -> Lanes:
    """One network's weight in every lane or, from (links, WIDTH) weights, a network's a lane."""
    if weights.ndim == 1:
        return spread(weights[gene])
    return load(weights, gene)


@inlined
def _sum_one(node: Any, links: Any, weights: Floats, values: Floats, block: int) -> Lanes:
    total = spread(0)
    for index in range(node.first, node.last):
        link = links[np.uint64(index)]
        total += load(values, link.source * values.shape[1] + block) * _weight(weights, link.gene)
    return total


@inlined
def _sum_four_blocks(node: Any, links: Any, weights: Floats, values: Floats, block: int) -> Any:
    """As `_sum_one`, on four blocks: independent sums keep the processor's pipelines full."""
    first = second = third = fourth = spread(0)
    for index in range(node.first, node.last):
        link = links[np.uint64(index)]
        weight, row = _weight(weights, link.gene), link.source * values.shape[1] + block
        first += load(values, row) * weight
        second += load(values, row + 1) * weight
        third += load(values, row + 2) * weight
        fourth += load(values, row + 3) * weight
    return first, second, third, fourth


@inlined
def _sum_four_twins(node: Any, links: Any, weights: Floats, values: Floats) -> Any:
    """As `_sum_one`, for a node and its next three twins, whose genes follow its own."""
    first = second = third = fourth = spread(0)
    for index in range(node.first, node.last):
        link = links[np.uint64(index)]
        value, gene = load(values, link.source * values.shape[1]), np.uint64(link.gene)
        first += value * _weight(weights, gene)
        second += value * _weight(weights, gene + np.uint64(1))
        third += value * _weight(weights, gene + np.uint64(2))
        fourth += value * _weight(weights, gene + np.uint64(3))
    return first, second, third, fourth


@inlined
def propagate(
    nodes: Any, links: Any, weights: Floats, opcodes: Any, values: Floats, inputs: int, blocks: int
) -> None:
    """Compute every node of one graph.

    `values` is (slots, depth, WIDTH). The first `blocks` rows of each input slot are filled.
    """
    depth = values.shape[1]
    summed = 0
    for index in range(len(nodes)):
        node, row = nodes[index], (inputs + index) * depth
        if index < summed:
            pass
        elif blocks == 1 and node.twins >= 4:
            totals = _sum_four_twins(node, links, weights, values)
            for twin in range(4):
                store(values, row + twin * depth, totals[twin])
            summed = index + 4
        else:
            for block in range(0, blocks - 3, 4):
                totals = _sum_four_blocks(node, links, weights, values, block)
                for offset in range(4):
                    store(values, row + block + offset, totals[offset])
            for block in range(blocks - blocks % 4, blocks):
                store(values, row + block, _sum_one(node, links, weights, values, block))
        opcode = opcodes[node.function]
        bias, response = spread(node.bias), spread(node.response)
        for at in range(row, row + blocks):
            store(values, at, apply(opcode, bias + response * load(values, at)))


@inlined
def _copy_out(values: Floats, slot: int, out: Floats) -> None:
    """Copy the first len(out) values of a slot."""
    whole = len(out) // WIDTH
    for block in range(whole):
        store(out, block, load(values, slot * values.shape[1] + block))
    for lane in range(len(out) - whole * WIDTH):
        out[whole * WIDTH + lane] = values[slot, whole, lane]


@kernel
def activate(
    nodes: Any,
    links: Any,
    outputs: Any,
    sizes: Any,
    weights: Floats,
    opcodes: Any,
    patterns: Floats,
) -> Floats:
    """Run each network, a row of `weights`, on all `patterns` (inputs, count).

    The first four arguments are a Wiring. Returns (networks, outputs, count).
    """
    inputs, count = patterns.shape
    depth = max(1, min(TILE, -(-count // WIDTH)))
    values = np.zeros((inputs + nodes.shape[1], depth, WIDTH), np.float32)
    flat = values.reshape(len(values), depth * WIDTH)
    out = np.empty((len(weights), outputs.shape[1], count), np.float32)
    for start in range(0, count, depth * WIDTH):
        stop = min(count, start + depth * WIDTH)
        for slot in range(inputs):
            for pattern in range(start, stop):
                flat[slot, pattern - start] = patterns[slot, pattern]
        blocks = -(-(stop - start) // WIDTH)
        _activate_tile(
            Wiring(nodes, links, outputs, sizes),
            weights,
            opcodes,
            values,
            inputs,
            blocks,
            out,
            start,
        )
    return out


@inlined
def _activate_tile(
    wiring: Wiring,
    weights: Floats,
    opcodes: Any,
    values: Floats,
    inputs: int,
    blocks: int,
    out: Floats,
    start: int,
) -> None:
    for network in range(len(weights)):
        row = network if len(wiring.sizes) > 1 else 0
        nodes = wiring.nodes[row][: wiring.sizes[row]]
        propagate(nodes, wiring.links[row], weights[network], opcodes, values, inputs, blocks)
        for output in range(out.shape[1]):
            piece = out[network, output][start : start + blocks * WIDTH]
            _copy_out(values, wiring.outputs[row, output], piece)
