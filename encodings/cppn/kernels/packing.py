"""Laying out genes that come as flat lists."""

from typing import Any

import numpy as np

from hybridneat.encodings.cppn.kernels.structure import Genome, insert_link
from hybridneat.encodings.cppn.layout import LEAST_HASH, LINK_GENE, NODE_GENE, Records
from hybridneat.plugins.kernels.compiled import inlined, kernel
from hybridneat.plugins.kernels.pipeline import empty, zeros


@inlined
def _has_cycle(genome: Genome, disabled_too: bool, depth: Any) -> bool:
    """Push each link's target below its source. Only a cycle keeps that from settling."""
    for node in range(genome.size.nodes):
        depth[node] = 0
    for _ in range(genome.size.nodes + 1):
        settled = True
        for link in genome.links[: genome.size.links]:
            counts = (link.enabled or disabled_too) and link.innovation > 0
            if counts and depth[link.target] <= depth[link.source]:
                depth[link.target], settled = depth[link.source] + 1, False
        if settled:
            return False
    return True


@kernel
def pack(nodes: Records, links: Records, sizes: Records, disabled_too: bool) -> Any:
    """Return padded rows of nodes and of numbered, sorted links, and a row with a cycle or -1."""
    most_nodes = most_links = 0
    for size in sizes:
        most_nodes, most_links = max(most_nodes, size.nodes), max(most_links, size.links)
    node_rows = zeros((len(sizes), most_nodes), NODE_GENE)
    link_rows = zeros((len(sizes), most_links), LINK_GENE)
    depth = empty(most_nodes, np.int64)
    next_node = next_link = 0
    cyclic = -1
    for row in range(len(sizes)):
        genome = Genome(node_rows[row], link_rows[row], sizes[row])
        for index in range(genome.size.nodes):
            genome.nodes[index] = nodes[next_node + index]
        own = links[next_link : next_link + genome.size.links]
        next_node, next_link, genome.size.links = (
            next_node + genome.size.nodes,
            next_link + len(own),
            0,
        )
        for link in own:
            place = insert_link(
                genome,
                link.source + 0,
                link.target + 0,
                float(link.weight),
                link.enabled > 0,
                link.innovation < 0,
            )
            genome.links[place].age = link.age
        cyclic = row if _has_cycle(genome, disabled_too, depth) else cyclic
    return node_rows, link_rows, cyclic


@inlined
def _bucket(innovation: int, count: int) -> int:
    """Return one of 2 * `count` buckets, over which `pair_hash` and its negative spread evenly."""
    above = innovation - LEAST_HASH if innovation > 0 else innovation + LEAST_HASH
    return count + ((above >> 32) * count >> 20)


@kernel
def sort_links(links: Records, out: Records) -> None:
    """Start `out` with these links, in the order of their innovation numbers."""
    count = len(links)
    starts = zeros(2 * count + 1, np.uint32)
    for link in links:
        starts[_bucket(link.innovation, count) + 1] += 1
    for bucket in range(2 * count):
        starts[bucket + 1] += starts[bucket]
    order = empty(count, np.uint32)
    for index in range(count):
        bucket = _bucket(links[index].innovation, count)
        order[starts[bucket]] = index
        starts[bucket] += 1
    for place in range(count):
        link = links[order[place]]
        while place > 0 and out[place - 1].innovation > link.innovation:
            out[place], place = out[place - 1], place - 1
        out[place] = link
