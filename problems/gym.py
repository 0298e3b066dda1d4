"""Any Gymnasium environment with Box observations and Box or Discrete actions."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from hybridneat.plugins import Metric, Network, Problem, SettingError, Substrate, setting
from hybridneat.plugins.errors import import_extra

_WIDEST_RANGE = 1e4  # wider bounds only say that there are none


class Gymnasium(Problem):
    """Earn reward in the Gymnasium environment with the id `env`.

    The default substrate has the observations, the hidden neurons and the actions on three lines,
    and a bias neuron. Pass `substrate` for another.
    """

    env_settings: dict[str, Any] = setting({}, "Keyword arguments for gymnasium.make.")
    episodes: int = setting(3, "Fresh episodes behind each score.", ge=1)
    metric_episodes: int = setting(10, "Fresh episodes behind the metric.", ge=1)
    hidden: int = setting(8, "Hidden neurons of the default substrate; 0 for none.", ge=0)
    most_steps: int = setting(100_000, "An episode ends here, if it has not before.", ge=1)

    metric = Metric("mean return")
    defaults: ClassVar[Mapping[str, Any]] = {"population": 100, "generations": 30, "switch": 15}

    def __init__(
        self, env: str = "CartPole-v1", substrate: Substrate | None = None, **settings: Any
    ) -> None:
        super().__init__(**settings)
        self.env, self._own_substrate = env, substrate
        needed = int(np.prod(self._environment.observation_space.shape)), self._action_count
        if substrate is not None and (substrate.inputs, substrate.outputs) != needed:
            raise SettingError(
                f"{env} needs a substrate with {needed[0]} inputs and {needed[1]} outputs."
            )

    @cached_property
    def _environment(self) -> Any:
        gymnasium = import_extra("gymnasium", "gymnasium")
        if ":" in self.env:  # Gymnasium would import a module, and a stored result must run no code
            raise SettingError(
                f"env = {self.env!r}: import the module yourself (--plugin), and give the id alone."
            )
        try:
            environment = gymnasium.make(self.env, disable_env_checker=True, **self.env_settings)
        except (gymnasium.error.Error, TypeError) as error:
            raise SettingError(f"Cannot make env = {self.env!r}: {error}") from error
        box, discrete = gymnasium.spaces.Box, gymnasium.spaces.Discrete
        observations, actions = environment.observation_space, environment.action_space
        if not (isinstance(observations, box) and isinstance(actions, box | discrete)):
            raise SettingError(
                f"{self.env} has {observations} observations and {actions} actions. It needs Box "
                "observations, and Box or Discrete actions: register a wrapped version."
            )
        return environment

    @cached_property
    def _action_count(self) -> int:
        actions = self._environment.action_space
        return int(actions.n if hasattr(actions, "n") else np.prod(actions.shape))

    @cached_property
    def substrate(self) -> Substrate:  # type: ignore[override]
        inputs = int(np.prod(self._environment.observation_space.shape))
        sizes = [inputs, *[self.hidden] * bool(self.hidden), self._action_count]
        return self._own_substrate or Substrate.grids(*sizes, bias=1.0)

    @cached_property
    def _scales(self) -> list[tuple[Any, Any]]:
        """For observations and Box actions, the middle and half the width of each bounded range."""
        scales = []
        for space in (self._environment.observation_space, self._environment.action_space):
            low, high = (np.ravel(getattr(space, end, 0)).astype(float) for end in ("low", "high"))
            bounded = (high - low < _WIDEST_RANGE) & (high > low)
            low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
            scales.append(((low + high) / 2, (high - low) / 2))
        return scales

    def act(self, network: Network, observation: Any) -> Any:
        """Return the network's action. Bounded values are scaled to and from -1..1."""
        (middle, half), (action_middle, action_half) = self._scales
        outputs = network.activate((np.ravel(observation) - middle) / half)
        space = self._environment.action_space
        if hasattr(space, "n"):
            return int(space.start + outputs.argmax())
        action = (action_middle + action_half * outputs).reshape(space.shape)
        return np.clip(action, space.low, space.high).astype(space.dtype)

    def _mean_return(self, network: Network, episodes: int, rng: np.random.Generator) -> float:
        environment, total = self._environment, 0.0
        for seed in rng.integers(2**31, size=episodes).tolist():
            observation, _ = environment.reset(seed=seed)
            for _ in range(self.most_steps):
                observation, reward, ended, cut, _ = environment.step(
                    self.act(network, observation)
                )
                total += float(reward)
                if ended or cut:
                    break
        return total / episodes

    def evaluate(self, network: Network, rng: np.random.Generator) -> float:
        return self._mean_return(network, self.episodes, rng)

    def measure(self, network: Network, rng: np.random.Generator) -> float:
        return self._mean_return(network, self.metric_episodes, rng)
