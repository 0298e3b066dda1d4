"""A study's folder, finished or not, as tidy tables."""

import json
import math
import os
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hybridneat.plugins import FolderError, Metric, SettingError
from hybridneat.runners.analyses import beside
from hybridneat.runners.runs.result import Result
from hybridneat.runners.statistics import compare, holm, summarise, verdict
from hybridneat.runners.store.files import read_record, reading, write_csv, write_latex
from hybridneat.runners.store.run_folder import ERROR, STUDY_RECORD, RunFolder
from hybridneat.runners.store.snapshot import ENDED
from hybridneat.runners.studies.jobs import run_folder

_MOST_LEVELS_ALL_PAIRS = 12
_OUTCOME = ("final_metric", "evaluations", "switched_at", "seconds")
_COUNTS = dict.fromkeys(("runs_a", "runs_b", "missing"), int)
_FIGURES = dict.fromkeys(("median_a", "median_b", "gain", "effect", "p", "p_holm"), float)
_TABLES_COLUMNS = {
    *("algorithm", "run", "metric", "seed", "status", "error", "folder", *_OUTCOME),
    *("runs", *summarise([]), "reached", "median_evaluations"),
    *("between", "a", "b", "generation", *_COUNTS, *_FIGURES, "verdict"),
}


def column_of(setting: str) -> str:
    """Return the column of a varied setting: its name, unless a table has that for itself."""
    return f"setting.{setting}" if setting in _TABLES_COLUMNS else setting


def _cell_value(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list | dict) or value is None else value


