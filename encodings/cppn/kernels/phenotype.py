"""From graph genomes to networks that can run."""

from typing import Any, NamedTuple

import numpy as np

from hybridneat.encodings.cppn.kernels.structure import Genome
from hybridneat.encodings.cppn.layout import Records, arrays, function_name
from hybridneat.plugins.encoding import Genomes
from hybridneat.plugins.kernels.compiled import inlined, kernel
from hybridneat.plugins.kernels.pipeline import empty, zeros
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
    cell: Any  # by node: which cell of the memory keeps its value for the next step
    inputs: int  # the network's: a genome's further input is a constant, in the first node's slot
    memory: int


@inlined
def _list_incoming(genome: Genome, work: _Scratch) -> None:
    for node in range(genome.size.nodes):
        work.first_in[node] = _NO_LINK
        work.slot[node] = node + work.memory * (node >= work.inputs)
        work.slot[node] = work.slot[node] if node < genome.size.inputs else _UNPLACED
        work.cell[node] = _UNPLACED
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
            work.slot[node], work.order[placed] = genome.size.inputs + work.memory + placed, node
            placed, depth = placed + 1, depth - 1
            continue
        work.unvisited[node] = work.next_in[index]
        source = genome.links[index].source
        if work.slot[source] == _UNPLACED and genome.links[index].innovation > 0:
            depth += 1
            work.stack[depth], work.unvisited[source] = source, work.first_in[source]
    return placed


@inlined
def _place_remembered(genome: Genome, placed: int, work: _Scratch, kept: Any) -> int:
    """Place the sources of delayed links too, and note in `kept` the slots that memory keeps."""
    cells = visited = 0
    while visited < placed:
        index = work.first_in[work.order[visited]]
        while index != _NO_LINK:
            link = genome.links[index]
            if link.innovation < 0 and work.cell[link.source] == _UNPLACED:
                placed = _place(genome, link.source + 0, placed, work)
                work.cell[link.source], kept[cells] = cells, work.slot[link.source]
                cells += 1
            index = work.next_in[index]
        visited += 1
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
            source, delayed = genome.links[index].source, genome.links[index].innovation < 0
            links[written].source = (
                work.inputs + work.cell[source] if delayed else work.slot[source]
            )
            links[written].gene, weights[written] = written, genome.links[index].weight
            written, index = written + 1, work.next_in[index]
        node.last, node.function = written, _intern(codes, gene.function)
        node.bias, node.response = gene.bias, gene.response


@kernel
def _wire(
    nodes: Records,
    links: Records,
    sizes: Records,
    wanted: Any,
    inputs: int,
    memory: int,
    wired_links: Any,
    weights: Any,
) -> Any:
    count, most_nodes, most_links = len(sizes), nodes.shape[1], links.shape[1]
    wired_nodes = zeros((count, most_nodes - sizes[0].inputs), NODE)
    outputs, placed = zeros((count, len(wanted) + memory), np.uint32), zeros(count, np.uint32)
    codes = zeros(_MOST_FUNCTIONS, np.int64)
    by_node = empty((6, most_nodes), np.int32)
    by_link = empty(most_links, np.int32)
    work = _Scratch(
        by_node[0],
        by_link,
        by_node[1],
        by_node[2],
        by_node[3],
        by_node[4],
        by_node[5],
        inputs,
        memory,
    )
    for row in range(count):
        genome = Genome(nodes[row], links[row], sizes[row])
        _list_incoming(genome, work)
        for index, output in enumerate(wanted):
            placed[row] = _place(genome, genome.size.inputs + output, placed[row] + 0, work)
            outputs[row, index] = work.slot[genome.size.inputs + output]
        if memory:
            placed[row] = _place_remembered(
                genome, placed[row] + 0, work, outputs[row][len(wanted) :]
            )
        _emit(genome, work, wired_nodes[row][: placed[row]], wired_links[row], weights[row], codes)
    return wired_nodes, outputs, placed, codes


def _most_remembered(genomes: Genomes) -> int:
    """Return the most nodes that any genome's delayed links read."""
    links = genomes["links"]
    rows, columns = np.nonzero((links["innovation"] < 0) & (links["enabled"] > 0))
    read = np.zeros(genomes["nodes"].shape, bool)
    read[rows, links["source"][rows, columns]] = True
    return int(read.sum(axis=1).max())


def graph_networks(genomes: Genomes, outputs: Any, bias: float | None = None) -> Networks:
    """Return the genomes' own networks, pruned to what feeds the `outputs` (an index array).

    With a `bias`, their last input is a constant of that value.
    """
    inputs = genomes["sizes"].item(0)[2] - (bias is not None)
    # Links are sorted, so a genome with a delayed one starts with it.
    memory = _most_remembered(genomes) if (genomes["links"]["innovation"][:, :1] < 0).any() else 0
    # numpy asks for huge pages, and numba does not.
    links, weights = (np.zeros(genomes["links"].shape, kind) for kind in (LINK, np.float32))
    nodes, slots, sizes, codes = _wire(*arrays(genomes), outputs, inputs, memory, links, weights)
    wiring, names = (
        Wiring(nodes, links, slots, sizes),
        tuple(map(function_name, codes[codes > 0].tolist())),
    )
    if bias is not None:
        constant = np.zeros((len(weights), 1), NODE)
        constant["function"], constant["bias"], names = len(names), bias, (*names, "identity")
        wiring = wiring._replace(nodes=np.hstack([constant, wiring.nodes]), sizes=wiring.sizes + 1)
    return Networks(Topology(wiring, inputs, names, memory), weights, None)
