"""The space in which ES-HyperNEAT looks for neurons, and the tree of cells that divides it."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.lanes import WIDTH
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.networks.substrate import Substrate

_BEHIND = 0.25  # how far behind the inputs a bias neuron stands, if it has no place of its own


class Space(NamedTuple):
    """A substrate's inputs and outputs in one space, along whose `axis` signals flow."""

    inputs: NDArray[np.float64]  # (neurons, axes), with the bias neuron last
    outputs: NDArray[np.float64]
    axis: int
    sign: int  # 1 if the outputs are higher on it than the inputs, and else -1

    @classmethod
    def of(cls, substrate: Substrate) -> Space:
        """Use the last axis that parts the inputs from the outputs, or else add one."""
        inputs, outputs = substrate.layers[0], substrate.layers[substrate.output_layer]
        bias, axis = substrate.bias_position, substrate.dimensions
        if max(np.abs(inputs).max(), np.abs(outputs).max()) > 1:
            raise SettingError("ES-HyperNEAT searches from -1 to 1: scale the coordinates to that.")
        signs = 1 * (inputs.max(0) < outputs.min(0)) - (outputs.max(0) < inputs.min(0))
        if signs.any() and axis > 1:
            axis = int(np.flatnonzero(signs)[-1])
            sign = int(signs[axis])
        elif axis < 3:
            inputs, outputs = np.insert(inputs, axis, -1, 1), np.insert(outputs, axis, 1, 1)
            bias, sign = bias and [*bias, -1], 1
        else:
            raise SettingError(
                "ES-HyperNEAT needs room between the inputs and the outputs. Put them on opposite "
                "sides along one of the three axes, or use two axes."
            )
        if substrate.bias is not None:
            behind = sign * ((sign * inputs[:, axis]).min() - _BEHIND)
            inputs = np.vstack([inputs, bias or behind * np.eye(inputs.shape[1])[axis]])
        return cls(inputs, outputs, axis, sign)

    @property
    def axes(self) -> int:
        return self.inputs.shape[1]

    def place(self, node: int) -> NDArray[np.float64]:
        """Return where a genome's node stands. A hidden one's id is `len(outputs)` + its cell."""
        if node < len(self.outputs):
            return self.outputs[node] if node >= 0 else self.inputs[-1 - node]
        cell, centre, corners = node - len(self.outputs), np.zeros(self.axes), _corners(self.axes)
        while cell:
            cell, corner = divmod(cell - 1, len(corners))
            centre = (centre + 2 * corners[corner] - 1) / 2
        return centre


def _corners(axes: int) -> NDArray[np.int64]:
    return np.array([*product((0, 1), repeat=axes)])


class Tree(NamedTuple):
    """Every cell that there could be, level by level. Those in cell c are `c * branches` + 1 on.

    The points of a level are the centres of its cells, and of the cells that border on them.
    """

    branches: int
    first_cell: Any  # by level, and one more
    first_row: Any  # likewise, in `points`
    points: Floats  # (rows, axes, WIDTH)
    point: Any  # by cell: the flat number of its centre
    beside: Any  # (cells, axes, 2): those of its neighbours' centres
    places: Floats  # (neurons, axes): the inputs, the outputs, and then the cells
    heights: Floats  # how far each of those is along the flow

    @classmethod
    def of(cls, space: Space, depth: int) -> Tree:
        axes, corners, cells = space.axes, _corners(space.axes), np.zeros((1, space.axes), int)
        centres, points, point, beside = (list[Any]() for _ in range(4))
        for level in range(depth + 1):
            side, start = 2**level, WIDTH * sum(map(len, points))
            grid = (np.indices([side + 2] * axes).reshape(axes, -1).T * 2 - 1) / side - 1
            strides = (side + 2) ** np.arange(axes)[::-1]
            own = (cells + 1) @ strides
            others = own[:, None, None] + strides[:, None] * (-1, 1)
            needed = np.union1d(own, others)  # not the grid's edges and corners
            rows = np.resize(grid[needed], (-(-len(needed) // WIDTH), WIDTH, axes))
            points.append(rows.transpose(0, 2, 1))
            point.append(start + needed.searchsorted(own))
            beside.append(start + needed.searchsorted(others))
            centres.append(grid[own])
            cells = (2 * cells[:, None] + corners).reshape(-1, axes)
        places = np.vstack([space.inputs, space.outputs, *centres]).astype(np.float32)
        return cls(
            len(corners),
            np.cumsum([0, *map(len, centres)]),
            np.cumsum([0, *map(len, points)]),
            np.ascontiguousarray(np.concatenate(points), np.float32),
            np.concatenate(point).astype(np.uint32),
            np.concatenate(beside).astype(np.uint32),
            places,
            space.sign * places[:, space.axis],
        )
