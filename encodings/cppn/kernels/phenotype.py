"""From graph genomes to networks that can run."""

from typing import Any, NamedTuple

import numpy as np

from hybridneat.encodings.cppn.kernels.structure import Genome
from hybridneat.encodings.cppn.layout import Records, arrays, function_name
from hybridneat.plugins.encoding import Genomes
from hybridneat.plugins.kernels.compiled import inlined, kernel
from hybridneat.plugins.kernels.wiring import LINK, NODE, Wiring
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.networks.topology import Topology

_NO_LINK, _UNPLACED, _MOST_FUNCTIONS = -1, -1, 256


class _Scratch(NamedTuple):
    first_in: Any  # by node: one of its enabled incoming links, which leads on to the others
    next_in: Any  # by link
    unvisited: Any  # by node: the next incoming link that the search will follow
    slot: Any  # by node: where its value will be
    stack: Any
    order: Any  # the nodes in the order of their slots


@inlined
def _list_incoming(genome: Genome, work: _Scratch) -> None:
    for node in range(genome.size.nodes):
        work.first_in[node] = _NO_LINK
        work.slot[node] = node if node < genome.size.inputs else _UNPLACED
    for index in range(genome.size.links):
        link = genome.links[index]
        if link.enabled:
            work.next_in[index] = work.first_in[link.target]
            work.first_in[link.target] = index


@inlined
def _place(genome: Genome, root: int, placed: int, work: _Scratch) -> int:
    """Give slots to `root` and all that feeds it, sources first. Returns the nodes placed."""
    depth = 0 if work.slot[root] == _UNPLACED else -1
    work.stack[0], work.unvisited[root] = root, work.first_in[root]
    while depth >= 0:
        node = work.stack[depth]
        index = work.unvisited[node]
        if index == _NO_LINK:
            work.slot[node], work.order[placed] = genome.size.inputs + placed, node
            placed, depth = placed + 1, depth - 1
            continue
        work.unvisited[node] = work.next_in[index]
        source = genome.links[index].source
        if work.slot[source] == _UNPLACED:
            depth += 1
            work.stack[depth], work.unvisited[source] = source, work.first_in[source]
    return placed


@inlined
def _intern(codes: Any, code: int) -> int:
    """Return the place of a function's code in a zero-terminated table, adding it if new."""
    for index in range(len(codes)):
        if codes[index] == code or codes[index] == 0:
            codes[index] = code
            return index
    raise ValueError("A population may use at most 256 different functions.")


@inlined
def _emit(genome: Genome, work: _Scratch, nodes: Any, links: Any, weights: Any, codes: Any) -> None:
    written = 0
    for place in range(len(nodes)):
        gene, node = genome.nodes[work.order[place]], nodes[place]
        node.first, index = written, work.first_in[work.order[place]]
        while index != _NO_LINK:
            links[written].source = work.slot[genome.links[index].source]
            links[written].gene, weights[written] = written, genome.links[index].weight
            written, index = written + 1, work.next_in[index]
        node.last, node.function = written, _intern(codes, gene.function)
        node.bias, node.response = gene.bias, gene.response


@kernel
def _wire(nodes: Records, links: Records, sizes: Records, wanted: Any) -> Any:
    count, most_nodes, most_links = len(sizes), nodes.shape[1], links.shape[1]
    wired_nodes = np.zeros((count, most_nodes - sizes[0].inputs), NODE)
    wired_links = np.zeros((count, most_links), LINK)
    weights = np.zeros((count, most_links), np.float32)
    outputs, placed = np.empty((count, len(wanted)), np.uint32), np.zeros(count, np.uint32)
    codes = np.zeros(_MOST_FUNCTIONS, np.int64)
    by_node = np.empty((5, most_nodes), np.int32)
    by_link = np.empty(most_links, np.int32)
    work = _Scratch(by_node[0], by_link, by_node[1], by_node[2], by_node[3], by_node[4])
    for row in range(count):
        genome = Genome(nodes[row], links[row], sizes[row])
        _list_incoming(genome, work)
        for index, output in enumerate(wanted):
            placed[row] = _place(genome, genome.size.inputs + output, placed[row], work)
            outputs[row, index] = work.slot[genome.size.inputs + output]
        _emit(genome, work, wired_nodes[row][: placed[row]], wired_links[row], weights[row], codes)
    return wired_nodes, wired_links, outputs, placed, weights, codes[: codes.argmin()]


def graph_networks(genomes: Genomes, outputs: Any) -> Networks:
    """Return the genomes' own networks, pruned to what feeds the `outputs` (an index array)."""
    *wiring, weights, codes = _wire(*arrays(genomes), outputs)
    names = tuple(map(function_name, codes.tolist()))
    inputs = genomes["sizes"].item(0)[2]
    return Networks(Topology(Wiring(*wiring), inputs, names), weights, None)
