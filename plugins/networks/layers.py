"""The neurons of a network, where they stand, and which of them may be linked."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.opcodes import opcodes
from hybridneat.plugins.kernels.wiring import LINK, NODE, Wiring
from hybridneat.plugins.networks.topology import Topology
from hybridneat.plugins.registry import register

MOST_NEURONS = 1_000_000  # in one layer
Mask = Callable[[NDArray[Any], NDArray[Any]], ArrayLike] | Sequence[ArrayLike | None]


class Links(NamedTuple):
    """Every link, in the order of the flat weights. Neurons count from the first input."""

    source: NDArray[np.int32]  # the bias neuron is -1
    target: NDArray[np.int32]
    pattern: NDArray[np.int32]  # which output of a CPPN draws its weight


class Layers:
    """All that a Substrate is but its networks. The arguments are explained there."""

    def __init__(
        self,
        layers: Sequence[ArrayLike],
        *,
        bias: float | None = None,
        bias_position: Sequence[float] | None = None,
        mask: Mask | None = None,
        activation: str = "sigmoid",
        output_activation: str | None = None,
        output_layer: int = -1,
        dead_zone: float = 0.0,
        rescale: bool = True,
    ) -> None:
        self.layers = _coordinates(layers)
        self.sizes = tuple(len(layer) for layer in self.layers)
        self.dimensions: int = self.layers[0].shape[1]
        self.bias = None if bias is None else float(bias)
        self.bias_position = None if bias_position is None else [*map(float, bias_position)]
        self.masks = _masks(mask, self.layers)
        self.activation = activation
        self.output_activation = output_activation or activation
        self.output_layer = output_layer + len(self.sizes) if output_layer < 0 else output_layer
        self.dead_zone = float(dead_zone)
        self.rescale = rescale
        self._check()

    def _check(self) -> None:
        opcodes(*map(register.function.get, (self.activation, self.output_activation)))
        if not 0 <= self.dead_zone < 1:
            raise SettingError(f"dead_zone = {self.dead_zone} must be at least 0 and below 1.")
        if not 0 < self.output_layer < len(self.sizes):
            raise SettingError("output_layer must be the index of a layer after the inputs.")
        if not np.isfinite([self.bias or 0, *(self.bias_position or [])]).all():
            raise SettingError("The bias and its position must be finite numbers.")
        if self.bias_position is not None and len(self.bias_position) != self.dimensions:
            raise SettingError(f"bias_position needs {self.dimensions} coordinates, as the layers.")
        if self.link_count == 0:
            raise SettingError("The mask leaves no link: allow at least one.")

    @property
    def inputs(self) -> int:
        return self.sizes[0]

    @property
    def outputs(self) -> int:
        return self.sizes[self.output_layer]

    @property
    def function_names(self) -> tuple[str, ...]:
        """The functions that its topology uses. The last is the bias neuron's."""
        return self.activation, self.output_activation, "identity"

    @cached_property
    def link_count(self) -> int:
        """The number of weights, found without listing the links."""
        shapes = zip(pairwise(self.sizes), self.masks, strict=True)
        between = sum(a * b if mask is None else int(mask.sum()) for (a, b), mask in shapes)
        return between + (0 if self.bias is None else sum(self.sizes[1:]))

    @cached_property
    def positions(self) -> NDArray[np.float64]:
        """The coordinates of all neurons, then those of the bias neuron: (neurons + 1, d)."""
        return np.vstack([*self.layers, self.bias_position or np.zeros(self.dimensions)])

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *np.cumsum(self.sizes).tolist()]

    @cached_property
    def links(self) -> Links:
        """Every link. Each layer of links has its own CPPN output, unless layers differ in z."""
        heights = [np.unique(layer[:, -1]) for layer in self.layers]
        stacked = self.dimensions == 3 and all(len(z) == 1 for z in heights)
        shared = stacked and len(np.unique(heights)) == len(heights)
        parts = []
        for layer, mask in enumerate(self.masks):
            sources, targets = self.sizes[layer : layer + 2]
            source, target = np.nonzero(np.ones((sources, targets), bool) if mask is None else mask)
            first, pattern = self._starts[layer + 1], 0 if shared else layer
            parts.append(np.broadcast_arrays(self._starts[layer] + source, first + target, pattern))
            if self.bias is not None:
                pattern += 0 if self.bias_position else len(self.masks)
                parts.append(np.broadcast_arrays(-1, first + np.arange(targets), pattern))
        *ends, patterns = (np.concatenate(column) for column in zip(*parts, strict=True))
        columns = *ends, np.unique(patterns, return_inverse=True)[1]
        return Links(*(column.astype(np.int32) for column in columns))

    @cached_property
    def link_lengths(self) -> NDArray[np.float64]:
        """The distance between the ends of each link. A bias link has none."""
        source, target, _ = self.links
        lengths = np.linalg.norm(self.positions[source] - self.positions[target], axis=1)
        return np.where(source < 0, 0.0, lengths)

    @cached_property
    def topology(self) -> Topology:
        """The wiring that all its networks share. Layers after the output layer are left out."""
        source, target, _ = self.links
        end, has_bias = self._starts[self.output_layer + 1], int(self.bias is not None)
        genes = np.argsort(target, kind="stable")[: np.count_nonzero(target < end)]
        links = np.zeros(len(genes), LINK)
        slot = np.where(source < self.inputs, source, source + has_bias)
        links["source"], links["gene"] = np.where(source < 0, self.inputs, slot)[genes], genes
        nodes = np.zeros(has_bias + end - self.inputs, NODE)
        nodes[:has_bias] = (0, 0, 2, 1, self.bias or 0, 0)
        neurons, bounds = nodes[has_bias:], np.searchsorted(target[genes], np.arange(end + 1))
        neurons["first"], neurons["last"] = bounds[self.inputs : -1], bounds[self.inputs + 1 :]
        neurons["response"] = 1
        neurons["function"][-self.outputs :] = 1
        neurons["twins"] = np.concatenate(
            [
                np.arange(size, 0, -1) if mask is None else np.ones(size)
                for size, mask in zip(
                    self.sizes[1 : self.output_layer + 1], self.masks, strict=False
                )
            ]
        )
        outputs = np.arange(end - self.outputs, end, dtype=np.uint32) + np.uint32(has_bias)
        wiring = Wiring(nodes[None], links[None], outputs[None], np.array([len(nodes)], np.uint32))
        return Topology(wiring, self.inputs, self.function_names)

    def matrices(self, weights: ArrayLike) -> list[NDArray[np.float32]]:
        """Return a (sources, targets) matrix for each layer of links, with 0 for masked links.

        With a bias neuron, each matrix has one more row, the last, for its links.
        """
        source, target, _ = self.links
        matrices = []
        for layer, (sources, targets) in enumerate(pairwise(self.sizes)):
            matrix = np.zeros((sources + (self.bias is not None), targets), np.float32)
            here = (target >= self._starts[layer + 1]) & (target < self._starts[layer + 2])
            rows = np.where(source[here] < 0, sources, source[here] - self._starts[layer])
            matrix[rows, target[here] - self._starts[layer + 1]] = np.asarray(weights)[here]
            matrices.append(matrix)
        return matrices

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return plain arrays from which `from_arrays` builds the same substrate."""
        names = "bias bias_position activation output_activation output_layer dead_zone rescale"
        options = json.dumps({name: getattr(self, name) for name in names.split()})
        arrays = {"options": np.array(options), "sizes": np.array(self.sizes)}
        masks = {f"mask{at}": mask for at, mask in enumerate(self.masks) if mask is not None}
        return {**arrays, "positions": self.positions[:-1], **masks}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        layers = np.split(arrays["positions"], np.cumsum(arrays["sizes"])[:-1])
        masks = [arrays.get(f"mask{layer}") for layer in range(len(layers) - 1)]
        return cls(layers, mask=masks, **json.loads(str(arrays["options"])))

    def __getstate__(self) -> dict[str, Any]:
        derived = ("links", "topology", "link_lengths", "positions")
        return {name: value for name, value in vars(self).items() if name not in derived}

    def __repr__(self) -> str:
        return f"Substrate(layers of {self.sizes}, {self.link_count} links)"


def grid(*shape: int) -> NDArray[np.float64]:
    """Return coordinates that run evenly from -1 to 1, x fastest. A lone coordinate is 0."""
    whole = all(isinstance(size, int | np.integer) and size > 0 for size in shape)
    if not whole or not 1 <= len(shape) <= 3 or math.prod(map(int, shape)) > MOST_NEURONS:
        raise SettingError(
            f"A grid needs 1 to 3 positive whole sizes and at most {MOST_NEURONS:,} neurons, "
            f"not {' x '.join(map(str, shape))}."
        )
    axes = [np.linspace(-1, 1, size) if size > 1 else np.zeros(1) for size in reversed(shape)]
    return np.stack(np.meshgrid(*axes, indexing="ij")[::-1], axis=-1).reshape(-1, len(shape))


def _coordinates(layers: Sequence[ArrayLike]) -> list[NDArray[np.float64]]:
    mend = (
        "A substrate needs two or more layers, each a list of finite coordinates with the same "
        "1 to 3 dimensions. For regular layers, use Substrate.grids."
    )
    try:
        arrays = [np.array(layer, dtype=float) for layer in layers]
    except (TypeError, ValueError) as error:
        raise SettingError(mend) from error
    arrays = [layer[:, None] if layer.ndim == 1 else layer for layer in arrays]
    if (
        len(arrays) < 2
        or {layer.shape[1:] for layer in arrays} not in ({(1,)}, {(2,)}, {(3,)})
        or not all(len(layer) and np.isfinite(layer).all() for layer in arrays)
    ):
        raise SettingError(mend)
    return arrays


def _masks(mask: Mask | None, layers: list[NDArray[np.float64]]) -> list[NDArray[np.bool_] | None]:
    pairs = list(pairwise(layers))
    shapes = [(len(sources), len(targets)) for sources, targets in pairs]
    if callable(mask):
        mask = [
            np.broadcast_to(mask(sources.T[:, :, None], targets.T[:, None, :]), shape)
            for (sources, targets), shape in zip(pairs, shapes, strict=True)
        ]
    given = [None] * len(pairs) if mask is None else mask
    masks = [None if allowed is None else np.array(allowed, dtype=bool) for allowed in given]
    if len(masks) != len(shapes) or any(
        allowed is not None and allowed.shape != shape
        for allowed, shape in zip(masks, shapes, strict=True)
    ):
        raise SettingError(f"The mask must be a list of boolean arrays with the shapes {shapes}.")
    return masks
