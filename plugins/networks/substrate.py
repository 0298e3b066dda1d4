"""A substrate: layers of neurons, on which a list of weights makes a network."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.networks.building import DenseTopology, genes_of, graph_of, is_dense
from hybridneat.plugins.networks.layers import Layers, grid
from hybridneat.plugins.networks.network import Network, Networks
from hybridneat.plugins.networks.topology import Topology


class Substrate(Layers):
    """Layers of neurons at fixed coordinates, and the connections between them.

    Flat weights run connection by connection. Within one they run source by source, the bias neuron
    last, so that an unmasked connection's weights reshape to (sources, targets).

    Args:
        layers: for each layer, from the inputs on, coordinates of shape (neurons, 1 to 3).
        connections: (source, target) pairs of layers. By default each layer leads to the next. A
            pair whose source is not before its target reads the step before.
        bias: the value of a bias neuron that is linked to every neuron but the inputs.
        bias_position: its coordinates. Without them, its links get CPPN outputs of their own.
        mask: which links exist. A (sources, targets) array of booleans or None for each connection,
            or a function of the source's and the target's coordinates that works on arrays:
            `lambda source, target: source[0] * target[0] > 0`.
        activation: the registered function of the neurons, or one for each layer after the inputs.
        output_activation: that of the output layer, where it differs.
        output_layer: the layer that `activate` and `step` return.
        dead_zone: a CPPN output within this of zero gives a weight of zero.
        rescale: whether outputs beyond the dead zone are stretched to start from zero.
        fan_in: divides each neuron's sum by its number of links ("mean") or its root ("sqrt").
        time_constant: makes neurons leaky: each step, one moves 1 / this of the way to its
            function's value. It is one number of steps, or one for each layer after the inputs.
        time_constant_range: makes every neuron's time constant evolve, within (low, high).
        synchronous: whether every neuron reads the others' values of the step before.
        silent_unlinked: whether a neuron whose weights are all zero gives zero.
    """

    @cached_property
    def topology(self) -> Topology:
        """The wiring that all its networks share."""
        if is_dense(self):
            return DenseTopology(self)
        return Topology.of(graph_of(self), self.function_names)

    @classmethod
    def grids(cls, *shapes: int | Sequence[int], **options: Any) -> Self:
        """Build layers from their (columns, rows), or 1 to 3 sizes. `options` are the class's.

        A layer with fewer sizes than another stands at 0 on the axes that it lacks.
        """
        sizes = [list(shape) if np.iterable(shape) else [shape] for shape in shapes]  # type: ignore[arg-type]
        axes = max(map(len, sizes), default=0)
        return cls([grid(*own, *[1] * (axes - len(own)) * bool(own)) for own in sizes], **options)  # type: ignore[arg-type]

    def networks(self, weights: ArrayLike) -> Networks:
        """Return the networks with these weights, of shape (networks, links)."""
        weights = np.ascontiguousarray(weights, np.float32)
        weights = weights if weights.flags.writeable else weights.copy()  # one type to compile for
        if weights.ndim != 2 or weights.shape[1] != self.link_count:
            raise SettingError(
                f"The substrate has {self.link_count} links, so it needs that many weights for "
                f"each network, but their shape is {weights.shape}."
            )
        return Networks(self.topology, genes_of(self, weights), self)  # type: ignore[arg-type]

    def network(self, weights: ArrayLike) -> Network:
        """Return the network with these flat weights."""
        return self.networks(np.asarray(weights)[None])[0]
