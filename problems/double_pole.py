"""Two poles on one cart (Wieland 1991), in the form that NEAT was measured on."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins import Metric, Networks, Problem, SettingError, Substrate, setting
from hybridneat.plugins.kernels.brains import Brains, take_seat, think
from hybridneat.plugins.kernels.compiled import helper, inlined, kernel
from hybridneat.plugins.kernels.elementary import clip, cos, sin
from hybridneat.plugins.kernels.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    at_least,
    load,
    store,
)
from hybridneat.plugins.kernels.pipeline import empty, zeros
from hybridneat.plugins.kernels.wiring import Floats

GRAVITY, CART_MASS, HINGE_FRICTION, MOST_FORCE = 9.8, 1.0, 2e-6, 10.0
MASSES, HALF_LENGTHS = (0.1, 0.01), (0.5, 0.05)
TRACK, MOST_ANGLE, FIRST_ANGLE = 2.4, math.radians(36), math.radians(4.5)
STEP = 0.01  # seconds; the controller acts at every second one

# A state is (ROWS, WIDTH): the cart's place, the two angles, their speeds, and the steps taken.
_SENSED = (4.8, 0.52, 0.52, 2.0, 2.0, 2.0)  # each input is its row over this
_STEPS, _ROWS = 6, 7
Triple = tuple[Lanes, Lanes, Lanes]


@inlined
def _pole(angle: Lanes, speed: Lanes, mass: float, half: float) -> Any:
    """Return its push on the cart, its share of the cart's inertia, its cosine, and its torque."""
    sine, cosine = sin(angle), cos(angle)
    torque = HINGE_FRICTION / (mass * half) * speed - GRAVITY * sine
    push = mass * half * speed * speed * sine + 0.75 * mass * cosine * torque
    return push, mass * (1 - 0.75 * cosine * cosine), cosine, torque


@inlined
def _accelerations(place: Triple, speed: Triple, force: Lanes) -> Triple:
    long = _pole(place[1], speed[1], MASSES[0], HALF_LENGTHS[0])
    short = _pole(place[2], speed[2], MASSES[1], HALF_LENGTHS[1])
    cart = (force + long[0] + short[0]) / (CART_MASS + long[1] + short[1])
    return (
        cart,
        -0.75 / HALF_LENGTHS[0] * (cart * long[2] + long[3]),
        -0.75 / HALF_LENGTHS[1] * (cart * short[2] + short[3]),
    )


@inlined
def _along(start: Triple, rate: Triple, time: float) -> Triple:
    return start[0] + rate[0] * time, start[1] + rate[1] * time, start[2] + rate[2] * time


@helper
def _integrate(state: Floats, force: Lanes) -> None:
    """Take one step of the classic fourth-order Runge-Kutta method."""
    place = load(state, 0), load(state, 1), load(state, 2)
    speed = load(state, 3), load(state, 4), load(state, 5)
    new_place, new_speed, at, moving = place, speed, place, speed
    for share, ahead in ((1 / 6, 0.5), (1 / 3, 0.5), (1 / 3, 1.0), (1 / 6, 0.0)):
        rates = _accelerations(at, moving, force)
        new_place, new_speed = (
            _along(new_place, moving, share * STEP),
            _along(new_speed, rates, share * STEP),
        )
        at, moving = _along(place, moving, ahead * STEP), _along(speed, rates, ahead * STEP)
    for row in range(3):
        store(state, row, new_place[row])
        store(state, 3 + row, new_speed[row])


@inlined
def _advance(state: Floats, brains: Brains) -> None:
    for row in range(brains.inputs):
        store(brains.values, row, load(state, row) * (1 / _SENSED[row]))
    think(brains)
    force = MOST_FORCE * clip(load(brains.wanted, 0), 1.0)
    _integrate(state, force)
    _integrate(state, force)


@inlined
def _start(state: Floats, brains: Brains, lane: int, network: int) -> None:
    for row in range(_ROWS):
        state[row, lane] = 0
    state[1, lane] = FIRST_ANGLE
    take_seat(brains, lane, network)


@kernel
def _balance(brains: Brains, most_steps: int) -> Floats:
    """Return the last state of each network's trial: (networks, ROWS)."""
    ends, state = (
        zeros((len(brains.genes), _ROWS), np.float32),
        zeros((_ROWS, WIDTH), np.float32),
    )
    busy, over = zeros((1, WIDTH), np.float32), empty((1, WIDTH), np.float32)
    store(over, 0, 1)
    waiting = 0
    while True:
        for lane in range(WIDTH):
            if over[0, lane]:
                for row in range(_ROWS if busy[0, lane] else 0):
                    ends[brains.seated[lane], row] = state[row, lane]
                busy[0, lane] = waiting < len(ends)
                _start(state, brains, lane, min(waiting, len(ends) - 1))
                brains.seated[lane], waiting = waiting if busy[0, lane] else -1, waiting + 1
        if not any_lane(load(busy, 0)):
            return ends
        store(over, 0, 0)
        while not any_lane(load(over, 0)):
            _advance(state, brains)
            up = (abs(load(state, 0)) < TRACK) * (
                at_least(abs(load(state, 1)), abs(load(state, 2))) < MOST_ANGLE
            )
            store(state, _STEPS, load(state, _STEPS) + up)
            store(over, 0, load(busy, 0) * at_least(1 - up, load(state, _STEPS) > most_steps - 0.5))
            for row in range(_STEPS):  # an empty lane must not run off to slow infinities
                store(state, row, load(state, row) * load(busy, 0))


class DoublePole(Problem):
    """Balance two poles of different lengths on one cart."""

    velocities: bool = setting(True, "Whether the controller senses speeds. If not, it has memory.")
    most_steps: int = setting(
        100_000, "A trial ends after so many steps of 0.02 s.", ge=1, le=10**7
    )
    hidden: int = setting(4, "Hidden neurons.", ge=1, le=1000)

    metric = Metric("steps balanced")
    defaults: ClassVar[Mapping[str, Any]] = {"population": 150, "generations": 200, "switch": 50}
    splittable = True
    remember_scores = True
    _draws_only_from_rng = True

    @cached_property
    def substrate(self) -> Substrate:  # type: ignore[override]
        """Along x stand the cart, the long pole and the short one. The speeds are a second row."""
        connections = [(0, 1), (1, 2), (0, 2), *[(1, 1)] * (not self.velocities)]
        return Substrate.grids(
            (3, 1 + self.velocities), self.hidden, 1, connections=connections, bias=1.0
        )

    def trials(self, networks: Networks) -> Floats:
        """Return for each network its last place, angles, speeds, and the steps it balanced."""
        shape, needed = (
            (networks.topology.inputs, networks.topology.outputs),
            (self.substrate.inputs, 1),
        )
        if shape != needed:
            raise SettingError(f"A controller needs (inputs, outputs) of {needed}, not {shape}.")
        return _balance(Brains.of(networks), self.most_steps)

    def evaluate_batch(self, networks: Networks, rng: np.random.Generator) -> NDArray[np.float64]:
        """The score is the number of steps before a pole passes 36 degrees or the cart 2.4 m."""
        steps = self.trials(networks)[:, _STEPS].astype(float)
        self.count_steps(int(np.minimum(steps + 1, self.most_steps).sum()))
        return steps