class StudyResult:
    """What a study has found so far.

    A cell is one series, which is usually an algorithm, at one level of the varied settings.

    Attributes:
        cells: a dict for each, with its `series`, `algorithm`, `level` and `key`.
        factors: the names of the varied settings.
        series: the names of what is compared, in the study's order.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record = read_record(folder / STUDY_RECORD)
        with reading(folder / STUDY_RECORD):
            self.name: str = self.record["name"]
            self.metric = Metric(**self.record["metric"])
            self.cells: list[dict[str, Any]] = self.record["cells"]
            for cell in self.cells:
                cell["level"] = {column_of(k): _cell_value(v) for k, v in cell["level"].items()}
            self.factors = list(self.cells[0]["level"])
            self.series = list(dict.fromkeys(cell["series"] for cell in self.cells))
            named = any(cell["series"] != cell["algorithm"] for cell in self.cells)
            self._seeds = range(
                self.record["first_seed"], self.record["first_seed"] + self.record["runs"]
            )
        self.series_column = "treatment" if named else "algorithm"
        self._versions: Counter[str] = Counter()
        self._compared: dict[tuple[int | None, str], pd.DataFrame] = {}

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Read a study's folder, finished or not. Raises FolderError."""
        return cls(Path(folder).expanduser())

    def _labels(self, cell: dict[str, Any]) -> dict[str, Any]:
        return {**cell["level"], self.series_column: cell["series"], "algorithm": cell["algorithm"]}

    def _row(self, cell: dict[str, Any], run: int) -> dict[str, Any]:
        seed = self._seeds[run]
        name = self.record.get("runs_in", "") + run_folder(cell["key"], seed)
        folder = RunFolder(self.folder / name)
        row = {**self._labels(cell), "run": run, "metric": math.nan, "seed": seed}
        row |= {"status": "pending", "error": "", "folder": name}
        row |= dict.fromkeys(_OUTCOME, math.nan)
        if (folder.path / ERROR).exists():
            error = (folder.path / ERROR).read_text(encoding="utf-8", errors="replace")
            row |= {"status": "failed", "error": error.partition("\n")[0]}
        try:
            with reading(folder.path):
                record = folder.ended_record()
                return row if record is None else self._ended_row(row, record, folder.findings())
        except FolderError:
            damage = "Its files are damaged. Running the study computes it again."
            return row | {"status": "failed", "error": row["error"] or damage}

    def _ended_row(
        self, row: dict[str, Any], record: dict[str, Any], analysis: dict[str, Any]
    ) -> dict[str, Any]:
        switched = record["switches"][0] if record["switches"] else math.nan
        outcome = float(record["final_metric"]), record["evaluations"], switched, record["seconds"]
        row = row | {"metric": float(record["champion"]["metric"]), "status": record["status"]}
        row |= zip(_OUTCOME, outcome, strict=True)
        if failure := analysis["error"].partition("\n")[0] or row["error"]:
            row["error"] = f"The run has ended, but its analysis failed: {failure}"
        for used in (*record["earlier_versions"], record["versions"]):
            self._versions[json.dumps(used | record["plugins"])] += 1
        row |= {} if record.get("steps") is None else {"steps": record["steps"]}
        observed = {name: float(value) for name, value in record["champion"]["observed"].items()}
        return beside(beside(row, observed, "observe"), analysis["findings"], "analyse")

    @property
    def versions(self) -> pd.DataFrame:
        """A row for each set of packages that computed any of the ended `runs`."""
        counts = self._versions if len(self.results) else {}
        return pd.DataFrame({"runs": runs, **json.loads(used)} for used, runs in counts.items())

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row a run, cell by cell. `metric` is the champion's, and NaN if failed or pending."""
        runs = range(self.record["runs"])
        return pd.DataFrame([self._row(cell, run) for cell in self.cells for run in runs])

    @property
    def failures(self) -> pd.DataFrame:
        """The rows of the runs that failed, or whose analysis did, each with its `error`."""
        return self.results[self.results["error"] != ""]

    @property
    def finding_columns(self) -> list[str]:
        """The columns of `results` that the problem and the analyses have added."""
        columns = list(self.results.columns)
        return columns[columns.index("seconds") + 1 :]

    def rows(self, cell: int) -> pd.DataFrame:
        """Return the rows of a cell's runs that have ended."""
        runs = self.record["runs"]
        rows = self.results.iloc[cell * runs : (cell + 1) * runs]
        return rows[rows["status"].isin(ENDED)]

    def load_run(self, row: int) -> Result:
        """Return the run behind a row of `results`."""
        return Result.load(self.folder / self.results["folder"][row])

    def best_run(self) -> Result:
        """Return the run whose champion has the best metric."""
        metrics = self.metric.sign * self.results["metric"].dropna()
        if metrics.empty:
            raise FolderError(f"No run of the study in {self.folder} has finished yet.")
        return self.load_run(int(metrics.idxmax()))

    def _columns(self, cell: int, column: str) -> Iterator[NDArray[np.float64]]:
        for folder in self.rows(cell)["folder"]:
            yield RunFolder(self.folder / folder).read_history([column])[column].to_numpy(float)

    def curves(self, cell: int, column: str = "metric") -> NDArray[np.float64]:
        """Return a history column as (runs, generations). One that ended early stays level."""
        length = self.cells[cell]["generations"]
        padded = [
            np.pad(run, (0, length - len(run)), "edge") for run in self._columns(cell, column)
        ]
        return np.array(padded).reshape(-1, length)

    def samples(self, generation: int | None = None, column: str = "metric") -> list[Any]:
        """Return each cell's values: of `results`, or of the histories at a generation.

        Generation N of a run of N generations means its last. A shorter run has no value.
        """
        cells = range(len(self.cells))
        if generation is None:
            return [self.rows(cell)[column].dropna().to_numpy(float) for cell in cells]
        lengths = [cell["generations"] for cell in self.cells]
        if not 0 <= generation <= max(lengths):
            raise SettingError(f"There is no generation {generation}: runs have {max(lengths)}.")
        return [
            np.array([run[min(generation, len(run) - 1)] for run in self._columns(cell, column)])
            if generation <= lengths[cell]
            else np.zeros(0)
            for cell in cells
        ]

    def summarise(self, generation: int | None = None, column: str = "metric") -> pd.DataFrame:
        """Return a row a cell: its runs, those `missing` as failed or pending, and statistics."""
        planned = self.record["runs"]
        return pd.DataFrame(
            {**self._labels(cell), "runs": len(sample), "missing": planned - len(sample)}
            | summarise(sample)
            for cell, sample in zip(self.cells, self.samples(generation, column), strict=True)
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        """`summarise()` of the champions' metrics."""
        return self.summarise()

    def _pairs(self) -> Iterator[tuple[str, int, int]]:
        """Yield (what differs, cell a, cell b) for cells that differ in one thing.

        Of many levels, only neighbours are compared, and each with the first.
        """
        for varied in (self.series_column, *self.factors):
            lines: dict[str, list[int]] = {}
            for index, cell in enumerate(self.cells):
                labels = {**cell["level"], self.series_column: cell["series"], varied: None}
                lines.setdefault(repr(labels), []).append(index)
            for line in lines.values():
                pairs = list(combinations(line, 2)) if len(line) <= _MOST_LEVELS_ALL_PAIRS else []
                pairs = pairs or [*pairwise(line), *((line[0], other) for other in line[2:])]
                yield from ((varied, later, earlier) for earlier, later in pairs)

    def compare(self, generation: int | None = None, column: str = "metric") -> pd.DataFrame:
        """Return Mann-Whitney tests between algorithms, and between the levels of each setting.

        The tests `between` the same thing are one family for Holm's correction. For a column other
        than the metric, "better" means larger.
        """
        if (generation, column) not in self._compared:
            self._compared[generation, column] = self._compare(generation, column)
        return self._compared[generation, column].copy()

    def _compare(self, generation: int | None, column: str) -> pd.DataFrame:
        samples = self.samples(generation, column)
        families: dict[str, list[dict[str, Any]]] = {}
        sign = self.metric.sign if column in ("metric", "final_metric") else 1
        for varied, a, b in self._pairs():
            labels_a, labels_b = self._labels(self.cells[a]), self._labels(self.cells[b])
            row = {name: value for name, value in labels_a.items() if value == labels_b[name]}
            row |= {"between": varied, "a": labels_a[varied], "b": labels_b[varied]}
            row |= {"generation": "end" if generation is None else generation}
            row |= {"runs_a": len(samples[a]), "runs_b": len(samples[b])}
            row |= {"missing": 2 * self.record["runs"] - len(samples[a]) - len(samples[b])}
            families.setdefault(varied, []).append(row | compare(samples[a], samples[b], sign))
        for family in families.values():
            corrected = holm([row["p"] for row in family])
            tests = int(np.count_nonzero(~np.isnan(corrected)))
            for row, p in zip(family, corrected.tolist(), strict=True):
                row["p_holm"] = p
                row["verdict"] = verdict(row, tests)
        columns = [*self._labels(self.cells[0]), "between", "a", "b", "generation"]
        columns += [*_COUNTS, *_FIGURES, "verdict"]
        rows = [row for family in families.values() for row in family]
        table = pd.DataFrame(rows, columns=list(dict.fromkeys(columns)), dtype=object)
        return table.astype(_COUNTS | _FIGURES)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """`compare()` at the end, and at each generation of the study's `compare_at`."""
        tables = [self.compare(generation) for generation in (None, *self.record["compare_at"])]
        return pd.concat(tables, ignore_index=True)

    def evaluations_to_reach(self, target: float) -> pd.DataFrame:
        """Return a row a cell: how many runs reached a metric, and their median evaluations.

        A run that never did counts as infinite, so the median is finite only if most did. For the
        runs' own target, it is the champion that must have reached it. For any other, it is a
        generation's best, which on a noisy problem may have been lucky.
        """
        rows, sign = [], self.metric.sign
        for index, cell in enumerate(self.cells):
            if cell.get("target") == target:
                ended = self.rows(index)
                needed = ended["evaluations"].where(ended["status"] == "target", math.inf).tolist()
            else:
                runs = zip(
                    *(self._columns(index, n) for n in ("metric", "evaluations")), strict=True
                )
                needed = [
                    spent[sign * run >= sign * target].min(initial=math.inf) for run, spent in runs
                ]
            counts = {"runs": len(needed), "reached": int(np.isfinite(needed).sum())}
            median = float(np.median(needed)) if needed else math.nan
            rows.append({**self._labels(cell), **counts, "median_evaluations": median})
        return pd.DataFrame(rows)

    def write_tables(self) -> None:
        """Write results.csv, summary.csv and comparisons.csv, and the last two as LaTeX."""
        for name in ("results", "summary", "comparisons"):
            write_csv(self.folder / f"{name}.csv", getattr(self, name))
        for name in ("summary", "comparisons"):
            write_latex(self.folder / f"{name}.tex", getattr(self, name))

    def __repr__(self) -> str:
        return f"StudyResult({self.name!r}, in {self.folder})"
