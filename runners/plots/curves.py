"""Figures of a history over the generations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator

from hybridneat.plugins import register
from hybridneat.plugins.evaluation import Numbers
from hybridneat.runners.plots.cells import cell_styles, cells_at
from hybridneat.runners.plots.style import NEGATIVE, colour_of, legend, scale_y, tidy
from hybridneat.runners.runs.result import Result
from hybridneat.runners.studies.result import StudyResult

_MOST_POINTS = 1000


def _label(study: StudyResult, cell: int, fixed: Any) -> str:
    level = study.cells[cell]["level"]
    parts = [f"{v}" if k == "treatment" else f"{k} {v}" for k, v in level.items() if k not in fixed]
    named = len(study.series) > 1 or not parts
    return ", ".join([study.cells[cell]["series"]] * named + parts)


def _band(ax: Axes, x: Numbers, runs: Numbers, style: Mapping[str, Any]) -> Any:
    """Draw the median of (runs, x), with a band between the quartiles."""
    shown = np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).round().astype(int))
    with np.errstate(invalid="ignore"):
        low, middle, high = np.quantile(runs[:, shown], [0.25, 0.5, 0.75], axis=0)
    if len(runs) > 1:
        ax.fill_between(x[shown], low, high, color=style["color"], alpha=0.2, linewidth=0)
    apart = max(1, len(shown) // 7)  # staggered, so that lines which coincide still show
    every: Any = {"markevery": (int(len(ax.lines) * 0.38 % 1 * apart), apart), "markersize": 4}
    return ax.plot(x[shown], middle, linewidth=1.5, **every, **style)[0]


def _aligned(
    study: StudyResult, cell: int, column: str, x: str
) -> tuple[Numbers, Numbers, Numbers]:
    """Return common values of x, each run's column at those, and where runs switched."""
    rows = study.rows(cell)
    if x == "generation":
        curves = study.curves(cell, column)
        return (
            np.arange(curves.shape[1], dtype=float),
            curves,
            rows["switched_at"].dropna().to_numpy(),
        )
    runs = [*map(study.load_run, rows.index)]
    spent = [run.spent(x) for run in runs]
    common = np.linspace(
        np.median([own[0] for own in spent]), max(own[-1] for own in spent), _MOST_POINTS
    )
    pairs = list(zip(runs, spent, strict=True))
    held = [
        run.history[column].to_numpy(float)[own.searchsorted(common, "right").clip(1) - 1]
        for run, own in pairs
    ]
    return (
        common,
        np.array(held),
        np.array([own[run.switches[0]] for run, own in pairs if run.switches]),
    )


def learning_curves(
    ax: Axes,
    source: Result | StudyResult,
    level: Mapping[str, Any] | None = None,
    column: str = "metric",
    *,
    x: str = "generation",
    log: bool | None = None,
) -> Axes:
    """Draw a history column against the "generation", "evaluations", "steps" or "seconds".

    For a study it draws each cell's median and quartiles, at the `level` of the varied settings
    if one is given. A run that has ended stays level. A dotted line marks a switch that all runs
    of a cell share. Otherwise each run's switch is a tick at the top, and the legend counts them.
    """
    lines, labels, shared = [], [], set[float]()
    if isinstance(source, Result):
        name, spent = source.record["algorithm"], source.spent(x)
        own = getattr(register.algorithm.working().get(name), "colour", None)
        style = {"color": colour_of(name, own), "marker": "o" * (len(spent) == 1)}
        lines, labels = (
            [_band(ax, spent, source.history[column].to_numpy(float)[None], style)],
            [name],
        )
        shared = {*spent[source.switches]}
    else:
        cells = cells_at(source, level or {})
        for cell, style in zip(cells, cell_styles(source, cells), strict=True):
            if not len(source.rows(cell)):
                continue
            spent, curves, switches = _aligned(source, cell, column, x)
            lines.append(_band(ax, spent, curves, style))
            labels.append(_label(source, cell, level or {}))
            if len(switches) == len(curves) and len({*switches}) == 1:
                shared.add(switches[0])
            elif len(switches):
                top: Any = {"transform": ax.get_xaxis_transform(), "color": style["color"]}
                ax.vlines(switches, 0.96, 1, linewidth=1.2, **top)
                labels[-1] += f" ({len(switches)} of {len(curves)} switched)"
    is_error = column == "metric" and source.metric.sign < 0
    scale_y(ax, np.concatenate([[], *(line.get_ydata() for line in lines)]), log, is_error)
    marks = [ax.axvline(at, color="0.35", linestyle=":", linewidth=1) for at in sorted(shared)]
    legend(ax, lines + marks[:1], labels + ["switch"] * bool(marks))
    tidy(ax, x, source.metric.label if column == "metric" else column.replace("_", " "))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=x != "seconds", steps=[1, 2, 5, 10]))
    return ax


def mutation_scatter(ax: Axes, mutants: Any) -> Axes:
    """Draw the `change` of each row of `analyses.mutation_history`, as Clune's figure 4.10 does."""
    dots: Any = {"s": 2, "alpha": 0.25, "linewidths": 0, "rasterized": True}
    ax.scatter(mutants["generation"], mutants["change"], color=NEGATIVE, **dots)
    ax.set_yscale("symlog", linthresh=1, linscale=0.01)  # no change lies between -1 and 1
    ax.yaxis.set_major_locator(
        FixedLocator([0, *(s * 10**n for s in (-1, 1) for n in range(1, 9))])
    )
    ax.yaxis.set_major_formatter(lambda value, _: f"{value:+,.0f}" if value else "the same")
    tidy(ax, "generation", "times better or worse")
    return ax


def species_over_time(
    ax: Axes, source: Result | StudyResult, level: Mapping[str, Any] | None = None
) -> Axes:
    """Draw the number of species, as `learning_curves` draws the metric."""
    learning_curves(ax, source, level, "species")
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    return ax
