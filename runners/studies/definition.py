"""What a study is: algorithms x varied settings x runs, from Python or from a file."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator

from hybridneat.plugins import Problem, SettingError, setting
from hybridneat.plugins.errors import unknown
from hybridneat.plugins.registry import import_plugins
from hybridneat.plugins.settings import Configurable
from hybridneat.runners.runs.driver import Controls
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.runs.resolve import make_plan, resolve_algorithm, resolve_problem
from hybridneat.runners.store.fingerprint import digest, plain
from hybridneat.runners.studies.toml import read_toml, scaled, shipped_study

MOST_RUNS = 1_000_000
MOST_CELLS = 20_000
_OF_THE_STUDY = ("algorithm", "algorithms", "problem", "runs", "seed", "compare_at")
_OF_RUNS = ("population", "generations", "switch", "target")
_COLUMNS = ("algorithm", "treatment", "run", "seed", "metric", "status", "error", "folder")
_Listed = BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)


class Cell(NamedTuple):
    """One algorithm at one level of the varied settings. All of a study's runs repeat each cell."""

    series: str  # the algorithm's name, or that of a treatment that picks its own algorithm
    level: dict[str, Any]
    plan: Plan
    colour: str | None

    @property
    def key(self) -> str:
        """A folder name that changes with anything that could change the runs' results."""
        description, settings = self.plan.description, self.plan.settings
        identity = [{**description, "seed": None}, settings.generations, settings.target]
        name = re.sub(r"[^a-z0-9]+", "-", description["algorithm"].lower()).strip("-")[:40]
        return f"{name or 'run'}-{digest(identity)}"


class StudyKeys(Configurable):
    """The keys of a study file."""

    name: str = setting("Study", "The report's title.", max_length=500)
    description: str = setting("", "A paragraph for the top of the report.")
    problem: Any = setting(..., "A name, or file.py:Class beside the study file.")
    algorithms: Annotated[list[Any], _Listed] = setting([], "The algorithms to compare.")
    runs: int = setting(10, "Runs of each algorithm at each level.", ge=1, le=MOST_RUNS)
    seed: int = setting(0, "Run k has the seed 1,000,000 x this + k.", ge=0, lt=10**12)
    population: int | None = setting(None, "As for one run.")
    generations: int | None = setting(None, "As for one run.")
    switch: Any = setting(None, "As for one run.")
    target: float | None = setting(None, "As for one run: each stops at this metric.")
    settings: dict[str, Any] = setting({}, "Any other settings, for every run.")  # type: ignore[assignment]
    vary: dict[str, Any] = setting({}, "Settings and their lists of levels, fully crossed.")
    treatments: dict[str, dict[str, Any]] = setting({}, "Named sets of settings.")
    compare_at: Annotated[list[int], _Listed] = setting([], "More generations to compare at.")
    reach: float | None = setting(None, "Report the evaluations needed to reach this metric.")
    baseline: str | None = setting(None, "Also draw the others as ratios to this algorithm.")
    plugins: Annotated[list[str], _Listed] = setting([], "Files or modules to import first.")


