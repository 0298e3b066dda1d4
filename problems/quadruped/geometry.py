"""Where the controller's neurons stand (Clune 2010, chapter 6).

Only coordinates change. A neuron's place in the network is always 5 x its leg + its column.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins import SettingError, grid
from hybridneat.plugins.errors import unknown
from hybridneat.problems.quadruped.robot import LEGS
from hybridneat.problems.quadruped.trial import COLUMNS, NEURONS

GEOMETRIES = ("1d", "2d", "3d", "prys-row")
_CORNERS = np.array([(1, 0.78), (-1, 0.78), (-1, -0.78), (1, -0.78)])  # the hips, to scale
_HEIGHTS = (1.0, 0.8, 0.0, -0.8, -1.0)  # two hip joints, knee, touch, and the last column


def _named(name: str) -> NDArray[np.float64]:
    """Return coordinates as (legs, columns, dimensions)."""
    if name == "3d":
        return np.array([[(*corner, height) for height in _HEIGHTS] for corner in _CORNERS])
    if name == "prys-row":
        rows = grid(4, 5).reshape(5, 4, 2)
        return np.concatenate([rows[:4], rows[4][:, None]], axis=1)
    return (grid(NEURONS) if name == "1d" else grid(COLUMNS, 4)).reshape(4, COLUMNS, -1)


def layers(geometry: Any, leg_order: str, scrambler: np.random.Generator | None) -> Sequence[Any]:
    """Return the coordinates of the input, hidden and output layers. Raises SettingError."""
    order = leg_order.upper().split("-")
    if sorted(order) != sorted(LEGS):
        raise SettingError(f"leg_order = {leg_order!r} must name each leg once, as in FL-FR-BR-BL.")
    if isinstance(geometry, str):
        name = geometry.lower().replace("-d", "d")
        if name not in GEOMETRIES:
            raise unknown("geometry", geometry, GEOMETRIES)
        places = _named(name)
        # Pitch, roll, yaw and the clock belong to no leg, and stay where they are.
        places[:, :4] = places[[order.index(leg) for leg in LEGS], :4]
        found = [places.reshape(NEURONS, -1)] * 3
    else:
        name, found = "3d", _given(geometry)
    if name == "3d" and tuple(order) != LEGS:
        raise SettingError("leg_order needs the legs in a line: geometry 1d, 2d or prys-row.")
    return found if scrambler is None else [scrambler.permutation(layer) for layer in found]


def _given(coordinates: Any) -> list[Any]:
    try:
        array = np.array(coordinates, float)
    except TypeError, ValueError:
        array = np.zeros(0)
    if array.shape[:1] == (NEURONS,) and array.ndim <= 2:
        return [array] * 3
    if array.shape[:2] == (3, NEURONS) and array.ndim <= 3:
        return list(array)
    raise SettingError(
        f"geometry must be one of {', '.join(GEOMETRIES)}; or the coordinates of {NEURONS} "
        "neurons, five for each leg; or three such lists, one a layer."
    )
