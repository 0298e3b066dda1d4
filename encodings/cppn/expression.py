"""Painting a substrate: each link's weight is a CPPN's output at the coordinates of its ends."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from hybridneat.encodings.cppn.kernels.phenotype import graph_networks
from hybridneat.plugins.encoding import Genomes, count
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.compiled import inlined, kernel
from hybridneat.plugins.kernels.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    at_most,
    load,
    spread,
    store,
    where,
)
from hybridneat.plugins.kernels.pipeline import zeros
from hybridneat.plugins.kernels.threads import in_parts
from hybridneat.plugins.kernels.tiles import TILE
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.networks.layers import Links
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.networks.substrate import Substrate

_MOST_KEPT, _PIECE = 2**20, 2**16  # links


@inlined
def weight_of(output: Lanes, dead_zone: float, shift: float, scale: float) -> Lanes:
    size = (at_most(abs(output), 1) - shift) * scale
    return where(abs(output) > dead_zone, where(output < 0, -size, size), 0)


@kernel
def _outputs_to_weights(outputs: Floats, dead_zone: float, shift: float, scale: float) -> bool:
    """Turn a flat array of outputs into weights, in place. Returns whether all were finite."""
    whole, spoilt = len(outputs) // WIDTH, spread(0)
    rest = zeros(WIDTH, np.float32)
    for lane in range(len(outputs) - whole * WIDTH):
        rest[lane] = outputs[whole * WIDTH + lane]
    for values, rows in ((outputs, whole), (rest, 1)):
        for row in range(rows):
            output = load(values, row)
            spoilt = where(abs(output) < 1e30, spoilt, 1)
            store(values, row, weight_of(output, dead_zone, shift, scale))
    for lane in range(len(outputs) - whole * WIDTH):
        outputs[whole * WIDTH + lane] = rest[lane]
    return not any_lane(spoilt)


def check_finite(were_finite: bool) -> None:
    if not were_finite:
        raise SettingError(
            "A CPPN gave an output that is NaN or overflows. Use bounded functions, or ones that "
            "are defined for every input."
        )


def _tile(sources: Any) -> int:
    """Return a number of links that covers whole sources, and if it can an even share of them.

    The targets then repeat from tile to tile, and on a grid so do the sources' columns. CPPN nodes
    that depend on nothing else are computed once.
    """
    targets = int(np.count_nonzero(sources == sources[0]))
    if targets > 16 * TILE:
        return TILE
    most = max(1, 2 * TILE // targets)
    even = (n for n in range(most, most // 3, -1) if len(sources) % (n * targets) == 0)
    return targets * next(even, most)


class Painter:
    """Queries CPPNs for the weights of one substrate.

    Their inputs are the source's coordinates, the target's, optionally the differences, and last
    the bias. A CPPN with one input fewer gets no bias; one with a single output paints every layer.
    With `leo`, a second set of outputs says which links are expressed.
    """

    def __init__(
        self, substrate: Substrate, *, bias: float, limit: float, differences: bool, leo: bool
    ) -> None:
        self.substrate, self.bias, self.limit = substrate, bias, limit
        self.differences, self.leo = differences, leo
        self.inputs = substrate.dimensions * (2 + differences) + 1
        self.patterns = substrate.patterns

    @property
    def outputs(self) -> int:
        return self.patterns * (1 + self.leo)

    def _queries(self, links: Links) -> Iterator[tuple[int, Floats, int]]:
        """For each run of links that one output paints: that output, (inputs, links), a tile."""
        source, target, pattern = links
        ends = [self.substrate.positions.astype(np.float32).T[:, end] for end in (source, target)]
        differences = [ends[1] - ends[0]] if self.differences else []
        table = np.vstack([*ends, *differences, np.full(len(source), self.bias, np.float32)])
        for a, b in pairwise([0, *(np.flatnonzero(np.diff(pattern)) + 1), len(pattern)]):
            yield pattern[a], np.ascontiguousarray(table[:, a:b]), _tile(source[a:b])

    @cached_property
    def _kept_queries(self) -> list[tuple[int, Floats, int]]:
        return list(self._queries(self.substrate.links))

    def _all_queries(self) -> Iterable[tuple[int, Floats, int]]:
        """Those of a large substrate would take many times the memory of its weights."""
        if self.substrate.link_count <= _MOST_KEPT:
            return self._kept_queries
        return chain.from_iterable(map(self._queries, self.substrate.links_in_pieces(_PIECE)))

    def check(self, genomes: Genomes) -> tuple[int, int]:
        """Return the CPPNs' numbers of inputs and outputs, or raise SettingError."""
        _, _, inputs, outputs = genomes["sizes"].item(0)
        if inputs not in (self.inputs, self.inputs - 1) or outputs not in (
            self.outputs,
            1 + self.leo,
        ):
            raise SettingError(
                f"The CPPN has {inputs} inputs and {outputs} outputs, but this substrate needs "
                f"num_inputs = {self.inputs} and num_outputs = {self.outputs}."
            )
        return inputs, outputs

    @property
    def mapping(self) -> tuple[float, float, float]:
        """The arguments of `weight_of` after the output."""
        dead_zone = self.substrate.dead_zone
        shift = dead_zone if self.substrate.rescale else 0.0
        return dead_zone, shift, self.limit / (1 - shift)

    def weights(self, genomes: Genomes) -> Floats:
        """Return (individuals, links) weights, in a new array."""
        inputs, outputs = self.check(genomes)
        patterns, links, start = outputs // (1 + self.leo), self.substrate.link_count, 0
        weights, wired = np.empty((count(genomes), links), np.float32), {}
        for pattern, queries, tile in self._all_queries():
            if (first := pattern % patterns) not in wired:
                wired[first] = graph_networks(genomes, np.arange(first, outputs, patterns))
            cppns, columns = wired[first], weights[:, start : start + queries.shape[1]]
            paint = partial(self._paint, cppns, queries[:inputs], tile, columns)
            in_parts(paint, len(weights), (cppns.genes.shape[1] + 4) * queries.shape[1] / 25)
            start += queries.shape[1]
        return weights

    def _paint(self, cppns: Networks, queries: Floats, tile: int, out: Floats, rows: slice) -> None:
        direct = out.flags.c_contiguous and not self.leo
        own, out = cppns[rows], out[rows]
        shape = len(own), 1 + self.leo, queries.shape[1]
        values = out.reshape(shape) if direct else np.empty(shape, np.float32)
        own.topology.run(own.genes, queries, tile, values, slice(None))
        weights = np.ascontiguousarray(values[:, 0])
        check_finite(_outputs_to_weights(weights.ravel(), *self.mapping))
        if not direct:
            out[:] = np.where(values[:, 1] > 0, weights, 0) if self.leo else weights
