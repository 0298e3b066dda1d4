"""The reduced engine: one floating body of changing shape, on four feet, WIDTH robots at once.

The joints follow their commanded speeds, but for giving way a little to the ground's impulses, as
PyBullet's do. What is left is to carry the whole robot's momentum, subtract the legs' own, and
solve the contacts.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import typeof

from hybridneat.plugins import Networks
from hybridneat.plugins.kernels.brains import Brains
from hybridneat.plugins.kernels.compiled import doorway, helper, inlined, is_compiled, kernel
from hybridneat.plugins.kernels.lanes import (
    WIDTH,
    Lanes,
    load,
    spread,
    sqrt,
    store,
    where,
)
from hybridneat.plugins.kernels.pipeline import zeros
from hybridneat.plugins.kernels.threads import joined
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.runtime.workers import in_background
from hybridneat.problems.quadruped import contacts, robot, trial
from hybridneat.problems.quadruped.contacts import Foot, Motion
from hybridneat.problems.quadruped.legs import limp_leg
from hybridneat.problems.quadruped.robot import (
    MASS,
    SEGMENT_ACROSS,
    SEGMENT_ALONG,
    SEGMENT_LENGTH,
    SEGMENT_MASS,
    Rules,
    hip,
    torso_inertia,
)
from hybridneat.problems.quadruped.trial import place_legs, seat, supervise
from hybridneat.problems.quadruped.vectors import (
    Matrix,
    Vector,
    add,
    along,
    cross,
    diagonal,
    dot,
    inverse_of_symmetric,
    read,
    rotation,
    scaled,
    times,
    transposed_times,
    vector,
    with_point_mass,
    write,
)

# The state's rows after the trial's own, all in the world's frame.
CENTRE = trial.ROWS  # 3: of mass
VELOCITY = CENTRE + 3  # 3: of that centre
MOMENTUM = VELOCITY + 3  # 3: angular, about that centre
IMPULSE = MOMENTUM + 3  # 4 x 3: the ground's on each foot, in the last step
BENDS = IMPULSE + 12  # 4 x 3 x 3: from `limp_leg`, within a step
ROWS = BENDS + 36


_SIGHT = 0.002  # as in PyBullet, the ground stops a foot only once it is this near


class _Segment(NamedTuple):
    """An upper or a lower leg, relative to the torso and in its frame."""

    top: Vector
    velocity: Vector  # of the top
    direction: Vector
    spin: Vector


class _Body(NamedTuple):
    """Sums over the robot's parts, about the torso's centre, relative to it and in its frame."""

    inertia: Matrix
    momentum: Vector
    angular_momentum: Vector


@inlined
def _point(segment: _Segment, share: float) -> tuple[Vector, Vector]:
    """Return the place and the velocity of the point so far down a segment."""
    offset = scaled(segment.direction, share * SEGMENT_LENGTH)
    return add(segment.top, offset), add(segment.velocity, cross(segment.spin, offset))


@inlined
def _segments(state: Floats, rules: Rules, leg: int) -> tuple[_Segment, _Segment]:
    row, still = 3 * leg, vector((0.0, 0.0, 0.0))
    swing, splay, bend = read(state, trial.SPEED + row)
    spin = along((still[0], swing, still[2]), read(state, trial.IO_AXIS + row), splay)
    upper = _Segment(vector(hip(rules, leg)), still, read(state, trial.UPPER + row), spin)
    knee, velocity = _point(upper, 1.0)
    spin = along(spin, read(state, trial.KNEE_AXIS + row), bend)
    return upper, _Segment(knee, velocity, read(state, trial.LOWER + row), spin)


@inlined
def _with_segment(body: _Body, segment: _Segment) -> _Body:
    """Add a segment, but for SEGMENT_ALONG about every axis, which the caller has counted."""
    place, velocity = _point(segment, 0.5)
    axis, extra = segment.direction, SEGMENT_ACROSS - SEGMENT_ALONG
    inertia = with_point_mass(with_point_mass(body.inertia, place, SEGMENT_MASS), axis, extra)
    own = along(scaled(segment.spin, SEGMENT_ACROSS), axis, -extra * dot(axis, segment.spin))
    angular = along(add(body.angular_momentum, own), cross(place, velocity), SEGMENT_MASS)
    return _Body(inertia, along(body.momentum, velocity, SEGMENT_MASS), angular)


@inlined
def _centre(state: Floats) -> Vector:
    """Return the centre of mass in the torso's frame. The hips are symmetric, so they cancel."""
    total = vector((0.0, 0.0, 0.0))
    for row in range(0, 12, 3):
        total = along(total, read(state, trial.UPPER + row), 1.5)
        total = along(total, read(state, trial.LOWER + row), 0.5)
    return scaled(total, SEGMENT_MASS * SEGMENT_LENGTH / MASS)


