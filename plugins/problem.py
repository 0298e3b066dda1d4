"""The contract of a problem: a substrate, and a way to score its networks."""

import copy
import inspect
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.networks.network import Network, Networks
from hybridneat.plugins.networks.substrate import Substrate
from hybridneat.plugins.runtime.randomness import Purpose, replays, stream
from hybridneat.plugins.settings import Configurable


class Metric(NamedTuple):
    """What people read about a champion, as opposed to the score that selection ranks on."""

    name: str = "score"
    unit: str = ""
    direction: Literal["max", "min"] = "max"

    @property
    def sign(self) -> int:
        """1 if more is better, else -1."""
        return 1 if self.direction == "max" else -1

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


class Problem(Configurable):
    """Subclass it, give it a `substrate`, and write `evaluate` or `evaluate_batch`.

    Annotated class attributes are its settings. Draw what defines an instance, such as targets,
    from `instance_rng()` in a `functools.cached_property`. Draw noise from the `rng` argument.

    Attributes:
        substrate: a class attribute, or a cached property where it depends on settings.
        metric: the name, unit and direction of what `measure` returns.
        defaults: run settings that suit the problem, such as `population` and `generations`.
        fixed_substrate: whether it reads `weights`, so that networks may not grow their own links.
        splittable: whether `evaluate_batch` may be handed parts of the population, by several
            workers. It may if a score depends only on its network and on draws shared by all.
        remember_scores: whether to reuse the score of a network seen in the last generation. Set
            it where scoring is slow, splittable and draws nothing.
        seed: the seed of this instance.
        generation: the generation that is being scored.
    """

    substrate: Substrate
    metric: Metric = Metric()
    defaults: ClassVar[Mapping[str, Any]] = {}
    fixed_substrate: bool = False
    splittable: bool = False
    remember_scores: bool = False
    seed: int = 0
    generation: int = 0
    _reserved = frozenset(__annotations__)

    def evaluate(self, network: Network, rng: np.random.Generator) -> float:
        """Return a network's score. Higher is better, -inf is worst, and NaN is an error.

        Within a generation, `rng` starts in the same state for every network.
        """
        return float(np.asarray(self.evaluate_batch(network.batch, rng))[0])

    def evaluate_batch(self, networks: Networks, rng: np.random.Generator) -> ArrayLike:
        """Return one score for each network. Write this to score a population at once."""
        pairs = zip(replays(rng, len(networks)), networks, strict=True)
        return [self.evaluate(network, draws) for draws, network in pairs]

    def measure(self, network: Network, rng: np.random.Generator) -> float:
        """Return a champion's metric. `rng` gives draws that selection never saw."""
        return self.evaluate(network, rng)

    def log_weights(self, scores: NDArray[np.float64]) -> NDArray[np.float64] | None:
        """Return the logarithm of each score's selection weight, or None to weight by rank."""
        return None

    def goal(self, generation: int) -> Hashable:
        """Name the goal of a generation. When it changes, scores from before are forgotten."""
        return None

    def observe(self, network: Network) -> Mapping[str, float]:
        """Return more columns for the history, about each generation's champion."""
        return {}

    def analyse(self, network: Network) -> Mapping[str, float | str]:
        """Return findings about a run's champion, for reports. It may be slow."""
        return {}

    def replay(self, network: Network, folder: Path, *, window: bool = False) -> list[Path]:
        """Show a network at work. Return the files written into `folder`."""
        raise SettingError(
            f"{type(self).__name__} has nothing to replay. For figures, use `hybridneat report`."
        )

    def instance_rng(self) -> np.random.Generator:
        """Return a new generator that depends on the seed alone, whatever the algorithm."""
        return stream(self.seed, Purpose.INSTANCE)

    def instance(self, seed: int) -> Self:
        """Return a copy of the problem: the instance that a run with this seed meets."""
        other = copy.copy(self)
        vars(other)["seed"] = seed
        return other

    def with_settings(self, **changes: Any) -> Self:
        """Return the same problem, with the same seed and with some settings changed."""
        if not changes:
            return self.instance(self.seed)
        parts = {name: value for name, value in self._passed().items() if name == "substrate"}
        return self.from_settings({**self.settings, **changes}, **parts).instance(self.seed)

    def __getstate__(self) -> dict[str, Any]:
        # Cached properties belong to one seed and may hold simulators: a copy draws them afresh.
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }


def overrides(problem: Problem, method: str) -> bool:
    """Whether the problem has its own version of one of Problem's methods."""
    return getattr(type(problem), method) is not getattr(Problem, method)


def check_contract(problem: Problem) -> None:
    """Raise SettingError if the problem lacks something that every run needs."""
    name = type(problem).__name__
    if not (overrides(problem, "evaluate") or overrides(problem, "evaluate_batch")):
        raise SettingError(f"{name} needs a method evaluate(self, network, rng).")
    if not isinstance(getattr(problem, "substrate", None), Substrate):
        raise SettingError(f"{name} needs a substrate, such as Substrate.grids((3, 3), (3, 3)).")
    if not isinstance(problem.metric, Metric) or problem.metric.direction not in ("max", "min"):
        raise SettingError(f"{name}.metric must be a Metric(name, unit, 'max' or 'min').")
    if problem.metric.direction == "min" and not overrides(problem, "measure"):
        raise SettingError(
            f"{name}'s metric is better when lower, but it defaults to the score, which is better "
            "when higher. Write measure(self, network, rng) to return the metric."
        )


def as_problem(substrate: Substrate) -> Callable[[Callable[..., float]], type[Problem]]:
    """Return a decorator that turns `f(network)` or `f(network, rng)` into a Problem class."""

    def decorate(function: Callable[..., float]) -> type[Problem]:
        parameters = inspect.signature(function).parameters.values()
        required = sum(parameter.default is parameter.empty for parameter in parameters)
        takes_rng = required > 1 or "rng" in [parameter.name for parameter in parameters][1:2]

        def evaluate(self: Problem, network: Network, rng: np.random.Generator) -> float:
            return function(network, rng) if takes_rng else function(network)

        name = getattr(function, "__name__", type(function).__name__)
        members = {"substrate": substrate, "evaluate": evaluate, "__doc__": function.__doc__}
        members |= {"__module__": function.__module__, "function": staticmethod(function)}
        return type(name, (Problem,), members)

    return decorate
