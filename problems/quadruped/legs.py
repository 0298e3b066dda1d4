"""How a leg would answer a push on its foot if its joints were limp and the torso held still."""

from hybridneat.plugins.kernels.compiled import inlined
from hybridneat.plugins.kernels.lanes import spread
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.problems.quadruped import trial
from hybridneat.problems.quadruped.robot import (
    RADIUS,
    SEGMENT_ACROSS,
    SEGMENT_ALONG,
    SEGMENT_LENGTH,
    SEGMENT_MASS,
)
from hybridneat.problems.quadruped.vectors import (
    Matrix,
    Vector,
    along,
    cross,
    diagonal,
    dot,
    inverse_of_symmetric,
    read,
    scaled,
    times,
    vector,
    with_point_mass,
)

_ROD = SEGMENT_ACROSS - SEGMENT_ALONG  # a segment's inertia is a sphere's plus a thin rod's
_ABOUT_ITS_TOP = _ROD + SEGMENT_MASS * SEGMENT_LENGTH**2 / 4


@inlined
def _mass_matrix(axes: Matrix, upper: Vector, lower: Vector) -> Matrix:
    """Return the leg's inertia in the space of its three joints, whose `axes` are given."""
    swing, splay, bend = axes
    shin = scaled(lower, SEGMENT_LENGTH / 2)
    middle = along(shin, upper, SEGMENT_LENGTH)
    rods = diagonal((2 * SEGMENT_ALONG, 2 * SEGMENT_ALONG, 2 * SEGMENT_ALONG))
    rods = with_point_mass(with_point_mass(rods, upper, _ABOUT_ITS_TOP), lower, _ROD)
    about_hip = with_point_mass(rods, middle, SEGMENT_MASS)
    # The angular momentum about the hip, for a unit speed of each joint.
    of_swing, of_splay = times(about_hip, swing), times(about_hip, splay)
    of_bend = along(scaled(bend, SEGMENT_ACROSS), cross(middle, cross(bend, shin)), SEGMENT_MASS)
    with_swing, with_splay = dot(swing, of_bend), dot(splay, of_bend)
    return (
        (dot(swing, of_swing), dot(swing, of_splay), with_swing),
        (dot(swing, of_splay), dot(splay, of_splay), with_splay),
        (with_swing, with_splay, spread(SEGMENT_ALONG + _ABOUT_ITS_TOP)),
    )


@inlined
def limp_leg(state: Floats, leg: int, turn: Matrix) -> tuple[Matrix, Matrix]:
    """For a unit impulse along each world axis, return the sole's velocity and the joints'."""
    row = 3 * leg
    upper, lower = read(state, trial.UPPER + row), read(state, trial.LOWER + row)
    axes = (
        vector((0.0, 1.0, 0.0)),
        read(state, trial.IO_AXIS + row),
        read(state, trial.KNEE_AXIS + row),
    )
    yielding = inverse_of_symmetric(_mass_matrix(axes, upper, lower))
    from_knee = along(scaled(lower, SEGMENT_LENGTH), turn[2], -RADIUS)
    from_hip = along(from_knee, upper, SEGMENT_LENGTH)
    moves = cross(axes[0], from_hip), cross(axes[1], from_hip), cross(axes[2], from_knee)
    torques = times(moves, turn[0]), times(moves, turn[1]), times(moves, turn[2])
    bends = times(yielding, torques[0]), times(yielding, torques[1]), times(yielding, torques[2])
    return (times(torques, bends[0]), times(torques, bends[1]), times(torques, bends[2])), bends
