"""Figures of metrics: over the generations, and against a varied setting."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hybridneat.plugins import register
from hybridneat.plugins.errors import unknown
from hybridneat.runners.plots.style import colour_of, legend, styles, text, tidy
from hybridneat.runners.result import Result
from hybridneat.runners.study_result import StudyResult

_MOST_POINTS = 1000


def _cells(study: StudyResult, level: Mapping[str, Any]) -> list[int]:
    for name in level.keys() - {*study.factors}:
        raise unknown("varied setting", name, study.factors)
    cells = [i for i, cell in enumerate(study.cells) if level.items() <= cell["level"].items()]
    if not cells:
        raise unknown("level", dict(level), {str(cell["level"]) for cell in study.cells})
    return cells


def _label(study: StudyResult, cell: int, fixed: Any) -> str:
    level = study.cells[cell]["level"]
    parts = [f"{v}" if k == "treatment" else f"{k} {v}" for k, v in level.items() if k not in fixed]
    named = len(study.series) > 1 or not parts
    return ", ".join([study.cells[cell]["series"]] * named + parts)


def _colour(study: StudyResult, cell: int) -> str:
    return colour_of(study.cells[cell]["algorithm"], study.cells[cell]["colour"])


def _band(ax: Axes, runs: Any, style: Mapping[str, Any]) -> Any:
    """Draw the median of (runs, generations), with a band between the quartiles."""
    shown = np.unique(np.linspace(0, runs.shape[1] - 1, _MOST_POINTS).round().astype(int))
    with np.errstate(invalid="ignore"):
        low, middle, high = np.quantile(runs[:, shown], [0.25, 0.5, 0.75], axis=0)
    if len(runs) > 1:
        ax.fill_between(shown, low, high, color=style["color"], alpha=0.2, linewidth=0)
    marker = "o" if len(shown) == 1 else None
    return ax.plot(shown, middle, linewidth=1.5, **{**style, "marker": marker})[0]


def learning_curves(
    ax: Axes,
    source: Result | StudyResult,
    level: Mapping[str, Any] | None = None,
    column: str = "metric",
) -> Axes:
    """Draw a history column over the generations, with a dotted line at each switch point.

    For a study it draws each cell's median and quartiles, at the `level` of the varied settings
    if one is given. Where runs switched at different times, the line is at their median.
    """
    lines, labels, switches = [], [], set()
    if isinstance(source, Result):
        name = source.record["algorithm"]
        own = getattr(register.algorithm.working().get(name), "colour", None)
        curve = source.history[column].to_numpy(float)[None]
        lines, labels = [_band(ax, curve, {"color": colour_of(name, own)})], [name]
        switches = set(source.switches)
    else:
        cells = _cells(source, level or {})
        for cell, style in zip(cells, styles([_colour(source, c) for c in cells]), strict=True):
            if len(rows := source.rows(cell)):
                lines.append(_band(ax, source.curves(cell, column), style))
                labels.append(_label(source, cell, level or {}))
                switched = rows["switched_at"].dropna()
                switches |= {switched.median()} if len(switched) else set()
    marks = [ax.axvline(at, color="0.35", linestyle=":", linewidth=1) for at in sorted(switches)]
    legend(ax, lines + marks[:1], labels + ["switch"] * bool(marks))
    tidy(ax, "generation", source.metric.label if column == "metric" else column.replace("_", " "))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    return ax


def species_over_time(
    ax: Axes, source: Result | StudyResult, level: Mapping[str, Any] | None = None
) -> Axes:
    """Draw the number of species, as `learning_curves` draws the metric."""
    learning_curves(ax, source, level, "species")
    ax.set_ylim(bottom=0)
    return ax


def _mark_winners(ax: Axes, study: StudyResult, places: Mapping[int, Any], tests: Any) -> None:
    """Put stars over each level at which one series beats every other, in that series' colour."""
    for cell, (place, colour) in places.items():
        name, level = study.cells[cell]["series"], study.cells[cell]["level"]
        won = tests.get((name, *level.values()), [])
        if won and len(won) == len(study.series) - 1:
            stars = "*" * sum(max(won) < limit for limit in (0.05, 0.01, 0.001))
            where = ax.get_xaxis_transform()
            ax.text(place, 1, stars, color=colour, ha="center", weight="bold", transform=where)


def _wins(study: StudyResult, comparisons: Any) -> dict[Any, list[float]]:
    """Return the corrected p-values of each cell's wins over other series at its level."""
    wins: dict[Any, list[float]] = {}
    for row in comparisons[comparisons["between"] == study.series_column].to_dict("records"):
        if row["verdict"].endswith("is better"):
            key = row[row["verdict"][0]], *(row[name] for name in study.factors)
            wins.setdefault(key, []).append(row["p_holm"])
    return wins


def metric_against(
    ax: Axes,
    study: StudyResult,
    setting: str | None = None,
    level: Mapping[str, Any] | None = None,
    *,
    generation: int | None = None,
    column: str = "metric",
) -> Axes:
    """Draw medians and quartiles against a varied setting, or without one against the series.

    `level` fixes the other varied settings; those left out stand at their first level. Stars mark
    a series that beats all the others there (Holm-corrected p below 0.05, 0.01, 0.001).
    """
    if setting is not None and setting not in study.factors:
        raise unknown("varied setting", setting, study.factors)
    fixed = {k: v for k, v in {**study.cells[0]["level"], **(level or {})}.items() if k != setting}
    cells, samples = _cells(study, fixed), study.samples(generation, column)
    at = {
        c: study.cells[c]["level"][setting] if setting else study.cells[c]["series"] for c in cells
    }
    values = list(dict.fromkeys(at.values()))
    numeric = all(type(value) in (int, float) for value in values)
    position = {value: value if numeric else index for index, value in enumerate(values)}
    gap = np.diff(sorted(position.values())).min() if len(values) > 1 else 1
    groups = [[c for c in cells if study.cells[c]["series"] == name] for name in study.series]
    handles = []
    places: dict[int, Any] = {}
    for index, style in enumerate(styles([_colour(study, group[0]) for group in groups])):
        group = sorted((c for c in groups[index] if len(samples[c])), key=lambda c: position[at[c]])
        shift = 0.3 * gap * (index - (len(groups) - 1) / 2) / len(groups) if setting else 0
        with np.errstate(invalid="ignore"):
            quartiles = [np.quantile(samples[cell], [0.25, 0.5, 0.75]) for cell in group]
        low, middle, high = np.reshape(quartiles, (-1, 3)).T
        x = [position[at[cell]] + shift for cell in group]
        ax.vlines(x, low, high, color=style["color"], linewidth=1.5)
        handles += ax.plot(x, middle, **(style if numeric else {**style, "linestyle": "none"}))
        places |= {cell: (position[at[cell]], style["color"]) for cell in group}
    if column == "metric":
        _mark_winners(ax, study, places, _wins(study, study.compare(generation)))
    if not numeric:
        slant: Any = {"rotation": 30, "ha": "right"} if len("".join(map(str, values))) > 40 else {}
        ax.set_xticks(range(len(values)), [text(value, 30) for value in values], **slant)
        ax.set_xlim(-0.5, len(values) - 0.5)
    elif len(values) <= 12:
        ax.set_xticks(values, [f"{value:g}" for value in values])
    if setting:
        legend(ax, handles, study.series)
    tidy(ax, setting or "", study.metric.label if column == "metric" else column.replace("_", " "))
    return ax
