"""Feed-forward graphs as arrays, and how one is run on a single row of lanes.

This form serves every network: a substrate on input patterns, a grown controller, and a CPPN, whose
patterns are the coordinates of the substrate's links.

Values live in slots: the inputs first, then the nodes in the order in which they are computed. A
network with memory is such a graph too, which takes its state as inputs and gives the next as
outputs.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.kernels.compiled import allocating, doorway, helper, inlined, kernel
from hybridneat.plugins.kernels.lanes import WIDTH, Lanes, load, spread, store, store_at
from hybridneat.plugins.kernels.opcodes import apply
from hybridneat.plugins.kernels.pipeline import empty, zeros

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


class Wiring(NamedTuple):
    """The topologies of some networks: a padded row each, or one row that they all share."""

    nodes: NDArray[Any]  # NODE (rows, most nodes)
    links: NDArray[Any]  # LINK (rows, most links)
    outputs: NDArray[np.uint32]  # (rows, outputs): their slots
    sizes: NDArray[np.uint32]  # (rows,): the number of nodes


@inlined
def _weight(weights: Floats, gene: Any) -> Lanes:
    """One network's weight in every lane or, from (links, WIDTH) weights, a network's a lane."""
    if weights.ndim == 1:
        return spread(weights[gene])
    return load(weights, gene)


@inlined
def sum_one(node: Any, links: Any, weights: Floats, values: Floats) -> Lanes:
    total = spread(0)
    for index in range(node.first, node.last):
        link = links[np.uint64(index)]
        total += load(values, link.source) * _weight(weights, link.gene)
    return total


@inlined
def _sum_four_twins(node: Any, links: Any, weights: Floats, values: Floats) -> Any:
    """As `sum_one`, for a node and three twins: independent sums keep the pipelines full."""
    first = second = third = fourth = spread(0)
    for index in range(node.first, node.last):
        link = links[np.uint64(index)]
        value, gene = load(values, link.source), np.uint64(link.gene)
        first += value * _weight(weights, gene)
        second += value * _weight(weights, gene + np.uint64(1))
        third += value * _weight(weights, gene + np.uint64(2))
        fourth += value * _weight(weights, gene + np.uint64(3))
    return first, second, third, fourth


@helper
def propagate(
    nodes: Any, links: Any, weights: Floats, opcodes: Any, values: Floats, inputs: int
) -> None:
    """Compute every node of one graph, in `values` (slots, WIDTH), whose inputs are filled."""
    summed = 0
    for index in range(len(nodes)):
        node, slot = nodes[index], inputs + index
        if index >= summed and node.twins >= 4:
            totals = _sum_four_twins(node, links, weights, values)
            store(values, slot, totals[0])
            store(values, slot + 1, totals[1])
            store(values, slot + 2, totals[2])
            store(values, slot + 3, totals[3])
            summed = index + 4
        total = load(values, slot) if index < summed else sum_one(node, links, weights, values)
        opcode = opcodes[node.function]
        scaled = spread(node.bias * opcode.scale) + spread(node.response * opcode.scale) * total
        store(values, slot, apply(opcode.shape, scaled))


@kernel
def activate_few(
    nodes: Any,
    links: Any,
    outputs: Any,
    sizes: Any,
    weights: Floats,
    opcodes: Any,
    patterns: Floats,
) -> Floats:
    """Run each network, a row of `weights`, on up to WIDTH `patterns` (inputs, count).

    The first four arguments are a Wiring. Returns (networks, outputs, count).
    """
    inputs, count = patterns.shape
    values = zeros((inputs + nodes.shape[1], WIDTH), np.float32)
    for slot in range(inputs):
        for lane in range(count):
            values[slot, lane] = patterns[slot, lane]
    # Whole rows of lanes are stored, each overwriting the unused end of the one before.
    flat = empty(len(weights) * outputs.shape[1] * count + WIDTH, np.float32)
    written = 0
    for network in range(len(weights)):
        row = network if len(sizes) > 1 else 0
        propagate(nodes[row][: sizes[row]], links[row], weights[network], opcodes, values, inputs)
        for slot in outputs[row]:
            store_at(flat, written, load(values, slot))
            written += count
    return flat[:written].reshape(len(weights), outputs.shape[1], count)


@kernel
def step_rows(
    nodes: Any,
    links: Any,
    outputs: Any,
    sizes: Any,
    weights: Floats,
    opcodes: Any,
    owners: Any,
    inputs: Floats,
    state: Floats,
) -> Floats:
    """Run network `owners[i]` on row i of `inputs` and of `state`, which it moves on in place.

    Returns (rows, outputs). Neighbouring rows of one network share a row of lanes.
    """
    given, memory = inputs.shape[1], state.shape[1]
    out = empty((len(owners), outputs.shape[1] - memory), np.float32)
    values = zeros((given + memory + nodes.shape[1], WIDTH), np.float32)
    first = 0
    while first < len(owners):
        network, lanes = owners[first], 0
        while lanes < WIDTH and first + lanes < len(owners) and owners[first + lanes] == network:
            for slot in range(given):
                values[slot, lanes] = inputs[first + lanes, slot]
            for cell in range(memory):
                values[given + cell, lanes] = state[first + lanes, cell]
            lanes += 1
        row = network if len(sizes) > 1 else 0
        propagate(
            nodes[row][: sizes[row]], links[row], weights[network], opcodes, values, given + memory
        )
        for lane in range(lanes):
            for index in range(out.shape[1]):
                out[first + lane, index] = values[outputs[row, index], lane]
            for cell in range(memory):
                state[first + lane, cell] = values[outputs[row, out.shape[1] + cell], lane]
        first += lanes
    return out


@allocating
def _step_alone(
    graph: tuple[Any, Any, Any],
    weights: Floats,
    opcodes: Any,
    inputs: Floats,
    state: Floats,
    out: Floats,
) -> None:
    (nodes, links, outputs), given = graph, len(inputs) + len(state)
    values = empty((given + len(nodes), WIDTH), np.float32)
    for slot in range(len(inputs)):
        store(values, slot, inputs[slot])
    for cell in range(len(state)):
        store(values, len(inputs) + cell, state[cell])
    propagate(nodes, links, weights, opcodes, values, given)
    for index in range(len(out)):
        out[index] = values[outputs[index], 0]
    for cell in range(len(state)):
        state[cell] = values[outputs[len(out) + cell], 0]


@doorway
def step_one(
    nodes: Any,
    links: Any,
    outputs: Any,
    sizes: Any,
    weights: Floats,
    opcodes: Any,
    inputs: Floats,
    state: Floats,
    out: Floats,
) -> None:
    """As `step_rows`, for the first network alone, on flat arrays.

    It fills `out`, since handing a new array to Python takes as long as a small network does.
    """
    _step_alone(
        (nodes[0][: sizes[0]], links[0], outputs[0]), weights[0], opcodes, inputs, state, out
    )
