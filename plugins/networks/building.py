"""From a substrate's layers to the graph that the kernels run.

A leaky neuron is two nodes: its function, and then `rate` times that plus `keep` times the node's
own value of the step before. A neuron that is silent when unlinked is the same pair, with a rate of
0 if it is. These factors differ between networks, so they follow the weights as further genes.
"""

from functools import cached_property, partial
from typing import Any

import numpy as np

from hybridneat.plugins.kernels.dense import activate_dense
from hybridneat.plugins.kernels.tiles import Patterns
from hybridneat.plugins.kernels.wiring import NODE, Floats, Wiring
from hybridneat.plugins.networks.layers import Layers
from hybridneat.plugins.networks.stages import stage_tables
from hybridneat.plugins.networks.topology import Graph, Topology

_GENE_RANGE = 3.0  # a time constant's gene spans its range from minus this to this


def _is_paired(layers: Layers, layer: int) -> bool:
    return layers.silent_unlinked or layers.is_leaky(layer)


def _last_layer(layers: Layers) -> int:
    """Layers after the output layer are left out, unless one of them feeds back."""
    feeds_back = any(b.source > layers.output_layer >= b.target for b in layers.blocks)
    return len(layers.sizes) - 1 if feeds_back else layers.output_layer


def _neurons(layers: Layers, layer: int, fan_in: Any) -> Any:
    nodes = np.zeros(layers.sizes[layer], NODE)
    names, function = layers.function_names, layers.layer_functions[layer - 1]
    nodes["function"] = len(names) - 2 if layer == layers.output_layer else names.index(function)
    nodes["response"] = layers.response(fan_in)
    dense = all(block.mask is None for block in layers.blocks if block.target == layer)
    nodes["twins"] = np.arange(len(nodes), 0, -1) if dense else 1
    return nodes


def graph_of(layers: Layers) -> Graph:
    """Return the graph that all networks on these layers share."""
    inputs, neurons, last = layers.inputs, layers.starts[-1], _last_layer(layers)
    identity = len(layers.function_names) - 1
    source, target = (end[: layers.blocks[-1].stop] for end in layers.links[:2])
    delayed = np.concatenate([np.full(b.stop - b.start, b.delayed) for b in layers.blocks]) & (
        source >= 0
    )
    fan_in = np.bincount(target, minlength=neurons)

    nodes = [
        np.array([(0, 0, identity, 1, layers.bias, 0)] if layers.bias is not None else [], NODE)
    ]
    summing, giving = np.arange(neurons + 1), np.arange(neurons + 1)  # each neuron's slots
    giving[-1], free, links = inputs, inputs + len(nodes[0]), []
    for layer in range(1, last + 1):
        own = np.arange(*layers.starts[layer : layer + 2])
        nodes.append(_neurons(layers, layer, fan_in[own]))
        summing[own] = giving[own] = free + np.arange(len(own))
        free += len(own)
        if _is_paired(layers, layer):
            nodes.append(np.full(len(own), np.array((0, 0, identity, 1, 0, 1), NODE)))
            giving[own], rate = summing[own] + len(own), layers.link_count + own - inputs
            free += len(own)
            links.append(np.broadcast_arrays(summing[own], giving[own], rate, False))
            if layers.is_leaky(layer):
                links.append(
                    np.broadcast_arrays(giving[own], giving[own], rate + neurons - inputs, True)
                )
    used = np.flatnonzero(target < layers.starts[last + 1])
    links.append((giving[source[used]], summing[target[used]], used, delayed[used]))
    columns = [np.concatenate(column) for column in zip(*links, strict=True)]
    order = np.argsort(columns[1], kind="stable")
    source, target, gene, delayed = (column[order] for column in columns)
    outputs = giving[slice(*layers.starts[layers.output_layer :][:2])]
    return Graph(inputs, np.concatenate(nodes), source, target, gene, delayed, outputs)


def genes_of(layers: Layers, weights: Floats) -> Floats:
    """Return (networks, links) weights, followed by any factors that `graph_of` refers to."""
    if not any(_is_paired(layers, layer) for layer in range(1, len(layers.sizes))):
        return weights
    links, neurons = layers.blocks[-1].stop, layers.starts[-1] - layers.inputs
    constants = np.tile(np.repeat(layers.time_constants, layers.sizes[1:]), (len(weights), 1))
    if layers.time_constant_range:
        low, high = layers.time_constant_range
        share = np.clip(weights[:, links:] / (2 * _GENE_RANGE) + 0.5, 0, 1)
        constants = low * (high / low) ** share.astype(float)
    rate, keep = 1 / constants, 1 - 1 / constants
    if layers.silent_unlinked:
        rows, expressed = np.nonzero(weights[:, :links])
        linked = np.zeros((len(weights), neurons), bool)
        linked[rows, layers.links.target[expressed] - layers.inputs] = True
        rate = rate * linked
    return np.hstack([weights, rate, keep], dtype=np.float32, casting="same_kind")


def is_dense(layers: Layers) -> bool:
    """Whether it is no more than a matrix for each connection."""
    masked = any(mask is not None for mask in layers.masks)
    return not (masked or layers.has_memory or layers.silent_unlinked)


class DenseTopology(Topology):
    """That of dense layers. Its wiring, a list of all links, is built only if something asks."""

    layers: Layers

    def __init__(self, layers: Layers) -> None:
        vars(self).update(layers=layers, inputs=layers.inputs, function_names=layers.function_names)

    @cached_property
    def wiring(self) -> Wiring:  # type: ignore[override]
        return Topology.of(graph_of(self.layers), self.function_names).wiring

    @property
    def outputs(self) -> int:
        return self.layers.outputs

    @property
    def is_shared(self) -> bool:
        return True

    @cached_property
    def _stages(self) -> tuple[Any, Any, float, int]:
        return stage_tables(self.layers, partial(_neurons, self.layers))

    def run(self, genes: Floats, patterns: Patterns, out: Floats, rows: slice) -> None:
        activate_dense(*self._stages, self.opcodes, genes[rows], patterns.values, out[rows])
