"""From graph genomes to networks that can run."""

from typing import Any, NamedTuple

import numpy as np

from hybridneat.encodings.cppn.kernels.structure import Genome
from hybridneat.encodings.cppn.layout import Records, arrays, function_name
from hybridneat.plugins.encoding import Genomes
from hybridneat.plugins.kernels.compiled import inlined, kernel
from hybridneat.plugins.kernels.pipeline import empty, zeros
from hybridneat.plugins.kernels.threads import in_parts
from hybridneat.plugins.kernels.wiring import LINK, NODE, Wiring
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.networks.topology import Topology

_UNPLACED, _MOST_FUNCTIONS = -1, 256
_INCOMING = np.dtype([("source", "u4"), ("weight", "f4"), ("delayed", "?")], align=True)
_VISIT = np.dtype(
    [
        ("first", "u4"),  # a node's enabled incoming links are first..last-1
        ("last", "u4"),
        ("unvisited", "u4"),  # the next of them that the search will follow
        ("slot", "i4"),  # where its value will be
        ("cell", "i4"),  # which cell of the memory keeps that for the next step
    ],
    align=True,
)


class _Scratch(NamedTuple):
    incoming: Any  # _INCOMING, target by target
    visits: Any  # _VISIT, by node
    stack: Any
    order: Any  # the nodes in the order of their slots
    inputs: int  # the network's: a genome's further input is a constant, in the first node's slot
    memory: int


@inlined
def _list_incoming(genome: Genome, work: _Scratch) -> None:
    """Each node's are listed from the genome's last link back, which is the order of its sum."""
    visits, links, listed = work.visits[: genome.size.nodes], genome.links[: genome.size.links], 0
    for node, visit in enumerate(visits):
        slot = node + work.memory * (node >= work.inputs)
        visit.slot = slot if node < genome.size.inputs else _UNPLACED
        visit.last, visit.cell = 0, _UNPLACED
    for link in links:
        visits[link.target].last += link.enabled > 0
    for visit in visits:
        listed += visit.last
        visit.first = visit.last = listed
    for link in links:
        if link.enabled:
            visits[link.target].first -= 1
            own = work.incoming[visits[link.target].first]
            own.source, own.weight, own.delayed = link.source, link.weight, link.innovation < 0
    for visit in visits:
        visit.unvisited = visit.first


@inlined
def _place(root: int, placed: int, first_slot: int, work: _Scratch) -> int:
    """Give slots to `root` and all that feeds it, sources first. Returns the nodes placed."""
    depth, work.stack[0] = 0 if work.visits[root].slot == _UNPLACED else -1, root
    while depth >= 0:
        visit = work.visits[work.stack[depth]]
        for index in range(visit.unvisited, visit.last):
            link = work.incoming[np.uint64(index)]
            if work.visits[link.source].slot == _UNPLACED and not link.delayed:
                visit.unvisited, work.stack[depth + 1], depth = index + 1, link.source, depth + 1
                break
        else:
            visit.slot, work.order[placed] = first_slot + placed, work.stack[depth]
            placed, depth = placed + 1, depth - 1
    return placed


@inlined
def _place_remembered(placed: int, first_slot: int, work: _Scratch, kept: Any) -> int:
    """Place the sources of delayed links too, and note in `kept` the slots that memory keeps."""
    cells = visited = 0
    while visited < placed:
        visit = work.visits[work.order[visited]]
        for link in work.incoming[visit.first : visit.last]:
            source = work.visits[link.source]
            if link.delayed and source.cell == _UNPLACED:
                placed = _place(link.source + 0, placed, first_slot, work)
                source.cell, kept[cells], cells = cells, source.slot, cells + 1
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
def _emit(genome: Genome, work: _Scratch, nodes: Any, links: Any, weights: Any) -> None:
    written = np.uint64(0)
    for place, node in enumerate(nodes):
        gene, visit = genome.nodes[work.order[place]], work.visits[work.order[place]]
        node.first = written
        for link in work.incoming[visit.first : visit.last]:
            source, wired = work.visits[link.source], links[written]
            wired.source = work.inputs + source.cell if link.delayed else source.slot
            wired.gene, weights[written], written = written, link.weight, written + np.uint64(1)
        node.last, node.function = written, gene.function
        node.bias, node.response = gene.bias, gene.response


