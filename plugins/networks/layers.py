"""The neurons of a network, where they stand, and which of them may be linked."""

import json
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.opcodes import opcodes
from hybridneat.plugins.registry import register

MOST_NEURONS = 1_000_000  # in one layer
Mask = Callable[[NDArray[Any], NDArray[Any]], ArrayLike] | Sequence[ArrayLike | None]
_OPTIONS = (
    "bias",
    "bias_position",
    "activation",
    "output_activation",
    "output_layer",
    "dead_zone",
    "rescale",
)
# These are stored only where they are used, so that other substrates keep their digests.
_RARE_OPTIONS = ("synchronous", "time_constant", "time_constant_range", "fan_in", "silent_unlinked")


class Links(NamedTuple):
    """Every link, in the order of the flat weights. Neurons count from the first input."""

    source: NDArray[np.int32]  # the bias neuron is -1
    target: NDArray[np.int32]
    pattern: NDArray[np.int32]  # which output of a CPPN draws its weight


class _Run(NamedTuple):
    """Consecutive links that one output of a CPPN draws."""

    sources: NDArray[np.int32]
    targets: NDArray[np.int32] | None  # None for a link from each source to itself
    mask: NDArray[np.bool_] | None
    pattern: int


class Block(NamedTuple):
    """The links of one connection between two layers."""

    source: int
    target: int
    mask: NDArray[np.bool_] | None
    delayed: bool  # whether they read the step before
    has_bias: bool  # whether the target's bias links follow them
    start: int  # their place among the flat weights
    stop: int


