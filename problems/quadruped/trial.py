"""A trial's senses, controller, stop rules and score, written once for both engines.

`state` is (rows, WIDTH), with a robot in each lane. An engine fills POSITION, ATTITUDE and ANGLE,
calls `place_legs` and `supervise`, and then drives the joints at SPEED for one step.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.kernels.brains import Brains, take_seat, think
from hybridneat.plugins.kernels.compiled import helper, inlined
from hybridneat.plugins.kernels.elementary import atan2, cos, sin
from hybridneat.plugins.kernels.lanes import (
    Lanes,
    at_least,
    at_most,
    load,
    spread,
    sqrt,
    store,
    where,
)
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.problems.quadruped import robot
from hybridneat.problems.quadruped.robot import Rules, hip
from hybridneat.problems.quadruped.vectors import (
    Matrix,
    along,
    dot,
    read,
    rotation,
    scaled,
    vector,
    write,
)

# The first row of each part of the state. Joints run leg by leg.
POSITION = 0  # 3: the torso's centre
ATTITUDE = POSITION + 3  # 4: a quaternion (x, y, z, w)
ANGLE = ATTITUDE + 4  # 12
SPEED = ANGLE + 12  # 12: commanded
RISING = SPEED + 12  # 12
TOUCH = RISING + 12  # 4
UPPER = TOUCH + 4  # 4 x 3: the direction down each upper leg, in the torso's frame
LOWER = UPPER + 12  # 4 x 3: the same for the lower leg
IO_AXIS = LOWER + 12  # 4 x 3
KNEE_AXIS = IO_AXIS + 12  # 4 x 3
CHANGES = KNEE_AXIS + 12
DISTANCE = CHANGES + 1  # the greatest so far
UNPAID = DISTANCE + 1  # 1 once the robot has crossed a margin, after which distance is not counted
STEPS = UNPAID + 1  # the number taken
ENDING = STEPS + 1  # 0 while the trial goes on, then 1 + its place in ENDINGS
GROUNDED = ENDING + 1  # 4: the number of poses in which each foot has touched
ROWS = GROUNDED + 4

ENDINGS = ("time", "fell", "worn")
# Of each layer. A row is a leg; the last column is pitch, roll, yaw and the clock.
COLUMNS, NEURONS = 5, 20


class Outcomes(NamedTuple):
    """How some trials went: an entry each."""

    distance: NDArray[np.float64]
    seconds: NDArray[np.float64]
    ending: NDArray[np.str_]  # "time" if it lasted, "fell", or "worn" by changes of direction
    grounded: NDArray[np.float64]  # (trials, legs): the part of the trial that each foot was down

    @classmethod
    def of(cls, ends: Floats, rules: Rules) -> Outcomes:
        """Read (trials, ROWS) last states."""
        endings = np.array(ENDINGS)[ends[:, ENDING].astype(int) - 1]
        steps = ends[:, STEPS].astype(float)
        grounded = ends[:, GROUNDED:ROWS] / (steps[:, None] + 1)
        return cls(ends[:, DISTANCE].astype(float), steps * rules.step, endings, grounded)


class Trace(NamedTuple):
    """One trial, a row a step. Legs are in the order FL, BL, BR, FR."""

    time: NDArray[np.float64]
    position: Floats  # (steps, 3)
    attitude: Floats  # (steps, 4): a quaternion (x, y, z, w)
    angles: Floats  # (steps, legs, joints)
    touch: NDArray[np.bool_]  # (steps, legs)
    joints: NDArray[np.float64]  # (steps, legs, 3, 3): hip, knee and foot, in the torso's frame
    distance: float
    ending: str

    @classmethod
    def of(cls, states: Floats, rules: Rules) -> Trace:
        """Read (steps, ROWS) states."""
        angles, upper, lower = (
            states[:, r : r + 12].reshape(-1, 4, 3) for r in (ANGLE, UPPER, LOWER)
        )
        hips = np.broadcast_to([hip.py_func(rules, leg) for leg in range(4)], upper.shape)  # type: ignore[attr-defined]
        knees = hips + robot.SEGMENT_LENGTH * upper
        end = Outcomes.of(states[-1:], rules)
        return cls(
            np.arange(len(states), dtype=float) * rules.step,
            states[:, POSITION:ATTITUDE],
            states[:, ATTITUDE:ANGLE],
            angles,
            states[:, TOUCH:UPPER] > 0,
            np.stack([hips, knees, knees + robot.SEGMENT_LENGTH * lower], axis=2),
            float(end.distance[0]),
            str(end.ending[0]),
        )


@helper
def seat(state: Floats, brains: Brains, lane: int, network: int) -> None:
    """Start a trial of a network in a lane."""
    for row in range(len(state)):
        state[row, lane] = 0
    state[POSITION + 2, lane], state[ATTITUDE + 3, lane] = robot.DROP_HEIGHT, 1
    take_seat(brains, lane, network)


@helper
def place_legs(state: Floats) -> None:
    """Find the legs' directions and axes from the joints' angles."""
    for row in range(0, 12, 3):
        swing, splay, bend = read(state, ANGLE + row)
        io_axis = cos(swing), spread(0), -sin(swing)
        down = io_axis[2], spread(0), -io_axis[0]  # the upper leg, before it splays
        upper = down[0] * cos(splay), sin(splay), down[2] * cos(splay)
        write(state, UPPER + row, upper)
        write(state, LOWER + row, along(scaled(upper, cos(bend)), io_axis, -sin(bend)))
        write(state, IO_AXIS + row, io_axis)
        write(state, KNEE_AXIS + row, (-down[0] * sin(splay), cos(splay), -down[2] * sin(splay)))


@inlined
def _feel_ground(state: Floats, rules: Rules, turn: Matrix) -> Lanes:
    """Set TOUCH. Returns the height of the lowest part that is not a lower leg."""
    up, height = turn[2], load(state, POSITION + 2)
    reach = abs(up[0]) * rules.length + abs(up[1]) * rules.width + abs(up[2]) * robot.TORSO_HEIGHT
    lowest = height - reach * 0.5
    for leg in range(4):
        at_hip = height + dot(up, vector(hip(rules, leg))) - robot.RADIUS
        at_knee = at_hip + dot(up, read(state, UPPER + 3 * leg)) * robot.SEGMENT_LENGTH
        at_foot = at_knee + dot(up, read(state, LOWER + 3 * leg)) * robot.SEGMENT_LENGTH
        store(state, TOUCH + leg, at_most(at_foot, at_knee) < robot.TOUCH_DISTANCE)
        store(state, GROUNDED + leg, load(state, GROUNDED + leg) + load(state, TOUCH + leg))
        lowest = at_most(lowest, at_most(at_hip, at_knee))
    return lowest


@inlined
def _judge(state: Floats, rules: Rules, clearance: Lanes) -> None:
    changes = load(state, CHANGES)
    for joint in range(12):
        # The commanded speed, since the measured one jitters with every impact.
        rising = load(state, SPEED + joint) > robot.RISING_SPEED
        changes += abs(rising - load(state, RISING + joint))
        store(state, RISING + joint, rising)
    store(state, CHANGES, changes)
    (x, y, _), unpaid, best = read(state, POSITION), load(state, UNPAID), load(state, DISTANCE)
    store(
        state,
        DISTANCE,
        where(unpaid, best, at_least(best * rules.record_kept, sqrt(x * x + y * y))),
    )
    crossed = at_least(changes > rules.paid_changes, clearance < rules.paid_clearance)
    store(state, UNPAID, at_least(unpaid, crossed))
    ending = where(changes > rules.most_changes, 3, load(state, STEPS) > rules.steps - 0.5)
    store(state, ENDING, where(clearance < robot.TOUCH_DISTANCE, 2, ending))


@inlined
def _sense(state: Floats, rules: Rules, turn: Matrix, senses: Floats) -> None:
    for leg in range(4):
        for joint in range(3):
            angle = load(state, ANGLE + 3 * leg + joint) - rules.faults[3 * leg + joint]
            store(senses, COLUMNS * leg + joint, angle)
        store(senses, COLUMNS * leg + 3, load(state, TOUCH + leg))
    up = turn[2]
    store(senses, rules.pitch_row * COLUMNS + 4, atan2(-up[0], sqrt(up[1] * up[1] + up[2] * up[2])))
    store(senses, (1 - rules.pitch_row) * COLUMNS + 4, atan2(up[1], up[2]))
    store(senses, 2 * COLUMNS + 4, atan2(turn[1][0], turn[0][0]))
    store(senses, 3 * COLUMNS + 4, math.pi * sin(load(state, STEPS) * (rules.step / rules.clock)))


@inlined
def _command(state: Floats, rules: Rules, outputs: Floats) -> None:
    for joint in range(12):
        angle = load(state, ANGLE + joint)
        output = load(outputs, joint // 3 * COLUMNS + joint % 3 * rules.motor_stride)
        wanted = math.pi * output + rules.faults[joint]
        speed = robot.SERVO_GAIN * (wanted - angle)
        if joint % 3 == 0:  # the servo itself holds the hip at the end of its range
            speed = at_most(speed, (robot.HIP_LIMIT - angle) * (1 / rules.step))
            speed = at_least(speed, (-robot.HIP_LIMIT - angle) * (1 / rules.step))
        store(state, SPEED + joint, speed)


@helper
def supervise(state: Floats, rules: Rules, brains: Brains) -> None:
    """Score the pose, decide whether the trial has ended, and command the joints' speeds."""
    turn = rotation(state, ATTITUDE)
    _judge(state, rules, _feel_ground(state, rules, turn))
    _sense(state, rules, turn, brains.values)
    think(brains)
    _command(state, rules, brains.wanted)
