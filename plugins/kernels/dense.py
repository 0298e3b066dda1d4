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

_GROUP = 4 if HAS_WIDE_REGISTERS else 6  # neurons whose sums stay in the registers
NOWHERE = -1

# Slots are the neurons, the bias neuron, and spare ones. Each takes `depth` rows of lanes.
# A layer is summed in stages, each with so few sources and neurons that it stays in the cache.
STAGE = np.dtype(
    [
        ("earlier", "i8"),  # the first slot of the sums so far, or NOWHERE
        ("slot", "i8"),  # and of those that it leaves
        ("size", "i8"),
        ("first", "i8"),  # its matrices are first..last-1
        ("last", "i8"),
        ("stride", "i8"),  # the genes in one of their rows
        ("ahead", "i8"),  # from its first gene to the next stage's
        ("function", "i8"),  # NOWHERE, unless it is its layer's last
        ("response", "f4"),
    ],
    align=True,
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
def _got(values: Floats, row: int, step: int) -> Any:
    """Return the sums of a group of neurons, whose rows are `step` apart."""
    return (
        load(values, row),
        load(values, row + step),
        load(values, row + 2 * step),
        load(values, row + 3 * step),
        load(values, row + 4 * step),
        load(values, row + 5 * step),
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
    stage: Any, matrices: Any, weights: Floats, values: Floats, depth: int, row: int, steps: Any
) -> None:
    """Sum four groups of neurons at a time, from this row on, for the whole layer.

    `steps` are those from group to group in rows and in neurons, and that within a group. They are
    constants at each call, so where one is 0, the compiler drops the sums that nothing stores.
    """
    down, across, step = steps
    width, zero = 3 * across + (_GROUP - 1) * step + 1, spread(0)
    apart, within = down + across * depth, step * depth
    ahead = 0 if row else stage.ahead  # memory does not foresee these strides, so one row fetches
    for start in range(0, stage.size, width):
        neuron = min(start, stage.size - width)  # the last block may overlap the one before
        a = b = c = d = zero, zero, zero, zero, zero, zero
        if stage.earlier != NOWHERE:
            at = (stage.earlier + neuron) * depth + row
            a, b = _got(values, at, within), _got(values, at + apart, within)
            c, d = _got(values, at + 2 * apart, within), _got(values, at + 3 * apart, within)
            for later in range(width, 2 * width):  # the next block's sums
                prefetch(values, (at + later * depth) * WIDTH)
                prefetch(values, (at + (later + stage.slot - stage.earlier) * depth) * WIDTH)
        for matrix in matrices[stage.first : stage.last]:
            for source in range(matrix.size):
                at = (matrix.slot + source) * depth + row
                gene = matrix.gene + source * stage.stride + neuron
                prefetch(weights, gene + ahead)
                a = _added(a, load(values, at), weights, gene, step)
                b = _added(b, load(values, at + down), weights, gene + across, step)
                c = _added(c, load(values, at + 2 * down), weights, gene + 2 * across, step)
                d = _added(d, load(values, at + 3 * down), weights, gene + 3 * across, step)
        at = (stage.slot + neuron) * depth + row
        _put(a, values, at, step, depth)
        if down or across:
            _put(b, values, at + apart, step, depth)
            _put(c, values, at + 2 * apart, step, depth)
            _put(d, values, at + 3 * apart, step, depth)


@helper
def _sum_stage(
    stage: Any, matrices: Any, weights: Floats, values: Floats, depth: int, rows: int
) -> None:
    row = 0
    while row < rows:
        if stage.size < _GROUP and row + 4 <= rows:
            _sum_block(stage, matrices, weights, values, depth, row, (1, 0, 0))
            row += 3
        elif stage.size < _GROUP:
            _sum_block(stage, matrices, weights, values, depth, row, (0, 0, 0))
        elif HAS_WIDE_REGISTERS and row + 4 <= rows:
            _sum_block(stage, matrices, weights, values, depth, row, (1, 0, 1))
            row += 3
        elif HAS_WIDE_REGISTERS and stage.size >= 4 * _GROUP:
            _sum_block(stage, matrices, weights, values, depth, row, (0, _GROUP, 1))
        else:
            _sum_block(stage, matrices, weights, values, depth, row, (0, 0, 1))
        row += 1


@inlined
def _apply_function(stage: Any, opcode: Any, values: Floats, depth: int, rows: int) -> None:
    gain = spread(stage.response * opcode.scale)
    for slot in range(stage.slot, stage.slot + stage.size):
        for row in range(slot * depth, slot * depth + rows):
            store(values, row, apply(opcode.shape, spread(0) + gain * load(values, row)))


@kernel
def activate_dense(
    stages: Any,
    matrices: Any,
    bias: float,
    spare: int,
    opcodes: Any,
    weights: Floats,
    patterns: Floats,
    out: Floats,
) -> None:
    """Run each row of `weights` on (inputs, count) patterns, into (networks, outputs, count)."""
    (inputs, count), outputs = patterns.shape, out.shape[1]
    # With an odd depth, the slots' rows do not compete for the same few lines of the cache.
    depth, slots = -(-min(count, TILE) // WIDTH) | 1, stages[-1].slot + stages[-1].size
    values = zeros((slots + 1 + spare, depth * WIDTH), np.float32)
    for row in range(depth):
        store(values, slots * depth + row, spread(bias))
    for first in range(0, count, TILE):
        size = min(TILE, count - first)
        rows = -(-size // WIDTH)
        for slot in range(inputs):
            for lane in range(size):
                values[slot, lane] = patterns[slot, first + lane]
        for network in range(len(weights)):
            own = weights[network]
            for stage in stages:
                _sum_stage(stage, matrices, own, values, depth, rows)
                if stage.function != NOWHERE:
                    _apply_function(stage, opcodes[stage.function], values, depth, rows)
            for index in range(outputs):
                copy_out(values[slots - outputs + index], out[network, index][first : first + size])
