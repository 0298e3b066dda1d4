"""The tasks on which rivals.py compares the searches. The digits need scikit-learn."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from hybridneat.plugins import Metric, Problem, Substrate
from hybridneat.problems import (
    BitMirroring,
    Boxes,
    DoublePole,
    Gymnasium,
    Quadruped,
    Retina,
    TargetWeights,
)


class Digits(Problem):
    """Learn 600 of scikit-learn's 8x8 digits. The metric is the accuracy on the other 1,197."""

    substrate = Substrate.grids((8, 8), 10, bias=1.0, output_activation="identity")
    metric = Metric("accuracy")

    @cached_property
    def data(self):
        from sklearn.datasets import load_digits

        pixels, labels = load_digits(return_X_y=True)
        order = self.instance_rng().permutation(len(labels))
        return [((pixels[rows] / 16).astype("f4"), labels[rows]) for rows in np.split(order, [600])]

    def evaluate_batch(self, networks, rng):
        (pixels, labels), _ = self.data
        logits = networks.activate(pixels).transpose(0, 2, 1)
        logits = logits - logits.max(axis=1, keepdims=True)
        right = logits[:, labels, np.arange(len(labels))]
        return (right - np.log(np.exp(logits).sum(axis=1))).mean(axis=1)

    def measure(self, network, rng):
        _, (pixels, labels) = self.data
        return (network.activate(pixels).argmax(axis=1) == labels).mean()


class Task(NamedTuple):
    problem: Callable[[], Problem]
    budget: float
    population: int
    seeds: int = 5
    first_seed: int = 3000  # of those that are reported
    column: str = "evaluations"
    held_out: bool = False  # the recipe was not chosen on it
    step_sizes: tuple[float, ...] = (0.3, 1, 3)
    episodes: tuple[int, ...] = ()  # what a strategy may choose from, in an environment
    tests: int = 1  # measurements behind a champion's figure
    switch_at: float = 0.5  # the part of the budget after which `hybrid` switches
    perfect: float | None = None  # a metric that nothing can beat


def _environment(env, budget, *, seeds, tests, episodes=(1,), geometry="lines", **more):
    same = {"normalise": True, "direct_links": True, "episodes": 1, "geometry": geometry}
    problem = partial(Gymnasium, env, engine="envpool", **same)
    return Task(problem, budget, 32, seeds, 2000, "steps", episodes=episodes, tests=tests, **more)


_ROBOT = {"geometry": "limbs", "seeds": 3, "tests": 1}
_GENTLE = {"step_sizes": (0.1, 0.3, 1), "held_out": True}
TASKS = {
    "target-weights": Task(partial(TargetWeights, regularity=0.8), 250e3, 1000, switch_at=0.4),
    "bit-mirroring": Task(partial(BitMirroring, column_regularity=0.6), 200e3, 500, tests=10),
    "retina": Task(Retina, 100e3, 500, held_out=True, perfect=1),
    "quadruped": Task(partial(Quadruped, engine="reduced", faulty_joints=4), 45e3, 150),
    "boxes": Task(Boxes, 20e3, 100, held_out=True, tests=5, perfect=0),
    "digits": Task(Digits, 40e3, 100),
    "double-pole": Task(partial(DoublePole, velocities=False), 45e3, 150, 10, perfect=100_000),
    "pendulum": _environment(
        "Pendulum-v1", 4e6, seeds=7, tests=10, episodes=(1, 3), step_sizes=(1, 3, 6)
    ),
    "lunar-lander": _environment("LunarLander-v3", 1e6, seeds=5, tests=3, episodes=(1, 3)),
    "swimmer": _environment("Swimmer-v5", 1e6, **_ROBOT),
    "half-cheetah": _environment("HalfCheetah-v5", 1e6, **_ROBOT, **_GENTLE),
    "ant": _environment("Ant-v5", 3e5, **_ROBOT, **_GENTLE),
}
TARGETS = {"Pendulum-v1": (-200, 4e6), "LunarLander-v3": (200, 1e6), "Swimmer-v5": (325, 1e6)}
