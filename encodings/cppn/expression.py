"""Painting a substrate: each link's weight is a CPPN's output at the coordinates of its ends."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from hybridneat.encodings.cppn.kernels.painting import Mapping, Sweep, paint
from hybridneat.encodings.cppn.kernels.phenotype import graph_networks
from hybridneat.encodings.cppn.sweeps import Queries
from hybridneat.plugins.encoding import Genomes, count
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.recycling import Recycler
from hybridneat.plugins.kernels.threads import in_parts
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.networks.layers import Links
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.networks.substrate import Substrate

_MOST_KEPT, _PIECE = 2**20, 2**16  # links


def check_finite(were_finite: bool) -> None:
    if not were_finite:
        raise SettingError(
            "A CPPN gave an output that is NaN or overflows. Use bounded functions, or ones that "
            "are defined for every input."
        )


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
        self._recycler = Recycler()

    @cached_property
    def _by_inputs(self) -> dict[int, list[tuple[int, Queries]]]:
        """The queries that it keeps, by the CPPNs' number of inputs."""
        return {}

    @property
    def outputs(self) -> int:
        return self.patterns * (1 + self.leo)

    def _queries(self, inputs: int, pieces: Iterable[Links]) -> Iterator[tuple[int, Queries]]:
        """For each run of links that one output paints: that output, and the CPPNs' inputs."""
        positions, start = self.substrate.positions.astype(np.float32).T, 0
        for source, target, pattern in pieces:
            ends = [positions.take(end, axis=1) for end in (source, target)]
            differences = [ends[1] - ends[0]] if self.differences else []
            table = np.vstack([*ends, *differences, np.full(len(source), self.bias, np.float32)])
            for a, b in pairwise([0, *(np.flatnonzero(np.diff(pattern)) + 1), len(pattern)]):
                own = table[:inputs, a:b]
                yield pattern[a], Queries(own, 2 * len(positions), source[a:b], start + a)
            start += len(source)

    def _all_queries(self, inputs: int) -> Iterable[tuple[int, Queries]]:
        """Those of a large substrate would take many times the memory of its weights."""
        if self.substrate.link_count > _MOST_KEPT:
            return self._queries(inputs, self.substrate.links_in_pieces(_PIECE))
        if inputs not in self._by_inputs:
            self._by_inputs[inputs] = list(self._queries(inputs, [self.substrate.links]))
        return self._by_inputs[inputs]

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
    def mapping(self) -> Mapping:
        dead_zone = self.substrate.dead_zone
        shift = dead_zone if self.substrate.rescale else 0.0
        return float(dead_zone), float(shift), self.limit / (1 - shift)

    def weights(self, genomes: Genomes) -> Floats:
        """Return (individuals, links) weights, in a new array."""
        inputs, outputs = self.check(genomes)
        patterns, links = outputs // (1 + self.leo), self.substrate.link_count
        weights, wired = self._recycler.empty(count(genomes), links), {}
        for pattern, queries in self._all_queries(inputs):
            if (first := pattern % patterns) not in wired:
                wired[first] = graph_networks(genomes, np.arange(first, outputs, patterns))
            cppns = wired[first]
            work = partial(self._paint, cppns, queries.quickest(cppns), weights)
            cost = (cppns.genes.shape[1] + 4) * len(queries) / 25
            check_finite(all(in_parts(work, len(weights), cost)))
        return weights

    def _paint(self, cppns: Networks, sweep: Sweep, out: Floats, rows: slice) -> bool:
        networks = *cppns.topology.rows(rows).wiring, cppns.genes[rows], cppns.topology.opcodes
        return paint(*networks, *sweep, self.mapping, out[rows])
