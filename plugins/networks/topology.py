"""The wiring of some networks, with the functions that it names."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.functions import Function
from hybridneat.plugins.kernels.lanes import WIDTH
from hybridneat.plugins.kernels.opcodes import opcodes
from hybridneat.plugins.kernels.threads import ALL
from hybridneat.plugins.kernels.tiles import Patterns, activate_many
from hybridneat.plugins.kernels.wiring import LINK, NODE, Floats, Wiring, activate_few
from hybridneat.plugins.registry import register

_LEAST_DEVIATION = 0.01  # so that an input that has hardly varied yet is not blown up


class Normaliser(NamedTuple):
    """What is known of the inputs that networks have met."""

    samples: float
    mean: NDArray[np.float64]
    variance: NDArray[np.float64]

    @property
    def scale(self) -> NDArray[np.float64]:
        return 1 / np.sqrt(self.variance + _LEAST_DEVIATION**2)

    @classmethod
    def of(cls, sums: NDArray[np.float64]) -> Normaliser:
        """Read (3, inputs) sums of the inputs' powers: their count, their sum and their squares."""
        mean = sums[1] / sums[0]
        return cls(float(sums[0, 0]), mean, np.maximum(sums[2] / sums[0] - mean**2, 0))

    @property
    def sums(self) -> NDArray[np.float64]:
        return self.samples * np.array(
            [np.ones_like(self.mean), self.mean, self.variance + self.mean**2]
        )


class Graph(NamedTuple):
    """One topology as flat lists. Its slots are the inputs and then the nodes, with no memory."""

    inputs: int
    nodes: NDArray[Any]  # NODE, in which `first` and `last` do not count
    source: NDArray[Any]  # by link, in the order of their targets
    target: NDArray[Any]
    gene: NDArray[Any]
    delayed: NDArray[np.bool_]  # whether it reads its source's value of the step before
    outputs: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Topology:
    """Everything about some networks but their weights.

    To the kernels, a state is more inputs and more outputs. So the slots are the inputs, the
    `memory`, and then the nodes, and the wiring's outputs end with the next step's memory.

    Attributes:
        normaliser: the statistics that its first nodes apply to the inputs, if they do.
    """

    wiring: Wiring
    inputs: int
    function_names: tuple[str, ...]
    memory: int = 0
    normaliser: Normaliser | None = None

    @classmethod
    def of(cls, graph: Graph, function_names: tuple[str, ...]) -> Topology:
        inputs, nodes, links = graph.inputs, graph.nodes.copy(), np.zeros(len(graph.gene), LINK)
        kept, cell = np.unique(graph.source[graph.delayed], return_inverse=True)

        def slots(numbers: NDArray[Any]) -> NDArray[np.uint32]:
            return (numbers + len(kept) * (numbers >= inputs)).astype(np.uint32)

        links["source"], links["gene"] = slots(graph.source), graph.gene
        links["source"][graph.delayed] = inputs + cell
        bounds = np.searchsorted(graph.target, inputs + np.arange(len(nodes) + 1))
        nodes["first"], nodes["last"] = bounds[:-1], bounds[1:]
        outputs, sizes = (
            slots(np.concatenate([graph.outputs, kept])),
            np.array([len(nodes)], np.uint32),
        )
        return cls(
            Wiring(nodes[None], links[None], outputs[None], sizes),
            inputs,
            function_names,
            len(kept),
        )

    def graph(self) -> Graph:
        """Return the first network's, as `of` takes it."""
        nodes = self.wiring.nodes[0, : self.wiring.sizes[0]]
        links = self.wiring.links[0, : nodes["last"].max()]
        source, outputs = links["source"].astype(int), self.wiring.outputs[0].astype(int)
        delayed = (source >= self.inputs) & (source < self.inputs + self.memory)
        source[delayed] = outputs[self.outputs + source[delayed] - self.inputs]
        source, outputs = (
            s - self.memory * (s >= self.inputs) for s in (source, outputs[: self.outputs])
        )
        target = np.repeat(self.inputs + np.arange(len(nodes)), nodes["last"] - nodes["first"])
        return Graph(self.inputs, nodes, source, target, links["gene"], delayed, outputs)

    @property
    def outputs(self) -> int:
        return self.wiring.outputs.shape[1] - self.memory

    @cached_property
    def functions(self) -> tuple[Function, ...]:
        return tuple(map(register.function.get, self.function_names))

    @cached_property
    def opcodes(self) -> NDArray[Any]:
        return opcodes(*self.functions)

    @property
    def is_shared(self) -> bool:
        """Whether all its networks have the same wiring."""
        return len(self.wiring.sizes) == 1

    def run(self, genes: Floats, patterns: Patterns, out: Floats, rows: slice) -> None:
        """Fill these rows of `out`, which is (networks, outputs, patterns)."""
        networks = *self.rows(rows).wiring, genes[rows], self.opcodes
        if patterns.count <= WIDTH:
            out[rows] = activate_few(*networks, patterns.values)
        else:
            activate_many(*networks, *patterns.tiled, out[rows])

    def rows(self, rows: Any) -> Topology:
        """Return the topology of the networks that a slice or an index array picks."""
        if self.is_shared or rows is ALL:
            return self
        part = replace(self, wiring=Wiring(*(a[rows] for a in self.wiring)))
        vars(part).update(functions=self.functions, opcodes=self.opcodes)
        return part

    def normalised(self, normaliser: Normaliser, gene_of_one: int) -> Topology:
        """Return it with a first node for each input, which the other nodes read in its place."""
        (nodes, links, outputs, sizes), inputs = self.wiring, self.inputs
        first, own = inputs + self.memory, np.arange(inputs)
        new_nodes, new_links = (
            np.zeros((len(sizes), inputs), NODE),
            np.zeros((len(sizes), inputs), LINK),
        )
        new_nodes["first"], new_nodes["last"], new_nodes["function"] = (
            own,
            own + 1,
            len(self.function_names),
        )
        new_nodes["bias"], new_nodes["response"] = (
            -normaliser.mean * normaliser.scale,
            normaliser.scale,
        )
        new_links["source"], new_links["gene"] = own, gene_of_one
        nodes, links = np.hstack([new_nodes, nodes]), np.hstack([new_links, links])
        for bound in ("first", "last"):
            nodes[bound][:, inputs:] += inputs

        def moved(slots: NDArray[Any]) -> NDArray[np.uint32]:
            return (slots + first * (slots < inputs) + inputs * (slots >= first)).astype(np.uint32)

        links["source"][:, inputs:] = moved(links["source"][:, inputs:])
        wiring = Wiring(nodes, links, moved(outputs), sizes + np.uint32(inputs))
        return Topology(wiring, inputs, (*self.function_names, "identity"), self.memory, normaliser)

    def __getstate__(self) -> dict[str, Any]:
        # The functions travel, since a worker may lack the registration. Opcodes are addresses.
        state = {**vars(self), "functions": self.functions}
        state.pop("opcodes", None)
        return state
