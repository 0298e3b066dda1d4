"""From what a user asks for to a checked Plan."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from hybridneat.plugins import (
    Algorithm,
    Encoding,
    Phase,
    Problem,
    Search,
    SettingError,
    Substrate,
    SwitchRule,
    as_problem,
    register,
)
from hybridneat.plugins.errors import unknown
from hybridneat.plugins.problem import check_contract, with_defaults
from hybridneat.plugins.settings import Configurable, overrides_first
from hybridneat.runners.runs.memory import check_memory
from hybridneat.runners.runs.plan import Plan, RunSettings, Stage
from hybridneat.runners.runs.result import Result
from hybridneat.runners.runs.starts import inherited_settings, with_start

_DEFAULT_SEARCH, _RULE_OF_A_NUMBER = "speciated", "generation"
_SWITCHING = "hybrid"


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
    made = problem.from_settings(settings)
    vars(made)["_chosen"] = frozenset(settings)
    return made


def _suited(problem: Problem, algorithm: str) -> tuple[Problem, dict[str, Any]]:
    """Return the problem as it suits an algorithm, and the run's defaults. A subclass's win."""
    wishes = problem.defaults_for(algorithm)
    of_run = {name: value for name, value in wishes.items() if not hasattr(problem, name)}
    own_win = overrides_first(type(problem), "defaults", "defaults_for")
    defaults = {**of_run, **problem.defaults} if own_win else {**problem.defaults, **of_run}
    return with_defaults(problem, wishes), defaults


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


class _Kinds(NamedTuple):
    encoding: type[Encoding]
    search: type[Search]


def _kinds(phase: Phase, folder: Path) -> _Kinds:
    encoding, search = phase.encoding, phase.search
    if (
        search is None
        and encoding in register.search.names()
        and encoding not in register.encoding.names()
    ):
        search = str(encoding)
        encoding = register.search.get(search).default_encoding
    return _Kinds(
        _plugin_class(register.encoding, encoding, Encoding, folder),
        _plugin_class(register.search, search or _DEFAULT_SEARCH, Search, folder),
    )


def _pick(cls: type[Configurable], settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: settings[name] for name in cls.declared().keys() & settings.keys()}


def _route(
    problem: Any, users: Sequence[type[Configurable]], given: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split settings into the problem's and the search's, and refuse those that are neither's.

    A setting of an encoding, search or rule that this run does not use is checked, then ignored, so
    that one set of settings serves all the algorithms of a comparison.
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
            kinds = register.encoding, register.search, register.switch_rule
            others = [plugin for kind in kinds for plugin in kind.working().values()]
            unused = {k: v for other in others for k, v in other.declared().items()}
            if key not in unused:
                raise unknown("setting", key, [*own, *searched, *unused, "workers", "time_budget"])
            unused[key].check(value)
    return of_problem, of_search


def _default_algorithm(problem: Any, given: Collection[str], needs_phases: bool) -> str:
    """Return the problem's default, unless something is given that only HybrID would use."""

    def settings_of(name: str) -> set[str]:
        phases = resolve_algorithm(name, Path())[1].phases
        return {key for p in phases for kind in _kinds(p, Path()) for key in kind.declared()}

    idle = settings_of(_SWITCHING) - settings_of(problem.default_algorithm) - {*problem.declared()}
    named = {key.removeprefix("search.") for key in given}
    return _SWITCHING if needs_phases or named & {"switch", *idle} else problem.default_algorithm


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
    named = isinstance(switch, type) or (isinstance(switch, str) and switch.strip()[:1].isalpha())
    return _plugin_class(
        register.switch_rule, switch if named else _RULE_OF_A_NUMBER, SwitchRule, folder
    )


def _rule(switch: Any, settings: Mapping[str, Any], folder: Path) -> SwitchRule:
    if isinstance(switch, SwitchRule):
        return switch
    kind = _rule_class(switch, folder)
    return kind.from_settings(_pick(kind, {**settings, "switch": switch}))


def _check_switch_points(stages: Sequence[Stage], generations: int) -> None:
    points = [stage.fixed_start for stage in stages[1:] if stage.fixed_start is not None]
    if points != sorted(set(points)):
        raise SettingError(
            f"The phases start at {points}: give each a later `switch` than the last."
        )
    if points and points[-1] >= max(generations, 2):
        raise SettingError(
            f"switch = {points[-1]} would never come in {generations} generations. "
            "Switch earlier, or run for longer."
        )


