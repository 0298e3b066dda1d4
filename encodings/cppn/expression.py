"""Painting a substrate: each link's weight is a CPPN's output at the coordinates of its ends."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from hybridneat.encodings.cppn.phenotype import graph_networks
from hybridneat.plugins.compiled import kernel
from hybridneat.plugins.encoding import Genomes
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.substrate import Substrate
from hybridneat.plugins.wiring import Floats, activate


@kernel
def _outputs_to_weights(outputs: Floats, dead_zone: Any, shift: Any, scale: Any) -> bool:
    """Turn row 0 of each (1 or 2, links) block into weights. A row 1 says which links exist.

    Returns whether all weights are finite.
    """
    zero, finite = np.float32(0), True
    for block in outputs:
        values = block[0]
        for link in range(len(values)):
            size = abs(values[link])
            finite &= size < np.float32(1e30)
            weight = np.copysign((size - shift) * scale, values[link])
            values[link] = weight if size > dead_zone else zero
        if len(block) > 1:
            for link in range(len(values)):
                values[link] = values[link] if block[1, link] > 0 else zero
    return finite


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

    @cached_property
    def patterns(self) -> int:
        return int(self.substrate.links.pattern.max()) + 1

    @property
    def outputs(self) -> int:
        return self.patterns * (1 + self.leo)

    @cached_property
    def _queries(self) -> list[tuple[int, Floats]]:
        """For each run of links that one output paints: that output, and (inputs, links)."""
        source, target, pattern = self.substrate.links
        ends = [self.substrate.positions.astype(np.float32).T[:, end] for end in (source, target)]
        differences = [ends[1] - ends[0]] if self.differences else []
        table = np.vstack([*ends, *differences, np.full(len(source), self.bias, np.float32)])
        bounds = [0, *(np.flatnonzero(np.diff(pattern)) + 1), len(pattern)]
        return [(pattern[a], np.ascontiguousarray(table[:, a:b])) for a, b in pairwise(bounds)]

    def check(self, genomes: Genomes) -> tuple[int, int]:
        """Return the CPPNs' numbers of inputs and outputs, or raise SettingError."""
        _, _, inputs, outputs = genomes["sizes"][0].item()
        if inputs not in (self.inputs, self.inputs - 1) or outputs not in (
            self.outputs,
            1 + self.leo,
        ):
            raise SettingError(
                f"The CPPN has {inputs} inputs and {outputs} outputs, but this substrate needs "
                f"num_inputs = {self.inputs} and num_outputs = {self.outputs}."
            )
        return inputs, outputs

    def weights(self, genomes: Genomes) -> Floats:
        """Return (individuals, links) weights, in a new array."""
        inputs, outputs = self.check(genomes)
        patterns, dead_zone = outputs // (1 + self.leo), self.substrate.dead_zone
        shift = dead_zone if self.substrate.rescale else 0.0
        mapping = tuple(map(np.float32, (dead_zone, shift, self.limit / (1 - shift))))
        parts = []
        for pattern, queries in self._queries:
            cppns = graph_networks(genomes, np.arange(pattern % patterns, outputs, patterns))
            topology = cppns.topology
            values = activate(*topology.wiring, cppns.genes, topology.opcodes, queries[:inputs])
            if not _outputs_to_weights(values, *mapping):
                raise SettingError(
                    "A CPPN gave an output that is NaN or overflows. Use bounded functions, or "
                    "ones that are defined for every input."
                )
            parts.append(values[:, 0])
        return np.ascontiguousarray(parts[0]) if len(parts) == 1 else np.hstack(parts)
