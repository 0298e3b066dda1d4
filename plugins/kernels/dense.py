"""Running layers that are fully linked, straight from their matrices of weights.

They need no list of links, and their sums can be blocked as in a matrix product. Each sum has the
order that a Wiring would give it, so the outputs are the same to the last bit.
"""

from typing import Any

import numpy as np

from hybridneat.plugins.kernels.compiled import HAS_WIDE_REGISTERS, helper, inlined, kernel
from hybridneat.plugins.kernels.lanes import WIDTH, load, prefetch, spread, store
from hybridneat.plugins.kernels.opcodes import apply
from hybridneat.plugins.kernels.pipeline import zeros
from hybridneat.plugins.kernels.tiles import TILE, copy_out
from hybridneat.plugins.kernels.wiring import Floats

_MOST_CACHED = 2**17  # weights
_GROUP = 4 if HAS_WIDE_REGISTERS else 6  # neurons whose sums stay in the registers

# Slots are the neurons, and then the bias neuron. A slot's values take `depth` rows of lanes.
LAYER = np.dtype(
    [
        ("slot", "i8"),
        ("size", "i8"),
        ("first", "i8"),  # its matrices are first..last-1
        ("last", "i8"),
        ("function", "u4"),
        ("response", "f4"),
    ]
)
MATRIX = np.dtype([("slot", "i8"), ("size", "i8"), ("gene", "i8")])  # of its sources


@inlined
def _added(sums: Any, value: Any, weights: Floats, gene: int, step: int) -> Any:
    """Add one source's value to the sums of a group of neurons."""
    return (
        sums[0] + value * weights[np.uint64(gene)],
        sums[1] + value * weights[np.uint64(gene + step)],
        sums[2] + value * weights[np.uint64(gene + 2 * step)],
        sums[3] + value * weights[np.uint64(gene + 3 * step)],
        sums[4] + value * weights[np.uint64(gene + 4 * step)],
        sums[5] + value * weights[np.uint64(gene + 5 * step)],
    )


@inlined
def _put(sums: Any, values: Floats, row: int, step: int, depth: int) -> None:
    store(values, row, sums[0])
    if step:
        store(values, row + depth, sums[1])
        store(values, row + 2 * depth, sums[2])
        store(values, row + 3 * depth, sums[3])
    if step and _GROUP > 4:
        store(values, row + 4 * depth, sums[4])
        store(values, row + 5 * depth, sums[5])


@inlined
def _sum_block(
    layer: Any, matrices: Any, weights: Floats, values: Floats, depth: int, row: int, steps: Any
) -> None:
    """Sum four groups of neurons at a time, from this row on, for the whole layer.

    `steps` are those from group to group in rows and in neurons, and that within a group. They are
    constants at each call, so where one is 0, the compiler drops the sums that nothing stores.
    """
    down, across, step = steps
    width, zero = 3 * across + (_GROUP - 1) * step + 1, spread(0)
    # It reads in strides, which memory does not foresee. Next come the next network, or block.
    ahead = len(weights) if len(weights) <= _MOST_CACHED else 2 * WIDTH
    for start in range(0, layer.size, width):
        neuron = min(start, layer.size - width)  # the last block may overlap the one before
        a = b = c = d = zero, zero, zero, zero, zero, zero
        for matrix in matrices[layer.first : layer.last]:
            for source in range(matrix.size):
                at = (matrix.slot + source) * depth + row
                gene = matrix.gene + source * layer.size + neuron
                prefetch(weights, gene + ahead)
                a = _added(a, load(values, at), weights, gene, step)
                b = _added(b, load(values, at + down), weights, gene + across, step)
                c = _added(c, load(values, at + 2 * down), weights, gene + 2 * across, step)
                d = _added(d, load(values, at + 3 * down), weights, gene + 3 * across, step)
        at, apart = (layer.slot + neuron) * depth + row, down + across * depth
        _put(a, values, at, step, depth)
        if down or across:
            _put(b, values, at + apart, step, depth)
            _put(c, values, at + 2 * apart, step, depth)
            _put(d, values, at + 3 * apart, step, depth)


@helper
def _run_layer(
    layer: Any, matrices: Any, weights: Floats, opcode: Any, values: Floats, depth: int, rows: int
) -> None:
    row = 0
    while row < rows:
        if layer.size < _GROUP and row + 4 <= rows:
            _sum_block(layer, matrices, weights, values, depth, row, (1, 0, 0))
            row += 3
        elif layer.size < _GROUP:
            _sum_block(layer, matrices, weights, values, depth, row, (0, 0, 0))
        elif HAS_WIDE_REGISTERS and row + 4 <= rows:
            _sum_block(layer, matrices, weights, values, depth, row, (1, 0, 1))
            row += 3
        elif HAS_WIDE_REGISTERS and layer.size >= 4 * _GROUP:
            _sum_block(layer, matrices, weights, values, depth, row, (0, _GROUP, 1))
        else:
            _sum_block(layer, matrices, weights, values, depth, row, (0, 0, 1))
        row += 1
    gain = spread(layer.response * opcode.scale)
    for row in range(layer.slot * depth, (layer.slot + layer.size) * depth):
        store(values, row, apply(opcode.shape, spread(0) + gain * load(values, row)))


@kernel
def activate_dense(
    layers: Any,
    matrices: Any,
    bias: float,
    opcodes: Any,
    weights: Floats,
    patterns: Floats,
    out: Floats,
) -> None:
    """Run each row of `weights` on (inputs, count) patterns, into (networks, outputs, count)."""
    (inputs, count), last = patterns.shape, layers[-1]
    # With an odd depth, the slots' rows do not compete for the same few lines of the cache.
    depth, slots = -(-min(count, TILE) // WIDTH) | 1, last.slot + last.size
    values = zeros((slots + 1, depth * WIDTH), np.float32)
    for row in range(depth):
        store(values, slots * depth + row, spread(bias))
    for first in range(0, count, TILE):
        size = min(TILE, count - first)
        for slot in range(inputs):
            for lane in range(size):
                values[slot, lane] = patterns[slot, first + lane]
        for network in range(len(weights)):
            own = weights[network]
            for layer in layers:
                opcode, rows = opcodes[layer.function], -(-size // WIDTH)
                _run_layer(layer, matrices, own, opcode, values, depth, rows)
            for index in range(last.size):
                copy_out(values[last.slot + index], out[network, index][first : first + size])