def _check_fit(plan: Plan) -> None:
    problem = plan.problem
    needy = [name for name in ("link_cost", "link_objective") if getattr(plan.settings, name)]
    needy += [type(problem).__name__] * problem.fixed_substrate
    for stage in plan.stages:
        stage.build(problem)
        if needy and not stage.encoding.fixed_substrate:
            raise SettingError(
                f"{needy[0]} needs a fixed substrate, but {stage.name!r} grows its own topology. "
                "Use 'ft-neat' as the direct control."
            )
        if plan.settings.population < (least := stage.search.least_population):
            raise SettingError(f"{stage.name!r} needs a population of at least {least}.")
    for name, hook in plan.hooks.items():
        searches = (stage.build_search(stage.build(problem)) for stage in plan.stages)
        if not sum(search.attach(name, hook) for search in searches):
            raise SettingError(f"No phase of this algorithm uses `{name}`: leave it out.")


def _stage(phase: Phase, kinds: _Kinds, settings: Mapping[str, Any], substrate: Substrate) -> Stage:
    """Return a phase as if it were the first, with no adapter and no rule."""
    if shared := phase.settings.keys() & RunSettings.declared():
        raise SettingError(f"{min(shared)!r} holds for a whole run: set it there, not in a phase.")
    encoding = kinds.encoding.from_settings(_pick(kinds.encoding, settings), substrate=substrate)
    search = kinds.search.from_settings(_pick(kinds.search, settings), encoding=encoding)
    parts = kinds.encoding, encoding.settings, kinds.search, search.settings
    return Stage(_phase_name(phase), *parts, adapter=None, rule=None)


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

    Files named as plugins are looked for from `folder`. `stored` holds the algorithm, seed and
    switch of a run that is being resumed, which stand where none is given.
    """
    problem = resolve_problem(problem, substrate, folder)
    stored = dict(stored or {})
    resumed = stored.pop("algorithm", None)
    if algorithm is None and resumed in register.algorithm.names():
        algorithm = resumed
    elif algorithm is None:
        from_a_script = bool(hooks) or not isinstance(start, Result | None)
        algorithm = _default_algorithm(problem, given, from_a_script)
    name, algorithm = resolve_algorithm(algorithm, folder)
    phases = algorithm.phases
    kinds = [_kinds(phase, folder) for phase in phases]
    named = {**problem.defaults, **algorithm.defaults, **stored, **given}
    switches = [named.get("switch"), *(phase.switch for phase in phases)]
    users: list[type[Configurable]] = [RunSettings, *(kind for pair in kinds for kind in pair)]
    users += [_rule_class(switch, folder) for switch in switches]

    changes, given = _route(problem, users, given)
    problem, defaults = _suited(instantiate(problem, changes), name)
    for _, search in kinds:
        problem = with_defaults(problem, search.problem_defaults)
    if RunSettings.declared()["as_authors"].check({**named, **given}.get("as_authors", False)):
        theirs = {
            k: v for p in (*users, problem) for k, v in getattr(p, "as_authors_ran", {}).items()
        }
        problem = with_defaults(problem, theirs)
        defaults |= {key: theirs[key] for key in theirs.keys() - problem.declared().keys()}
    defaults = _route(problem, users, {**defaults, **algorithm.defaults})[1]
    run = RunSettings(**_pick(RunSettings, {**defaults, **stored, **given}))
    if "switch" not in {**stored, **given}:
        run.switch = _default_switch(defaults, run.generations)
    point = _rule(run.switch, {**defaults, **given}, folder).fixed_start()
    run.switch = point if isinstance(run.switch, str | float) and point is not None else run.switch
    problem = problem.instance(secrets.randbits(32) if run.seed is None else run.seed)
    check_contract(problem)

    stages, inherited = [], inherited_settings(start)
    for index, (phase, own) in enumerate(zip(phases, kinds, strict=True)):
        layered = {**defaults, **_route(Problem, users, phase.settings)[1], **inherited, **given}
        stage = _stage(phase, own, layered, problem.substrate)
        if index:
            rule = _rule(run.switch if phase.switch is None else phase.switch, layered, folder)
            stage = replace(
                stage, adapter=register.adapter.resolve(phase.adapter, folder), rule=rule
            )
        stages.append(stage)
    _check_switch_points(stages, run.generations)
    if len(stages) > 1 and stages[1].fixed_start == 0:
        stages = [replace(stages[1], adapter=None, rule=None), *stages[2:]]

    plan = Plan(problem, name, tuple(stages), run, hooks=hooks or {})
    check_memory(plan)
    if start is not None:
        plan = with_start(plan, start, "population" in given)
    _check_fit(plan)
    return plan.described()
