"""The distances between graph genomes, and a quick bound on them."""

from typing import Any

import numpy as np
from numba import types

from hybridneat.encodings.cppn.kernels.structure import FIRST, NEXT, Genome, find_node, seek
from hybridneat.encodings.cppn.layout import Compatibility, Records
from hybridneat.plugins.encoding import Rows
from hybridneat.plugins.kernels.compiled import inlined, kernel
from hybridneat.plugins.kernels.lanes import intrinsic
from hybridneat.plugins.kernels.pipeline import empty, zeros

_LINKS_BETWEEN_CHECKS = 16
_WORDS_BETWEEN_CHECKS = 32


@inlined
def _match_links(
    one: Genome, other: Genome, rule: Compatibility, known: int, enough: float
) -> tuple[int, float, int]:
    """Return the matching links' number, summed weight difference and differences in enabling.

    It stops counting once the papers' distance is sure to be `enough`, given that at least `known`
    links are unmatched.
    """
    ours, theirs = one.links[: one.size.links], other.links[: other.size.links]
    per_difference = rule.weight / max(1, (len(ours) + len(theirs) - known) // 2)
    matches, difference, toggled, at = 0, 0.0, 0, FIRST
    for index, link in enumerate(ours):
        at = seek(theirs, at, link.innovation)
        if at < len(theirs) and theirs[at].innovation == link.innovation:
            difference += abs(link.weight - theirs[at].weight)
            toggled += link.enabled != theirs[at].enabled
            matches, at = matches + 1, at + NEXT
        if index % _LINKS_BETWEEN_CHECKS == 0:
            unmatched = max(known, index + 1 + int(np.int64(at)) - 2 * matches)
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
def _distance(one: Genome, other: Genome, rule: Compatibility, known: int, enough: float) -> float:
    known = max(known, abs(one.size.links - other.size.links))
    enough = np.inf if rule.stock else enough
    if rule.unmatched * known >= enough:
        return rule.unmatched * known
    matches, difference, toggled = _match_links(one, other, rule, known, enough)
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
    known: Any,
    enough: float,
) -> Any:
    """Return each row's distance from row `other` of the others, or any value from `enough` up.

    `known` is empty, or has for each of the rows a number that its unmatched links reach.
    """
    exemplar = Genome(other_nodes[other], other_links[other], other_sizes[other])
    found = empty(len(rows), np.float64)
    for index, row in enumerate(rows):
        own, least = Genome(nodes[row], links[row], sizes[row]), known[index] if len(known) else 0
        found[index] = _distance(own, exemplar, rule, least, enough)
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


@intrinsic
def _set_bits(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


@kernel
def differing_bits(bits: Any, rows: Rows, other: Any, enough: float) -> Any:
    """Count where each row's sketch differs from the other, until the count is `enough`."""
    counts = zeros(len(rows), np.int64)
    for index, row in enumerate(rows):
        for start in range(0, len(other), _WORDS_BETWEEN_CHECKS):
            count = 0
            for word in range(start, min(len(other), start + _WORDS_BETWEEN_CHECKS)):
                count += _set_bits(bits[row, np.uint64(word)] ^ other[np.uint64(word)])
            counts[index] += count
            if counts[index] >= enough:
                break
    return counts
