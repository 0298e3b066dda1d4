"""Carrying out a study: finding what is missing, spreading it, and storing what comes back."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from hybridneat.plugins import FolderError, SettingError
from hybridneat.plugins.runtime.pools import Answer, Pool, pack
from hybridneat.plugins.runtime.workers import Workers, WorkerSettings, usable_cores
from hybridneat.runners.progress import Progress
from hybridneat.runners.runs import memory
from hybridneat.runners.runs.driver import Controls
from hybridneat.runners.runs.rehearsal import rehearse
from hybridneat.runners.runs.signals import interruptible
from hybridneat.runners.store.description import digest
from hybridneat.runners.store.files import FORMAT, locked, read_record, write_json
from hybridneat.runners.store.run_folder import RECORD, STUDY_RECORD
from hybridneat.runners.store.versions import versions
from hybridneat.runners.studies.cluster import executor_pool
from hybridneat.runners.studies.inventory import Cell, locate
from hybridneat.runners.studies.jobs import CHECKPOINT_SECONDS, Delivery, Job, Task, performance
from hybridneat.runners.studies.result import StudyResult
from hybridneat.runners.studies.timing import seconds_for


class Design(NamedTuple):
    """A study, as far as carrying it out needs it."""

    cells: Sequence[Cell]
    seeds: range
    controls: Controls
    record: dict[str, Any]  # what study.json says of it, beside the cells


def _missing(
    design: Design, tasks: list[Task], out: Path | None, kinds: tuple[str, ...]
) -> list[Job]:
    """Group what `out` lacks into jobs, seed by seed, so that a part is a fair sample."""
    groups: dict[str, dict[str, Task]] = {}
    for task in tasks:
        groups.setdefault(task.first_phase, {})[task.key] = task
    controls = Controls.from_settings(
        design.controls.settings | {"checkpoint_seconds": CHECKPOINT_SECONDS, "threads": 1}
    )
    jobs = (
        Job(
            tuple(task for task in group.values() if task.lacks(out, seed) in kinds), seed, controls
        )
        for seed in design.seeds
        for group in groups.values()
    )
    return [job for job in jobs if job.tasks]


def _record(design: Design, tasks: list[Task]) -> dict[str, Any]:
    cells = [
        {
            "series": cell.series,
            "algorithm": cell.plan.algorithm,
            "level": cell.level,
            "key": task.key,
            "colour": cell.colour,
            "generations": cell.plan.settings.generations,
            "population": cell.plan.settings.population,
            "target": cell.plan.settings.target,
        }
        for cell, task in zip(design.cells, tasks, strict=True)
    ]
    return {
        "format": FORMAT,
        **design.record,
        "problem": design.cells[0].plan.description["problem"],
        "metric": design.cells[0].plan.problem.metric._asdict(),
        "runs": len(design.seeds),
        "first_seed": design.seeds[0],
        "versions": versions(),
        "cells": cells,
    }


def _is_part(part: dict[str, Any], whole: dict[str, Any]) -> bool:
    """Whether a study's runs are some, but not all, of another's."""
    own, others = ({cell["key"] for cell in record["cells"]} for record in (part, whole))
    within = own <= others and part["runs"] <= whole["runs"]
    smaller = own < others or part["runs"] < whole["runs"]
    return part["first_seed"] == whole["first_seed"] and within and smaller


def _sequel(answer: Answer, out: Path) -> tuple[list[Delivery], list[Job]]:
    """Return what a job has delivered, and the jobs that it leaves to do."""
    job: Job = answer.key
    if answer.error is None:
        paused = {one.key for one in answer.value if not one.ended and one.error is None}
        tasks = tuple(task for task in job.tasks if task.key in paused)
        return answer.value, [job._replace(tasks=tasks, announce=False)] if tasks else []
    lost = [task for task in job.tasks if task.lacks(out, job.seed)]
    if len(job.tasks) > 1:  # each is tried alone, so that a crash takes only its own run
        return [], [job._replace(tasks=(task,), announce=False) for task in lost]
    error = f"{type(answer.error).__name__}: {answer.error}"
    return [Delivery(task.key, ended=False, error=error) for task in lost], []


def _compute(jobs: list[Job], out: Path, pool: Pool, *, local: bool, shown: bool) -> None:
    def sent(batch: list[Job]) -> Iterator[tuple[Job, Any]]:
        for job in batch:
            ready = job._replace(root=out) if local else job._replace(stored=job.read(out))
            yield job, performance(ready)

    total, done, failed = sum(len(job.tasks) for job in jobs), 0, 0
    jobs = [job._replace(announce=shown and not index) for index, job in enumerate(jobs)]
    with interruptible() as check_signals, Progress(shown, "run", total) as progress, pool:
        progress.update(0)
        for answer in pool.each(sent(jobs), more := []):
            deliveries, again = _sequel(answer, out)
            for delivery in deliveries:
                delivery.store(out, answer.key.seed)
                failed += delivery.error is not None
            more.append(sent(again))
            done += len(answer.key.tasks) - sum(len(job.tasks) for job in again)
            progress.update(done, detail=f"{failed} failed" if failed else "")
            check_signals()


def _workers(design: Design, asked: int | None) -> WorkerSettings:
    """Return as many as were asked for or, by default, as there are cores and memory for."""
    each, limit = max(memory.estimate(cell.plan) for cell in design.cells), memory.shared_limit()
    room = max(1, limit // each)
    settings = WorkerSettings(workers=min(usable_cores(), room) if asked is None else asked)
    if min(settings.workers, len(design.cells) * len(design.seeds)) > room:
        raise SettingError(
            f"A run needs about {each / 1e9:.1f} GB of memory, and there are {limit / 1e9:.1f} GB. "
            f"Use at most {room} worker(s)."
        )
    return settings


def _check_folder(out: Path) -> None:
    if (out / RECORD).exists():
        raise FolderError(f"{out} holds a single run. Give the study another folder.")
    if (out / STUDY_RECORD).exists():
        if "runs_in" in read_record(out / STUDY_RECORD):
            raise FolderError(f"{out} holds only tables. Use the whole study's folder, two above.")
    elif any((out / name).exists() for name in ("results.csv", "comparisons.csv", "report.html")):
        raise FolderError(f"{out} holds results that are not a study's. Use another folder.")


def conduct(
    design: Design,
    out: Path,
    workers: int | None,
    executor: Executor | None,
    shown: bool,
    write_up: Callable[[StudyResult], None],
) -> StudyResult:
    """Do the work of Study.run."""
    if executor is not None and workers is not None:
        raise SettingError("Give either `workers` or an executor (--scheduler), not both.")
    pool: Callable[[], Pool]
    pool = (
        partial(executor_pool, executor)
        if executor
        else partial(Workers, _workers(design, workers))
    )
    _check_folder(out)
    with Progress(shown, "run", 0), interruptible():
        for plan in {cell.series: cell.plan for cell in design.cells}.values():
            pack(plan)
            rehearse(plan)
    with locked(out):
        with interruptible():
            tasks = locate(design.cells, out, design.controls, pool)
        record, home = _record(design, tasks), out
        if (out / STUDY_RECORD).exists() and _is_part(record, StudyResult(out).record):
            home = out / "parts" / digest([[task.key for task in tasks], record["runs"]])[:8]
            home.mkdir(parents=True, exist_ok=True)
            record["runs_in"] = "../../"
        write_json(home / STUDY_RECORD, record)
        jobs = _missing(design, tasks, out, ("run", "analysis"))
        _compute(jobs, out, pool(), local=executor is None, shown=shown)
        if jobs and home != out:
            write_up(StudyResult(out))
        write_up(result := StudyResult(home))
    return result


def estimate(design: Design, out: Path | None) -> tuple[int, float]:
    """Do the work of Study.estimate."""
    tasks = locate(design.cells, out, design.controls, partial(Workers, _workers(design, None)))
    groups = [[task.plan for task in job.tasks] for job in _missing(design, tasks, out, ("run",))]
    return sum(map(len, groups)), seconds_for(groups)
