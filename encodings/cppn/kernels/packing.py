"""Laying out genes that come as flat lists."""

from typing import Any

import numpy as np

from hybridneat.encodings.cppn.kernels.structure import Genome, insert_link
from hybridneat.encodings.cppn.layout import LINK_GENE, NODE_GENE, Records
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
