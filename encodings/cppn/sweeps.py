"""The order in which a substrate's links are painted. It changes nothing but the time.

From one tile of a sweep to the next, few of a CPPN's inputs change, and nodes that read none of
those keep their values. On a grid, a sweep along any axis changes only that coordinate. Which axis
leaves the fewest nodes to compute depends on how the CPPNs have grown.
"""

from functools import cached_property
from typing import Any

import numpy as np

from hybridneat.encodings.cppn.kernels.painting import Sweep, operations_by_inputs
from hybridneat.plugins.kernels.lanes import WIDTH
from hybridneat.plugins.kernels.tiles import TILE
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.networks.network import Networks

_WIDEST = 1024  # links in a tile; more gain nothing
_WORTH_SORTING = 10_000  # genes that have been painted with
_MOST_SORTED = 2**18  # links; each axis takes 24 bytes or more for one
_SAMPLE = 24  # CPPNs, by which a population is judged
_STARTING = 3  # rows, which take as long as a node's start on a tile
_SCATTERING = 20  # operations, to store a row of lanes one by one


def _sweep(table: Floats, order: Any, start: int) -> Sweep:
    """`order` is (rounds, tiles, links), in columns of the (inputs, links) table."""
    padded = np.minimum(np.arange(-(-order.shape[2] // WIDTH) * WIDTH), order.shape[2] - 1)
    order = order.take(padded, axis=2)
    inputs = table.take(order, axis=1)
    varies = (inputs != inputs[:, :, :1]).any(axis=(1, 2, 3))
    tiles = np.ascontiguousarray(inputs.reshape(len(table), -1, len(padded)).swapaxes(0, 1))
    places = (start + order).astype(np.uint32).reshape(len(tiles), -1, WIDTH)
    return Sweep(tiles, varies, order.shape[1], places, (np.diff(places) == 1).all(axis=2))


def _as_listed(sources: Any) -> Any:
    """Return tiles that cover whole sources, and if they can an even share of them.

    The targets then repeat from tile to tile, and on a small grid so do the sources' columns.
    """
    links, targets = len(sources), int(np.count_nonzero(sources == sources[0]))
    most = max(1, 2 * TILE // targets)
    even = (n for n in range(most, most // 3, -1) if links % (n * targets) == 0)
    tile = min(links, TILE if targets > 16 * TILE else targets * next(even, most))
    order = np.arange(-(-links // tile) * tile)
    order[links:] -= tile
    return order.reshape(1, -1, tile)


def _along(coordinate: Floats) -> Any:
    """Return tiles with one value of a coordinate each, if all values have equally many links."""
    counts = np.unique_counts(coordinate).counts
    if len(counts) == 1 or counts.min() != counts.max() or counts[0] < 4 * WIDTH:
        return None
    rounds = -(-counts[0] // _WIDEST)
    tile = -(-counts[0] // (rounds * WIDTH)) * WIDTH
    order = np.argsort(coordinate, kind="stable").reshape(len(counts), -1)
    order = order.take(np.arange(rounds * tile), axis=1, mode="clip")
    return order.reshape(len(counts), rounds, tile).swapaxes(0, 1)


def _costs(sweep: Sweep) -> Any:
    """Return how often it computes a node that reads each set of inputs, and then what it adds."""
    changing = 2 ** np.arange(len(sweep.varies)) @ sweep.varies
    shares = np.where(np.arange(2 ** len(sweep.varies)) & changing, 1, 1 / sweep.period)
    rows = sweep.whole.size + _STARTING * len(sweep.tiles)
    return np.append(shares * rows, _SCATTERING * np.count_nonzero(~sweep.whole))


class Queries:
    """The CPPNs' inputs for consecutive links, the first of which is weight number `start`.

    `table` is (inputs, links), and its first `coordinates` rows are those of the links' ends.
    """

    def __init__(self, table: Floats, coordinates: int, sources: Any, start: int) -> None:
        self.table, self.coordinates, self.start = table, coordinates, start
        self.listed, self._painted = _sweep(table, _as_listed(sources), start), 0

    def __len__(self) -> int:
        return self.table.shape[1]

    @cached_property
    def _choice(self) -> tuple[list[Sweep], Any]:
        orders = map(_along, self.table[: self.coordinates])
        along = (_sweep(self.table, order, self.start) for order in orders if order is not None)
        sweeps = [self.listed, *along]
        return sweeps, np.array([*map(_costs, sweeps)])

    def quickest(self, cppns: Networks) -> Sweep:
        """Return the sweep that takes these CPPNs the fewest operations."""
        self._painted += cppns.genes.size
        if self._painted < _WORTH_SORTING or not TILE < len(self) <= _MOST_SORTED:
            return self.listed
        (sweeps, costs), (nodes, links, _, sizes) = self._choice, cppns.topology.wiring
        step = -(-len(cppns) // _SAMPLE)
        operations = operations_by_inputs(nodes, links, sizes, len(self.table), step)
        return sweeps[(costs @ np.append(operations, len(sizes[::step]))).argmin()]
