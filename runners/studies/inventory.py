"""Finding which of a study's runs its folder already holds.

The runs of one cell lie together, in runs/KEY/seed-N. A key only names a folder. Whether that
holds a cell's runs is judged as for a single run that resumes, on its first and its last run.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from hybridneat.plugins import FolderError
from hybridneat.plugins.runtime.pools import Pool
from hybridneat.runners.runs.driver import Controls
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.runs.records import analysis_fingerprint, fingerprint
from hybridneat.runners.runs.resuming import Retrial, edits, stored_description
from hybridneat.runners.store.description import digest
from hybridneat.runners.store.fingerprint import Parts
from hybridneat.runners.store.run_folder import Outcome, RunFolder
from hybridneat.runners.store.versions import versions
from hybridneat.runners.studies.jobs import Task, with_functions


class Cell(NamedTuple):
    """One algorithm at one level of the varied settings. All of a study's runs repeat each cell."""

    series: str  # the algorithm's name, or that of a treatment that picks its own algorithm
    level: dict[str, Any]
    plan: Plan
    colour: str | None


class _Shelf(NamedTuple):
    """A folder under runs/, with the records of its first and last runs that can be read."""

    key: str
    witnesses: dict[Path, dict[str, Any]]

    @property
    def record(self) -> dict[str, Any]:
        return next(iter(self.witnesses.values()))


def _witness(runs: Sequence[Path]) -> dict[Path, dict[str, Any]]:
    for run in runs:
        with suppress(FolderError):
            folder = RunFolder(run)
            return {run: folder.ended_record() or folder.read().record}
    return {}


def _shelves(out: Path | None) -> Iterator[_Shelf]:
    """Yield each folder that holds any generations."""
    for folder in sorted(out.glob("runs/*")) if out else ():
        runs = [run for run in sorted(folder.glob("seed-*")) if RunFolder(run).holds_generations()]
        if runs:
            yield _Shelf(folder.name, _witness(runs) | _witness(runs[::-1]))


def _identity(description: dict[str, Any]) -> str:
    return digest({**description, "seed": None})


def _still_holds(plan: Plan, stored: Outcome, controls: Controls) -> bool:
    retrial = Retrial(plan, stored, controls)
    # Format 1 took the luckiest generation's champion, which must not be pooled with today's.
    return retrial.agrees and not (retrial.drew and stored.record["fingerprint"] is None)


class _Candidates:
    """Looks up the shelves whose settings, code and data are a plan's, with no more generations."""

    def __init__(self, shelves: list[_Shelf], unchanged: Sequence[str]) -> None:
        self.shelves, self.unchanged = [shelf for shelf in shelves if shelf.witnesses], unchanged
        self.indexes: dict[str, dict[str, list[_Shelf]]] = {}

    def of(self, plan: Plan, parts: Parts) -> list[_Shelf]:
        # How a stored description reads today depends on the plan's defaults, and on little else.
        reading = digest([plan.defaults(), plan.description["plugins"]])
        if reading not in self.indexes:
            index = self.indexes[reading] = {}
            for shelf in self.shelves:
                index.setdefault(_identity(stored_description(shelf.record, plan)), []).append(
                    shelf
                )
        return [
            shelf
            for shelf in self.indexes[reading].get(_identity(plan.description), [])
            if shelf.record["target"] == plan.settings.target
            and shelf.record["generations"] <= plan.settings.generations
            and not any(edits(record, parts, self.unchanged) for record in shelf.witnesses.values())
        ]


def _new_key(plan: Plan, taken: set[str]) -> str:
    name = re.sub(r"[^a-z0-9]+", "-", plan.algorithm.lower()).strip("-")[:40] or "run"
    settings = _identity(plan.description), plan.settings.generations, plan.settings.target
    keys = (f"{name}-{digest(settings)}{f'-{n}' if n > 1 else ''}" for n in count(1))
    taken.add(key := next(key for key in keys if key not in taken))
    return key


def _first_phase(plan: Plan, known: dict[Any, Any]) -> str:
    """Return a hash that is equal for plans whose first phases are, for as long as both last."""
    first: dict[str, Any] = {**plan.description, "algorithm": None, "plugins": None}
    first["phases"] = first["phases"][0]
    parts = fingerprint(replace(plan, stages=plan.stages[:1]), known)
    return digest([first, parts, plan.settings.target])


def locate(
    cells: Sequence[Cell], out: Path | None, controls: Controls, pool: Callable[[], Pool]
) -> list[Task]:
    """Return each cell's Task, whose key is that of its stored runs or else a new one.

    Stored networks are scored again in the pool, since a problem may crash. It writes nothing.
    """
    shelves: list[_Shelf] = list(_shelves(out))
    known: dict[Any, Any] = {}
    plans = [cell.plan for cell in cells]
    parts = [fingerprint(plan, known) for plan in plans]
    lookup = _Candidates(shelves, controls.unchanged)
    found = [lookup.of(plan, own) for plan, own in zip(plans, parts, strict=True)]
    retrials = (
        (
            (index, shelf.key),
            with_functions(
                plans[index], partial(_still_holds, plans[index], RunFolder(run).read(), controls)
            ),
        )
        for index, own in enumerate(found)
        for shelf in own
        for run in shelf.witnesses
    )
    with pool() as workers:
        outdated = {answer.key for answer in workers.each(retrials) if not answer.value}

    tasks, taken, keys = [], {shelf.key for shelf in shelves}, {}
    for index, plan in enumerate(plans):
        valid = [shelf for shelf in found[index] if (index, shelf.key) not in outdated]
        valid.sort(key=lambda shelf: -shelf.record["generations"])
        whole = valid and valid[0].record["generations"] == plan.settings.generations
        # Two treatments may be one and the same.
        same = digest(
            [plan.description, parts[index], plan.settings.generations, plan.settings.target]
        )
        if same not in keys:
            keys[same] = valid[0].key if whole else _new_key(plan, taken)
        analysis = digest([analysis_fingerprint(plan, known), sorted(versions())])
        sources = tuple(dict.fromkeys([keys[same], *(shelf.key for shelf in valid)]))
        tasks.append(Task(plan, sources, parts[index], _first_phase(plan, known), analysis))
    return tasks
