"""Everything that decides one run, with every name and setting resolved."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from hybridneat.plugins import (
    Encoding,
    Genomes,
    Problem,
    Search,
    SwitchRule,
    register,
    setting,
)
from hybridneat.plugins.networks.topology import Normaliser
from hybridneat.plugins.settings import REQUIRED, Configurable
from hybridneat.runners.store.description import digest, plain, substrate_digest
from hybridneat.runners.store.versions import plugin_versions


class RunSettings(Configurable):
    """The settings of a run as a whole."""

    population: int = setting(150, "Individuals in each generation.", ge=2)
    generations: int = setting(200, "Populations to evaluate, numbered from 0.", ge=1)
    switch: Any = setting(None, "The generation that starts the next phase, or 'auto'.")
    seed: int | None = setting(
        None, "Fixes instance and search; drawn if left out.", ge=0, lt=2**63
    )
    target: float | None = setting(None, "Stop once the champion's metric is this good.")
    link_cost: float = setting(0.0, "Score lost for expressing all the link length.", ge=0)
    link_objective: bool = setting(False, "Add an objective: less expressed link length.")
    as_authors: bool = setting(False, "Default to what the papers' program did, not their text.")


# The others say how far a run goes, or are described with the phases.
_DECISIVE = [
    n for n in RunSettings.declared() if n not in ("generations", "switch", "seed", "target")
]


def _defaults(kind: type[Configurable] | None) -> dict[str, Any]:
    declared = kind.declared() if kind else {}
    return plain({name: d.default for name, d in declared.items() if d.default is not REQUIRED})


@dataclass(frozen=True)
class Stage:
    """A phase, with its names resolved. `rule` says when it starts."""

    name: str
    encoding: type[Encoding]
    settings: dict[str, Any]
    search: type[Search]
    search_settings: dict[str, Any]
    adapter: Any
    rule: SwitchRule | None

    @property
    def fixed_start(self) -> int | None:
        """Its first generation, if that is known before the run."""
        return self.rule.fixed_start() if self.rule else 0

    @property
    def plugins(self) -> list[Any]:
        rule = self.rule and type(self.rule)
        return [part for part in (self.encoding, self.search, self.adapter, rule) if part]

    def build(self, problem: Problem) -> Encoding:
        encoding = self.encoding(problem.substrate, **self.settings)
        encoding.meet(problem)
        return encoding

    def build_search(self, encoding: Encoding) -> Search:
        return self.search(encoding, **self.search_settings)

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "encoding": register.encoding.name_of(self.encoding),
            "search": register.search.name_of(self.search),
            "adapter": self.adapter and register.adapter.name_of(self.adapter),
            "rule": self.rule and register.switch_rule.name_of(type(self.rule)),
            "rule_settings": self.rule.settings if self.rule else {},
            "settings": self.settings,
            "search_settings": self.search_settings,
        }

    def defaults(self) -> dict[str, Any]:
        return {
            "settings": _defaults(self.encoding),
            "search_settings": _defaults(self.search),
            "rule_settings": _defaults(type(self.rule) if self.rule else None),
        }


@dataclass(frozen=True)
class Plan:
    """Everything that decides a run's result.

    Attributes:
        description: the same as JSON, for `run.json`. Two runs with equal descriptions, of the
            same code, are equal for as long as both go on.
        start: the first population or, with a single row, the parent of it.
        normaliser: that of the champion that it starts from, if it has one.
        hooks: the caller's `toolbox` and `reporters`, if any.
    """

    problem: Problem
    algorithm: str
    stages: tuple[Stage, ...]
    settings: RunSettings
    start: Genomes | None = None
    normaliser: Normaliser | None = None
    hooks: Mapping[str, Any] = field(default_factory=dict)
    description: dict[str, Any] = field(default_factory=dict)

    @property
    def seed(self) -> int:
        return self.problem.run_seed

    @property
    def operators(self) -> dict[str, Any] | None:
        """Those of the caller's toolbox."""
        toolbox = self.hooks.get("toolbox")
        return toolbox and {n: getattr(toolbox, n, None) for n in ("select", "mate", "mutate")}

    @property
    def plugins(self) -> list[Any]:
        """The classes and functions that it is made of."""
        return [type(self.problem), *(part for stage in self.stages for part in stage.plugins)]

    @property
    def functions(self) -> dict[str, Any]:
        """The registered functions that the substrate or an encoding's settings name."""
        values = [value for stage in self.stages for value in stage.settings.values()]
        values += [item for value in values if isinstance(value, tuple | list) for item in value]
        named = {*self.problem.substrate.function_names, *map(str, values)}
        return {
            name: register.function.get(name) for name in register.function.names() if name in named
        }

    def described(self) -> Plan:
        """Return the plan with its `description`."""
        description = {
            "problem": register.problem.name_of(type(self.problem)),
            "problem_settings": self.problem.settings,
            "substrate": substrate_digest(self.problem),
            "algorithm": self.algorithm,
            "phases": [stage.describe() for stage in self.stages],
            **{name: vars(self.settings)[name] for name in _DECISIVE},
            "start": self.start and digest(plain(self.start)),
            "toolbox": self.operators,
            "plugins": plugin_versions([*self.plugins, *self.functions.values()]),
            "seed": self.seed,
        }
        return replace(self, description=plain(description))

    def defaults(self) -> dict[str, Any]:
        """Return the default of each described setting, as `with_defaults` takes them."""
        run = {name: _defaults(RunSettings)[name] for name in _DECISIVE}
        run["problem_settings"] = _defaults(type(self.problem))
        return {"run": run, "phases": [stage.defaults() for stage in self.stages]}

    def with_seed(self, seed: int) -> Plan:
        """Return the plan of another run, on a copy of the problem."""
        description = {**self.description, "seed": seed}
        return replace(self, problem=self.problem.instance(seed), description=description)
