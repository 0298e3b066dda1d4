"""An algorithm is data: phases, the adapters between them, and the rules for when to switch."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hybridneat.plugins.encoding import Adapter, Encoding
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.search import Search
from hybridneat.plugins.settings import Configurable


class SwitchRule(Configurable, ABC):
    """Decides when a phase ends. It keeps no state, so that a resumed run decides the same."""

    @abstractmethod
    def due(self, history: Mapping[str, Sequence[Any]], start: int) -> bool:
        """Whether the next generation belongs to the next phase.

        `history` holds the columns of the run's history so far. The present phase began at
        generation `start`, and has had at least one generation.
        """

    def fixed_start(self) -> int | None:
        """Return the generation at which it is due, if that is known before the run."""
        return None


@dataclass(frozen=True)
class Phase:
    """A stretch of a run under one encoding and one search.

    Attributes:
        encoding: how genomes vary: a registered name, or an Encoding class. The name of a search
            stands for that search on its default encoding.
        adapter: what converts the previous phase's population: a registered name or a function.
        switch: when this phase starts: a generation, a rule's name or a rule. By default it is
            the run's `switch`.
        settings: settings for this phase, which the run's own override.
        name: what the history calls it. By default it is the first argument's name.
        search: who breeds: a registered name, or a Search class. By default it is "speciated".
    """

    encoding: str | type[Encoding]
    adapter: str | Adapter | None = None
    switch: int | str | SwitchRule | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None
    search: str | type[Search] | None = None


@dataclass(frozen=True)
class Algorithm:
    """Phases that follow each other.

    Attributes:
        phases: the first needs no adapter, and each later one does.
        defaults: run settings that suit it. They override the problem's defaults.
        description: one line for `hybridneat list`.
        colour: its colour in every figure. By default it gets a spare one.
    """

    phases: Sequence[Phase]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    description: str = ""
    colour: str | None = None

    def __post_init__(self) -> None:
        if not self.phases or not all(isinstance(phase, Phase) for phase in self.phases):
            raise SettingError("An algorithm needs a list of one or more Phase objects.")
        if self.phases[0].switch is not None:
            raise SettingError("A phase's switch says when it starts: move it to the next phase.")
        for phase in self.phases[1:]:
            if phase.adapter is None:
                raise SettingError(
                    f"The phase {phase.encoding!r} follows another, so it needs an adapter, "
                    "such as adapter='to-direct'. `hybridneat list` shows them."
                )
