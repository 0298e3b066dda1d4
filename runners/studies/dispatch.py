"""Carrying out a study: finding what is missing, spreading it, and storing what comes back."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import cloudpickle

from hybridneat.plugins import FolderError, SettingError, register
from hybridneat.plugins.functions import Function
from hybridneat.plugins.runtime.workers import Workers, WorkerSettings, pack, usable_cores
from hybridneat.runners.analyses import store_findings
from hybridneat.runners.progress import Progress
from hybridneat.runners.reports.report import write_report
from hybridneat.runners.runs.driver import ENDED, interruptible
from hybridneat.runners.runs.evaluator import Evaluator
from hybridneat.runners.runs.loop import Evolution, State, rehearse
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.store.files import FORMAT, locked, read_record, replacing, write_json
from hybridneat.runners.store.fingerprint import plain
from hybridneat.runners.store.run_folder import (
    CHECKPOINT,
    RECORD,
    STUDY_RECORD,
    RunFolder,
    versions,
)
from hybridneat.runners.studies.definition import Definition
from hybridneat.runners.studies.jobs import Job, Outcome, first_phase, perform, perform_packed
from hybridneat.runners.studies.result import ERROR, StudyResult, run_folder

_MOST_IN_FLIGHT = 2000  # jobs that an executor holds at once
_TIMED_GROUPS, _TIMED_SECONDS, _TIMED_GENERATIONS = 12, 0.25, 100
Answers = Iterator[tuple[Any, Any, Any]]


def _is_done(folder: Path) -> bool:
    try:
        return read_record(folder / RECORD)["status"] in ENDED
    except FolderError:
        return False


def _missing(study: Definition, out: Path | None) -> list[tuple[int, dict[str, Plan]]]:
    """Group the runs that `out` lacks into jobs, seed by seed, so that a part is a fair sample."""
    groups: dict[str, dict[str, Plan]] = {}
    for cell in study.cells:
        groups.setdefault(first_phase(cell.plan), {})[cell.key] = cell.plan
    jobs = []
    for seed in study.seeds():
        for group in groups.values():
            plans = {run_folder(key, seed): plan for key, plan in group.items()}
            plans = {name: p for name, p in plans.items() if not (out and _is_done(out / name))}
            jobs += [(seed, plans)] if plans else []
    return jobs


def _record(study: Definition) -> dict[str, Any]:
    cells = [
        {
            "series": cell.series,
            "algorithm": cell.plan.description["algorithm"],
            "level": cell.level,
            "key": cell.key,
            "colour": cell.colour,
            "generations": cell.plan.settings.generations,
            "population": cell.plan.settings.population,
        }
        for cell in study.cells
    ]
    return {
        "format": FORMAT,
        "name": study.name,
        "description": study.description,
        "problem": study.cells[0].plan.description["problem"],
        "metric": study.cells[0].plan.problem.metric._asdict(),
        "runs": study.runs,
        "first_seed": study.seeds()[0],
        "compare_at": study.compare_at,
        "reach": study.target if study.reach is None else study.reach,
        "given": plain(study.given),
        "versions": versions(),
        "cells": cells,
    }


def _through_executor(executor: Any, tasks: Iterable[tuple[Any, Job]]) -> Answers:
    """As Workers.each. Futures report to a queue, so waiting costs the same for any number."""
    finished: SimpleQueue[Future[bytes]] = SimpleQueue()
    flying: dict[Future[bytes], Any] = {}

    def collect() -> tuple[Any, Any, Any]:
        future = finished.get()
        key = flying.pop(future)
        try:
            return key, cloudpickle.loads(future.result()), None
        except Exception as error:
            return key, None, error

    try:
        for key, job in tasks:
            while len(flying) >= _MOST_IN_FLIGHT or not finished.empty():
                yield collect()
            packed = pack(job)
            try:
                future = executor.submit(perform_packed, packed)
            except RuntimeError as error:  # the executor is broken or shut down
                yield key, None, error
                continue
            flying[future] = key
            future.add_done_callback(finished.put)
        while flying:
            yield collect()
    finally:
        for future in flying:
            future.cancel()


def _store(out: Path, outcome: Outcome) -> None:
    folder = out / outcome.folder
    folder.mkdir(parents=True, exist_ok=True)
    if outcome.error is not None:
        with replacing(folder / ERROR) as file:
            file.write(outcome.error.encode(errors="backslashreplace"))
        return
    if outcome.findings:
        store_findings(folder, outcome.findings)
    if outcome.result is not None:
        # A folder with results but no record would be taken for someone else's.
        started = {**outcome.result.record, "status": "running", "generations_done": 0}
        RunFolder(folder).write_record(started)
        RunFolder(folder).write_result(outcome.result)
        (folder / CHECKPOINT).unlink(missing_ok=True)
    (folder / ERROR).unlink(missing_ok=True)


def _functions_used(study: Definition) -> dict[str, Function]:
    """Return the registered functions that a substrate or an encoding's settings name."""
    mentioned = set()
    for plan in (cell.plan for cell in study.cells):
        substrate = plan.problem.substrate
        values = [value for stage in plan.stages for value in stage.settings.values()]
        values += [item for value in values if isinstance(value, tuple | list) for item in value]
        mentioned |= {substrate.activation, substrate.output_activation, *map(str, values)}
    return {name: register.function.get(name) for name in mentioned & {*register.function.names()}}


