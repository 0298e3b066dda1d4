"""Gradient descent on networks of one feed-forward topology, with a network in each lane."""

from typing import Any, NamedTuple

import numpy as np

from hybridneat.plugins.kernels.compiled import helper, inlined, kernel
from hybridneat.plugins.kernels.elementary import clip
from hybridneat.plugins.kernels.lanes import WIDTH, Lanes, load, spread, store
from hybridneat.plugins.kernels.opcodes import apply
from hybridneat.plugins.kernels.pipeline import empty, zeros
from hybridneat.plugins.kernels.wiring import Floats, propagate, sum_one

_NUDGE = 1 / 64  # a slope is a central difference, so that any function has one


class Lessons(NamedTuple):
    """Each step takes the next `batch` examples, and starts over when there are no more."""

    inputs: Floats  # (examples, inputs)
    targets: Floats  # (examples, outputs); NaN is no target
    steps: int
    batch: int
    rate: float
    limit: float  # on the weights


@inlined
def _slope(node: Any, opcode: Any, total: Lanes) -> Lanes:
    """Return the derivative of a node's value by its weighted sum."""
    gain = node.response * opcode.scale
    scaled = spread(node.bias * opcode.scale) + spread(gain) * total
    rise = apply(opcode.shape, scaled + _NUDGE) - apply(opcode.shape, scaled - _NUDGE)
    return rise * (gain / (2 * _NUDGE))


@helper
def _backpropagate(
    nodes: Any, links: Any, weights: Floats, opcodes: Any, values: Floats, errors: Floats
) -> None:
    """Turn `errors`, the loss's derivatives by the outputs, into those by each node's sum."""
    inputs = len(values) - len(nodes)
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        slope = _slope(node, opcodes[node.function], sum_one(node, links, weights, values))
        error = load(errors, inputs + index) * slope
        store(errors, inputs + index, error)
        for link in links[node.first : node.last]:
            if link.source >= inputs:
                passed = load(errors, link.source) + error * load(weights, link.gene)
                store(errors, link.source, passed)


@helper
def _set_errors(outputs: Any, targets: Floats, values: Floats, errors: Floats) -> None:
    for slot in range(len(errors)):
        store(errors, slot, spread(0))
    for index in range(len(outputs)):
        if not np.isnan(targets[index]):
            store(errors, outputs[index], load(values, outputs[index]) - targets[index])


@helper
def _update(
    nodes: Any, links: Any, weights: Floats, values: Floats, errors: Floats, lessons: Lessons
) -> None:
    """`values` and `errors` are (batch, slots, WIDTH)."""
    slots, rate = values.shape[1], lessons.rate / lessons.batch
    for index in range(len(nodes)):
        slot = slots - len(nodes) + index
        for link in links[nodes[index].first : nodes[index].last]:
            gradient = spread(0)
            for first in range(0, lessons.batch * slots, slots):
                gradient += load(errors, first + slot) * load(values, first + link.source)
            moved = load(weights, link.gene) - gradient * rate
            store(weights, link.gene, clip(moved, lessons.limit))


@kernel
def descend(
    nodes: Any, links: Any, outputs: Any, opcodes: Any, genes: Floats, lessons: Lessons
) -> Floats:
    """Return (networks, links) genes after the lessons. The graph is one row of a Wiring.

    The loss is half the squared error, summed over the outputs and averaged over the batch.
    """
    inputs, learnt = lessons.inputs.shape[1], empty(genes.shape, np.float32)
    weights = zeros((genes.shape[1], WIDTH), np.float32)
    slots = inputs + len(nodes)
    values = zeros((lessons.batch, slots, WIDTH), np.float32)
    errors = zeros(values.shape, np.float32)
    for first in range(0, len(genes), WIDTH):
        lanes = min(WIDTH, len(genes) - first)
        for gene in range(len(weights)):
            for lane in range(lanes):
                weights[gene, lane] = genes[first + lane, gene]
        for step in range(lessons.steps):
            for place in range(lessons.batch):
                example = (step * lessons.batch + place) % len(lessons.inputs)
                for slot in range(inputs):
                    store(values[place], slot, spread(lessons.inputs[example, slot]))
                propagate(nodes, links, weights, opcodes, values[place], inputs)
                _set_errors(outputs, lessons.targets[example], values[place], errors[place])
                _backpropagate(nodes, links, weights, opcodes, values[place], errors[place])
            _update(nodes, links, weights, values, errors, lessons)
        for gene in range(len(weights)):
            for lane in range(lanes):
                learnt[first + lane, gene] = weights[gene, lane]
    return learnt
