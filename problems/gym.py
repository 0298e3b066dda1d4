"""Any Gymnasium environment with Box observations and Box or Discrete actions."""

import weakref
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from hybridneat.plugins import Metric, Network, Problem, SettingError, Substrate, setting
from hybridneat.plugins.errors import import_extra

_WIDEST_OBSERVATIONS, _WIDEST_ACTIONS = 1e4, 1e30  # wider bounds only say that there are none


class _Open:
    """An environment that is closed once nothing holds this."""

    def __init__(self, environment: Any) -> None:
        self.environment = environment
        weakref.finalize(self, environment.close)


class Gymnasium(Problem):
    """Earn reward in the Gymnasium environment with the id `env`.

    The default substrate has the observations, the hidden neurons and the actions on three lines,
    and a bias neuron. Pass `substrate` for another.
    """

    env: str = setting("CartPole-v1", "The id of the environment.")
    env_settings: dict[str, Any] = setting({}, "Keyword arguments for gymnasium.make.")
    episodes: int = setting(3, "Fresh episodes behind each score.", ge=1)
    metric_episodes: int = setting(10, "Fresh episodes behind the metric.", ge=1)
    hidden: int = setting(8, "Hidden neurons of the default substrate; 0 for none.", ge=0)
    most_steps: int = setting(100_000, "An episode ends here, if it has not before.", ge=1)

    metric = Metric("mean return")
    defaults: ClassVar[Mapping[str, Any]] = {"population": 100, "generations": 30, "switch": 15}

    _carried_spec = None

    if not TYPE_CHECKING:  # a type checker would take this for the whole signature

        def __init__(self, env="CartPole-v1", substrate=None, **settings):
            if not isinstance(env, str):
                raise SettingError(
                    f"env must be an id, not {env!r:.60}: each worker makes its own. Call "
                    "gymnasium.register('Mine-v0', entry_point=...), and pass env='Mine-v0'."
                )
            super().__init__(env=env, **settings)
            if substrate is not None:
                self.substrate = substrate

    def check_settings(self) -> None:
        needed = int(np.prod(self._spaces[0].shape)), self._action_count
        if (self.substrate.inputs, self.substrate.outputs) != needed:
            raise SettingError(
                f"{self.env} needs a substrate with {needed[0]} inputs and {needed[1]} outputs."
            )
        self._release()

    def _spec(self) -> Any:
        """Return how the environment is made. A worker may lack the user's registration."""
        registration = import_extra("gymnasium.envs.registration", "gymnasium")
        if ":" in self.env:  # Gymnasium would import a module, and a stored result must run no code
            raise SettingError(
                f"env = {self.env!r}: import the module yourself (--plugin), and give the id alone."
            )
        if self.env not in registration.registry and self._carried_spec:
            return self._carried_spec
        space, name, version = registration.parse_env_id(self.env)
        version = registration.find_highest_version(space, name) if version is None else version
        spec = registration.spec(registration.get_env_id(space, name, version))
        if isinstance(spec.entry_point, str):
            return replace(spec, entry_point=registration.load_env_creator(spec.entry_point))
        return spec

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_carried_spec": self._spec()}

    def depends_on(self) -> Iterable[Any]:
        spec = self._spec()
        return spec.entry_point, spec.kwargs, spec.max_episode_steps, spec.additional_wrappers

    @cached_property
    def _open(self) -> _Open:
        gymnasium = import_extra("gymnasium", "gymnasium")
        try:
            return _Open(
                gymnasium.make(self._spec(), disable_env_checker=True, **self.env_settings)
            )
        except SettingError:
            raise
        except Exception as error:
            kind = "" if isinstance(error, gymnasium.error.Error) else f"{type(error).__name__}: "
            hint = " Install the package that it needs." if isinstance(error, ImportError) else ""
            raise SettingError(f"Cannot make env = {self.env!r}: {kind}{error}{hint}") from error

    @cached_property
    def _spaces(self) -> tuple[Any, Any]:
        spaces, environment = import_extra("gymnasium.spaces", "gymnasium"), self._open.environment
        observations, actions = environment.observation_space, environment.action_space
        if not (
            isinstance(observations, spaces.Box)
            and isinstance(actions, spaces.Box | spaces.Discrete)
        ):
            raise SettingError(
                f"{self.env} has {observations} observations and {actions} actions. It needs Box "
                "observations, and Box or Discrete actions: register a wrapped version."
            )
        return observations, actions

    @cached_property
    def _action_count(self) -> int:
        actions = self._spaces[1]
        return int(actions.n if hasattr(actions, "n") else np.prod(actions.shape))

    def _default_substrate(self) -> Substrate:
        inputs = int(np.prod(self._spaces[0].shape))
        return Substrate.grids(
            inputs, *[self.hidden] * bool(self.hidden), self._action_count, bias=1.0
        )

    substrate: Substrate = cached_property(_default_substrate)  # type: ignore[assignment]

    @cached_property
    def _scales(self) -> list[tuple[Any, Any]]:
        """For observations and Box actions, the middle and half the width of each bounded range."""
        scales = []
        for space, widest in zip(
            self._spaces, (_WIDEST_OBSERVATIONS, _WIDEST_ACTIONS), strict=True
        ):
            low, high = (np.ravel(getattr(space, end, 0)).astype(float) for end in ("low", "high"))
            bounded = (high - low < widest) & (high > low)
            low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
            scales.append(((low + high) / 2, (high - low) / 2))
        return scales

    def act(self, network: Network, observation: Any) -> Any:
        """Return the network's action. Bounded values are scaled to and from -1..1."""
        (middle, half), (action_middle, action_half) = self._scales
        outputs = network.activate((np.ravel(observation) - middle) / half)
        space = self._spaces[1]
        if hasattr(space, "n"):
            return int(space.start + outputs.argmax())
        action = (action_middle + action_half * outputs).reshape(space.shape)
        action = action if space.dtype.kind == "f" else np.rint(action)
        return np.clip(action, space.low, space.high).astype(space.dtype)

    def _mean_return(self, network: Network, episodes: int, rng: np.random.Generator) -> float:
        environment, total = self._open.environment, 0.0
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
