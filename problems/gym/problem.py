"""A Gymnasium environment as a Problem."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveInt

from hybridneat.plugins import (
    Metric,
    Network,
    Networks,
    Problem,
    SettingError,
    Substrate,
    grid,
    setting,
)
from hybridneat.plugins.errors import unknown
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.runtime.randomness import Purpose, globals_are_seeded, replays, stream
from hybridneat.problems.gym import geometry, registration
from hybridneat.problems.gym.engines import EnvPoolEngine, GymnasiumEngine, are_independent
from hybridneat.problems.gym.film import write_film
from hybridneat.problems.gym.player import Player
from hybridneat.problems.gym.spaces import Actions, Observations

_OF_THE_SUBSTRATE = ("hidden", "geometry", "recurrent", "direct_links", "activation", "fan_in")
_LOCKSTEP = {"gymnasium": 24, "envpool": 1024}
_STRATEGIES = ("recommended", "sep-cma-es")


class Gymnasium(Problem):
    """Earn reward in the Gymnasium environment with the id `env`.

    The settings describe the default substrate, which has a bias neuron. Pass `substrate` for
    another.
    """

    env: str = setting("CartPole-v1", "The id of the environment.")
    env_settings: dict[str, Any] = setting({}, "Keyword arguments for making it.")
    engine: Literal["gymnasium", "envpool"] = setting("gymnasium", "'gymnasium' or 'envpool'.")
    episodes: int = setting(3, "Fresh episodes behind each score.", ge=1)
    metric_episodes: int = setting(10, "Fresh episodes behind the metric.", ge=1)
    most_steps: int = setting(100_000, "An episode ends here, if it has not before.", ge=1)
    normalise: bool = setting(False, "Shift and scale the inputs by what episodes have seen.")
    lockstep: int | None = setting(None, "Environments that are stepped together.", ge=1)
    hidden: NonNegativeInt | list[PositiveInt | list[PositiveInt]] = setting(
        8, "Hidden neurons, or a list of layers: sizes or [columns, rows]."
    )
    geometry: Any = setting("lines", "'lines', 'limbs', or each layer's coordinates.")
    recurrent: bool = setting(False, "Link each hidden layer, or else the outputs, to itself.")
    direct_links: bool = setting(False, "Also link the inputs straight to the outputs.")
    activation: str = setting("sigmoid", "The hidden neurons' function.")
    fan_in: Literal["auto", "mean", "sqrt", "none"] = setting(
        "auto", "Scales sums; 'auto' is 'mean' for an image, and else 'none'."
    )

    metric = Metric("mean return")
    defaults: ClassVar[Mapping[str, Any]] = {"population": 100, "generations": 30, "switch": 15}
    splittable = True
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
        needed = self._spaces[0].size, self._spaces[1].size
        if (self.substrate.inputs, self.substrate.outputs) != needed:
            raise SettingError(
                f"{self.env} needs a substrate with {needed[0]} inputs and {needed[1]} outputs."
            )
        changed = [n for n in _OF_THE_SUBSTRATE if getattr(self, n) != self.declared()[n].default]
        if changed and "substrate" in self._assigned:
            raise SettingError(f"{changed[0]} shapes the default substrate: drop it, or your own.")
        if isinstance(self._engine, EnvPoolEngine):
            self._check_pool(self._engine)
        home = getattr(self._spec().entry_point, "__module__", "")
        alone = self.lockstep is None and not home.startswith("gymnasium.")
        vars(self)["_alone"] = self._acts_itself or (alone and not are_independent(self._make))
        self._release()

    def defaults_for(self, algorithm: str) -> Mapping[str, Any]:
        """Evolution strategies learn most from many small generations, on inputs of one scale."""
        if algorithm not in _STRATEGIES:
            return {}
        plain = not (self._is_image or self._acts_itself)
        is_ours = "substrate" not in self._assigned and type(self).substrate is Gymnasium.substrate
        shared = {"episodes": 1, "normalise": plain, "direct_links": plain and is_ours}
        actions = self._spaces[1]
        if algorithm != "recommended":
            size = (32, 600) if actions.is_box else (64, 300)
            return shared | dict(zip(("population", "generations"), size, strict=True))
        # A few motors may be driven to their ends, and many must work gently. A choice is the same
        # at any scale of its weights, so they decay, or in time no step would change it.
        steps = {"step_size": 8 / actions.size**1.5} if actions.is_box else {}
        steps = steps or {"step_size": 2.0, "weight_decay": 0.03}
        if actions.is_box and actions.size > 1:
            steps |= {"resting_outputs": True, "explorer_pace": 1.5}
        share = {"explorer_share": 0.75} if plain and is_ours else {}  # a line says little
        return shared | steps | share | {"population": 32, "generations": 600}

    @property
    def _is_image(self) -> bool:
        return self._spaces[0].is_box and len(self._spaces[0].space.shape) in (2, 3)

    def _check_pool(self, engine: EnvPoolEngine) -> None:
        observations, actions = self._spaces
        if self._acts_itself or not (
            observations.is_box and (actions.is_box or actions.is_discrete)
        ):
            raise SettingError(
                "engine='envpool' needs Box observations, Box or Discrete actions, and our `act`."
            )
        with closing(engine.pool([0])) as pool:
            shape = pool.spec.state_array_spec["obs"].shape
        if int(np.prod(shape)) != observations.size:
            raise SettingError(f"EnvPool's {self.env} has other observations than Gymnasium's.")

    @property
    def _acts_itself(self) -> bool:
        return "act" in vars(self) or type(self).act is not Gymnasium.act

    def _spec(self) -> Any:
        return registration.find_spec(self.env, self._carried_spec)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_carried_spec": self._spec()}

    def depends_on(self) -> Iterable[Any]:
        spec = self._spec()
        return spec.entry_point, spec.kwargs, spec.max_episode_steps, spec.additional_wrappers

    def _options(self) -> dict[str, Any]:
        limit = self.env_settings.get("max_episode_steps") or self._spec().max_episode_steps or -1
        return self.env_settings | {
            "max_episode_steps": min(limit, self.most_steps) if limit > 0 else self.most_steps
        }

    def _make(self, **more: Any) -> Any:
        return registration.make(self._spec(), self._options() | more)

    @cached_property
    def _spaces(self) -> tuple[Observations, Actions]:
        """Gymnasium's, on either engine, so that a network means the same on both."""
        with closing(self._make()) as environment:
            return Observations(environment.observation_space), Actions(environment.action_space)

    @cached_property
    def _engine(self) -> GymnasiumEngine | EnvPoolEngine:
        if self.engine == "envpool":
            return EnvPoolEngine(self._spec().id, self._options())
        return GymnasiumEngine(partial(registration.make_another, self._spec(), self._options()))

    def _layers(self, is_image: bool) -> list[Any]:
        (observations, actions), own = self._spaces, self.geometry
        shapes = self.hidden if isinstance(self.hidden, list) else [self.hidden] * bool(self.hidden)
        hidden = [grid(*np.atleast_1d(shape)) for shape in shapes]
        if not isinstance(own, str):
            own = geometry.aligned(own)
            if len(own) > 2 and self.hidden != self.declared()["hidden"].default:
                raise SettingError("geometry has hidden layers of its own: leave out `hidden`.")
            return geometry.aligned([own[0], *hidden, own[1]]) if len(own) == 2 else own
        if own == "limbs":
            return geometry.limbs(self.env, observations.size, [*map(len, hidden)])
        if own != "lines":
            raise unknown("geometry", own, ("lines", "limbs"))
        inputs = geometry.picture(observations.space.shape) if is_image else grid(observations.size)
        return geometry.aligned([inputs, *hidden, grid(actions.size)])

    def _default_substrate(self) -> Substrate:
        is_image = self._is_image
        layers = self._layers(is_image)
        last = len(layers) - 1
        connections = [(layer, layer + 1) for layer in range(last)]
        connections += [(0, last)] * (self.direct_links and last > 1)
        connections += [(layer, layer) for layer in range(1, last) or [last]] * self.recurrent
        if last == 1 and self.activation != "sigmoid":
            raise SettingError("activation is the hidden neurons' function, and there are none.")
        fan_in: Any = {"auto": "mean" if is_image else None, "none": None}.get(
            self.fan_in, self.fan_in
        )
        functions = {"activation": self.activation, "output_activation": "sigmoid"}
        return Substrate(layers, connections=connections, bias=1.0, fan_in=fan_in, **functions)  # type: ignore[arg-type]

    substrate: Substrate = cached_property(_default_substrate)  # type: ignore[assignment]

    def act(self, network: Network, observation: Any) -> Any:
        """Return the action of a network that has no memory."""
        if network.batch.topology.memory:
            raise SettingError(
                "This network has memory, so use `action, state = problem.step(network, "
                "observation, state)`, with state=None at the start of an episode."
            )
        return self.step(network, observation)[0]

    def step(
        self, network: Network, observation: Any, state: Floats | None = None
    ) -> tuple[Any, Floats]:
        """Return a network's action and its next state. A state of None starts an episode."""
        observations, actions = self._spaces
        outputs, state = network.step(observations.inputs([observation])[0], state)
        action = actions.of(outputs[None])[0]
        return int(action) if actions.is_discrete else action, state

    def _mean_returns(
        self, networks: Networks, seeds: NDArray[np.int64], keeps_sums: bool = False
    ) -> NDArray[np.float64]:
        """Return (networks, draws) means, from (draws, episodes) seeds that all networks meet."""
        owners = np.arange(len(networks)).repeat(seeds.size)
        own_act = self.act if self._acts_itself else None
        player = Player(networks, owners, self._spaces, keeps_sums=keeps_sums, own_act=own_act)
        # Environments that draw from the global generators must take turns to repeat.
        alone = vars(self)["_alone"] or globals_are_seeded()
        width = 1 if alone else self.lockstep or _LOCKSTEP[self.engine]
        self._engine.play(player, np.tile(seeds.ravel(), len(networks)).tolist(), width)
        sums = (
            player.sums.reshape(len(networks), seeds.size, 3, -1).sum(axis=1)
            if keeps_sums
            else None
        )
        self.count_steps(int(player.steps.sum()), sums)
        return player.returns.reshape(len(networks), *seeds.shape).mean(axis=2)

    def evaluate_batch(self, networks: Networks, rng: np.random.Generator) -> NDArray[np.float64]:
        """The score is the mean return. All networks meet the same episodes."""
        if globals_are_seeded() and len(networks) > 1:
            pairs = zip(replays(rng, len(networks)), networks, strict=True)
            return np.concatenate(
                [Gymnasium.evaluate_batch(self, one.batch, draws) for draws, one in pairs]
            )
        return self._mean_returns(networks, _seeds([rng], self.episodes), self.normalise)[:, 0]

    def evaluate_draws(
        self, network: Network, rngs: Sequence[np.random.Generator]
    ) -> NDArray[np.float64]:
        """Return the score that each generator would give, with all their episodes in lockstep."""
        return self._mean_returns(network.batch, _seeds(rngs, self.episodes))[0]

    def measure(self, network: Network, rng: np.random.Generator) -> float:
        return self._mean_returns(network.batch, _seeds([rng], self.metric_episodes)).item()

    def to_onnx(self, network: Network) -> Any:
        """Return a model that takes raw observations, and gives actions."""
        if self._acts_itself:
            raise SettingError(
                f"{type(self).__name__} has an `act` of its own, which ONNX cannot hold."
            )
        model, inputs = self._spaces[0].model()
        return model.finished(
            self._spaces[1].in_model(model, model.network(network, inputs)), "actions"
        )

    def _episode(self, environment: Any, network: Network) -> Iterator[Any]:
        """Play one episode, and yield what the environment renders before each step and after."""
        seed = _seeds([stream(self.run_seed, Purpose.ANALYSIS)], 1).item()
        observation, state, over = environment.reset(seed=seed)[0], None, False
        yield environment.render()
        while not over:
            action, state = (
                (self.act(network, observation), None)
                if self._acts_itself
                else self.step(network, observation, state)
            )
            observation, _, ended, cut, _ = environment.step(action)
            over = ended or cut
            yield environment.render()

    def replay(self, network: Network, folder: Path, *, window: bool = False) -> list[Path]:
        """Write replay.gif of one episode or, in a window, show it. Gymnasium draws it."""
        mode = "human" if window else "rgb_array"
        if mode not in getattr(self._spec().entry_point, "metadata", {}).get(
            "render_modes", [mode]
        ):
            raise SettingError(f"{self.env} cannot be drawn: it has no render mode {mode!r}.")
        with closing(self._make(render_mode=mode)) as environment:
            frames = self._episode(environment, network)
            try:
                frames = chain([next(frames)], frames)
            except Exception as error:
                raise SettingError(
                    f"{self.env} cannot be drawn here ({error}). Without a display, MuJoCo needs "
                    "MUJOCO_GL=egl or MUJOCO_GL=osmesa, and that library."
                ) from error
            if window:
                deque(frames, maxlen=0)
                return []
            write_film(frames, environment.metadata.get("render_fps") or 30, folder / "replay.gif")
        return [folder / "replay.gif"]


def _seeds(rngs: Iterable[np.random.Generator], episodes: int) -> NDArray[np.int64]:
    return np.array([rng.integers(2**31, size=episodes) for rng in rngs])