@inlined
def _whole_body(state: Floats, rules: Rules, centre: Vector) -> _Body:
    """Return the sums about the centre of mass instead."""
    (x, y, z), small = torso_inertia(rules), 8 * SEGMENT_ALONG + 4 * robot.HIP_INERTIA
    zero = vector((0.0, 0.0, 0.0))
    body = _Body(diagonal((x + small, y + small, z + small)), zero, zero)
    for leg in range(4):
        upper, lower = _segments(state, rules, leg)
        inertia = with_point_mass(body.inertia, upper.top, robot.HIP_MASS)
        body = _Body(inertia, body.momentum, body.angular_momentum)
        body = _with_segment(_with_segment(body, upper), lower)
    angular = add(body.angular_momentum, cross(body.momentum, centre))
    return _Body(with_point_mass(body.inertia, centre, -MASS), body.momentum, angular)


@inlined
def _turn(state: Floats, spin: Vector, step: float) -> None:
    axis, w = read(state, trial.ATTITUDE), load(state, trial.ATTITUDE + 3)
    half = scaled(spin, step / 2)
    axis, w = add(along(axis, half, w), cross(axis, half)), w - dot(axis, half)
    length = sqrt(dot(axis, axis) + w * w)
    write(state, trial.ATTITUDE, scaled(axis, 1 / length))
    store(state, trial.ATTITUDE + 3, w / length)


@doorway
def advance(state: Floats, rules: Rules, table: Floats) -> None:
    """Move every lane on by one step, with the joints at their commanded speeds."""
    turn, centre = rotation(state, trial.ATTITUDE), _centre(state)
    body = _whole_body(state, rules, centre)
    inverse, up = inverse_of_symmetric(body.inertia), turn[2]
    for leg in range(4):
        lower = _segments(state, rules, leg)[1]
        foot, velocity = _point(lower, 1.0)
        sole = scaled(up, -robot.RADIUS)
        arm = along(add(foot, sole), centre, -1.0)
        drift = along(add(velocity, cross(lower.spin, sole)), body.momentum, -1 / MASS)
        height = load(state, CENTRE + 2) + dot(up, arm)
        gap = where(height > _SIGHT, 1e3, height * (1 / rules.step))
        ease, bends = limp_leg(state, leg, turn)
        for axis in range(3):
            write(state, BENDS + 9 * leg + 3 * axis, bends[axis])
        contacts.describe(table, leg, Foot(arm, drift, gap, ease), turn, inverse)

    momentum = read(state, MOMENTUM)
    spin = times(inverse, along(transposed_times(turn, momentum), body.angular_momentum, -1.0))
    falling = add(read(state, VELOCITY), vector((0.0, 0.0, -robot.GRAVITY * rules.step)))
    going: Lanes = where(load(state, trial.ENDING), 0, 1)
    motion = contacts.solve(table, state[IMPULSE:], rules.friction, Motion(falling, spin), going)

    gained = times(turn, times(body.inertia, along(motion.spin, spin, -1.0)))
    write(state, MOMENTUM, add(momentum, gained))
    write(state, VELOCITY, motion.velocity)
    write(state, CENTRE, along(read(state, CENTRE), motion.velocity, rules.step))
    _turn(state, motion.spin, rules.step)
    for row in range(0, 12, 3):
        first = BENDS + 3 * row
        bends = read(state, first), read(state, first + 3), read(state, first + 6)
        given = transposed_times(bends, read(state, IMPULSE + row))
        speeds = along(read(state, trial.SPEED + row), given, contacts.SOFTNESS)
        write(state, trial.ANGLE + row, along(read(state, trial.ANGLE + row), speeds, rules.step))
    store(state, trial.STEPS, load(state, trial.STEPS) + spread(1))


