"""Figures of a history over the generations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hybridneat.plugins import register
from hybridneat.runners.plots.cells import cell_colour, cells_at
from hybridneat.runners.plots.style import colour_of, legend, styles, tidy
from hybridneat.runners.runs.result import Result
from hybridneat.runners.studies.result import StudyResult

_MOST_POINTS = 1000


def _label(study: StudyResult, cell: int, fixed: Any) -> str:
    level = study.cells[cell]["level"]
    parts = [f"{v}" if k == "treatment" else f"{k} {v}" for k, v in level.items() if k not in fixed]
    named = len(study.series) > 1 or not parts
    return ", ".join([study.cells[cell]["series"]] * named + parts)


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
        cells = cells_at(source, level or {})
        for cell, style in zip(cells, styles([cell_colour(source, c) for c in cells]), strict=True):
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
