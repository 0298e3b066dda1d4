"""Everything that decides one run, with every name and setting resolved."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from hybridneat.encodings.breeding import Breeding
from hybridneat.plugins import (
    Encoding,
    Genomes,
    Problem,
    Substrate,
    SwitchRule,
    setting,
)
from hybridneat.plugins.settings import Configurable


class RunSettings(Configurable):
    """The settings of a run as a whole."""

    population: int = setting(150, "Individuals in each generation.", ge=2)
    generations: int = setting(200, "Populations to evaluate, numbered from 0.", ge=1)
    switch: Any = setting(None, "The generation that starts the next phase, or 'auto'.")
    seed: int | None = setting(
        None, "Fixes instance and search; drawn if left out.", ge=0, lt=2**63
    )
    target: float | None = setting(None, "Stop once a generation's metric is this good.")
    link_cost: float = setting(0.0, "Score lost for expressing all the link length.", ge=0)


@dataclass(frozen=True)
class Stage:
    """A phase, with its names resolved. `rule` says when it starts."""

    name: str
    encoding: type[Encoding]
    settings: dict[str, Any]
    adapter: Any
    rule: SwitchRule | None

    def build(self, substrate: Substrate) -> Encoding:
        return self.encoding(substrate, **self.settings)


@dataclass(frozen=True)
class Plan:
    """Everything that decides a run's result.

    Attributes:
        description: the same as JSON, for `run.json`. Two runs with equal descriptions are equal
            for as long as both go on.
    """

    problem: Problem
    stages: tuple[Stage, ...]
    breeding: Breeding
    settings: RunSettings
    description: dict[str, Any]
    start: Genomes | None = None
    hooks: Mapping[str, Any] = field(default_factory=dict)

    @property
    def seed(self) -> int:
        return self.problem.seed

    def with_seed(self, seed: int) -> "Plan":
        description = {**self.description, "seed": seed}
        return replace(self, problem=self.problem.instance(seed), description=description)
