"""A substrate: layers of neurons, on which a list of weights makes a network."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.networks.layers import Layers, grid
from hybridneat.plugins.networks.network import Network, Networks


class Substrate(Layers):
    """Layers of neurons at fixed coordinates, each linked to the next.

    Flat weights run layer by layer. Within a layer they run source by source, the bias neuron
    last, so that an unmasked layer's weights reshape to (sources, targets).

    Args:
        layers: for each layer, from the inputs on, coordinates of shape (neurons, 1 to 3).
        bias: the value of a bias neuron that is linked to every neuron but the inputs.
        bias_position: its coordinates. Without them, its links get CPPN outputs of their own.
        mask: which links exist. A (sources, targets) array of booleans or None for each layer of
            links, or a function of the source's and the target's coordinates that works on arrays:
            `lambda source, target: source[0] * target[0] > 0`.
        activation: the registered function of the neurons.
        output_activation: that of the output layer, where it differs.
        output_layer: the layer that `activate` returns.
        dead_zone: a CPPN output within this of zero gives a weight of zero.
        rescale: whether outputs beyond the dead zone are stretched to start from zero.
    """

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
        return Networks(self.topology, weights, self)  # type: ignore[arg-type]

    def network(self, weights: ArrayLike) -> Network:
        """Return the network with these flat weights."""
        return self.networks(np.asarray(weights)[None])[0]
