"""Figures of a run's Pareto front and of its archive."""

import numpy as np
from matplotlib.axes import Axes

from hybridneat.plugins import SettingError
from hybridneat.runners.plots.style import NEGATIVE, tidy
from hybridneat.runners.runs.result import Result


def _check_axes(axes: tuple[int, int], count: int, what: str) -> None:
    if len({*axes} & {*range(count)}) < 2:
        raise SettingError(f"Choose two different {what} among the run's {count}, from 0.")


def pareto_front(ax: Axes, result: Result, objectives: tuple[int, int] = (0, 1)) -> Axes:
    """Draw the front's networks by two of their objectives."""
    values = result.front.objectives
    _check_axes(objectives, count := values.shape[1], "objectives")
    names = [f"objective {index}" for index in range(count)]
    if result.record.get("link_objective"):
        names[-1] = "part of all link length, negated"
        names[0] = "score" if np.array_equal(values[:, 0], result.front.scores) else names[0]
    x, y = values[np.argsort(values[:, objectives[0]])][:, objectives].T
    if count == 2:  # all that lies below the steps is dominated
        ax.step(x, y, where="pre", color=NEGATIVE, alpha=0.4, linewidth=1)
    ax.scatter(x, y, color=NEGATIVE, s=18, zorder=3)
    tidy(ax, *(names[index] for index in objectives))
    return ax


def archive_map(ax: Axes, result: Result, descriptors: tuple[int, int] = (0, 1)) -> Axes:
    """Draw the best score in each cell of two descriptors, whatever the others. Grey is empty."""
    archive, (across, up) = result.archive, descriptors
    grid, ranges = archive.grid(), archive.ranges
    if is_a_line := grid.ndim == 1:
        grid, ranges = grid[:, None], np.vstack([ranges, (0, 1)])
    _check_axes(descriptors, grid.ndim, "descriptors")
    planes = np.moveaxis(grid, (up, across), (0, 1))
    best = np.fmax.reduce(planes.reshape(*planes.shape[:2], -1), axis=2)
    edges = (np.linspace(ranges[n, 0], ranges[n, 1], grid.shape[n] + 1) for n in descriptors)
    ax.figure.colorbar(ax.pcolormesh(*edges, best), ax=ax, label="best score")
    ax.set(xlabel=f"descriptor {across}", ylabel=f"descriptor {up}", facecolor="0.9")
    ax.yaxis.set_visible(not is_a_line)
    return ax
