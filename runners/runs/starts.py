"""What a run starts from: random genomes, a user's population, or an earlier run's champion."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from hybridneat.plugins import (
    Encoding,
    Genomes,
    Matings,
    Problem,
    Search,
    SettingError,
    Substrate,
    register,
)
from hybridneat.plugins.encoding import count
from hybridneat.plugins.networks.topology import Normaliser
from hybridneat.plugins.runtime.randomness import Purpose, stream
from hybridneat.runners.runs.memory import check_memory
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.runs.result import Result
from hybridneat.runners.store.snapshot import Champion


def first_population(plan: Plan, search: Search) -> Genomes:
    """Return generation 0. A single parent passes on unchanged, among its mutated offspring."""
    size, rng = plan.settings.population, stream(plan.seed, Purpose.CREATION)
    if plan.start is None:
        return search.create(size, rng)
    if count(plan.start) > 1:
        return plan.start
    parent = np.zeros(size, np.int64)
    return search.encoding.vary(plan.start, Matings(parent, parent, np.arange(size) > 0), rng)


def inherited_settings(start: Any) -> dict[str, Any]:
    """Return the settings without which a champion's genome would give another network."""
    settings: dict[str, Any] = {}
    for champion in (start.before_switch, start.champion) if isinstance(start, Result) else ():
        if champion is not None:
            kind, own = (
                start.encoding_class(champion),
                start.record["phases"][champion.phase]["settings"],
            )
            settings |= {
                name: own[name] for name in kind.expression_settings if own.get(name) is not None
            }
    return settings


def _converted(genome: Genomes, source: Encoding, target: Encoding) -> Genomes | None:
    """Return the same network as a genome of `target`, if some adapter can make it."""
    for adapter in register.adapter.working().values():
        with suppress(SettingError, KeyError):  # it is for other encodings, or another substrate
            converted = adapter(genome, source, target, np.random.default_rng(0))
            target.express(converted)
            return converted
    return None


def _normaliser(champion: Champion, substrate: Substrate) -> Normaliser | None:
    """Return the statistics without which it would be another network, if they still fit."""
    normaliser = champion.network.batch.topology.normaliser
    return normaliser if normaliser and len(normaliser.mean) == substrate.inputs else None


def _candidates(result: Result, problem: Problem) -> Iterator[tuple[Champion, Encoding, Genomes]]:
    for champion in filter(None, (result.champion, result.before_switch)):
        source = result.encoding(problem, champion)
        yield champion, source, champion.genome
        if part := source.regular_part(champion.genome):
            yield champion, *part


def _from_champion(plan: Plan, result: Result) -> Plan:
    """Begin in the first phase that can hold the champion, or else the one before the switch."""
    substrate = plan.problem.substrate
    for champion, source, own in _candidates(result, plan.problem):
        for index, stage in enumerate(plan.stages):
            if genome := _converted(own, source, stage.build(plan.problem)):
                stages = replace(stage, adapter=None, rule=None), *plan.stages[index + 1 :]
                return replace(
                    plan, stages=stages, start=genome, normaliser=_normaliser(champion, substrate)
                )
    phase = result.record["phases"][result.champion.phase]["name"]
    raise SettingError(
        f"The champion of `start` comes from {phase!r}, and no phase of {plan.algorithm!r} can "
        "hold it on this substrate. Direct genes need a direct phase and their own size; only a "
        "CPPN can be drawn at another resolution."
    )


def with_start(plan: Plan, start: Any, population_is_given: bool) -> Plan:
    """Return the plan, starting from a Result or a population. Raises SettingError."""
    if isinstance(start, Result):
        return _from_champion(plan, start)
    genomes = plan.stages[0].build(plan.problem).adopt(start)
    size = count(genomes)
    if size < 2 or (population_is_given and size != plan.settings.population):
        raise SettingError(
            f"`start` has {size} individuals. It needs two or more, and `population` must agree "
            "with it or be left out."
        )
    plan.settings.population = size
    check_memory(plan)
    return replace(plan, start=genomes)
