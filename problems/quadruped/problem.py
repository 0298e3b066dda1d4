"""The quadruped as a Problem."""

import importlib.util
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins import (
    Evaluation,
    Metric,
    Network,
    Networks,
    Problem,
    SettingError,
    Substrate,
    setting,
)
from hybridneat.problems.quadruped import bullet, reduced
from hybridneat.problems.quadruped.gaits import gait_class
from hybridneat.problems.quadruped.geometry import layers
from hybridneat.problems.quadruped.robot import Rules
from hybridneat.problems.quadruped.trial import NEURONS, Outcomes, Trace

# Evolution rides the very edge of both early stops, and in PyBullet such gaits go over it.
_PAID_CHANGES, _PAID_CLEARANCE = 1 / 3, 0.01


class Quadruped(Problem):
    """Walk a four-legged robot as far as possible."""

    engine: Literal["pybullet", "reduced"] = setting("pybullet", "'pybullet' or 'reduced'.")
    faulty_joints: int = setting(0, "How many of the 12 joints have an error.", ge=0, le=12)
    fault_degrees: float = setting(2.5, "An error lies within plus or minus this.", ge=0, le=90)
    fault_radians: bool = setting(False, "Read fault_degrees as radians.")
    authors_wiring: bool = setting(False, "The program's clock, inputs and output columns.")
    final_distance: bool = setting(False, "Score the last distance, not the greatest.")
    duration: float = setting(6.0, "The seconds of a trial.", gt=0, le=600)
    step: float = setting(0.005, "The seconds of a simulation step.", ge=1e-4, le=0.02)
    geometry: Any = setting("2d", "1d, 2d, 3d, prys-row, or 20 neurons' coordinates.")
    leg_order: str = setting("FL-BL-BR-FR", "The legs' order along the geometry.")
    scramble: bool = setting(False, "Shuffle each layer's coordinates, differently for each run.")
    scramble_seed: int | None = setting(None, "Shuffle them the same way for every run.", ge=0)
    recurrent: bool = setting(False, "Link the hidden layer to itself, which gives it memory.")
    torso_length: float = setting(0.5, "The short paper's is 0.3.", ge=0.1, le=2)
    torso_width: float = setting(0.3, "The short paper's is 0.15.", ge=0.05, le=2)
    friction: float = setting(1.0, "Between the robot and the ground.", ge=0, le=10)
    direction_changes: int = setting(960, "More, over all joints, end a trial.", ge=0)
    margins: bool = setting(True, "Reduced engine: count no distance close to an early stop.")
    descriptors: bool = setting(False, "Also give each foot's part of the time on the ground.")

    metric = Metric("distance", "m")
    defaults: ClassVar[Mapping[str, Any]] = {"population": 150, "generations": 1000, "switch": 500}
    default_algorithm: ClassVar[str] = "hybrid"
    as_authors_ran: ClassVar[Mapping[str, Any]] = dict.fromkeys(
        ("fault_radians", "authors_wiring", "final_distance"), True
    )
    splittable = True
    _draws_only_from_rng = True
    remember_scores = True

    def check_settings(self) -> None:
        layers(self.geometry, self.leg_order, None)
        if self.engine == "pybullet":
            bullet.pybullet()

    @cached_property
    def substrate(self) -> Substrate:  # type: ignore[override]
        scrambler = self.instance_rng().spawn(1)[0] if self.scramble else None
        if self.scramble_seed is not None:
            scrambler = np.random.default_rng(self.scramble_seed)
        connections = [(0, 1), (1, 2), *[(1, 1)] * self.recurrent]
        return Substrate(layers(self.geometry, self.leg_order, scrambler), connections=connections)

    @cached_property
    def faults(self) -> NDArray[np.float64]:
        """Each joint's error in radians, leg by leg. More faulty joints add to the same ones."""
        rng = self.instance_rng()
        errors = rng.uniform(-self.fault_degrees, self.fault_degrees, 12)
        errors = errors if self.fault_radians else np.radians(errors)
        return np.where(rng.permutation(12) < self.faulty_joints, errors, 0.0)

    @cached_property
    def rules(self) -> Rules:
        steps, faults = max(1, round(self.duration / self.step)), tuple(self.faults.tolist())
        body = self.torso_length, self.torso_width, self.friction
        rules = Rules(*body, self.step, steps, float(self.direction_changes), faults)
        rules = rules._replace(record_kept=float(not self.final_distance))
        if self.authors_wiring:
            rules = rules._replace(clock=0.05, pitch_row=1, motor_stride=2)
        if self.engine == "pybullet" or not self.margins:
            return rules
        return rules._replace(
            paid_changes=_PAID_CHANGES * rules.most_changes, paid_clearance=_PAID_CLEARANCE
        )

    @cached_property
    def _engine(self) -> Any:
        if self.engine == "pybullet":
            return bullet.World()
        reduced.compile_ahead(self.rules)
        return reduced

    def _controllers(self, networks: Networks) -> Networks:
        shape = networks.topology.inputs, networks.topology.outputs
        if shape != (NEURONS, NEURONS):
            raise SettingError(f"A controller needs {NEURONS} inputs and outputs, not {shape}.")
        return networks

    def trials(self, networks: Networks) -> Outcomes:
        """Return each network's distance, and when and why its trial ended."""
        return Outcomes.of(
            self._engine.simulate(self._controllers(networks), self.rules), self.rules
        )

    def trace(self, network: Network) -> Trace:
        """Return one network's trial, step by step."""
        return Trace.of(
            self._engine.record(self._controllers(network.batch), self.rules), self.rules
        )

    def evaluate_batch(self, networks: Networks, rng: np.random.Generator) -> Any:
        """The score is the torso's greatest distance from the start, along the ground."""
        ends = self.trials(networks)
        return Evaluation(ends.distance, (), ends.grounded) if self.descriptors else ends.distance

    def log_weights(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.maximum(scores, 0) ** 2 * np.log(2)

    def time_until_falling(self, network: Network, limit: float = 60.0) -> float:
        """Return the seconds that a robot stays up, to `limit`, however much its joints wear."""
        endless = self.with_settings(duration=limit)
        vars(endless)["rules"] = endless.rules._replace(most_changes=math.inf)
        return float(endless.trials(network.batch).seconds[0])

    def analyse(self, network: Network) -> dict[str, float | str]:
        found: dict[str, float | str] = {}
        if self.engine == "reduced" and importlib.util.find_spec("pybullet"):
            reference = self.with_settings(engine="pybullet").trials(network.batch)
            found["pybullet_distance"] = float(reference.distance[0])
            found["pybullet_seconds"] = float(reference.seconds[0])
        found["seconds_until_falling"] = self.time_until_falling(network)
        return found | {"gait": gait_class(self.trace(network))}

    def replay(self, network: Network, folder: Path, *, window: bool = False) -> list[Path]:
        """Write replay.gif and gait.png or, in a window, show the network in PyBullet."""
        from hybridneat.problems.quadruped.animation import write_replay  # it loads matplotlib

        if not window:
            return write_replay(self.trace(network), self.rules, folder)
        world = bullet.World(window=True)
        with suppress(world.bullet.error):  # the user has closed the window
            world.simulate(self._controllers(network.batch), self.rules)
        world.close()
        return []
