"""Crossover, mutation and distance for whole populations of graph genomes."""

from typing import Any

import numpy as np

from hybridneat.encodings.cppn.kernels.attributes import fresh, mutated
from hybridneat.encodings.cppn.kernels.structure import (
    MOST_NEW_LINKS,
    MOST_NEW_NODES,
    Genome,
    find_node,
    mutate_structure,
)
from hybridneat.encodings.cppn.layout import (
    LINK_GENE,
    NODE_GENE,
    OLD,
    Compatibility,
    Records,
    Rules,
)
from hybridneat.plugins.encoding import Rows
from hybridneat.plugins.kernels.compiled import inlined, kernel
from hybridneat.plugins.kernels.draws import below, chance, seeded, uniform
from hybridneat.plugins.kernels.pipeline import empty, zeros

_FIRST, _NEXT = np.uint64(0), np.uint64(1)  # an unsigned index spares numba's check for negatives
_LINKS_BETWEEN_CHECKS = 16


@kernel
def draw_attributes(nodes: Records, links: Records, inputs: int, rules: Rules, seed: int) -> None:
    """Give new genomes their first weights, biases and responses."""
    state = seeded(seed)
    for row in range(len(nodes)):
        for node in nodes[row, inputs:]:
            node.bias, node.response = fresh(state, rules.bias), fresh(state, rules.response)
        for link in links[row]:
            link.weight = fresh(state, rules.weight)
            link.enabled = chance(state, rules.starts_enabled)


@inlined
def _seek(links: Records, at: Any, innovation: int) -> Any:
    """Return the first place from `at` on whose innovation number is not below this one."""
    while at < len(links) and links[at].innovation < innovation:
        at += _NEXT
    return at


@inlined
def _cross_links(child: Genome, father: Genome, years: int, state: Any) -> None:
    """Take half of the matching weights from the father. The structure stays the mother's."""
    theirs, at = father.links[: father.size.links], _FIRST
    for link in child.links[: child.size.links]:
        at = _seek(theirs, at, link.innovation)
        if at < len(theirs) and theirs[at].innovation == link.innovation:
            his = uniform(state) < 0.5
            taken = theirs[at] if his else link
            link.weight, link.age, at = taken.weight, min(taken.age + his * years, OLD), at + _NEXT


@inlined
def _cross_nodes(child: Genome, father: Genome, state: Any) -> None:
    for index in range(child.size.inputs, child.size.nodes):
        node = child.nodes[index]
        other = find_node(father.nodes, father.size.nodes, node.id, index)
        if other >= 0 and uniform(state) < 0.5:
            child.nodes[index] = father.nodes[other]


@inlined
def _mutate_attributes(child: Genome, rules: Rules, functions: Any, state: Any) -> None:
    if chance(state, rules.weight_probability):
        for index in range(child.size.links):
            link = child.links[index]
            before, young = link.weight, link.age < rules.young_age
            link.weight = mutated(state, rules.weight, before, young)
            if (
                rules.zeroing
                and link.weight == before
                and not young
                and chance(state, rules.zeroing)
            ):
                link.weight = 0
            if chance(state, rules.disable_rate if link.enabled else rules.enable_rate):
                link.enabled = not link.enabled
    if rules.nodes_vary:
        for index in range(child.size.inputs, child.size.nodes):
            node = child.nodes[index]
            node.bias = mutated(state, rules.bias, node.bias, False)
            node.response = mutated(state, rules.response, node.response, False)
            if chance(state, rules.function_rate):
                node.function = functions[below(state, len(functions))]


@kernel
def copy_aged(
    nodes: Records,
    links: Records,
    sizes: Records,
    rows: Rows,
    years: int,
    new_nodes: Records,
    new_links: Records,
) -> None:
    """Copy some rows, with their links so many generations older."""
    for new, row in enumerate(rows):
        for index in range(sizes[row].nodes):
            new_nodes[new, index] = nodes[row, index]
        for index in range(sizes[row].links):
            new_links[new, index] = links[row, index]
            new_links[new, index].age = min(links[row, index].age + years, OLD)


def room_for_children(sizes: Records) -> tuple[Records, Records]:
    """Return empty nodes and links, in rows as long as a child of any such mother can need."""
    most_nodes, most_links, *_ = (
        sizes.item() if len(sizes) == 1 else sizes.view("i4").reshape(-1, 4).max(axis=0, initial=0)
    )
    return (
        np.zeros((len(sizes), most_nodes + MOST_NEW_NODES), NODE_GENE),
        np.zeros((len(sizes), most_links + MOST_NEW_LINKS), LINK_GENE),
    )


