"""The reference engine: the articulated robot in PyBullet."""

import os
import sys
import time
import weakref
from functools import cache
from typing import Any

import numpy as np
from numba import typeof

from hybridneat.plugins import Networks, SettingError
from hybridneat.plugins.errors import import_extra
from hybridneat.plugins.kernels.brains import Brains
from hybridneat.plugins.kernels.compiled import kernel
from hybridneat.plugins.kernels.lanes import WIDTH
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.problems.quadruped import robot, trial
from hybridneat.problems.quadruped.robot import Rules, hip, torso_inertia
from hybridneat.problems.quadruped.trial import place_legs, seat, supervise

JOINTS = list(range(12))


@cache
def pybullet() -> Any:
    """Import PyBullet without the banner that its C code prints."""
    sys.stderr.flush()
    saved, silence = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(silence, 2)
        return import_extra("pybullet", "quadruped")
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(silence)


@kernel
def _supervise(
    state: Floats, readings: Any, network: int, rules: Rules, brains: Brains, speeds: Any
) -> bool:
    """Take the position, attitude and angles, and give the speeds. Returns whether it has ended.

    A `network` from 0 up starts its trial.
    """
    if network >= 0:
        seat(state, brains, 0, network)
    else:
        state[trial.STEPS, 0] += 1
    for row in range(len(readings)):
        state[trial.POSITION + row, 0] = readings[row]
    place_legs(state)
    supervise(state, rules, brains)
    for joint in range(len(speeds)):
        speeds[joint] = state[trial.SPEED + joint, 0]
    return state[trial.ENDING, 0] != 0


class World:
    """A physics client of its own, which other users of PyBullet in the process do not disturb."""

    def __init__(self, *, window: bool = False) -> None:
        if window and sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise SettingError(
                "There is no display for a window. Leave it out to get an animation."
            )
        self.bullet, self.window = pybullet(), window
        # PyBullet gives the lowest free id, and 0 is where the user's own calls go by default.
        placeholder = self.bullet.connect(self.bullet.DIRECT)
        try:
            self.client: int = self.bullet.connect(
                self.bullet.GUI if window else self.bullet.DIRECT
            )
        finally:
            self.bullet.disconnect(placeholder)
        self.close = weakref.finalize(self, self._disconnect, self.bullet, self.client)

    @staticmethod
    def _disconnect(bullet: Any, client: int) -> None:
        if bullet.isConnected(client):
            bullet.disconnect(client)

    def call(self, name: str, *args: Any, **options: Any) -> Any:
        """Call one of PyBullet's functions on this client."""
        return getattr(self.bullet, name)(*args, **options, physicsClientId=self.client)

    def build(self, rules: Rules) -> int:
        """Make a new world and return the robot. A body that is only reset remembers its past."""
        bullet, call = self.bullet, self.call
        call("resetSimulation")
        call("setGravity", 0, 0, -robot.GRAVITY)
        call("setTimeStep", rules.step)
        ground = call("createMultiBody", 0, call("createCollisionShape", bullet.GEOM_PLANE))
        call("changeDynamics", ground, -1, lateralFriction=1.0)  # the two frictions multiply
        size = [rules.length / 2, rules.width / 2, robot.TORSO_HEIGHT / 2]
        length, origin, unturned = robot.SEGMENT_LENGTH, [0, 0, 0], [[0, 0, 0, 1]] * 12
        middle, end = [0, 0, -length / 2], [0, 0, -length]
        capsule = {"radius": robot.RADIUS, "height": length, "collisionFramePosition": middle}
        segment = call("createCollisionShape", bullet.GEOM_CAPSULE, **capsule)
        hips = [hip.py_func(rules, leg) for leg in range(4)]  # type: ignore[attr-defined]
        body = call(
            "createMultiBody",
            robot.TORSO_MASS,
            call("createCollisionShape", bullet.GEOM_BOX, halfExtents=size),
            basePosition=[0, 0, robot.DROP_HEIGHT],
            linkMasses=[robot.HIP_MASS, robot.SEGMENT_MASS, robot.SEGMENT_MASS] * 4,
            linkCollisionShapeIndices=[-1, segment, segment] * 4,
            linkVisualShapeIndices=[-1] * 12,
            linkPositions=[place for at in hips for place in (at, origin, end)],
            linkOrientations=unturned,
            linkInertialFramePositions=[origin, middle, middle] * 4,
            linkInertialFrameOrientations=unturned,
            linkParentIndices=[joint if joint % 3 else 0 for joint in JOINTS],
            linkJointTypes=[bullet.JOINT_REVOLUTE] * 12,
            linkJointAxis=[[0, 1, 0], [1, 0, 0], [0, 1, 0]] * 4,
        )
        # Left alone, PyBullet adds drag, and takes a leg's inertia from its bounding box.
        call("changeDynamics", body, -1, linearDamping=0, angularDamping=0)
        of_segment = [robot.SEGMENT_ACROSS, robot.SEGMENT_ACROSS, robot.SEGMENT_ALONG]
        of_legs = [[robot.HIP_INERTIA] * 3, of_segment, of_segment] * 4
        for link, inertia in enumerate([torso_inertia.py_func(rules), *of_legs], -1):  # type: ignore[attr-defined]
            call(
                "changeDynamics",
                body,
                link,
                localInertiaDiagonal=inertia,
                lateralFriction=rules.friction,
            )
        return body

    def _trial(self, brains: Brains, network: int, rules: Rules, recording: Any = None) -> Floats:
        bullet, client, body = self.bullet, self.client, self.build(rules)
        state = np.zeros((trial.ROWS, WIDTH), np.float32)
        readings, speeds = np.zeros(trial.SPEED), np.zeros(12)
        torques = [robot.SERVO_TORQUE] * 12
        # Choosing the overload anew at every step would take a twentieth of the time.
        arguments = state, readings, network, rules, brains, speeds
        control = _supervise.compile(tuple(map(typeof, arguments)))  # type: ignore[attr-defined]
        while True:
            position, attitude = bullet.getBasePositionAndOrientation(body, client)
            angles = [joint[0] for joint in bullet.getJointStates(body, JOINTS, client)]
            readings[:] = [*position, *attitude, *angles]
            ended = control(state, readings, network, rules, brains, speeds)
            if recording is not None:
                recording.append(state[:, 0].copy())
            if ended:
                return state[:, 0]
            bullet.setJointMotorControlArray(
                body,
                JOINTS,
                bullet.VELOCITY_CONTROL,
                targetVelocities=speeds.tolist(),
                forces=torques,
                physicsClientId=client,
            )
            bullet.stepSimulation(client)
            network = -1
            if self.window:
                self.call("resetDebugVisualizerCamera", 1.2, 40, -25, position)
                time.sleep(rules.step)

    def simulate(self, networks: Networks, rules: Rules) -> Floats:
        """Return the last state of each network's trial: (networks, ROWS)."""
        brains = Brains.of(networks)
        return np.array([self._trial(brains, index, rules) for index in range(len(networks))])

    def record(self, networks: Networks, rules: Rules) -> Floats:
        """Return every state of one network's trial: (steps, ROWS)."""
        recording: list[Floats] = []
        self._trial(Brains.of(networks), 0, rules, recording)
        return np.array(recording)
