"""Figures of a study's outcome against a varied setting."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from hybridneat.plugins.errors import unknown
from hybridneat.runners.plots.cells import cells_at, series_styles
from hybridneat.runners.plots.style import legend, scale_y, text, tidy
from hybridneat.runners.studies.result import StudyResult

Samples = Mapping[int, NDArray[np.float64]]  # by cell


def _mark_winners(ax: Axes, study: StudyResult, places: Mapping[int, Any], tests: Any) -> None:
    """Put stars over a series at each level at which it beats every other."""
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


def _line_of_cells(
    study: StudyResult, setting: str | None, level: Mapping[str, Any] | None
) -> list[int]:
    """Return the cells that differ only in their series and in `setting`."""
    if setting is not None and setting not in study.factors:
        raise unknown("varied setting", setting, study.factors)
    fixed = {**study.cells[0]["level"], **(level or {})}
    return cells_at(study, {name: value for name, value in fixed.items() if name != setting})


def _label_levels(ax: Axes, values: list[Any], numeric: bool) -> None:
    if not numeric:
        slant: Any = {}
        if len("".join(map(str, values))) > 40:
            slant = {
                "rotation": 30 + 30 * (len(values) > 12),
                "ha": "right",
                "rotation_mode": "anchor",
            }
        ax.set_xticks(range(len(values)), [text(value, 30) for value in values], **slant)
        ax.set_xlim(-0.5, len(values) - 0.5)
    elif len(values) <= 12:
        ax.set_xticks(values, [f"{value:g}" for value in values])


def _quartiles(
    ax: Axes, study: StudyResult, setting: str | None, samples: Samples
) -> dict[int, Any]:
    """Draw each sample's runs, median and quartiles. Returns each cell's place and colour."""
    cells = {index: study.cells[index] for index in samples}
    at = {i: cell["level"][setting] if setting else cell["series"] for i, cell in cells.items()}
    values = list(dict.fromkeys(at.values()))
    numeric = all(type(value) in (int, float) for value in values)
    position = {cell: value if numeric else values.index(value) for cell, value in at.items()}
    gap = np.diff(sorted({*position.values()})).min() if len(values) > 1 else 1
    groups: dict[str, list[int]] = {}
    for index, cell in cells.items():
        groups.setdefault(cell["series"], []).append(index)
    looks = [*map(series_styles(study).__getitem__, groups)]
    handles = []
    places: dict[int, Any] = {}
    for index, (group, style) in enumerate(zip(groups.values(), looks, strict=True)):
        drawn = sorted((cell for cell in group if len(samples[cell])), key=position.__getitem__)
        shift = 0.5 * gap * (index - (len(groups) - 1) / 2) / len(groups) if setting else 0
        with np.errstate(invalid="ignore"):
            quartiles = [np.quantile(samples[cell], [0.25, 0.5, 0.75]) for cell in drawn]
        low, middle, high = np.reshape(quartiles, (-1, 3)).T
        x = [position[cell] + shift for cell in drawn]
        aside = 0.1 * gap / (len(groups) if setting else 1)
        for runs, centre in zip(map(samples.__getitem__, drawn), x, strict=True):
            beside = centre + aside * np.linspace(0.8, 2, len(runs))
            ax.scatter(beside, runs, s=10, color=style["color"], alpha=0.5, linewidths=0)
        ax.vlines(x, low, high, color=style["color"], linewidth=1.5)
        handles += ax.plot(x, middle, **(style if numeric else {**style, "linestyle": "none"}))
        places |= {cell: (position[cell] + shift, style["color"]) for cell in drawn}
    _label_levels(ax, values, numeric)
    if setting:
        legend(ax, handles, list(groups))
    return places


def metric_against(
    ax: Axes,
    study: StudyResult,
    setting: str | None = None,
    level: Mapping[str, Any] | None = None,
    *,
    generation: int | None = None,
    column: str = "metric",
    log: bool | None = None,
) -> Axes:
    """Draw runs, medians and quartiles against a varied setting or, without one, the series.

    `level` fixes the other varied settings; those left out stand at their first level. Stars mark
    a series that beats all the others there (Holm-corrected p below 0.05, 0.01, 0.001).
    """
    cells, samples = _line_of_cells(study, setting, level), study.samples(generation, column)
    places = _quartiles(ax, study, setting, {cell: samples[cell] for cell in cells})
    is_error = column == "metric" and study.metric.sign < 0
    scale_y(ax, np.concatenate([samples[cell] for cell in cells]), log, is_error)
    if column == "metric":
        _mark_winners(ax, study, places, _wins(study, study.compare(generation)))
    tidy(ax, setting or "", study.metric.label if column == "metric" else column.replace("_", " "))
    return ax


def ratio_against(
    ax: Axes,
    study: StudyResult,
    baseline: str,
    setting: str | None = None,
    level: Mapping[str, Any] | None = None,
) -> Axes:
    """As `metric_against`, for each champion's metric over that of the series `baseline`.

    Runs are paired by their seed, and so by their instance. A pair without a finite ratio is
    left out.
    """
    if baseline not in study.series:
        raise unknown("baseline", baseline, study.series)
    cells = {index: study.cells[index] for index in _line_of_cells(study, setting, level)}
    metrics = study.results["metric"].to_numpy(float).reshape(len(study.cells), -1)
    bases = {repr(c["level"]): metrics[i] for i, c in cells.items() if c["series"] == baseline}
    with np.errstate(invalid="ignore", divide="ignore"):
        ratios = {
            index: metrics[index] / bases[repr(cell["level"])]
            for index, cell in cells.items()
            if cell["series"] != baseline
        }
    _quartiles(ax, study, setting, {cell: own[np.isfinite(own)] for cell, own in ratios.items()})
    ax.axhline(1, color="0.35", linestyle=":", linewidth=1)
    tidy(ax, setting or "", f"{study.metric.name}, as a ratio to {baseline}")
    return ax