def _compute(
    study: Definition, out: Path, settings: WorkerSettings, executor: Executor | None, shown: bool
) -> None:
    missing = _missing(study, out)
    total, done, failed = sum(len(plans) for _, plans in missing), 0, 0
    root, functions = None if executor else out, _functions_used(study)
    jobs = [Job(plans, seed, root, functions, False) for seed, plans in missing]
    jobs[:1] = [job._replace(announce=shown) for job in jobs[:1]]
    with ExitStack() as stack:
        check_interrupt = stack.enter_context(interruptible())
        progress = stack.enter_context(Progress(shown, "run", total))
        spread: Callable[..., Answers] = partial(_through_executor, executor)
        if executor is None:
            spread = stack.enter_context(Workers(perform, settings)).each
        progress.update(0)
        while jobs:
            answers, jobs = spread([(job, job) for job in jobs]), []
            for job, outcomes, error in answers:
                again: list[Job] = []
                if error is not None:
                    outcomes, again = _after_crash(job, error, out)
                for outcome in outcomes:
                    _store(out, outcome)
                    failed += outcome.error is not None
                jobs += again
                done += len(job.plans) - len(again)
                progress.update(done, detail=f"{failed} failed" if failed else "")
                check_interrupt()


def _after_crash(job: Job, error: Exception, out: Path) -> tuple[list[Outcome], list[Job]]:
    """Return the failure of a job's only run, or else its unfinished runs as jobs of their own."""
    lost = {name: plan for name, plan in job.plans.items() if not _is_done(out / name)}
    if len(job.plans) == 1:
        return [Outcome(name, f"{type(error).__name__}: {error}") for name in lost], []
    return [], [job._replace(plans={name: plan}) for name, plan in lost.items()]


def conduct(
    study: Definition, out: Path, workers: Any, executor: Executor | None, shown: bool, report: bool
) -> StudyResult:
    """Do the work of Study.run."""
    if executor is not None and workers is not None:
        raise SettingError("Give either `workers` or an executor (--scheduler), not both.")
    settings = WorkerSettings(workers=usable_cores() if workers is None else workers)
    if (out / RECORD).exists():
        raise FolderError(f"{out} holds a single run. Give the study another folder.")
    if (out / STUDY_RECORD).exists():
        read_record(out / STUDY_RECORD)
    elif any((out / name).exists() for name in ("results.csv", "comparisons.csv", "report.html")):
        raise FolderError(f"{out} holds results that are not a study's. Use another folder.")
    with Progress(shown, "run", 0), interruptible():
        for plan in {cell.series: cell.plan for cell in study.cells}.values():
            pack(plan)
            rehearse(plan)
    with locked(out):
        write_json(out / STUDY_RECORD, _record(study))
        _compute(study, out, settings, executor, shown)
        result = StudyResult(out)
        if report:
            write_report(result)
        else:
            result.write_tables()
    return result


def _seconds_a_generation(plan: Plan, phase: int) -> float:
    alone = replace(plan, stages=(replace(plan.stages[phase], adapter=None, rule=None),))
    with Evaluator(alone.problem, WorkerSettings()) as evaluator:
        evolution = Evolution(alone, evaluator, State(), {})
        evolution.step()  # it compiles, and fills caches
        started, timed = time.perf_counter(), 0
        while timed < _TIMED_GENERATIONS and time.perf_counter() - started < _TIMED_SECONDS:
            evolution.step()
            timed += 1
    return (time.perf_counter() - started) / timed


def estimate(study: Definition, out: Path | None) -> tuple[int, float]:
    """Do the work of Study.estimate.

    Each encoding is timed once for each population and substrate size, up to a limit beyond which
    the nearest timing is scaled. A switch that is not fixed is taken to come halfway.
    """
    timed: dict[type, dict[tuple[int, int], float]] = {}

    def pace(plan: Plan, phase: int) -> float:
        known = timed.setdefault(plan.stages[phase].encoding, {})
        size = plan.settings.population, plan.problem.substrate.link_count
        if size not in known and len(known) < _TIMED_GROUPS:
            known[size] = _seconds_a_generation(plan, phase)
        nearest = min(known, key=lambda other: abs(other[0] * other[1] - size[0] * size[1]))
        return known[nearest] * size[0] * size[1] / (nearest[0] * nearest[1])

    runs, seconds = 0, 0.0
    for _, plans in _missing(study, out):
        shared = 0.0
        for plan in plans.values():
            total, phases = plan.settings.generations, len(plan.stages)
            starts = [
                getattr(s.rule, "switch", total * n // phases) for n, s in enumerate(plan.stages)
            ]
            spans = zip(starts, [*starts[1:], total], strict=True)
            first, *later = (max(0, b - a) * pace(plan, n) for n, (a, b) in enumerate(spans))
            runs, seconds, shared = runs + 1, seconds + sum(later), max(shared, first)
        seconds += shared
    return runs, seconds
