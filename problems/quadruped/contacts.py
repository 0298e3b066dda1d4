"""The reduced engine's contacts: four feet on the ground, by projected Gauss-Seidel.

A contact has a row for each of the world's axes x, y and z. `table` is (12 * FIELDS, WIDTH).
"""

from typing import Any, NamedTuple

from hybridneat.plugins.kernels.compiled import helper, inlined
from hybridneat.plugins.kernels.lanes import (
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
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.problems.quadruped.robot import MASS
from hybridneat.problems.quadruped.vectors import (
    Matrix,
    Vector,
    along,
    cross,
    dot,
    read,
    scaled,
    times,
    write,
)

_LEVER = 0  # 3: the angular impulse of a unit impulse
_SPIN = 3  # 3: the change of angular velocity that it makes
_DRIFT = 6  # the foot's speed that the body's motion does not explain, minus the speed it may have
_MASS = 7  # the impulse that changes the foot's speed by one
_GIVE = 8  # 3: the foot's speed from the servos' giving way, for a unit impulse along each axis
FIELDS = 11

TOLERANCE = 1e-3  # a sweep that changes no foot's speed by more than this is the last
MOST_SWEEPS = 60
SOFTNESS = 0.06  # how far a loaded servo gives way, as a part of what a limp joint would
_EASE_OF_TORSO = 0.15  # about the speed that a unit impulse gives a corner of the torso
_RECOVERY = 0.08  # the part of a foot's penetration that is undone each step, as in PyBullet


class Motion(NamedTuple):
    velocity: Vector  # of the centre of mass, in the world's frame
    spin: Vector  # of the torso, in its own frame


class Foot(NamedTuple):
    arm: Vector  # from the centre of mass to the sole, in the torso's frame
    drift: Vector  # the sole's velocity from the joints' own motion, in that frame
    gap: Lanes  # the speed at which it would just reach the ground in this step
    ease: Matrix  # its velocity for a unit impulse if the joints were limp, in the world's frame


@inlined
def describe(table: Floats, leg: int, foot: Foot, turn: Matrix, inverse: Matrix) -> None:
    """Fill a foot's rows. `inverse` is that of the whole robot's inertia."""
    first = 3 * leg * FIELDS
    for axis in range(3):
        row = first + axis * FIELDS
        lever = cross(foot.arm, turn[axis])
        spin, give = times(inverse, lever), scaled(foot.ease[axis], SOFTNESS)
        write(table, row + _LEVER, lever)
        write(table, row + _SPIN, spin)
        write(table, row + _GIVE, give)
        store(table, row + _MASS, 1 / (1 / MASS + dot(lever, spin) + give[axis]))
        allowed = at_least(foot.gap, foot.gap * _RECOVERY) if axis == 2 else spread(0)
        store(table, row + _DRIFT, dot(foot.drift, turn[axis]) + allowed)
    # The ratio of these two masses decides where a slipping foot's friction points. PyBullet uses
    # the limp leg's. With exact Coulomb friction, evolution would find grip that PyBullet lacks.
    ease_x, ease_y = foot.ease[0][0] + _EASE_OF_TORSO, foot.ease[1][1] + _EASE_OF_TORSO
    along_x, along_y = first + _MASS, first + FIELDS + _MASS
    stable = at_most(load(table, along_x) * ease_x, load(table, along_y) * ease_y)
    store(table, along_x, stable / ease_x)
    store(table, along_y, stable / ease_y)


@inlined
def _stopping_impulse(
    table: Floats, index: int, own: Vector, velocity: Lanes, spin: Vector
) -> Lanes:
    row = index * FIELDS
    settled = load(table, row + _DRIFT) + dot(read(table, row + _GIVE), own)
    return -(settled + velocity + dot(read(table, row + _LEVER), spin)) * load(table, row + _MASS)


@inlined
def _push(table: Floats, index: int, impulse: Lanes, velocity: Lanes, spin: Vector) -> Any:
    turning = read(table, index * FIELDS + _SPIN)
    return velocity + impulse * (1 / MASS), along(spin, turning, impulse)


@inlined
def _sweep(table: Floats, impulses: Floats, friction: float, motion: Motion, active: Lanes) -> Any:
    """Improve each impulse in turn. Returns the motion, and the largest change of an impulse."""
    (x, y, z), spin, largest = motion.velocity, motion.spin, spread(0)
    for up in range(2, 12, 3):
        own = read(impulses, up - 2)
        old = own[2]
        change = at_least(_stopping_impulse(table, up, own, z, spin), -old) * active
        store(impulses, up, old + change)
        z, spin = _push(table, up, change, z, spin)
        largest = at_least(largest, abs(change))
    for first in range(0, 12, 3):
        own = old_x, old_y, normal = read(impulses, first)
        new_x = old_x + _stopping_impulse(table, first, own, x, spin)
        new_y = old_y + _stopping_impulse(table, first + 1, own, y, spin)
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