@kernel
def breed(
    nodes: Records,
    links: Records,
    sizes: Records,
    fathers: Rows,
    crosses: Any,
    mutable: Any,
    father_nodes: Records,
    father_links: Records,
    father_sizes: Records,
    rules: Rules,
    functions: Any,
    state: Any,
    years: int,
) -> None:
    """Turn copies of the mothers, `years` generations older already, into their children."""
    seen = empty(nodes.shape[1], np.bool_)
    for row, other in enumerate(fathers):
        child = Genome(nodes[row], links[row], sizes[row])
        if crosses[row]:
            father = Genome(father_nodes[other], father_links[other], father_sizes[other])
            _cross_links(child, father, years, state)
            if rules.nodes_vary:
                _cross_nodes(child, father, state)
        if mutable[row]:
            _mutate_attributes(child, rules, functions, state)
            mutate_structure(child, rules, functions, state, seen)


@inlined
def _match_links(
    one: Genome, other: Genome, rule: Compatibility, enough: float
) -> tuple[int, float, int]:
    """Return the matching links' number, summed weight difference and differences in enabling.

    It stops counting once the papers' distance is sure to be `enough`.
    """
    ours, theirs = one.links[: one.size.links], other.links[: other.size.links]
    per_difference = rule.weight / max(1, min(len(ours), len(theirs)))
    matches, difference, toggled, at = 0, 0.0, 0, _FIRST
    for index, link in enumerate(ours):
        at = _seek(theirs, at, link.innovation)
        if at < len(theirs) and theirs[at].innovation == link.innovation:
            difference += abs(link.weight - theirs[at].weight)
            toggled += link.enabled != theirs[at].enabled
            matches, at = matches + 1, at + _NEXT
        if index % _LINKS_BETWEEN_CHECKS == 0:
            unmatched = index + 1 + np.int64(at) - 2 * matches
            if rule.unmatched * unmatched + per_difference * difference > enough:
                break
    return matches, difference, toggled


@inlined
def _stock_node_distance(one: Genome, other: Genome, rule: Compatibility) -> float:
    matches, difference, inputs = 0, 0.0, one.size.inputs
    for index in range(inputs, one.size.nodes):
        node = one.nodes[index]
        at = find_node(other.nodes, other.size.nodes, node.id, index)
        if at >= 0:
            twin = other.nodes[at]
            matches += 1
            difference += abs(node.bias - twin.bias) + abs(node.response - twin.response)
            difference += node.function != twin.function
    unmatched = one.size.nodes + other.size.nodes - 2 * (inputs + matches)
    most = max(one.size.nodes, other.size.nodes) - inputs
    return (rule.unmatched * unmatched + rule.weight * difference) / most


@inlined
def _distance(one: Genome, other: Genome, rule: Compatibility, enough: float) -> float:
    at_least = rule.unmatched * abs(one.size.links - other.size.links)
    if not rule.stock and at_least >= enough:
        return at_least
    matches, difference, toggled = _match_links(one, other, rule, np.inf if rule.stock else enough)
    unmatched = rule.unmatched * (one.size.links + other.size.links - 2 * matches)
    if not rule.stock:
        return unmatched + rule.weight * difference / max(matches, 1)
    most = max(one.size.links, other.size.links, 1)
    of_links = (unmatched + rule.weight * (difference + toggled)) / most
    return of_links + _stock_node_distance(one, other, rule)


@kernel
def distances(
    nodes: Records,
    links: Records,
    sizes: Records,
    rows: Rows,
    other_nodes: Records,
    other_links: Records,
    other_sizes: Records,
    other: int,
    rule: Compatibility,
    enough: float,
) -> Any:
    """Return each row's distance from row `other` of the others, or any value from `enough` up."""
    exemplar = Genome(other_nodes[other], other_links[other], other_sizes[other])
    found = empty(len(rows), np.float64)
    for index, row in enumerate(rows):
        found[index] = _distance(Genome(nodes[row], links[row], sizes[row]), exemplar, rule, enough)
    return found


@kernel
def sketches(links: Records, sizes: Records, words: int) -> Any:
    """Flip a bit for each link, in a power of two of words. Only unmatched links set rows apart."""
    bits = zeros((len(sizes), words), np.uint64)
    for row in range(len(sizes)):
        for link in links[row][: sizes[row].links]:
            place = link.innovation & (64 * words - 1)
            bits[row, place >> 6] ^= np.uint64(1) << np.uint64(place & 63)
    return bits
