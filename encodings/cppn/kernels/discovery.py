"""Finding neurons and links where a CPPN's pattern varies (Risi and Stanley 2012).

Neurons are numbered as in a Tree's `places`: the inputs, the outputs, and then the cells.
"""

from typing import Any, NamedTuple

import numpy as np

from hybridneat.encodings.cppn.kernels.painting import Mapping, gated, overflows, weight_of
from hybridneat.encodings.cppn.layout import LINK_GENE, OLD, pair_hash
from hybridneat.encodings.cppn.space import Tree
from hybridneat.plugins.kernels.compiled import helper, inlined, kernel
from hybridneat.plugins.kernels.lanes import WIDTH, any_lane, load, spread, store
from hybridneat.plugins.kernels.pipeline import zeros
from hybridneat.plugins.kernels.wiring import Floats, propagate

_CELL = np.dtype(
    [("count", "f8"), ("sum", "f8"), ("squares", "f8"), ("divided", "?"), ("visited", "?")],
    align=True,
)
_UNKNOWN = -1


class Rules(NamedTuple):
    inputs: int  # of the network
    outputs: int
    initial_depth: int
    division: float
    variance: float
    band: float
    iterations: int
    most_links: int
    recurrent: bool
    cppn_inputs: int
    differences: bool
    bias: float
    mapping: Mapping


class _CPPN(NamedTuple):
    nodes: Any
    links: Any
    outputs: Any  # the weight's slot, and perhaps LEO's
    genes: Floats
    opcodes: Any


class _Work(NamedTuple):
    values: Floats  # the CPPN's slots
    weights: Floats  # by point
    cells: Any  # _CELL
    found: Any  # LINK_GENE, between neurons
    order: Any  # the hidden neurons, as they were found
    node: Any  # by neuron: its place in the genome, or _UNKNOWN
    counts: Any  # of links found, of hidden neurons, and of outputs that were not finite


@helper
def _query(
    cppn: _CPPN, tree: Tree, rules: Rules, work: _Work, origin: int, outgoing: bool, level: int
) -> None:
    """Fill in the weights between one neuron and the points of a level."""
    axes, values = tree.places.shape[1], work.values
    for row in range(tree.first_row[level], tree.first_row[level + 1]):
        for axis in range(axes):
            fixed, moving = spread(tree.places[origin, axis]), load(tree.points, row * axes + axis)
            source, target = (fixed, moving) if outgoing else (moving, fixed)
            store(values, axis, source)
            store(values, axes + axis, target)
            if rules.differences:
                store(values, 2 * axes + axis, target - source)
        if rules.cppn_inputs > axes * (2 + rules.differences):
            store(values, rules.cppn_inputs - 1, spread(rules.bias))
        propagate(cppn.nodes, cppn.links, cppn.genes, cppn.opcodes, values, rules.cppn_inputs)
        output = load(values, cppn.outputs[0])
        work.counts[2] += any_lane(overflows(output))
        weight = weight_of(output, rules.mapping)
        if len(cppn.outputs) > 1:
            weight = gated(weight, load(values, cppn.outputs[1]))
        store(work.weights, row, weight)


@inlined
def _variance(cell: Any) -> float:
    return cell.squares / cell.count - (cell.sum / cell.count) ** 2


@inlined
def _gather(tree: Tree, cells: Any, parent: int) -> None:
    """Sum the weights of the smallest cells within one."""
    count = total = squares = 0.0
    for child in cells[parent * tree.branches + 1 : (parent + 1) * tree.branches + 1]:
        count, total, squares = count + child.count, total + child.sum, squares + child.squares
    own = cells[parent]
    own.count, own.sum, own.squares = count, total, squares


@helper
def _divide(cppn: _CPPN, tree: Tree, rules: Rules, work: _Work, origin: int, outgoing: bool) -> int:
    """Divide cells while the pattern varies in them. Returns the end of the cells to look at."""
    cells, depth, level, goes_on = work.cells, len(tree.first_cell) - 2, 0, True
    cells[0].divided = True
    while goes_on:
        level, goes_on = level + 1, False
        _query(cppn, tree, rules, work, origin, outgoing, level)
        for parent in range(tree.first_cell[level - 1], tree.first_cell[level]):
            first, finer = parent * tree.branches + 1, False
            if cells[parent].divided:
                for child in range(first, first + tree.branches):
                    weight, own = np.float64(work.weights[tree.point[child]]), cells[child]
                    own.count, own.sum, own.squares = 1.0, weight, weight * weight
                _gather(tree, cells, parent)
                varies = _variance(cells[parent]) > rules.division
                finer = level < depth and (level < rules.initial_depth or varies)
            for child in range(first, first + tree.branches):
                cells[child].divided, cells[child].visited = finer, False
            goes_on |= finer
    for parent in range(tree.first_cell[level] - 1, 0, -1):
        if cells[parent].divided:
            _gather(tree, cells, parent)
    return tree.first_cell[level]


