"""`Study`: algorithms x varied settings x runs, from Python or from a file."""

import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from hybridneat.plugins import Problem, SettingError, setting
from hybridneat.plugins.errors import unknown
from hybridneat.plugins.registry import import_plugins
from hybridneat.plugins.settings import Configurable, Listed
from hybridneat.runners.reports.report import remove_report, write_report
from hybridneat.runners.runs.driver import Controls
from hybridneat.runners.runs.plan import RunSettings
from hybridneat.runners.runs.resolve import make_plan, resolve_algorithm, resolve_problem
from hybridneat.runners.store.description import digest, plain
from hybridneat.runners.store.fingerprint import Walk
from hybridneat.runners.studies.dispatch import Design, conduct, estimate
from hybridneat.runners.studies.inventory import Cell
from hybridneat.runners.studies.result import StudyResult
from hybridneat.runners.studies.toml import read_toml, scaled, shipped_study

MOST_RUNS = 1_000_000
MOST_CELLS = 20_000
_OF_THE_STUDY = ("algorithm", "algorithms", "problem", "runs", "seed", "compare_at")
_OF_RUNS = ("population", "generations", "switch", "target")
_CONTROLS = ("evaluation_seconds", "unchanged")  # the others are for single runs


class Study(Configurable):
    """A comparison. Its arguments are the keys of a study file; see also `from_file`.

    All of it is checked at once, and a mistake raises SettingError.
    """

    name: str = setting("Study", "The report's title.", max_length=500)
    description: str = setting("", "A paragraph for the top of the report.")
    problem: Any = setting(..., "A name, or file.py:Class beside the study file.")
    algorithms: Annotated[Sequence[Any], Listed] = setting([], "The algorithms to compare.")
    runs: int = setting(10, "Runs of each algorithm at each level.", ge=1, le=MOST_RUNS)
    seed: int = setting(0, "Run k has the seed 1,000,000 x this + k.", ge=0, lt=10**12)
    population: int | None = setting(None, "As for one run.")
    generations: int | None = setting(None, "As for one run.")
    switch: Any = setting(None, "As for one run.")
    target: float | None = setting(None, "As for one run: each stops at this metric.")
    settings: dict[str, Any] = setting({}, "Any other settings, for every run.")  # type: ignore[assignment]
    vary: dict[str, Any] = setting({}, "Settings and their lists of levels, fully crossed.")
    treatments: dict[str, dict[str, Any]] = setting({}, "Named sets of settings.")
    compare_at: Annotated[list[int], Listed] = setting([], "More generations to compare at.")
    reach: float | None = setting(None, "Report the evaluations needed to reach this metric.")
    baseline: str | None = setting(None, "Also draw the others as ratios to this algorithm.")
    plugins: Annotated[list[str], Listed] = setting([], "Files or modules to import first.")
    folder: str | os.PathLike[str] = setting("", "Where the files that it names are looked for.")

    if not TYPE_CHECKING:  # a type checker would take this for the signature

        def __init__(self, **keys):
            if strange := keys.keys() - self.declared().keys():
                hint = "A setting of the runs goes under [settings] or [vary]."
                raise SettingError(f"{unknown('key', min(strange), self.declared())} {hint}")
            super().__init__(**keys)

    def check_settings(self) -> None:
        self.given = {key: value for key, value in self._arguments[1].items() if key != "folder"}
        self._home = Path(self.folder)
        self.settings = _flat("settings", self.settings)
        self.vary = {name: _levels(name, v) for name, v in _flat("vary", self.vary).items()}
        self._controls = Controls(**{k: self.settings[k] for k in _CONTROLS if k in self.settings})
        self.cells = self._cells()

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **changes: Any) -> Self:
        """Read a TOML file, or a shipped study by name. `changes` replace its top-level keys.

        A changed `generations` scales the file's switch points and `compare_at` with it.
        """
        file = Path(path) if Path(path).is_file() else shipped_study(str(path))
        keys = {"name": file.stem, **read_toml(file), "folder": file.resolve().parent}
        try:
            if changes.get("generations") is not None:
                length = RunSettings(generations=changes["generations"]).generations
                others = {key: value for key, value in changes.items() if key != "generations"}
                keys = scaled(keys, Fraction(length, cls._written_length(keys | others)))
                keys["settings"] = _flat("settings", keys.get("settings", {}))
                keys["settings"].pop("generations", None)
            return cls(**keys | changes)
        except SettingError as error:
            raise SettingError(f"{file}: {error}") from error

    @classmethod
    def _written_length(cls, keys: dict[str, Any]) -> int:
        """Return the generations that a file's switch points were written for."""
        if keys.get("generations") is not None:
            return RunSettings(generations=keys["generations"]).generations
        unswitched = cls(**scaled(keys, None))  # under [settings], or left to the problem
        return max(cell.plan.settings.generations for cell in unswitched.cells)

    def changed(
        self,
        *,
        settings: Mapping[str, Any] | None = None,
        vary: Mapping[str, Any] | None = None,
        treatments: Sequence[str] = (),
    ) -> Self:
        """Return the study with more `settings`, new levels in `vary`, or only some `treatments`.

        A setting that is newly fixed is no longer varied, and the other way round.
        """
        settings, vary = _flat("settings", settings or {}), _flat("vary", vary or {})
        if both := settings.keys() & vary.keys():
            raise SettingError(f"{min(both)!r} is both set and varied: keep one.")
        if strange := {*treatments} - self.treatments.keys():
            raise unknown("treatment", min(strange), self.treatments)
        keys = {k: v for k, v in self.given.items() if not (k in _OF_RUNS and k in settings | vary)}
        keys["settings"] = {k: v for k, v in self.settings.items() if k not in vary} | settings
        keys["vary"] = {k: v for k, v in self.vary.items() if k not in settings} | vary
        keys["treatments"] = {name: self.treatments[name] for name in treatments or self.treatments}
        for name, own in keys["treatments"].items():
            if both := own.keys() & settings.keys():
                raise SettingError(
                    f"The treatment {name!r} sets {min(both)!r} itself: leave one out."
                )
        return type(self)(folder=self.folder, **keys)

    def seeds(self) -> range:
        """The seed of each run. Run k of every cell has the same one, and so the same instance."""
        return range(self.seed * MOST_RUNS, self.seed * MOST_RUNS + self.runs)

    def _series(self) -> Iterator[tuple[str, Any, dict[str, Any]]]:
        """Yield the name, the algorithm and the settings of each thing that is compared."""
        choosing = [name for name, own in self.treatments.items() if "algorithm" in own]
        named = [(resolve_algorithm(one, self._home)[0], one) for one in self.algorithms]
        if len(choosing) < max(1, len(self.treatments)) and not named:
            raise SettingError('List what to compare, as in algorithms = ["hyperneat", "hybrid"].')
        if len(choosing) in (0, len(self.treatments)):
            yield from ((name, algorithm, {}) for name, algorithm in named)
        for treatment, own in self.treatments.items() if choosing else ():
            own = dict(own)
            if "algorithm" in own:
                yield treatment, own.pop("algorithm"), own
            else:
                yield from ((f"{treatment}: {name}", algorithm, own) for name, algorithm in named)

    def _cells(self) -> list[Cell]:
        for plugin in self.plugins:
            import_plugins(plugin, self._home)
        problem = resolve_problem(self.problem, None, self._home)
        series = list(self._series())
        names = [name for name, _, _ in series]
        if twice := [name for name, times in Counter(names).items() if times > 1]:
            raise SettingError(
                f"{twice[0]!r} is compared twice. Drop one, or give it another name."
            )
        if self.baseline not in (None, *names):
            raise unknown("baseline", self.baseline, names)
        if names == [self.baseline]:
            raise SettingError("A baseline needs another algorithm to compare with it.")
        as_levels = self.treatments and not any("algorithm" in t for t in self.treatments.values())
        factors = {"treatment": list(self.treatments)} if as_levels else {}
        factors |= self.vary
        size = len(series) * math.prod(map(len, factors.values()))
        if size > MOST_CELLS or size * self.runs > MOST_RUNS:
            raise SettingError(
                f"The study has {size:,} combinations and {size * self.runs:,} runs; the limits "
                f"are {MOST_CELLS:,} and {MOST_RUNS:,}. Vary fewer levels, or split it."
            )
        levels = [dict(zip(factors, values, strict=True)) for values in product(*factors.values())]
        cells = [self._cell(problem, *one, level) for level in levels for one in series]
        if len({cell.plan.problem.metric for cell in cells}) > 1:
            raise SettingError("The varied settings change the problem's metric: split the study.")
        longest = max(cell.plan.settings.generations for cell in cells)
        if not all(0 <= generation <= longest for generation in self.compare_at):
            raise SettingError(
                f"compare_at = {self.compare_at}: the runs have {longest} generations."
            )
        return cells

    def _cell(
        self, problem: Problem, series: str, algorithm: Any, own: Any, level: dict[str, Any]
    ) -> Cell:
        varied = {name: level[name] for name in self.vary}
        own = _flat("treatments", {**self.treatments.get(level.get("treatment", ""), {}), **own})
        if both := own.keys() & varied.keys():
            raise SettingError(f"{min(both)!r} is both varied and set by a treatment: keep one.")
        top = {name: vars(self)[name] for name in _OF_RUNS}
        top = {name: value for name, value in top.items() if value is not None}
        if both := top.keys() & self.settings.keys():
            raise SettingError(
                f"{min(both)!r} is set both at the top and under [settings]: keep one."
            )
        shared = {name: value for name, value in self.settings.items() if name not in _CONTROLS}
        given = {**top, **shared, **own, **varied, "seed": 0}
        try:
            plan = make_plan(problem, algorithm, given, folder=self._home)
        except SettingError as error:
            where = "".join(f", {name} = {value!r:.40}" for name, value in level.items())
            raise SettingError(f"{error} (For {series}{where}.)") from error
        labels = {name: _label(value) for name, value in level.items()}
        return Cell(series, labels, plan, resolve_algorithm(algorithm, self._home)[1].colour)

    def _design(self) -> Design:
        record = {
            "name": self.name,
            "description": self.description,
            "compare_at": self.compare_at,
            "reach": self.target if self.reach is None else self.reach,
            "given": plain(self.given),
        }
        return Design(self.cells, self.seeds(), self._controls, record)

    def run(
        self,
        out: str | os.PathLike[str],
        *,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: bool = False,
        report: bool = True,
    ) -> StudyResult:
        """Compute the runs that `out` lacks, then write its tables and report.

        If `out` holds a larger study that includes this one, that keeps its tables, and this one's
        go to a folder below: the result's `folder`.

        Args:
            workers: local processes, by default one for each core.
            executor: any concurrent.futures executor, to use instead. It needs no shared disk.
            report: whether to draw the figures and write report.html.

        A failing run does not raise: it is listed in the result's `failures`.
        """

        def write_up(result: StudyResult) -> None:
            if report:
                write_report(result)
            else:
                result.write_tables()
                remove_report(result.folder)  # it would contradict the tables

        return conduct(
            self._design(), Path(out).expanduser(), workers, executor, progress, write_up
        )

    def estimate(self, out: str | os.PathLike[str] | None = None) -> tuple[int, float]:
        """Return how many runs `out` lacks, and their CPU seconds as timed on a few generations."""
        return estimate(self._design(), None if out is None else Path(out).expanduser())

    def __repr__(self) -> str:
        return f"Study({self.name!r}, {len(self.cells)} combinations x {self.runs} runs)"


