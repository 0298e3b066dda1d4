"""Compiled operators on (individuals, genes) float32 arrays.

Where a choice is made gene by gene, it is packed WIDTH genes to a uint16, lowest bit first.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.encoding import Rows
from hybridneat.plugins.kernels.compiled import inlined, kernel
from hybridneat.plugins.kernels.elementary import clip
from hybridneat.plugins.kernels.lanes import WIDTH, from_bits, load, spread, store, sum_lanes, where
from hybridneat.plugins.kernels.pipeline import empty
from hybridneat.plugins.kernels.recycling import Recycler
from hybridneat.plugins.kernels.threads import in_parts, joined
from hybridneat.plugins.kernels.wiring import Floats

Bits = NDArray[np.uint16]
_BLOCKS_BETWEEN_CHECKS = 8


def words(genes: int) -> int:
    """Return how many uint16 hold a bit for each gene."""
    return -(-genes // WIDTH)


@inlined
def _blend(bits: Bits, ones: Floats, zeros: Floats, out: Floats) -> None:
    whole = len(out) // WIDTH
    for block in range(whole):
        store(out, block, where(from_bits(bits[block]), load(ones, block), load(zeros, block)))
    for lane in range(len(out) - whole * WIDTH):
        gene = whole * WIDTH + lane
        out[gene] = ones[gene] if bits[whole] >> lane & 1 else zeros[gene]


@kernel
def _cross(genes: Floats, mothers: Rows, fathers: Rows, from_father: Bits, out: Floats) -> None:
    for child in range(len(out)):
        _blend(from_father[child], genes[fathers[child]], genes[mothers[child]], out[child])


def cross(
    genes: Floats, mothers: Rows, fathers: Rows, from_father: Bits, memory: Recycler | None = None
) -> Floats:
    """Return a child of each pair of rows."""
    children = (memory or Recycler()).empty(len(mothers), genes.shape[1])

    def work(rows: slice) -> None:
        _cross(genes, mothers[rows], fathers[rows], from_father[rows], children[rows])

    in_parts(work, len(mothers), genes.shape[1] / 5)
    return children


@kernel
def overwrite(weights: Floats, chosen: Bits, genes: Floats) -> None:
    """Replace the chosen weights with their genes."""
    for row in range(len(weights)):
        _blend(chosen[row], genes[row], weights[row], weights[row])


@kernel
def add_clipped(weights: Floats, offsets: Floats, limit: float) -> None:
    """Add offsets to weights. Where an offset is 0, the weight stays exactly as it is."""
    for row in range(len(weights)):
        own, extra = weights[row], offsets[row]
        whole = len(own) // WIDTH
        for block in range(whole):
            weight, offset = load(own, block), load(extra, block)
            store(own, block, where(offset, clip(weight + offset, limit), weight))
        for gene in range(whole * WIDTH, len(own)):
            if extra[gene]:
                own[gene] = min(max(own[gene] + extra[gene], -limit), limit)


@inlined
def _summed_difference(genes: Floats, other: Floats, enough: float) -> float:
    whole, total = len(genes) // WIDTH, 0.0
    for start in range(0, whole, _BLOCKS_BETWEEN_CHECKS):
        part = spread(0)
        for block in range(start, min(whole, start + _BLOCKS_BETWEEN_CHECKS)):
            part += abs(load(genes, block) - load(other, block))
        total += sum_lanes(part)
        if total > enough:
            return total
    for gene in range(whole * WIDTH, len(genes)):
        total += abs(genes[gene] - other[gene])
    return total


@kernel
def _mean_differences(genes: Floats, rows: Rows, other: Floats, enough: Any) -> Any:
    means = empty(len(rows), np.float64)
    for index in range(len(rows)):
        total = _summed_difference(genes[rows[index]], other, enough[index] * len(other))
        means[index] = total / len(other)
    return means


def mean_differences(genes: Floats, rows: Rows, other: Floats, enough: Any) -> Any:
    """Return each row's mean absolute difference from `other`, or any value above its `enough`."""

    def work(part: slice) -> Any:
        return _mean_differences(genes, rows[part], other, enough[part])

    return joined(work, len(rows), len(other) / 20)
