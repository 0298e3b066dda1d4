"""From what a user asks for to a checked Plan."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hybridneat.encodings.breeding import Breeding
from hybridneat.encodings.switch_rules import AtGeneration
from hybridneat.plugins import (
    Algorithm,
    Encoding,
    Phase,
    Problem,
    SettingError,
    Substrate,
    SwitchRule,
    as_problem,
    register,
)
from hybridneat.plugins.encoding import count
from hybridneat.plugins.errors import unknown
from hybridneat.plugins.problem import check_contract
from hybridneat.plugins.settings import Configurable
from hybridneat.runners.runs.memory import check_memory
from hybridneat.runners.runs.plan import Plan, RunSettings, Stage
from hybridneat.runners.store.fingerprint import code_of, digest, plain, substrate_digest


def resolve_problem(problem: Any, substrate: Substrate | None, folder: Path) -> Any:
    """Return a Problem or its class, from either, a name, or a function with its substrate."""
    found = register.problem.resolve(problem, folder)
    if isinstance(found, Problem) or (isinstance(found, type) and issubclass(found, Problem)):
        if substrate is not None:
            raise SettingError("`substrate` is for a plain function. A Problem has its own.")
        return found
    if isinstance(found, type) or not callable(found):
        raise SettingError(
            f"{problem!r:.60} is not a problem. Subclass hybridneat.plugins.Problem."
        )
    if substrate is None:
        raise SettingError(
            "A function needs a substrate to be a problem: pass substrate=Substrate.grids(...), or "
            "decorate it with @as_problem(substrate)."
        )
    return as_problem(substrate)(found)


def instantiate(problem: Any, settings: Mapping[str, Any]) -> Problem:
    """Return a Problem with these settings, from its class or from another of its kind."""
    if isinstance(problem, Problem):
        return problem.with_settings(**settings)
    return problem.from_settings(settings)


def resolve_algorithm(algorithm: Any, folder: Path) -> tuple[str, Algorithm]:
    """Return the name and the Algorithm of a name, an Algorithm, or a list of phases."""
    found = register.algorithm.resolve(algorithm, folder)
    if isinstance(found, list | tuple):
        found = Algorithm(found)
    if not isinstance(found, Algorithm):
        raise SettingError(
            f"{algorithm!r:.60} is not an algorithm's name or a list of Phase objects."
        )
    if isinstance(algorithm, str):
        return algorithm.rpartition(":")[2], found
    return " > ".join(map(_phase_name, found.phases)), found


def _phase_name(phase: Phase) -> str:
    encoding = phase.encoding
    return phase.name or (encoding if isinstance(encoding, str) else encoding.__name__)


def _plugin_class(catalogue: Any, reference: Any, contract: type, folder: Path) -> Any:
    found = catalogue.resolve(reference, folder)
    if not (isinstance(found, type) and issubclass(found, contract)):
        raise SettingError(f"{reference!r:.60} is not a subclass of {contract.__name__}.")
    return found


def _pick(cls: type[Configurable], settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: settings[name] for name in cls.declared().keys() & settings.keys()}


def _route(
    problem: Any, users: Sequence[type[Configurable]], given: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split settings into the problem's and the search's, and refuse those that are neither's.

    A setting of an encoding or rule that this run does not use is checked, then ignored, so that
    one set of settings serves all the algorithms of a comparison.
    """
    own = problem.declared()
    searched = {name for user in users for name in user.declared()}
    of_problem, of_search = {}, {}
    for key, value in given.items():
        prefix, _, name = key.rpartition(".")
        # An instance has its settings already, and a bare `seed` is always the run's.
        if key in own and key in searched and key != "seed" and isinstance(problem, type):
            raise SettingError(f"{name!r} is ambiguous: write problem.{name} or search.{name}.")
        if prefix == "problem" or (not prefix and name in own and name not in searched):
            of_problem[name] = value
        elif prefix in ("", "search") and name in searched:
            of_search[name] = value
        else:
            others = [
                *register.encoding.working().values(),
                *register.switch_rule.working().values(),
            ]
            unused = {k: v for other in others for k, v in other.declared().items()}
            if key not in unused:
                raise unknown("setting", key, [*own, *searched, *unused, "workers", "time_budget"])
            unused[key].check(value)
    return of_problem, of_search


