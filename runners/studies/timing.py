"""Estimating how long a study's runs will take, from a few timed generations."""

import time
from collections.abc import Sequence
from dataclasses import replace

from hybridneat.runners.runs.evaluator import Evaluator, EvaluatorSettings
from hybridneat.runners.runs.loop import Evolution
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.store.snapshot import Snapshot

_TIMED_SIZES, _TIMED_SECONDS, _TIMED_GENERATIONS = 12, 0.25, 100


def _seconds_a_generation(plan: Plan, phase: int) -> float:
    stage = replace(plan.stages[phase], adapter=None, rule=None)
    alone = replace(plan.with_seed(plan.seed), stages=(stage,))
    with Evaluator(alone.problem, EvaluatorSettings()) as evaluator:
        evolution = Evolution(alone, Snapshot.empty(), evaluator)
        evolution.step()  # it compiles, and fills caches
        started, timed = time.perf_counter(), 0
        while timed < _TIMED_GENERATIONS and time.perf_counter() - started < _TIMED_SECONDS:
            evolution.step()
            timed += 1
    return (time.perf_counter() - started) / timed


def seconds_for(groups: Sequence[Sequence[Plan]]) -> float:
    """Return the CPU seconds of some runs, in groups that share their first phase.

    Each kind of phase is timed once for each population and substrate size, up to a limit beyond
    which the nearest timing is scaled. A switch that is not fixed is taken to come halfway.
    """
    timed: dict[tuple[type, type], dict[tuple[int, int], float]] = {}

    def pace(plan: Plan, phase: int) -> float:
        known = timed.setdefault((plan.stages[phase].encoding, plan.stages[phase].search), {})
        size = plan.settings.population, plan.problem.substrate.link_count
        if size not in known and len(known) < _TIMED_SIZES:
            known[size] = _seconds_a_generation(plan, phase)
        nearest = min(known, key=lambda other: abs(other[0] * other[1] - size[0] * size[1]))
        return known[nearest] * size[0] * size[1] / (nearest[0] * nearest[1])

    seconds = 0.0
    for plans in groups:
        shared = 0.0
        for plan in plans:
            total, phases = plan.settings.generations, len(plan.stages)
            starts = [s.fixed_start or total * n // phases for n, s in enumerate(plan.stages)]
            spans = zip(starts, [*starts[1:], total], strict=True)
            first, *later = (max(0, b - a) * pace(plan, n) for n, (a, b) in enumerate(spans))
            seconds, shared = seconds + sum(later), max(shared, first)
        seconds += shared
    return seconds