def _flat(table: str, settings: Any) -> dict[str, Any]:
    """Check a table of run settings, and join the dotted keys that TOML has nested."""
    if not isinstance(settings, Mapping):
        raise SettingError(f"{table} must be a table, written [{table}] above its keys.")
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if name in ("problem", "search") and isinstance(value, Mapping):
            flat |= {f"{name}.{inner}": item for inner, item in value.items()}
        elif name in _OF_THE_STUDY:
            raise SettingError(f"{name!r} is under [{table}]. Put it above the file's first table.")
        elif name in _CONTROLS and table != "settings":
            raise SettingError(f"{name!r} holds for a whole study: put it under [settings].")
        elif name in Controls.declared() and name not in _CONTROLS:
            raise SettingError(f"{name!r} is for single runs. A study has --workers.")
        else:
            flat[str(name)] = value
    return flat


def _label(level: Any) -> Any:
    """Return a level as JSON. Two functions may share a name, so a hash tells them apart."""
    if not callable(level):
        return plain(level)
    walk = Walk()
    walk.visit("level", level)
    return f"{plain(level)} {digest(walk.parts())[:6]}"


def _levels(name: str, values: Any) -> list[Any]:
    listed = (
        [] if isinstance(values, str | Mapping) or not hasattr(values, "__iter__") else [*values]
    )
    if not listed:
        raise SettingError(f"[vary] {name} needs a list of levels, as in {name} = [1, 2].")
    texts = [digest(float(v) if type(v) is int else _label(v)) for v in listed]
    if len(set(texts)) < len(texts):
        raise SettingError(f"[vary] {name} lists a level twice, which would count its runs twice.")
    if name == "treatment":
        raise SettingError("'treatment' is a key of the study: vary it as problem.treatment.")
    return listed
