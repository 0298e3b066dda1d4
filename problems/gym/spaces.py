"""Between an environment's spaces and a network's inputs and outputs.

Both sides follow Gymnasium's own flattening, in which a choice among n is n neurons. Bounded values
are scaled to and from -1..1, and a choice is that of the largest output.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.errors import SettingError, import_extra
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.networks.onnx import Model, Value

_WIDEST_OBSERVATIONS, _WIDEST_ACTIONS = 1e4, 1e30  # wider bounds only say that there are none


class _Part(NamedTuple):
    """Some neighbouring neurons of a flattened space."""

    kind: Literal["real", "whole", "bits", "choice"]
    neurons: slice
    first: int = 0  # the value that a choice's first neuron stands for


def _leaves(space: Any) -> Iterator[tuple[Any, int, int]]:
    spaces = import_extra("gymnasium.spaces", "gymnasium")
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for inner in space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces:
            yield from _leaves(inner)
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        for size, first in zip(
            np.ravel(sizes).tolist(), np.ravel(space.start).tolist(), strict=True
        ):
            yield "choice", size, first
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        kind = (
            "bits"
            if isinstance(space, spaces.MultiBinary)
            else "real"
            if space.dtype.kind == "f"
            else "whole"
        )
        yield kind, int(np.prod(space.shape)), 0
    else:
        raise SettingError(
            f"A network cannot take or give {space}. It needs Box, Discrete, MultiDiscrete or "
            "MultiBinary spaces, alone or in a Tuple or a Dict: register a wrapped version."
        )


class _Flat:
    """A space as a row of neurons, each with the `middle` and `half` the width of its range."""

    def __init__(self, space: Any, widest: float) -> None:
        self.space, self.spaces = space, import_extra("gymnasium.spaces", "gymnasium")
        self.parts: list[_Part] = []
        self.size = 0
        for kind, size, first in _leaves(space):
            self.parts.append(_Part(kind, slice(self.size, self.size + size), first))
            self.size += size
        self.is_box = isinstance(space, self.spaces.Box)
        flat = self.spaces.flatten_space(space)
        self.low, self.high = flat.low.astype(float), flat.high.astype(float)
        with np.errstate(over="ignore"):
            bounded = (self.high - self.low < widest) & (self.high > self.low)
        low, high = np.where(bounded, self.low, -1), np.where(bounded, self.high, 1)
        self.middle, self.half = (low + high) / 2, (high - low) / 2


class Observations(_Flat):
    def __init__(self, space: Any) -> None:
        super().__init__(space, _WIDEST_OBSERVATIONS)
        self._scaled = self.middle.any() or (self.half != 1).any()

    def inputs(self, observations: Sequence[Any]) -> Floats:
        """Return a row of inputs for each observation."""
        if not self.is_box:
            observations = [self.spaces.flatten(self.space, one) for one in observations]
        rows = np.asarray(observations).reshape(len(observations), self.size)
        return ((rows - self.middle) / self.half if self._scaled else rows).astype(np.float32)

    def model(self) -> tuple[Model, Value]:
        """Start an ONNX model that takes raw observations, in which a choice is one number."""
        column, option = np.zeros(self.size, np.int64), np.full(self.size, np.nan)
        raw = 0
        for kind, neurons, first in self.parts:
            places = np.arange(neurons.stop - neurons.start)
            column[neurons] = raw if kind == "choice" else raw + places
            option[neurons] = first + places if kind == "choice" else np.nan
            raw = int(column[neurons.stop - 1]) + 1
        model = Model(raw, "observations")
        flat = model.columns(model.input, column)
        if not np.isnan(option).all():
            chosen = model.cast(model.op("Equal", flat, np.nan_to_num(option)), np.float32)
            flat = model.op("Where", model.op("IsNaN", option), flat, chosen)
        return model, model.op("Div", model.op("Sub", flat, self.middle), self.half)


class Actions(_Flat):
    def __init__(self, space: Any) -> None:
        super().__init__(space, _WIDEST_ACTIONS)
        self.is_discrete = isinstance(space, self.spaces.Discrete)

    def _within(self, outputs: Floats, part: _Part) -> NDArray[np.float64]:
        own = part.neurons
        values = self.middle[own] + self.half[own] * outputs[:, own]
        values = np.rint(values) if part.kind == "whole" else values
        return np.minimum(np.maximum(values, self.low[own]), self.high[own])

    def of(self, outputs: Floats) -> Any:
        """Return an action for each row of outputs: in one array, for a Box or a Discrete space."""
        if self.is_discrete:
            return outputs.argmax(axis=1) + self.parts[0].first
        if self.is_box:
            actions = self._within(outputs, self.parts[0]).astype(self.space.dtype)
            return actions.reshape(len(outputs), *self.space.shape)
        flat = np.zeros(outputs.shape)
        for part in self.parts:
            own = outputs[:, part.neurons]
            if part.kind == "choice":
                flat[np.arange(len(flat)), part.neurons.start + own.argmax(axis=1)] = 1
            else:
                flat[:, part.neurons] = (
                    own > 0 if part.kind == "bits" else self._within(outputs, part)
                )
        return [self.spaces.unflatten(self.space, row) for row in flat]

    def in_model(self, model: Model, outputs: Value) -> Value:
        """Add `of` to an ONNX model. An action is a flat row, in which a choice is one number."""
        pieces = []
        for kind, neurons, first in self.parts:
            own = model.columns(outputs, np.arange(self.size)[neurons])
            if kind == "choice":
                own = model.op("Add", model.op("ArgMax", own, axis=1), np.array(first))
            elif kind == "bits":
                own = model.op("Greater", own, 0.0)
            else:
                own = model.op(
                    "Add", model.op("Mul", own, self.half[neurons]), self.middle[neurons]
                )
                own = model.op("Round", own) if kind == "whole" else own
                own = model.op("Min", model.op("Max", own, self.low[neurons]), self.high[neurons])
            pieces.append(own)
        dtype = np.float32 if any(part.kind == "real" for part in self.parts) else np.int64
        actions = model.op("Concat", *(model.cast(piece, dtype) for piece in pieces), axis=1)
        return model.op("Squeeze", actions, np.array([1])) if self.is_discrete else actions
