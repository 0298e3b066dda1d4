"""Stepping many episodes in lockstep, in Gymnasium's own environments or in EnvPool's."""

import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from operator import call
from typing import Any

import numpy as np

from hybridneat.plugins.errors import SettingError, import_extra
from hybridneat.plugins.runtime.randomness import seeded_globals
from hybridneat.problems.gym.player import Player

_STEPS_OF_A_TRIAL = 10


def _close_all(environments: list[Any]) -> None:
    while environments:
        environments.pop().close()


class GymnasiumEngine:
    """Environments that are made as they are needed, and closed once nothing holds this."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make, self._environments = make, list[Any]()
        weakref.finalize(self, _close_all, self._environments)

    def play(self, player: Player, seeds: Sequence[int], width: int) -> None:
        """Play an episode for each seed, `width` at a time. Each that ends makes room."""
        width = min(width, len(seeds))
        self._environments += [self._make() for _ in range(width - len(self._environments))]
        environments, waiting = self._environments[:width], iter(range(width, len(seeds)))
        observations: Any = [
            one.reset(seed=seed)[0] for one, seed in zip(environments, seeds, strict=False)
        ]
        steps, listed = (
            [one.step for one in environments],
            player.actions.is_discrete and not player.own_act,
        )
        player.seat(np.arange(width))
        while steps:
            actions = player.act(observations)
            outcomes = map(call, steps, actions.tolist() if listed else actions, strict=True)
            observations, rewards, ended, cut, _ = zip(*outcomes, strict=True)
            player.totals += np.fromiter(rewards, float, len(steps))
            if not (any(ended) or any(cut)):
                continue
            observations, kept = list(observations), []
            for seat, over in enumerate(map(max, ended, cut, strict=True)):
                if over:
                    player.end(seat)
                    if (episode := next(waiting, None)) is None:
                        continue
                    observations[seat] = environments[seat].reset(seed=seeds[episode])[0]
                    player.reseat(seat, episode)
                kept.append(seat)
            if len(kept) < len(steps):
                player.keep(np.array(kept, np.int64))
                environments, observations, steps = (
                    [own[seat] for seat in kept] for own in (environments, observations, steps)
                )


def are_independent(make: Callable[[], Any]) -> bool:
    """Whether an episode goes the same with a second environment at work beside it."""
    flatten = import_extra("gymnasium.spaces", "gymnasium").flatten

    def trace(environment: Any, neighbour: Any) -> list[Any]:
        environment.action_space.seed(0)
        seen = [flatten(environment.observation_space, environment.reset(seed=0)[0]).tolist()]
        for step in range(_STEPS_OF_A_TRIAL):
            if neighbour:
                neighbour.reset(seed=1 + step)
                neighbour.step(neighbour.action_space.sample())
            observation, reward, ended, cut, _ = environment.step(environment.action_space.sample())
            seen += [flatten(environment.observation_space, observation).tolist(), float(reward)]
            if ended or cut:
                break
        return seen

    try:
        with closing(make()) as first:
            with seeded_globals(0):
                alone = trace(first, None)
            with closing(make()) as second, seeded_globals(0):
                return trace(first, second) == alone
    except Exception:  # there may be only one; any other fault will show when it is played
        return False


class EnvPoolEngine:
    """EnvPool's C++ version of an environment. Its seeds are fixed when a pool is made."""

    def __init__(self, env: str, options: Mapping[str, Any]) -> None:
        self.envpool, self.env, self.options = import_extra("envpool", "envpool"), env, options
        if env not in self.envpool.list_all_envs():
            raise SettingError(f"EnvPool does not have {env!r}. Use engine='gymnasium'.")

    def pool(self, seeds: Sequence[int]) -> Any:
        options = {"num_envs": len(seeds), "num_threads": 1, "seed": list(seeds), **self.options}
        try:
            return self.envpool.make_gymnasium(self.env, **options)
        except (TypeError, ValueError) as error:
            raise SettingError(
                f"EnvPool does not take env_settings = {self.options}: {error}"
            ) from error

    def play(self, player: Player, seeds: Sequence[int], width: int) -> None:
        """Play an episode for each seed. Only those that are still going on are stepped."""
        for first in range(0, len(seeds), width):
            own = seeds[first : first + width]
            with closing(self.pool(own)) as pool, warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*precision lowered")  # about its own spaces
                observations, alive = pool.reset()[0], np.arange(len(own), dtype=np.int32)
                player.seat(first + np.arange(len(own)))
                while len(alive):
                    observations, rewards, ended, cut, _ = pool.step(
                        player.act(observations), alive
                    )
                    player.totals += rewards
                    if (over := ended | cut).any():
                        player.end(np.flatnonzero(over))
                        player.keep(kept := np.flatnonzero(~over))
                        observations, alive = observations[kept], alive[kept]