class Definition(StudyKeys):
    """A study's keys, and the cells that they stand for.

    All of it is checked at once, and a mistake raises SettingError. Files that it names are looked
    for from `folder`.
    """

    def __init__(self, *, folder: str | os.PathLike[str] = "", **keys: Any) -> None:
        for key in keys.keys() - StudyKeys.declared():
            mend = "A setting of the runs goes under [settings] or [vary]."
            raise SettingError(f"{unknown('key', key, StudyKeys.declared())} {mend}")
        super().__init__(**keys)
        self.folder, self.given = Path(folder), keys
        self.settings = _flat("settings", self.settings)
        self.vary = {name: _levels(name, v) for name, v in _flat("vary", self.vary).items()}
        self.cells = self._cells()

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **changes: Any) -> Self:
        """Read a TOML file, or a shipped study by name. `changes` replace its top-level keys.

        A changed `generations` scales the file's switch points and `compare_at` with it.
        """
        file = Path(path) if Path(path).is_file() else shipped_study(str(path))
        keys = read_toml(file)
        try:
            if "generations" in changes and isinstance(keys.get("generations"), int):
                keys = scaled(keys, changes["generations"], max(1, keys["generations"]))
            return cls(**{"name": file.stem, **keys, **changes, "folder": file.resolve().parent})
        except SettingError as error:
            raise SettingError(f"{file}: {error}") from error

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
        for name in settings.keys() & vary.keys():
            raise SettingError(f"{name!r} is both set and varied: keep one.")
        for name in {*treatments} - self.treatments.keys():
            raise unknown("treatment", name, self.treatments)
        keys = {k: v for k, v in self.given.items() if not (k in _OF_RUNS and k in settings | vary)}
        keys["settings"] = {k: v for k, v in self.settings.items() if k not in vary} | settings
        keys["vary"] = {k: v for k, v in self.vary.items() if k not in settings} | vary
        keys["treatments"] = {name: self.treatments[name] for name in treatments or self.treatments}
        for name, own in keys["treatments"].items():
            for clash in own.keys() & settings.keys():
                raise SettingError(f"The treatment {name!r} sets {clash!r} itself: leave one out.")
        return type(self)(folder=self.folder, **keys)

    def seeds(self) -> range:
        """The seed of each run. Run k of every cell has the same one, and so the same instance."""
        return range(self.seed * MOST_RUNS, self.seed * MOST_RUNS + self.runs)

    def _series(self) -> Iterator[tuple[str, Any, dict[str, Any]]]:
        """Yield the name, the algorithm and the settings of each thing that is compared."""
        choosing = [name for name, own in self.treatments.items() if "algorithm" in own]
        named = [(resolve_algorithm(one, self.folder)[0], one) for one in self.algorithms]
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
            import_plugins(plugin, self.folder)
        problem = resolve_problem(self.problem, None, self.folder)
        series = list(self._series())
        names = [name for name, _, _ in series]
        for name in {name for name in names if names.count(name) > 1}:
            raise SettingError(f"{name!r} is compared twice. Drop one, or give it another name.")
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
        for name in own.keys() & varied.keys():
            raise SettingError(f"{name!r} is both varied and set by a treatment: keep one.")
        top = {name: vars(self)[name] for name in _OF_RUNS}
        top = {name: value for name, value in top.items() if value is not None}
        for name in top.keys() & self.settings.keys():
            raise SettingError(f"{name!r} is set both at the top and under [settings]: keep one.")
        given = {**top, **self.settings, **own, **varied, "seed": 0}
        try:
            plan = make_plan(problem, algorithm, given, folder=self.folder)
        except SettingError as error:
            where = "".join(f", {name} = {value!r:.40}" for name, value in level.items())
            raise SettingError(f"{error} (For {series}{where}.)") from error
        return Cell(series, plain(level), plan, resolve_algorithm(algorithm, self.folder)[1].colour)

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
        elif name in Controls.declared():
            raise SettingError(f"{name!r} is for single runs. A study takes only --workers.")
        else:
            flat[str(name)] = value
    return flat


def _levels(name: str, values: Any) -> list[Any]:
    listed = (
        [] if isinstance(values, str | Mapping) or not hasattr(values, "__iter__") else [*values]
    )
    if not listed:
        raise SettingError(f"[vary] {name} needs a list of levels, as in {name} = [1, 2].")
    texts = [digest(float(v) if type(v) is int else plain(v)) for v in listed]
    if len(set(texts)) < len(texts):
        raise SettingError(f"[vary] {name} lists a level twice, which would count its runs twice.")
    if name in _COLUMNS:
        raise SettingError(f"{name!r} is a column of the results: vary it as problem.{name}.")
    return listed
