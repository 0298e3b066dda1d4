"""ES-HyperNEAT (Risi and Stanley 2012), in which a CPPN also says where the hidden neurons are."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from hybridneat.encodings.cppn.encoding import CPPNEncoding
from hybridneat.encodings.cppn.expression import check_finite
from hybridneat.encodings.cppn.kernels import discovery
from hybridneat.encodings.cppn.kernels.packing import sort_links
from hybridneat.encodings.cppn.kernels.phenotype import graph_networks
from hybridneat.encodings.cppn.layout import LINK_GENE, SIZES, blank_nodes, function_code
from hybridneat.encodings.cppn.neat import NEATEncoding
from hybridneat.encodings.cppn.space import Space, Tree
from hybridneat.plugins.encoding import Genomes
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.threads import in_parts
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.networks.substrate import Substrate
from hybridneat.plugins.settings import setting

_MOST_CELLS = 2**16
_OF_THE_SEARCH = (
    *("initial_depth", "max_depth", "iteration_level", "most_links", "recurrent_links"),
    *("division_threshold", "variance_threshold", "band_threshold"),
)


def _placed(genome: Genomes, space: Space) -> Any:
    """Return the graph of a discovered genome, with the flow along the last axis of each place."""
    import networkx as nx

    graph, (nodes, links, inputs, outputs) = nx.DiGraph(), genome["sizes"][0].item()
    axes = [*np.delete(np.arange(space.axes), space.axis), space.axis]
    graph.graph["axes"] = ["xyz"[axis] for axis in axes]
    for index, node in enumerate(genome["nodes"]["id"][0, :nodes].tolist()):
        role = "input" if index < inputs else "output" if index < inputs + outputs else "hidden"
        graph.add_node(index, role=role, place=tuple(space.place(node)[axes].tolist()))
    for innovation, source, target, weight, *_ in genome["links"][0, :links].tolist():
        graph.add_edge(source, target, weight=weight, delayed=innovation < 0)
    return graph


class EvolvableEncoding(CPPNEncoding):
    """A CPPN places hidden neurons where its pattern varies, and links them (ES-HyperNEAT).

    Of the substrate it keeps the inputs, the outputs, the bias, the functions, the dead zone and
    `fan_in`. The thresholds apply to weights.
    """

    fixed_substrate: ClassVar[bool] = False
    paints_alone: ClassVar[bool] = False
    expression_settings: ClassVar[tuple[str, ...]] = (
        CPPNEncoding.expression_settings + _OF_THE_SEARCH
    )
    initial_depth: int = setting(2, "Space is always halved this often along each axis.", ge=0)
    max_depth: int | None = setting(
        None, "And at most this often: 3 in a plane, else 2.", ge=1, le=16
    )
    division_threshold: float = setting(0.03, "A cell with more variance is divided.", ge=0)
    variance_threshold: float = setting(0.03, "A cell with more is searched in its parts.", ge=0)
    band_threshold: float = setting(0.3, "A link must differ so much from both sides.", ge=0)
    iteration_level: int = setting(
        1, "Rounds of links from hidden neurons to others.", ge=0, le=100
    )
    most_links: int = setting(5000, "The search for neurons ends at so many links.", ge=1, le=10**6)
    recurrent_links: bool | None = setting(
        None, "Whether links may run backwards; by default, if the substrate has memory."
    )

    def check_settings(self) -> None:
        super().check_settings()
        if self.max_depth is not None and self.initial_depth > self.max_depth:
            raise SettingError("initial_depth is above max_depth: lower it, or raise that.")
        if self._depth * self.space.axes > np.log2(_MOST_CELLS):
            raise SettingError(
                f"A depth of {self._depth} along {self.space.axes} axes gives more than "
                f"{_MOST_CELLS:,} cells. Lower max_depth and initial_depth."
            )

    @cached_property
    def space(self) -> Space:
        return Space.of(self.substrate)

    @cached_property
    def canvas(self) -> Substrate:  # type: ignore[override]
        ends, own = [self.space.inputs[:1], self.space.outputs[:1]], self.substrate
        return Substrate(ends, dead_zone=own.dead_zone, rescale=own.rescale)

    @property
    def _depth(self) -> int:
        return self.max_depth or max(self.initial_depth, 3 if self.space.axes == 2 else 2)

    @cached_property
    def _tree(self) -> Tree:
        return Tree.of(self.space, self._depth)

    def _rules(self, cppn_inputs: int) -> discovery.Rules:
        recurrent = (
            self.substrate.has_memory if self.recurrent_links is None else self.recurrent_links
        )
        return discovery.Rules(
            len(self.space.inputs),
            len(self.space.outputs),
            self.initial_depth,
            self.division_threshold,
            self.variance_threshold,
            self.band_threshold,
            self.iteration_level,
            self.most_links,
            recurrent,
            cppn_inputs,
            self.cppn_differences,
            self.cppn_bias,
            self.painter.mapping,
        )

    def discover(self, genomes: Genomes) -> Genomes:
        """Return the networks that these CPPNs find, as genomes of the encoding 'neat'."""
        inputs, outputs = self.painter.check(genomes)
        cppns = graph_networks(genomes, np.arange(outputs))
        fixed = cppns.topology.opcodes, self._tree, self._rules(inputs)

        def work(rows: slice) -> Any:
            return discovery.discover(*cppns.topology.rows(rows).wiring, cppns.genes[rows], *fixed)

        parts = in_parts(work, len(cppns), 100 * len(self._tree.point))
        neurons, found = ([array for part in parts for array in part[n]] for n in (0, 1))
        check_finite(all(finite for _, _, finite in parts))
        links = np.zeros((len(found), max(1, *map(len, found))), LINK_GENE)

        def sort(rows: slice) -> None:
            for row, own in zip(links[rows], found[rows], strict=True):
                sort_links(own, row)

        in_parts(sort, len(found), 10 * links.shape[1])
        sizes, shape = (
            np.zeros(len(found), SIZES),
            (len(self.space.inputs), len(self.space.outputs)),
        )
        sizes["inputs"], sizes["outputs"] = shape
        sizes["nodes"], sizes["links"] = (
            np.add([*map(len, neurons)], sum(shape)),
            [*map(len, found)],
        )
        return {
            "nodes": self._nodes(np.concatenate(neurons), links, sizes),
            "links": links,
            "sizes": sizes,
        }

    def _nodes(self, hidden: Any, links: Any, sizes: Any) -> Any:
        substrate, inputs, width = self.substrate, len(self.space.inputs), sizes["nodes"].max()
        nodes, first = blank_nodes(len(sizes), inputs, width - inputs), inputs + substrate.outputs
        used = np.arange(width) < sizes["nodes"][:, None]
        nodes["id"][:, first:][used[:, first:]] = hidden - inputs
        nodes["function"][:, inputs:first] = function_code(substrate.output_activation)
        nodes["function"][:, first:] = function_code(substrate.hidden_functions[0])
        if substrate.fan_in:
            targets = links["target"] + width * np.arange(len(sizes))[:, None]
            fan_in = np.bincount(targets[links["enabled"] > 0], minlength=nodes.size)
            nodes["response"] = substrate.response(fan_in).reshape(nodes.shape)
        nodes[~used] = 0
        return nodes

    def express(self, genomes: Genomes) -> Networks:
        outputs = np.arange(self.substrate.outputs)
        return graph_networks(self.discover(genomes), outputs, self.substrate.bias)

    def neurons(self, genome: Genomes) -> Any:
        return _placed(self.discover(genome), self.space)


class DiscoveredEncoding(NEATEncoding):
    """The networks that ES-HyperNEAT found, with each weight a gene. They grow no further."""

    add_node_probability: ClassVar[float] = 0.0  # type: ignore[misc]
    add_link_probability: ClassVar[float] = 0.0  # type: ignore[misc]

    def __init__(self, substrate: Substrate, **settings: Any) -> None:
        super().__init__(substrate, **settings)
        vars(self).update(add_node_probability=0.0, add_link_probability=0.0)

    def neurons(self, genome: Genomes) -> Any:
        return _placed(genome, Space.of(self.substrate))

    def graph(self, genome: Genomes) -> Any:
        return None
