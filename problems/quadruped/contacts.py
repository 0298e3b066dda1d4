"""The reduced engine's contacts: four feet on the ground, by projected Gauss-Seidel.

A contact has a row for each of the world's axes x, y and z. `table` is (12 * FIELDS, WIDTH).
"""

from typing import Any, NamedTuple

from hybridneat.plugins.compiled import helper, inlined
from hybridneat.plugins.lanes import (
    Lanes,
    any_lane,
    at_least,
    at_most,
    load,
    spread,
    sqrt,
    store,
    where,
)
from hybridneat.plugins.wiring import Floats
from hybridneat.problems.quadruped.robot import MASS
from hybridneat.problems.quadruped.vectors import (
    Matrix,
    Vector,
    along,
    cross,
    dot,
    read,
    times,
    write,
)

_LEVER = 0  # 3: the angular impulse of a unit impulse
_SPIN = 3  # 3: the change of angular velocity that it makes
_DRIFT = 6  # the foot's speed that the body's motion does not explain, minus the speed it may have
_MASS = 7  # the impulse that changes the foot's speed by one
FIELDS = 8

TOLERANCE = 1e-3  # a sweep that changes no foot's speed by more than this is the last
MOST_SWEEPS = 60
_RECOVERY = 0.08  # the part of a foot's penetration that is undone each step, as in PyBullet


class Motion(NamedTuple):
    velocity: Vector  # of the centre of mass, in the world's frame
    spin: Vector  # of the torso, in its own frame


@inlined
def describe(
    table: Floats, foot: int, turn: Matrix, inverse: Matrix, arm: Vector, drift: Vector, gap: Lanes
) -> None:
    """Fill a foot's rows from its place and own velocity, and its `gap` as a speed."""
    for axis in range(3):
        row = (3 * foot + axis) * FIELDS
        lever = cross(arm, turn[axis])
        spin = times(inverse, lever)
        write(table, row + _LEVER, lever)
        write(table, row + _SPIN, spin)
        store(table, row + _MASS, 1 / (1 / MASS + dot(lever, spin)))
        allowed = at_least(gap, gap * _RECOVERY) if axis == 2 else spread(0)
        store(table, row + _DRIFT, dot(drift, turn[axis]) + allowed)


@inlined
def _stopping_impulse(table: Floats, index: int, velocity: Lanes, spin: Vector) -> Lanes:
    row = index * FIELDS
    speed = velocity + load(table, row + _DRIFT) + dot(read(table, row + _LEVER), spin)
    return -speed * load(table, row + _MASS)


@inlined
def _push(table: Floats, index: int, impulse: Lanes, velocity: Lanes, spin: Vector) -> Any:
    return velocity + impulse * (1 / MASS), along(
        spin, read(table, index * FIELDS + _SPIN), impulse
    )


@inlined
def _sweep(table: Floats, impulses: Floats, friction: float, motion: Motion, active: Lanes) -> Any:
    """Improve each impulse in turn. Returns the motion, and the largest change of an impulse."""
    (x, y, z), spin, largest = motion.velocity, motion.spin, spread(0)
    for up in range(2, 12, 3):
        old = load(impulses, up)
        change = at_least(_stopping_impulse(table, up, z, spin), -old) * active
        store(impulses, up, old + change)
        z, spin = _push(table, up, change, z, spin)
        largest = at_least(largest, abs(change))
    for first in range(0, 12, 3):
        old_x, old_y, normal = read(impulses, first)
        new_x = old_x + _stopping_impulse(table, first, x, spin)
        new_y = old_y + _stopping_impulse(table, first + 1, y, spin)
        within_cone = at_most(friction * normal / sqrt(new_x * new_x + new_y * new_y + 1e-20), 1)
        change_x = (new_x * within_cone - old_x) * active
        change_y = (new_y * within_cone - old_y) * active
        store(impulses, first, old_x + change_x)
        store(impulses, first + 1, old_y + change_y)
        x, spin = _push(table, first, change_x, x, spin)
        y, spin = _push(table, first + 1, change_y, y, spin)
        largest = at_least(largest, at_least(abs(change_x), abs(change_y)))
    return Motion((x, y, z), spin), largest


@helper
def solve(
    table: Floats, impulses: Floats, friction: float, motion: Motion, active: Lanes
) -> Motion:
    """Return the motion after the ground's impulses, which start from the last step's.

    A lane stops changing once it has converged, so its result ignores how long the others take.
    """
    (x, y, z), spin = motion
    for first in range(0, 12, 3):
        x, spin = _push(table, first, load(impulses, first), x, spin)
        y, spin = _push(table, first + 1, load(impulses, first + 1), y, spin)
        z, spin = _push(table, first + 2, load(impulses, first + 2), z, spin)
    motion = Motion((x, y, z), spin)
    for _ in range(MOST_SWEEPS):
        motion, largest = _sweep(table, impulses, friction, motion, active)
        active = where(largest > TOLERANCE * MASS / 4, active, 0)  # a foot feels about a quarter
        if not any_lane(active):
            break
    return motion
