"""Crossover and mutation for whole populations of graph genomes."""

from typing import Any

import numpy as np

from hybridneat.encodings.cppn.kernels.attributes import fresh, mutated
from hybridneat.encodings.cppn.kernels.structure import (
    FIRST,
    MOST_NEW_LINKS,
    MOST_NEW_NODES,
    NEXT,
    Genome,
    find_node,
    mutate_structure,
    seek,
)
from hybridneat.encodings.cppn.layout import (
    LINK_GENE,
    NODE_GENE,
    OLD,
    Records,
    Rules,
)
from hybridneat.plugins.encoding import Rows
from hybridneat.plugins.kernels.compiled import inlined, kernel
from hybridneat.plugins.kernels.draws import below, chance, seeded, uniform
from hybridneat.plugins.kernels.pipeline import empty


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
def _cross_links(child: Genome, father: Genome, years: int, state: Any) -> None:
    """Take half of the matching weights from the father. The structure stays the mother's."""
    theirs, at = father.links[: father.size.links], FIRST
    for link in child.links[: child.size.links]:
        at = seek(theirs, at, link.innovation)
        if at < len(theirs) and theirs[at].innovation == link.innovation:
            his = uniform(state) < 0.5
            taken = theirs[at] if his else link
            link.weight, link.age, at = taken.weight, min(taken.age + his * years, OLD), at + NEXT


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
