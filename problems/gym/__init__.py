"""Gymnasium environments as a problem.

`problem` has the settings. `spaces` turns observations into inputs and outputs into actions, and
`geometry` says where those neurons stand. A `player` acts in many episodes at once, which one of
the `engines` steps. `registration` makes the environments, and `film` replays an episode.
"""

from hybridneat.problems.gym.problem import Gymnasium

__all__ = ["Gymnasium"]
