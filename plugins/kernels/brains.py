"""Controllers inside a compiled simulator, which has a trial in each lane.

The simulator stores its senses in the first rows of `values`, calls `think`, and reads `wanted`.
"""

from typing import Any, NamedTuple

import numpy as np

from hybridneat.plugins.kernels.compiled import helper, kernel
from hybridneat.plugins.kernels.lanes import WIDTH, load, store
from hybridneat.plugins.kernels.pipeline import zeros
from hybridneat.plugins.kernels.wiring import Floats, propagate


@kernel
def _zero_rows(rows: int) -> Floats:
    """numpy's would not start on a line of the cache."""
    return zeros((rows, WIDTH), np.float32)


class Brains(NamedTuple):
    """A population's networks, and the room to run one in each lane."""

    nodes: Any
    links: Any
    outputs: Any
    sizes: Any
    genes: Floats
    opcodes: Any
    inputs: int
    memory: int
    seated: Any  # (WIDTH,): which network each lane runs, or -1
    weights: Floats  # (links, WIDTH): their genes, where they share a topology
    values: Floats  # (slots, WIDTH)
    wanted: Floats  # (outputs + memory, WIDTH): their outputs, and then their states

    @classmethod
    def of(cls, networks: Any) -> Brains:
        topology, genes = networks.topology, networks.genes
        slots = topology.inputs + topology.memory + topology.wiring.nodes.shape[1]
        heights = genes.shape[1], slots, topology.wiring.outputs.shape[1]
        room = (_zero_rows(height) for height in heights)
        shape = topology.opcodes, topology.inputs, topology.memory
        return cls._make((*topology.wiring, genes, *shape, np.full(WIDTH, -1), *room))


@helper
def take_seat(brains: Brains, lane: int, network: int) -> None:
    """Put a network in a lane, with nothing in its memory."""
    brains.seated[lane] = network
    for gene in range(len(brains.weights)):
        brains.weights[gene, lane] = brains.genes[network, gene]
    for row in range(len(brains.wanted)):
        brains.wanted[row, lane] = 0


@helper
def think(brains: Brains) -> None:
    """Run every lane's network for one step."""
    values, opcodes, given = brains.values, brains.opcodes, brains.inputs + brains.memory
    for cell in range(brains.memory):
        store(
            values,
            brains.inputs + cell,
            load(brains.wanted, len(brains.wanted) - brains.memory + cell),
        )
    if len(brains.sizes) == 1:
        nodes = brains.nodes[0][: brains.sizes[0]]
        propagate(nodes, brains.links[0], brains.weights, opcodes, values, given)
        for output in range(len(brains.wanted)):
            store(brains.wanted, output, load(values, brains.outputs[0, output]))
        return
    # Each grown network runs on all lanes, and only its own lane's outputs are kept.
    for lane in range(WIDTH):
        network = brains.seated[lane]
        if network >= 0:
            nodes = brains.nodes[network][: brains.sizes[network]]
            propagate(nodes, brains.links[network], brains.genes[network], opcodes, values, given)
            for output in range(len(brains.wanted)):
                brains.wanted[output, lane] = values[brains.outputs[network, output], lane]