@helper
def locate_torso(state: Floats) -> None:
    """Set POSITION from the centre of mass or, at the start of a trial, the other way round."""
    offset = times(rotation(state, trial.ATTITUDE), _centre(state))
    started = load(state, trial.STEPS)
    for axis in range(3):
        first = load(state, trial.POSITION + axis) + offset[axis]
        centre = where(started, load(state, CENTRE + axis), first)
        store(state, CENTRE + axis, centre)
        store(state, trial.POSITION + axis, centre - offset[axis])


@helper
def _copy_lane(state: Floats, lane: int, out: Floats) -> None:
    for row in range(len(out)):
        out[row] = state[row, lane]


@helper
def _vacate(state: Floats, brains: Brains, ends: Floats) -> int:
    """Record the trials that have ended, and free their lanes. Returns their number."""
    ended = 0
    for lane in range(WIDTH):
        if brains.seated[lane] < 0:
            state[trial.ENDING, lane] = 1  # an empty lane must not keep the contact solver busy
        elif state[trial.ENDING, lane]:
            _copy_lane(state, lane, ends[brains.seated[lane]])
            brains.seated[lane], ended = -1, ended + 1
    return ended


@helper
def _fill(state: Floats, brains: Brains, waiting: int) -> int:
    """Start trials in the free lanes. Returns the first network that still waits."""
    for lane in range(WIDTH):
        if brains.seated[lane] < 0 and waiting < len(brains.genes):
            seat(state, brains, lane, waiting)
            waiting += 1
    return waiting


@kernel
def _simulate(brains: Brains, rules: Rules, recording: Floats) -> Floats:
    state, table = (
        zeros((ROWS, WIDTH), np.float32),
        zeros((12 * contacts.FIELDS, WIDTH), np.float32),
    )
    ends = zeros((len(brains.genes), ROWS), np.float32)
    store(state, trial.ATTITUDE + 3, spread(1))
    waiting, ended = _fill(state, brains, 0), 0
    while ended < len(ends):
        place_legs(state)
        locate_torso(state)
        supervise(state, rules, brains)
        if len(recording):
            _copy_lane(state, 0, recording[int(state[trial.STEPS, 0])])
        ended += _vacate(state, brains, ends)
        advance(state, rules, table)
        waiting = _fill(state, brains, waiting)
    return ends


def compile_ahead(rules: Rules) -> None:
    """After an install, have a second core compile the half that `_simulate` comes to last."""
    if not is_compiled(_simulate):
        rows = typeof(np.zeros((1, WIDTH), np.float32))
        in_background(lambda: advance.compile((rows, typeof(rules), rows)))  # type: ignore[attr-defined]


def simulate(networks: Networks, rules: Rules) -> Floats:
    """Return the last state of each network's trial: (networks, ROWS)."""

    def work(rows: slice) -> Floats:
        return _simulate(Brains.of(networks[rows]), rules, np.zeros((0, ROWS), np.float32))

    return joined(work, len(networks), 50 * rules.steps, WIDTH)


def record(networks: Networks, rules: Rules) -> Any:
    """Return every state of one network's trial: (steps, ROWS)."""
    recording = np.zeros((rules.steps + 1, ROWS), np.float32)
    steps = int(_simulate(Brains.of(networks), rules, recording)[0, trial.STEPS])
    return recording[: steps + 1]
