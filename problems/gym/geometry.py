"""Where the neurons of an environment's substrate stand.

In the geometry of the limbs, x runs from the robot's back to its front. For Ant, y runs from its
right to its left; for the flat robots, from the feet up. A joint's angle, speed and motor stand at
that joint, and z tells such kinds apart. What describes the whole body stands at the torso.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins import SettingError, grid

Coordinates = NDArray[np.float64]
Place = tuple[float, float]


class _Body(NamedTuple):
    torso: Place
    joints: list[Place]  # in the order of the observations
    poses: int  # how many observations of the torso come before the joints' angles
    speeds: int  # and before the joints' speeds
    motors: Sequence[int] | None = None  # each action's joint, where that is another order
    touching: Sequence[Place] = ()  # bodies that each end the observations with six forces


_LEGS = [(1, 1), (-1, 1), (-1, -1), (1, -1)]
_DOWN_A_LEG = (1 / 3, -1 / 3, -1)
_BODIES = {
    "Ant": _Body(
        (0, 0),
        [(x * reach, y * reach) for x, y in _LEGS for reach in (0.5, 1)],
        poses=5,
        speeds=6,
        motors=(6, 7, 0, 1, 2, 3, 4, 5),
        touching=[(0, 0), *((x * reach, y * reach) for x, y in _LEGS for reach in (0.25, 0.5, 1))],
    ),
    "HalfCheetah": _Body((0, 1), [(x, y) for x in (-1, 1) for y in _DOWN_A_LEG], 2, 3),
    "Hopper": _Body((0, 1), [(0, y) for y in _DOWN_A_LEG], 2, 3),
    "Walker2d": _Body((0, 1), [(x, y) for x in (1, -1) for y in _DOWN_A_LEG], 2, 3),  # right, left
    "Swimmer": _Body((1, 0), [(1 / 3, 0), (-1 / 3, 0)], 1, 3),
}


def _stacked(place: Place, count: int, low: float, high: float) -> list[tuple[float, ...]]:
    return [(*place, z) for z in np.linspace(low, high, count + 2)[1:-1].tolist()]


def limbs(env: str, inputs: int, hidden: Sequence[int]) -> list[Coordinates]:
    """Return the layers of a MuJoCo robot. Hidden neurons are dealt out to the joints in turn."""
    if (body := _BODIES.get(env.partition("-")[0])) is None:
        raise SettingError(
            f"geometry = 'limbs' is for {', '.join(_BODIES)}. For {env}, give coordinates."
        )
    senses = [*_stacked(body.torso, body.poses, -1, 0), *((*joint, -0.5) for joint in body.joints)]
    senses += [*_stacked(body.torso, body.speeds, 0, 1), *((*joint, 0.5) for joint in body.joints)]
    if inputs > len(senses):
        senses += [one for place in body.touching for one in _stacked(place, 6, 0.85, 1.15)]
    if inputs != len(senses):
        raise SettingError(
            f"geometry = 'limbs' knows {len(senses)} observations of {env}, and it has {inputs}. "
            "Leave out the env_settings that change them, or give coordinates."
        )
    layers = [senses]
    for size in hidden:
        rounds, joint = np.divmod(np.arange(size), len(body.joints))
        layers.append(
            np.column_stack(
                [np.array(body.joints)[joint], grid(int(rounds[-1]) + 1)[rounds]]
            ).tolist()
        )
    layers.append([(*body.joints[joint], 0.0) for joint in body.motors or range(len(body.joints))])
    return [np.array(layer) for layer in layers]


def picture(shape: Sequence[int]) -> Coordinates:
    """Return the pixels of an image in their flat order, with the channels, if any, along z."""
    places = grid(*reversed(shape))  # its first axis changes fastest
    if len(shape) == 3 and shape[2] < shape[0]:  # the channels come last, not first
        return places[:, [1, 2, 0]]
    return places


def aligned(layers: Sequence[Any]) -> list[Coordinates]:
    """Return layers with the same number of axes: each stands at 0 on those that it lacks."""
    try:
        arrays = [np.array(layer, float).reshape(len(layer), -1) for layer in layers]
    except TypeError, ValueError:
        arrays = []
    if len(arrays) < 2:
        raise SettingError(
            "geometry must be 'lines', 'limbs', or a list of layers, each a list of coordinates."
        )
    axes = max(layer.shape[1] for layer in arrays)
    return [np.pad(layer, ((0, 0), (0, axes - layer.shape[1]))) for layer in arrays]
