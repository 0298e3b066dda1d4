"""Acting in many episodes at once, with one step of all their networks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins import Network, Networks
from hybridneat.problems.gym.spaces import Actions, Observations


class Player:
    """Plays some episodes, each with its network and a state of its own.

    An engine gives it seats for as many episodes as it steps at once. Rows are those of the seats.

    Attributes:
        returns, steps: by episode, once it has ended.
        sums: by episode, those of its inputs that `Problem.count_steps` takes, if it keeps them.
    """

    def __init__(
        self,
        networks: Networks,
        owners: NDArray[np.int64],
        spaces: tuple[Observations, Actions],
        *,
        keeps_sums: bool = False,
        own_act: Callable[[Network, Any], Any] | None = None,
    ) -> None:
        self.networks, self.owners, self.own_act = networks, owners, own_act
        self.observations, self.actions = spaces
        self.returns, self.steps = np.zeros(len(owners)), np.zeros(len(owners), np.int64)
        self.sums = np.zeros((len(owners), 3, self.observations.size * keeps_sums))
        self._clock = 0

    def seat(self, episodes: NDArray[np.int64]) -> None:
        """Start these episodes, in as many seats."""
        self._episodes, self._owners = episodes, self.owners[episodes]
        self._state = np.zeros((len(episodes), self.networks.topology.memory), np.float32)
        self._started, self._sums = np.full(len(episodes), self._clock), self.sums[episodes]
        self.totals = np.zeros(len(episodes))  # the engine adds each step's rewards

    def act(self, observations: Sequence[Any]) -> Any:
        """Return each seat's action."""
        self._clock += 1
        inputs = self.observations.inputs(observations)
        if self._sums.size:
            self._sums[:, 1] += inputs
            self._sums[:, 2] += np.square(inputs, dtype=float)
        if self.own_act:
            pairs = zip(self._owners, observations, strict=True)
            return [self.own_act(self.networks[owner], one) for owner, one in pairs]
        return self.actions.of(self.networks.step_rows(self._owners, inputs, self._state))

    def end(self, seats: Any) -> None:
        """Note the outcome of the episode in one seat, or in each of an array of them."""
        episodes = self._episodes[seats]
        self.returns[episodes] = self.totals[seats]
        self.steps[episodes] = self._clock - self._started[seats]
        if self._sums.size:
            self.sums[episodes] = self._sums[seats]
            self.sums[episodes, 0] = self.steps[episodes, None]

    def reseat(self, seat: int, episode: int) -> None:
        """Start another episode in a seat."""
        self._episodes[seat], self._owners[seat] = episode, self.owners[episode]
        self._state[seat] = self._sums[seat] = self.totals[seat] = 0
        self._started[seat] = self._clock

    def keep(self, seats: Any) -> None:
        """Give up all other seats."""
        for name in ("_episodes", "_owners", "_state", "_started", "_sums", "totals"):
            setattr(self, name, getattr(self, name)[seats])
