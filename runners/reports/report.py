"""report.html: one self-contained page for a run or a study."""

import base64
import io
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib
import pandas as pd

from hybridneat.plugins import Problem, SettingError
from hybridneat.runners.analyses import beside, findings
from hybridneat.runners.loading import load
from hybridneat.runners.reports import wording
from hybridneat.runners.reports.figures import Picture, run_pictures, study_pictures
from hybridneat.runners.runs.result import Result
from hybridneat.runners.store.files import replacing
from hybridneat.runners.store.run_folder import RunFolder
from hybridneat.runners.studies.result import StudyResult

_MOST_ROWS = 200
_NOT_SETTINGS = (
    "versions",
    "earlier_versions",
    "champion",
    "fingerprint",
    "first_scores",
    "checksums",
    "clock",
)
_OUR_FIGURES = re.compile(
    r"(curves(-evaluations|-steps|-seconds)?|species|ratio|cppn|network|weights|substrate|incoming|changes|neurons|front|archive"
    r"|(analyses|observed|metric)(-\d+)?(-generation-\d+)?)\.(png|pdf)"
)

_NO_LAYOUT: Any = {"figure.autolayout": False, "figure.constrained_layout.use": False}


class _Table(NamedTuple):
    title: str
    note: str
    columns: list[str]
    rows: list[list[str]]


def _table(title: str, table: pd.DataFrame, note: str = "") -> _Table:
    if len(table) > _MOST_ROWS:
        note += f" The first {_MOST_ROWS} of {len(table):,} rows; the CSV files hold all results."
    rows = [list(map(wording.number, row)) for row in table[:_MOST_ROWS].itertuples(index=False)]
    return _Table(title, note, [str(name).replace("_", " ") for name in table.columns], rows)


def _saved(pictures: Iterable[Picture], folder: Path) -> Iterator[tuple[str, str]]:
    """Write each picture as PNG and PDF, and yield its caption and its PNG in base 64."""
    for name, caption, figure in pictures:
        folder.mkdir(exist_ok=True)
        if layout := figure.get_layout_engine():  # else each saving draws it twice, to lay it out
            layout.execute(figure)
            with matplotlib.rc_context(_NO_LAYOUT):
                figure.set_layout_engine(None)
        for kind in ("pdf", "png"):
            data = io.BytesIO()
            with matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3
                figure.savefig(data, format=kind, dpi=130)
            with replacing(folder / f"{name}.{kind}") as file:
                file.write(data.getvalue())
        yield caption, base64.b64encode(data.getvalue()).decode()


def _run_page(result: Result, problem: Problem | None) -> dict[str, Any]:
    record, row = result.record, result.history.iloc[result.champion.generation]
    try:
        found = findings(result, problem or result.problem)
    except SettingError:  # the problem is not registered, and a report imports nothing
        found = RunFolder(result.folder).findings()["findings"] if result.folder else {}
    facts = {result.metric.label: result.champion.metric, "score": result.champion.score}
    facts = beside(facts, {name: row[name] for name in result.observed}, "observe")
    facts = beside(facts, found, "analyse")
    used = [one | record["plugins"] for one in (*record["earlier_versions"], record["versions"])]
    return {
        "title": f"{record['algorithm']} on {record['problem']}",
        "findings": [wording.run_finding(result)],
        "summary": [_table("The champion", pd.DataFrame([facts]))],
        "pictures": run_pictures(result),
        "settings": {key: value for key, value in record.items() if key not in _NOT_SETTINGS},
        "versions": _table(
            "Versions", pd.DataFrame(used), "A resumed run may have a row for each set."
        ),
    }


