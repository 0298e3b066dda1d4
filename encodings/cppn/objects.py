"""Between neat-python's gene objects and our arrays of genes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from neat.genes import DefaultConnectionGene, DefaultNodeGene

from hybridneat.encodings.cppn.activations import activation_of
from hybridneat.encodings.cppn.config import activation_code
from hybridneat.encodings.cppn.kernels.packing import pack
from hybridneat.encodings.cppn.layout import LINK_GENE, NODE_GENE, OLD, SIZES
from hybridneat.plugins.encoding import Genomes
from hybridneat.plugins.errors import SettingError


def to_objects(genes: Genomes, row: int) -> tuple[dict[int, Any], dict[tuple[int, int], Any]]:
    """Return the `nodes` and the `connections` of one genome."""
    node_count, link_count, inputs, _ = genes["sizes"].item(row)
    records = genes["nodes"][row, :node_count].tolist()
    nodes, links = {}, {}
    for key, code, bias, response in records[inputs:]:
        node = nodes[key] = DefaultNodeGene(key)
        node.bias, node.response, node.activation = bias, response, activation_of(code)
        node.aggregation, node.time_constant = "sum", 1.0
    for innovation, source, target, weight, age, enabled in genes["links"][
        row, :link_count
    ].tolist():
        key = records[source][0], records[target][0]
        link = links[key] = DefaultConnectionGene(key, innovation)
        link.weight, link.enabled, link.age = weight, bool(enabled), age
    return nodes, links


def _records(genome: Any, config: Any, codes: dict[str, int]) -> tuple[list[Any], list[Any]]:
    nodes = [(key, 0, 0.0, 1.0) for key in config.input_keys]
    for key in dict.fromkeys([*config.output_keys, *genome.nodes]):
        gene = genome.nodes[key]
        if gene.aggregation != "sum":
            raise SettingError(
                f"Genome {genome.key} has the aggregation {gene.aggregation!r}, and only 'sum' can "
                "be expressed. Evolve with aggregation_options = sum."
            )
        if gene.activation not in codes:
            codes[gene.activation] = activation_code(gene.activation, config.activation_defs)
        nodes.append((key, codes[gene.activation], gene.bias, gene.response))
    place = {node[0]: index for index, node in enumerate(nodes)}
    links = [
        (
            gene.innovation,
            place[gene.key[0]],
            place[gene.key[1]],
            gene.weight,
            getattr(gene, "age", OLD),
            gene.enabled,
        )
        for gene in genome.connections.values()
    ]
    return nodes, links


def to_arrays(genomes: Sequence[Any], config: Any, *, to_breed: bool) -> Genomes:
    """Return the arrays of genomes whose genes are objects. Raises SettingError.

    A disabled link may close a cycle, unless they are `to_breed`, which could enable it.
    """
    nodes: list[Any] = []
    links: list[Any] = []
    sizes, codes = [], dict[str, int]()
    for genome in genomes:
        try:
            own_nodes, own_links = _records(genome, config, codes)
        except KeyError as error:
            message = (
                f"Genome {genome.key} lacks the node {error}, which its config or a link names."
            )
            raise SettingError(message) from None
        nodes += own_nodes
        links += own_links
        sizes.append(
            (len(own_nodes), len(own_links), len(config.input_keys), len(config.output_keys))
        )
    counts = np.array(sizes, SIZES)
    *rows, cyclic = pack(np.array(nodes, NODE_GENE), np.array(links, LINK_GENE), counts, to_breed)
    if cyclic >= 0:
        raise SettingError(
            f"Genome {genomes[cyclic].key} has a cycle, so it cannot draw a pattern. Evolve with "
            "feed_forward = True."
        )
    return {"nodes": rows[0], "links": rows[1], "sizes": counts}
