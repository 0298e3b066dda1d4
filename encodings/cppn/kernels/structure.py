"""Structural mutations of one genome, in place. Its rows have room for what they add."""

from typing import Any, NamedTuple

import numpy as np

from hybridneat.encodings.cppn.kernels.attributes import fresh
from hybridneat.encodings.cppn.layout import RANDOM_FUNCTION, Records, Rules, pair_hash
from hybridneat.plugins.kernels.compiled import helper, inlined
from hybridneat.plugins.kernels.draws import below, chance, uniform

MOST_NEW_NODES, MOST_NEW_LINKS = 1, 3
FIRST, NEXT = np.uint64(0), np.uint64(1)  # an unsigned index spares numba's check for negatives


class Genome(NamedTuple):
    """One individual's rows."""

    nodes: Records
    links: Records
    size: Any  # its SIZES record


@inlined
def seek(links: Records, at: Any, innovation: int) -> Any:
    """Return the first place from `at` on whose innovation number is not below this one."""
    while at < len(links) and links[at].innovation < innovation:
        at += NEXT
    return at


@helper
def _find_link(genome: Genome, source: int, target: int) -> int:
    for index in range(genome.size.links):
        if genome.links[index].source == source and genome.links[index].target == target:
            return index
    return -1


@helper
def find_node(nodes: Records, count: int, node_id: int, guess: int) -> int:
    """Return the place of a node, or -1. Related genomes mostly hold it at the same place."""
    if guess < count and nodes[guess].id == node_id:
        return guess
    for index in range(count):
        if nodes[index].id == node_id:
            return index
    return -1


@helper
def insert_link(
    genome: Genome, source: int, target: int, weight: float, enabled: bool, delayed: bool
) -> int:
    """Add a link in the order of the innovation numbers, and return its place."""
    innovation = pair_hash(genome.nodes[source].id, genome.nodes[target].id)
    innovation = -innovation if delayed else innovation
    index = genome.size.links
    while index > 0 and genome.links[index - 1].innovation > innovation:
        genome.links[index] = genome.links[index - 1]
        index -= 1
    link = genome.links[index]
    link.innovation, link.source, link.target = innovation, source, target
    link.weight, link.age, link.enabled = weight, 0, enabled
    genome.size.links += 1
    return index


@helper
def _reaches(genome: Genome, start: int, goal: int, seen: Any) -> bool:
    """Whether a path, of enabled links or not but with no delay, leads from `start` to `goal`."""
    for node in range(genome.size.nodes):
        seen[node] = node == start
    growing = True
    while growing and not seen[goal]:
        growing = False
        for index in range(genome.size.links):
            link = genome.links[index]
            if seen[link.source] and not seen[link.target] and link.innovation > 0:
                seen[link.target] = growing = True
    return seen[goal]


@helper
def _add_link(genome: Genome, rules: Rules, state: Any, seen: Any) -> None:
    size = genome.size
    for _ in range(rules.link_attempts):
        delayed = chance(state, rules.recurrent)
        if delayed:
            source = size.inputs + below(state, size.nodes - size.inputs)
        else:
            source = below(state, size.nodes - size.outputs)
            source += size.outputs if source >= size.inputs else 0
        target = size.inputs + below(state, size.nodes - size.inputs)
        existing = _find_link(genome, source, target)
        if existing >= 0 and rules.surer:
            genome.links[existing].enabled = True
        elif existing < 0 and (delayed or not _reaches(genome, target, source, seen)):
            enabled = chance(state, rules.starts_enabled)
            insert_link(genome, source, target, fresh(state, rules.weight), enabled, delayed)
            return


@helper
def _pick_enabled(genome: Genome, state: Any) -> int:
    enabled = 0
    for index in range(genome.size.links):
        enabled += genome.links[index].enabled
    remaining = below(state, enabled)
    for index in range(genome.size.links):
        remaining -= genome.links[index].enabled
        if remaining < 0:
            return index
    return -1


@helper
def _add_node(genome: Genome, rules: Rules, functions: Any, state: Any) -> None:
    index = _pick_enabled(genome, state)
    if index < 0:
        return
    split, place = genome.links[index], genome.size.nodes + 0
    function = rules.hidden_function
    if function == RANDOM_FUNCTION:
        function = functions[below(state, len(functions))]
    node_id = pair_hash(split.innovation, function)
    while find_node(genome.nodes, place, node_id, 0) >= 0:  # it was split before, then enabled
        node_id = pair_hash(node_id, function)
    node = genome.nodes[place]
    node.id, node.function = node_id, function
    node.bias, node.response = 0.0, fresh(state, rules.response)
    genome.size.nodes += 1
    split.enabled = False
    source, target, weight = split.source + 0, split.target + 0, float(split.weight)
    insert_link(genome, source, place, 1.0, True, split.innovation < 0)
    insert_link(genome, place, target, weight, True, False)


@helper
def _delete_link(genome: Genome, doomed: int) -> None:
    genome.size.links -= 1
    for index in range(doomed, genome.size.links):
        genome.links[index] = genome.links[index + 1]


@helper
def _delete_node(genome: Genome, state: Any) -> None:
    size = genome.size
    hidden = size.nodes - size.inputs - size.outputs
    if hidden == 0:
        return
    doomed = size.nodes - 1 - below(state, hidden)
    for index in range(size.links - 1, -1, -1):
        link = genome.links[index]
        if link.source == doomed or link.target == doomed:
            _delete_link(genome, index)
        else:
            link.source -= link.source > doomed
            link.target -= link.target > doomed
    size.nodes -= 1
    for index in range(doomed, size.nodes):
        genome.nodes[index] = genome.nodes[index + 1]


@inlined
def _draw_changes(rules: Rules, state: Any) -> tuple[bool, bool, bool, bool]:
    """Draw whether to add a node, delete a node, add a link and delete a link."""
    if not rules.one_structural_change:
        return (
            chance(state, rules.add_node),
            chance(state, rules.delete_node),
            chance(state, rules.add_link),
            chance(state, rules.delete_link),
        )
    first = rules.add_node
    second = first + rules.delete_node
    third = second + rules.add_link
    fourth = third + rules.delete_link
    draw = uniform(state) * max(1.0, fourth)
    return draw < first, first <= draw < second, second <= draw < third, third <= draw < fourth


@inlined
def mutate_structure(genome: Genome, rules: Rules, functions: Any, state: Any, seen: Any) -> None:
    """`functions` are the codes that a new node draws from. `seen` is a scratch flag a node."""
    add_node, delete_node, add_link, delete_link = _draw_changes(rules, state)
    if add_node and genome.size.links == 0 and rules.surer:
        _add_link(genome, rules, state, seen)
    elif add_node:
        _add_node(genome, rules, functions, state)
    if delete_node:
        _delete_node(genome, state)
    if add_link:
        _add_link(genome, rules, state, seen)
    if delete_link and genome.size.links > 0:
        _delete_link(genome, below(state, genome.size.links))