@inlined
def _is_in_a_band(tree: Tree, weights: Floats, cell: int, threshold: float) -> bool:
    """Whether along some axis its weight differs from those on both sides."""
    own, banded = weights[tree.point[cell]], False
    for beside in tree.beside[cell]:  # with no early way out, since no one can foresee it
        before, after = weights[beside[0]], weights[beside[1]]
        banded |= (abs(own - before) > threshold) & (abs(own - after) > threshold)
    return banded & (own != 0)


@inlined
def _link(tree: Tree, rules: Rules, work: _Work, source: int, target: int, weight: float) -> None:
    """Note a link, if it may exist. One into a new place founds a neuron there."""
    fixed, onwards = rules.inputs + rules.outputs, tree.heights[source] < tree.heights[target]
    room = rules.most_links * (1 if target >= fixed else 2)
    if work.node[source] == _UNKNOWN or not (onwards or rules.recurrent) or work.counts[0] >= room:
        return
    if work.node[target] == _UNKNOWN:
        work.node[target], work.order[work.counts[1]] = 0, target
        work.counts[1] += 1
    link = work.found[work.counts[0]]
    link.source, link.target, link.weight, link.age, link.enabled = source, target, weight, OLD, 1
    ids = (-1 - source if source < rules.inputs else source - rules.inputs), target - rules.inputs
    delayed = min(source, target) >= fixed and not onwards
    link.innovation = pair_hash(ids[0], ids[1]) * (-1 if delayed else 1)
    work.counts[0] += 1


@helper
def _explore(cppn: _CPPN, tree: Tree, rules: Rules, work: _Work, origin: int) -> None:
    """Find the links from an input or a hidden neuron, or those into an output."""
    fixed, cells = rules.inputs + rules.outputs, work.cells
    outgoing = not rules.inputs <= origin < fixed
    if outgoing and work.counts[0] >= rules.most_links:
        return
    cells[0].visited = True
    for parent in range(_divide(cppn, tree, rules, work, origin, outgoing)):
        if not cells[parent].visited:
            continue
        for cell in range(parent * tree.branches + 1, (parent + 1) * tree.branches + 1):
            if cells[cell].divided and _variance(cells[cell]) > rules.variance:
                cells[cell].visited = True
            elif _is_in_a_band(tree, work.weights, cell, rules.band):
                source, target = (origin, fixed + cell) if outgoing else (fixed + cell, origin)
                _link(tree, rules, work, source, target, work.weights[tree.point[cell]])


@helper
def _search(cppn: _CPPN, tree: Tree, rules: Rules, work: _Work) -> None:
    fixed, explored = rules.inputs + rules.outputs, 0
    work.counts[0] = work.counts[1] = 0
    for neuron in range(len(work.node)):
        work.node[neuron] = neuron if neuron < fixed else _UNKNOWN
    for origin in range(rules.inputs):
        _explore(cppn, tree, rules, work, origin)
    for _ in range(rules.iterations):
        first, explored = explored, work.counts[1]
        for origin in work.order[first:explored]:
            _explore(cppn, tree, rules, work, origin)
    for origin in range(rules.inputs, fixed):
        _explore(cppn, tree, rules, work, origin)


@helper
def _prune(rules: Rules, work: _Work) -> None:
    """Keep only what leads to an output, and make links name places in the genome."""
    fixed, found, node = rules.inputs + rules.outputs, work.found[: work.counts[0]], work.node
    for neuron in work.order[: work.counts[1]]:
        node[neuron] = _UNKNOWN
    kept, before = 0, -1
    while kept > before:
        before = kept
        for link in found[::-1]:
            if node[link.target] != _UNKNOWN and node[link.source] == _UNKNOWN:
                node[link.source], work.order[kept], kept = fixed + kept, link.source, kept + 1
    work.counts[0], work.counts[1] = 0, kept
    for link in found:
        if node[link.target] != _UNKNOWN:
            link.source, link.target = node[link.source], node[link.target]
            found[work.counts[0]] = link
            work.counts[0] += 1


@kernel
def discover(
    nodes: Any,
    links: Any,
    outputs: Any,
    sizes: Any,
    genes: Floats,
    opcodes: Any,
    tree: Tree,
    rules: Rules,
) -> Any:
    """Return a list of each CPPN's hidden neurons, one of its links, and whether all was finite.

    The first four arguments are the CPPNs' Wiring.
    """
    work = _Work(
        zeros((rules.cppn_inputs + nodes.shape[1], WIDTH), np.float32),
        zeros(len(tree.points) * WIDTH, np.float32),
        zeros(len(tree.point), _CELL),
        zeros(2 * rules.most_links, LINK_GENE),
        zeros(len(tree.point), np.int64),
        zeros(len(tree.places), np.int64),
        zeros(3, np.int64),
    )
    neurons, found = [], []
    for row in range(len(sizes)):
        _search(
            _CPPN(nodes[row][: sizes[row]], links[row], outputs[row], genes[row], opcodes),
            tree,
            rules,
            work,
        )
        _prune(rules, work)
        found.append(work.found[: work.counts[0]].copy())
        neurons.append(work.order[: work.counts[1]].copy())
    return neurons, found, work.counts[2] == 0