def _default_switch(defaults: Mapping[str, Any], generations: int) -> Any:
    """Return the problem's switch point or, in a run too short for it, the same proportion."""
    switch = defaults.get("switch")
    if switch is None:
        return max(1, generations // 2)
    if isinstance(switch, int) and switch >= generations:
        return max(1, switch * generations // max(defaults.get("generations", 0), 2 * switch))
    return switch


def _rule_class(switch: Any, folder: Path) -> type[SwitchRule]:
    if isinstance(switch, SwitchRule):
        return type(switch)
    if isinstance(switch, type) or (isinstance(switch, str) and switch.strip()[:1].isalpha()):
        return _plugin_class(register.switch_rule, switch, SwitchRule, folder)
    return AtGeneration


def _rule(switch: Any, settings: Mapping[str, Any], folder: Path) -> SwitchRule:
    if isinstance(switch, SwitchRule):
        return switch
    kind = _rule_class(switch, folder)
    return kind.from_settings(_pick(kind, {**settings, "switch": switch}))


def _check_switch_points(stages: Sequence[Stage], generations: int) -> None:
    points = [stage.rule.switch for stage in stages if isinstance(stage.rule, AtGeneration)]
    if points != sorted(set(points)):
        raise SettingError(
            f"The phases start at {points}: give each a later `switch` than the last."
        )
    if points and points[-1] >= max(generations, 2):
        raise SettingError(
            f"switch = {points[-1]} would never come in {generations} generations. "
            "Switch earlier, or run for longer."
        )


def _check_fit(problem: Problem, stages: Sequence[Stage], run: RunSettings, hooks: Any) -> None:
    for stage in stages:
        if not stage.encoding.fixed_substrate and (problem.fixed_substrate or run.link_cost):
            needy = "link_cost" if run.link_cost else type(problem).__name__
            raise SettingError(
                f"{needy} needs a fixed substrate, but {stage.name!r} grows its own topology. "
                "Use 'ft-neat' as the direct control."
            )
    for hook in hooks:
        if not any(hook in stage.encoding.hooks for stage in stages):
            raise SettingError(f"No phase of this algorithm uses `{hook}`: leave it out.")


def _rule_name(rule: SwitchRule | None) -> str | None:
    if rule is None or isinstance(rule, AtGeneration):
        return None if rule is None else "at a generation"
    return register.switch_rule.name_of(type(rule))


def _describe(plan: Plan, algorithm: str) -> dict[str, Any]:
    problem, toolbox = plan.problem, plan.hooks.get("toolbox")
    phases = [
        {
            "name": stage.name,
            "encoding": register.encoding.name_of(stage.encoding),
            "adapter": stage.adapter and register.adapter.name_of(stage.adapter),
            "rule": _rule_name(stage.rule),
            "rule_settings": stage.rule and stage.rule.settings,
            "settings": stage.settings,
            "code": [code_of(part) for part in (stage.encoding, stage.adapter, type(stage.rule))],
        }
        for stage in plan.stages
    ]
    operators = {name: getattr(toolbox, name, None) for name in ("select", "mate", "mutate")}
    description = {
        "problem": register.problem.name_of(type(problem)),
        "problem_settings": problem.settings,
        "code": code_of(type(problem)),
        "substrate": substrate_digest(problem),
        "algorithm": algorithm,
        "phases": phases,
        "population": plan.settings.population,
        "breeding": plan.breeding.settings,
        "link_cost": plan.settings.link_cost,
        "start": plan.start and digest(plain(plan.start)),
        "toolbox": toolbox and operators,
    }
    return plain(description)


def make_plan(
    problem: Any,
    algorithm: Any,
    given: Mapping[str, Any],
    *,
    substrate: Substrate | None = None,
    start: Any = None,
    hooks: Mapping[str, Any] | None = None,
    folder: Path = Path(),
    stored: Mapping[str, Any] | None = None,
) -> Plan:
    """Check everything and fill in the defaults. Raises SettingError.

    Files named as plugins are looked for from `folder`. `stored` holds the seed and the switch of
    a run that is being resumed, which stand where none is given.
    """
    problem = resolve_problem(problem, substrate, folder)
    name, algorithm = resolve_algorithm(algorithm, folder)
    phases = algorithm.phases
    encodings = [_plugin_class(register.encoding, p.encoding, Encoding, folder) for p in phases]
    named = {**problem.defaults, **algorithm.defaults, **(stored or {}), **given}
    switches = [named.get("switch"), *(phase.switch for phase in phases)]
    users = [RunSettings, Breeding, *encodings, *(_rule_class(s, folder) for s in switches)]

    changes, given = _route(problem, users, given)
    problem = instantiate(problem, changes)
    defaults = _route(problem, users, {**problem.defaults, **algorithm.defaults})[1]
    run = RunSettings(**_pick(RunSettings, {**defaults, **(stored or {}), **given}))
    if "switch" not in {**(stored or {}), **given}:
        run.switch = _default_switch(defaults, run.generations)
    rule = _rule(run.switch, {**defaults, **given}, folder)
    run.switch = rule.switch if isinstance(rule, AtGeneration) else run.switch
    problem = problem.instance(secrets.randbits(32) if run.seed is None else run.seed)
    check_contract(problem)

    stages = []
    for index, (phase, encoding) in enumerate(zip(phases, encodings, strict=True)):
        layered = {**defaults, **_route(Problem, users, phase.settings)[1], **given}
        for shared in phase.settings.keys() & {*Breeding.declared(), *RunSettings.declared()}:
            raise SettingError(f"{shared!r} holds for a whole run: set it there, not in a phase.")
        own = encoding.from_settings(_pick(encoding, layered), substrate=problem.substrate).settings
        switch = run.switch if phase.switch is None else phase.switch
        adapter = register.adapter.resolve(phase.adapter, folder) if index else None
        starts = _rule(switch, layered, folder) if index else None
        stages.append(Stage(_phase_name(phase), encoding, own, adapter, starts))
    _check_switch_points(stages, run.generations)
    if len(stages) > 1 and getattr(stages[1].rule, "switch", None) == 0:
        stages = [replace(stages[1], adapter=None, rule=None), *stages[2:]]
    _check_fit(problem, stages, run, hooks or {})

    if start is not None:
        start = stages[0].build(problem.substrate).adopt(start)
        if count(start) < 2 or count(start) != (
            run.population if "population" in given else count(start)
        ):
            raise SettingError(
                f"`start` has {count(start)} individuals. It needs two or more, and `population` "
                "must agree with it or be left out."
            )
        run.population = count(start)
    check_memory(problem.substrate, encodings, run.population, run.generations)
    breeding = Breeding(**_pick(Breeding, {**defaults, **given}))
    plan = Plan(problem, tuple(stages), breeding, run, {}, start, hooks or {})
    return replace(plan, description={**_describe(plan, name), "seed": problem.seed})
