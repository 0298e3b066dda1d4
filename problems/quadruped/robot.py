"""The robot, for both engines. x points forward, y left and z up; units are metres and seconds."""

import math
from typing import NamedTuple

from hybridneat.plugins.kernels.compiled import inlined

LEGS = ("FL", "BL", "BR", "FR")
JOINTS = ("HipFB", "HipIO", "knee")  # of each leg; they turn about y, x and y
_FORWARD, _LEFT = (1.0, -1.0, -1.0, 1.0), (1.0, 1.0, -1.0, -1.0)

GRAVITY = 9.8
DROP_HEIGHT = 0.2
TORSO_MASS, TORSO_HEIGHT = 10.0, 0.05
HIP_MASS, HIP_INERTIA = 0.005, 1e-6  # the hip bone has no shape
HIP_INSET, HIP_OUTSET = 0.01, 0.0375  # from the torso's end, and from its side
SEGMENT_MASS, SEGMENT_LENGTH, RADIUS = 0.5, 0.075, 0.02  # each upper and lower leg, a capsule
MASS = TORSO_MASS + 4 * (HIP_MASS + 2 * SEGMENT_MASS)

HIP_LIMIT = math.pi / 2
SERVO_GAIN, SERVO_TORQUE = 2.0, 100.0
TOUCH_DISTANCE = 0.001
RISING_SPEED = 0.01  # a joint changes direction when it starts or stops rising faster than this

# A solid capsule is a cylinder and two half spheres of the same density.
_CYLINDER = SEGMENT_MASS * SEGMENT_LENGTH / (SEGMENT_LENGTH + 4 / 3 * RADIUS)
_CAPS = SEGMENT_MASS - _CYLINDER
SEGMENT_ALONG = (_CYLINDER / 2 + _CAPS * 2 / 5) * RADIUS**2
SEGMENT_ACROSS = _CYLINDER * (SEGMENT_LENGTH**2 / 12 + RADIUS**2 / 4) + _CAPS * (
    2 / 5 * RADIUS**2 + SEGMENT_LENGTH**2 / 4 + 3 / 8 * SEGMENT_LENGTH * RADIUS
)


class Rules(NamedTuple):
    """What the problem's settings make of the robot and its trial."""

    length: float  # of the torso
    width: float
    friction: float
    step: float
    steps: int
    most_changes: float
    faults: tuple[float, ...]  # each joint's error, leg by leg
    paid_changes: float = math.inf  # distance counts until there have been more changes than this,
    paid_clearance: float = 0.0  # or until anything but a lower leg has come this near the ground
    record_kept: float = 1.0  # at 0, the latest distance counts and not the greatest
    clock: float = 0.12  # seconds to a radian of the clock's sine
    pitch_row: int = 0  # of the first two rows of inputs; roll is in the other
    motor_stride: int = 1  # columns from one joint's output to the next


@inlined
def hip(rules: Rules, leg: int) -> tuple[float, float, float]:
    """Return where a leg joins the torso, from the torso's centre."""
    forward, left = rules.length / 2 - HIP_INSET, rules.width / 2 + HIP_OUTSET
    return _FORWARD[leg] * forward, _LEFT[leg] * left, 0.0


@inlined
def torso_inertia(rules: Rules) -> tuple[float, float, float]:
    length, width, height = rules.length**2, rules.width**2, TORSO_HEIGHT**2
    share = TORSO_MASS / 12
    return share * (width + height), share * (length + height), share * (length + width)
