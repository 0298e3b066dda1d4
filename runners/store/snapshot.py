"""A run between two generations: all that it needs to go on."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hybridneat.plugins import Genomes, Network
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.search import Memory

History = dict[str, list[Any]]
HISTORY_COLUMNS = (
    "generation",
    "phase",
    "metric",
    "score",
    "population",
    "species",
    "median_score",
    "evaluations",
)
STEPS = "steps"  # follows them, if the problem counts any
ENDED = ("finished", "target")


@dataclass(frozen=True, eq=False)
class Champion:
    """A snapshot of a run's best network.

    Attributes:
        metric: from draws that played no part in choosing it.
        score: what it scored in its generation. On a noisy problem, that flatters it.
        phase: the place of its phase in the run, from 0.
        genome: its genes, as a population of one.
        objectives, descriptors: those of its Evaluation, if the problem gave any.
    """

    network: Network
    metric: float
    score: float
    generation: int
    phase: int
    genome: Genomes = field(repr=False)
    objectives: tuple[float, ...] = ()
    descriptors: tuple[float, ...] = ()

    @property
    def weights(self) -> Floats:
        """Flat weights: in the substrate's order or, under NEAT, of the links that it grew."""
        if self.network.substrate is None:
            return self.network.to_arrays()["weight"].astype(np.float32)
        return self.network.weights.copy()


class Standing(NamedTuple):
    """What the choice of champions carries from one generation to the next."""

    noisy: bool = False  # whether scores have been seen to vary
    trials: tuple[float, ...] = ()  # the champion's scores on the choosing draws; NaN if untried
    raced: str = ""  # the key of the last challenger
    leader: str = ""  # the key of the last generation's best network
    leader_score: float = 0.0
    confirmed: float | None = None  # the champion's metric, once it has reached the target


@dataclass(frozen=True)
class State:
    """Later generations never change it, so it is safe to save or to share at any moment."""

    generation: int = 0  # the next one
    switches: tuple[int, ...] = ()
    seconds: float = 0.0
    clock: Memory = field(default_factory=dict)  # the `seconds` after some `generations`
    scored: Genomes = field(default_factory=dict)  # the last generation: what a switch converts
    genomes: Genomes = field(default_factory=dict)  # its offspring
    memory: Memory = field(default_factory=dict)  # the search's
    remembered: Memory = field(default_factory=dict)  # the evaluator's
    # Sums over the inputs so far: those that the `last` generation had, and those for the `next`.
    inputs: Memory = field(default_factory=dict)
    champion: Champion | None = None
    before_switch: Champion | None = None
    standing: Standing = field(default_factory=Standing)
    first_scores: tuple[float, ...] = ()  # a few of generation 0, to tell if the problem changes

    @property
    def phase(self) -> int:
        return len(self.switches)


class Snapshot(NamedTuple):
    """A state and its history. The columns may have grown since: `rows` cuts them to length."""

    state: State
    history: History

    @classmethod
    def empty(cls) -> Snapshot:
        return cls(State(), {})

    def rows(self) -> History:
        return {name: column[: self.state.generation] for name, column in self.history.items()}