class Layers:
    """All that a Substrate is but its networks. The arguments are explained there."""

    def __init__(
        self,
        layers: Sequence[ArrayLike],
        *,
        connections: Sequence[Sequence[int]] | None = None,
        bias: float | None = None,
        bias_position: Sequence[float] | None = None,
        mask: Mask | None = None,
        activation: str | Sequence[str] = "sigmoid",
        output_activation: str | None = None,
        output_layer: int = -1,
        dead_zone: float = 0.0,
        rescale: bool = True,
        fan_in: Literal["mean", "sqrt"] | None = None,
        time_constant: float | Sequence[float] | None = None,
        time_constant_range: Sequence[float] | None = None,
        synchronous: bool = False,
        silent_unlinked: bool = False,
    ) -> None:
        self.layers = _coordinates(layers)
        self.sizes = tuple(len(layer) for layer in self.layers)
        self.dimensions: int = self.layers[0].shape[1]
        self.connections = _connections(connections, len(self.sizes))
        self.bias = None if bias is None else float(bias)
        self.bias_position = None if bias_position is None else [*map(float, bias_position)]
        self.masks = _masks(mask, [(self.layers[a], self.layers[b]) for a, b in self.connections])
        self.output_layer = output_layer + len(self.sizes) if output_layer < 0 else output_layer
        if not 0 < self.output_layer < len(self.sizes):
            raise SettingError("output_layer must be the index of a layer after the inputs.")
        self.activation = activation if isinstance(activation, str) else list(activation)
        self.layer_functions = self._each_layer("activation", self.activation)
        self.output_activation = output_activation or self.layer_functions[self.output_layer - 1]
        self.layer_functions[self.output_layer - 1] = self.output_activation
        self.dead_zone, self.rescale, self.fan_in = float(dead_zone), rescale, fan_in
        self.time_constant = _reals("time_constant", time_constant)
        self.time_constant_range = _reals("time_constant_range", time_constant_range)
        self.time_constants = self._each_layer("time_constant", self.time_constant or 1.0)
        self.synchronous, self.silent_unlinked = bool(synchronous), bool(silent_unlinked)
        self._check()

    def _each_layer(self, name: str, value: Any) -> list[Any]:
        """Return a value for each layer after the inputs."""
        values = list(value) if isinstance(value, list) else [value] * (len(self.sizes) - 1)
        if len(values) != len(self.sizes) - 1:
            raise SettingError(
                f"{name} needs one value, or one for each of the {len(self.sizes) - 1} layers "
                "after the inputs."
            )
        return values

    def _check(self) -> None:
        opcodes(*map(register.function.get, self.function_names))
        if not 0 <= self.dead_zone < 1:
            raise SettingError(f"dead_zone = {self.dead_zone} must be at least 0 and below 1.")
        if not np.isfinite([self.bias or 0, *(self.bias_position or [])]).all():
            raise SettingError("The bias and its position must be finite numbers.")
        if self.bias_position is not None and len(self.bias_position) != self.dimensions:
            raise SettingError(f"bias_position needs {self.dimensions} coordinates, as the layers.")
        if self.fan_in not in (None, "mean", "sqrt"):
            raise SettingError(f"fan_in = {self.fan_in!r} must be 'mean', 'sqrt' or None.")
        span = self.time_constant_range
        if span and (np.shape(span) != (2,) or span[0] >= span[1] or self.time_constant):
            raise SettingError("Give either time_constant, or time_constant_range = (low, high).")
        if self.blocks[-1].stop == 0:
            raise SettingError("The mask leaves no link: allow at least one.")

    @property
    def inputs(self) -> int:
        return self.sizes[0]

    @property
    def outputs(self) -> int:
        return self.sizes[self.output_layer]

    @property
    def hidden_functions(self) -> list[str]:
        """The functions of its hidden layers, or what one would have."""
        hidden = [
            f for layer, f in enumerate(self.layer_functions, 1) if layer != self.output_layer
        ]
        usual = self.activation if isinstance(self.activation, str) else self.output_activation
        return list(dict.fromkeys(hidden)) or [usual]

    @property
    def function_names(self) -> tuple[str, ...]:
        """The functions that its topology uses. The last is the bias neuron's."""
        return *self.hidden_functions, self.output_activation, "identity"

    def response(self, links: Any) -> Any:
        """Return the factor on the sum of a neuron with so many links."""
        return np.maximum(links, 1) ** {None: 0.0, "sqrt": -0.5, "mean": -1.0}[self.fan_in]

    def is_leaky(self, layer: int) -> bool:
        return bool(self.time_constant_range) or self.time_constants[layer - 1] > 1

    @property
    def has_memory(self) -> bool:
        """Whether its networks carry a state from step to step."""
        leaky = any(map(self.is_leaky, range(1, len(self.sizes))))
        return leaky or any(block.delayed for block in self.blocks)

    @cached_property
    def blocks(self) -> list[Block]:
        """A Block for each connection."""
        blocks: list[Block] = []
        for (source, target), mask in zip(self.connections, self.masks, strict=True):
            delayed = source >= target or (self.synchronous and source > 0)
            has_bias = self.bias is not None and all(b.target != target for b in blocks)
            links = self.sizes[source] * self.sizes[target] if mask is None else int(mask.sum())
            start = blocks[-1].stop if blocks else 0
            stop = start + links + has_bias * self.sizes[target]
            blocks.append(Block(source, target, mask, delayed, has_bias, start, stop))
        return blocks

    @cached_property
    def link_count(self) -> int:
        """The number of flat weights, found without listing them. Evolved time constants count."""
        return self.blocks[-1].stop + (sum(self.sizes[1:]) if self.time_constant_range else 0)

    @cached_property
    def positions(self) -> NDArray[np.float64]:
        """The coordinates of all neurons, then those of the bias neuron: (neurons + 1, d)."""
        return np.vstack([*self.layers, self.bias_position or np.zeros(self.dimensions)])

    @cached_property
    def starts(self) -> list[int]:
        """The number of each layer's first neuron, and then the number of neurons."""
        return [0, *np.cumsum(self.sizes).tolist()]

    @cached_property
    def _runs(self) -> list[_Run]:
        """Each connection has its own CPPN output, unless layers differ in z."""
        heights = [np.unique(layer[:, -1]) for layer in self.layers]
        stacked = self.dimensions == 3 and all(len(z) == 1 for z in heights)
        shared = stacked and len(np.unique(heights)) == len(heights)
        runs, blocks = [], len(self.blocks)
        neurons = [np.arange(*ends, dtype=np.int32) for ends in pairwise(self.starts)]
        for index, block in enumerate(self.blocks):
            targets, pattern = neurons[block.target], 0 if shared else index
            if block.mask is None or block.mask.any():
                runs.append(_Run(neurons[block.source], targets, block.mask, pattern))
            if block.has_bias:
                pattern += 0 if self.bias_position else blocks
                runs.append(_Run(np.full(1, -1, np.int32), targets, None, pattern))
        for layer in range(1, len(self.sizes)) if self.time_constant_range else ():
            runs.append(_Run(neurons[layer], None, None, 2 * blocks + layer * (not shared)))
        used = sorted({run.pattern for run in runs})
        return [run._replace(pattern=used.index(run.pattern)) for run in runs]

    @property
    def patterns(self) -> int:
        """The number of outputs that a CPPN needs, to draw all its links."""
        return 1 + max(run.pattern for run in self._runs)

    def links_in_pieces(self, most: int) -> Iterator[Links]:
        """Yield `links` in pieces of about this size, of whole sources and of one pattern."""
        for sources, targets, mask, pattern in self._runs:
            if targets is None:
                yield Links(sources, sources, np.full(len(sources), pattern, np.int32))
                continue
            for first in range(0, len(sources), step := max(1, most // len(targets))):
                rows = slice(first, first + step)
                kept = slice(None) if mask is None else mask[rows].ravel()
                source, target = (
                    a.ravel()[kept] for a in np.meshgrid(sources[rows], targets, indexing="ij")
                )
                if len(source):
                    yield Links(source, target, np.full(len(source), pattern, np.int32))

    @cached_property
    def links(self) -> Links:
        """Every link. An evolved time constant is listed last, from its neuron to itself."""
        return Links(*map(np.concatenate, zip(*self.links_in_pieces(self.link_count), strict=True)))

    @cached_property
    def between_neurons(self) -> NDArray[np.bool_]:
        """Which flat weights are those of a link between two neurons, the bias neuron apart."""
        return (self.links.source >= 0) & (np.arange(self.link_count) < self.blocks[-1].stop)

    @cached_property
    def link_lengths(self) -> NDArray[np.float64]:
        """The distance between the ends of each link. A bias link has none."""
        source, target, _ = self.links
        lengths = np.linalg.norm(self.positions[source] - self.positions[target], axis=1)
        return np.where(source < 0, 0.0, lengths)

    def matrices(self, weights: ArrayLike) -> list[NDArray[np.float32]]:
        """Return a (sources, targets) matrix for each connection, with 0 for masked links.

        With a bias neuron, each matrix has one more row, the last. It holds the bias links in the
        first connection into a layer, and 0 in any other.
        """
        matrices = []
        for block in self.blocks:
            sources, own = self.sizes[block.source], slice(block.start, block.stop)
            source, target = self.links.source[own], self.links.target[own]
            matrix = np.zeros(
                (sources + (self.bias is not None), self.sizes[block.target]), np.float32
            )
            rows = np.where(source < 0, sources, source - self.starts[block.source])
            matrix[rows, target - self.starts[block.target]] = np.asarray(weights)[own]
            matrices.append(matrix)
        return matrices

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return plain arrays from which `from_arrays` builds the same substrate."""
        options = {name: getattr(self, name) for name in _OPTIONS}
        options |= {name: getattr(self, name) for name in _RARE_OPTIONS if getattr(self, name)}
        if self.connections != _connections(None, len(self.sizes)):
            options["connections"] = self.connections
        arrays = {"options": np.array(json.dumps(options)), "sizes": np.array(self.sizes)}
        masks = {f"mask{at}": mask for at, mask in enumerate(self.masks) if mask is not None}
        return {**arrays, "positions": self.positions[:-1], **masks}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        layers = np.split(arrays["positions"], np.cumsum(arrays["sizes"])[:-1])
        options = json.loads(str(arrays["options"]))
        masks = [
            arrays.get(f"mask{at}") for at in range(len(options.get("connections", layers[1:])))
        ]
        return cls(layers, mask=masks, **options)

    def __getstate__(self) -> dict[str, Any]:
        cached = (
            name for name in vars(self) if isinstance(getattr(type(self), name, 0), cached_property)
        )
        return {name: vars(self)[name] for name in vars(self).keys() - {*cached}}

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


def _connections(given: Sequence[Sequence[int]] | None, layers: int) -> list[tuple[int, int]]:
    if given is None:
        return [(layer - 1, layer) for layer in range(1, layers)]
    try:
        pairs = [(operator.index(source), operator.index(target)) for source, target in given]
    except TypeError, ValueError:
        pairs = []
    within = all(0 <= source < layers and 0 < target < layers for source, target in pairs)
    if not within or len({*pairs}) < len(pairs) or len({b for _, b in pairs}) < layers - 1:
        raise SettingError(
            f"connections must be different (source, target) pairs of layers, 0 to {layers - 1}, "
            "which lead into every layer but the inputs, as in [(0, 1), (1, 1)]."
        )
    return pairs


def _reals(name: str, given: Any) -> Any:
    """Return time constants as a float or a list of floats."""
    try:
        values = np.array(1 if given is None else given, float)
    except TypeError, ValueError:
        values = np.zeros(1)
    if values.ndim > 1 or not (values.size and np.isfinite(values).all() and values.min() >= 1):
        raise SettingError(f"{name} = {given!r:.60} must be in steps, and at least 1.")
    return None if given is None else values.tolist()


def _masks(mask: Mask | None, pairs: list[tuple[Any, Any]]) -> list[NDArray[np.bool_] | None]:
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