def _study_tables(study: StudyResult) -> Iterator[_Table]:
    if len(study.failures):
        labels = [*study.factors, study.series_column, "run", "error"]
        yield _table(
            "Failures", study.failures[labels], "error.txt or findings.json has the details."
        )
    if study.record["reach"] is not None:
        title = f"Evaluations to reach {wording.number(study.record['reach'])}"
        note = "A run that never reached it counts as infinite."
        yield _table(title, study.evaluations_to_reach(study.record["reach"]), note)
    if len(study.comparisons):
        note = (
            "Two-sided Mann-Whitney tests, with Holm's correction over all tests between the same "
            "thing. Gain is by how many percent a's median is better than b's. Effect is the "
            "chance that a run of a beats a run of b."
        )
        yield _table("Comparisons", study.comparisons.dropna(axis=1, how="all"), note)
    if study.finding_columns:
        labels = [*study.factors, study.series_column, "run", "metric"]
        ended = study.results.dropna(subset="metric")
        yield _table("Each champion", ended[[*labels, *study.finding_columns]])
    for column in study.finding_columns:
        values = study.results[column].dropna()
        if len(values) and all(isinstance(value, str) for value in values):
            groups = [study.results[name] for name in (*study.factors, study.series_column)]
            counts = pd.crosstab(groups, values).reset_index(allow_duplicates=True)
            yield _table(f"Runs by {column.replace('_', ' ')}", counts)


def _study_page(study: StudyResult) -> dict[str, Any]:
    study.write_tables()
    record, better = study.record, "More" if study.metric.sign > 0 else "Less"
    note = (
        f"{better} is better. Median low and high bound a 95% bootstrap interval, q1 and q3 are "
        "the quartiles, and sem is the standard error of the mean."
    )
    summaries = [_table(f"The champions' {study.metric.label}", study.summary, note)]
    summaries += [_table(f"At generation {g}", study.summarise(g)) for g in record["compare_at"]]
    settings = {"study": record["given"], "seeds": f"{record['first_seed']} + the run's number"}
    ended = study.results.dropna(subset="metric").drop_duplicates(study.series_column)
    for row in ended.index[:12]:
        whole = study.load_run(row).record
        keys = [
            "problem",
            "problem_settings",
            "population",
            "generations",
            "phases",
            "link_cost",
        ]
        name = ended[study.series_column][row]
        settings[f"every setting of {name}, at its first level"] = {k: whole[k] for k in keys}
    return {
        "title": study.name,
        "description": record["description"],
        "warning": wording.shortfall(study),
        "findings": list(wording.study_findings(study)),
        "summary": summaries,
        "pictures": study_pictures(study),
        "tables": list(_study_tables(study)),
        "settings": settings,
        "versions": _table("Versions", study.versions, "A row for each set that computed any run."),
    }


def remove_report(folder: Path) -> None:
    """Delete the page and its figures. Files that someone else has put there stay."""
    (folder / "report.html").unlink(missing_ok=True)
    for path in folder.glob("figures/*"):
        if _OUR_FIGURES.fullmatch(path.name):
            path.unlink()


def write_report(
    source: Result | StudyResult | str | os.PathLike[str],
    folder: str | os.PathLike[str] | None = None,
    *,
    problem: Problem | None = None,
) -> Path:
    """Write report.html and figures/ for a run or a study, finished or not. Returns the page.

    `folder` is by default the source's own. `problem` lets a loaded run be analysed although its
    problem is not registered.
    """
    found = source if isinstance(source, Result | StudyResult) else load(source)
    place = folder or found.folder
    if place is None:
        raise SettingError("This run was not stored: say in which folder its report should go.")
    target = Path(place)
    target.mkdir(parents=True, exist_ok=True)
    page = _run_page(found, problem) if isinstance(found, Result) else _study_page(found)
    remove_report(target)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the page shows the text
        page["pictures"] = list(_saved(page["pictures"], target / "figures"))
    page["settings"] = json.dumps(page["settings"], indent=2, ensure_ascii=False)
    template = (
        resources.files("hybridneat.runners.reports").joinpath("report.html").read_text("utf-8")
    )
    html = jinja2.Environment(autoescape=True).from_string(template).render(page)
    with replacing(target / "report.html") as file:
        file.write(html.encode())
    return target / "report.html"