@kernel
def _wire(
    wanted: Any,
    inputs: int,
    nodes: Records,
    links: Records,
    sizes: Records,
    wired_nodes: Any,
    wired_links: Any,
    outputs: Any,
    placed: Any,
    weights: Any,
) -> None:
    """Fill the arrays of a Wiring, whose nodes get their functions' codes, and the weights."""
    most_nodes, memory = nodes.shape[1], outputs.shape[1] - len(wanted)
    incoming, visits = empty(links.shape[1], _INCOMING), empty(most_nodes, _VISIT)
    stack, order = empty(most_nodes, np.uint32), empty(most_nodes, np.uint32)
    work = _Scratch(incoming, visits, stack, order, inputs, memory)
    for row in range(len(sizes)):
        genome = Genome(nodes[row], links[row], sizes[row])
        first_slot, done = genome.size.inputs + memory, 0
        _list_incoming(genome, work)
        for index, output in enumerate(wanted):
            done = _place(genome.size.inputs + output, done, first_slot, work)
            outputs[row, index] = visits[genome.size.inputs + output].slot
        if memory:
            done = _place_remembered(done, first_slot, work, outputs[row][len(wanted) :])
        placed[row] = done
        _emit(genome, work, wired_nodes[row][:done], wired_links[row], weights[row])


@kernel
def _number_functions(nodes: Any, sizes: Any) -> Any:
    """Replace each node's code with its place in the zero-terminated table that is returned."""
    codes = zeros(_MOST_FUNCTIONS, np.int64)
    for row in range(len(sizes)):
        for node in nodes[row][: sizes[row]]:
            node.function = _intern(codes, node.function)
    return codes


@kernel
def _most_remembered(links: Records, sizes: Records) -> int:
    """Return the most nodes that any genome's delayed links read."""
    most = 0
    for row in range(len(sizes)):
        read, count = zeros(sizes[row].nodes, np.bool_), 0
        for link in links[row][: sizes[row].links]:
            if link.innovation < 0 and link.enabled and not read[link.source]:
                read[link.source], count = True, count + 1
        most = max(most, count)
    return most


def graph_networks(genomes: Genomes, outputs: Any, bias: float | None = None) -> Networks:
    """Return the genomes' own networks, pruned to what feeds the `outputs` (an index array).

    With a `bias`, their last input is a constant of that value.
    """
    nodes, links, sizes = arrays(genomes)
    size, given = len(sizes), sizes.item(0)[2]
    # Links are sorted, so a genome with a delayed one starts with it.
    memory = _most_remembered(links, sizes) if (links["innovation"][:, :1] < 0).any() else 0
    wiring = Wiring(
        np.zeros((size, nodes.shape[1] - given), NODE),
        np.zeros(links.shape, LINK),
        np.zeros((size, len(outputs) + memory), np.uint32),
        np.zeros(size, np.uint32),
    )
    weights, inputs = np.zeros(links.shape, np.float32), given - (bias is not None)

    def work(rows: slice) -> None:
        _wire(outputs, inputs, *[array[rows] for array in (nodes, links, sizes, *wiring, weights)])

    in_parts(work, size, 5 * links.shape[1])
    codes = _number_functions(wiring.nodes, wiring.sizes)
    names = tuple(map(function_name, codes[codes > 0].tolist()))
    if bias is not None:
        constant = np.zeros((len(weights), 1), NODE)
        constant["function"], constant["bias"], names = len(names), bias, (*names, "identity")
        wiring = wiring._replace(nodes=np.hstack([constant, wiring.nodes]), sizes=wiring.sizes + 1)
    return Networks(Topology(wiring, inputs, names, memory), weights, None)
