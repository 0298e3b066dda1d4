"""The look that all figures share. Colours are safe for colour-blind readers."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

POSITIVE, NEGATIVE, DIVERGING = "#B2182B", "#2166AC", "RdBu_r"
_SPARE = ("#999933", "#AA4499", "#661100", "#6699CC", "#CC6677")  # Paul Tol's
_PALETTE = (
    "#D55E00",
    "#332288",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
    "#000000",
    "#009E73",
    *_SPARE[:3],
)
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "os^Dv<>PX"


def text(value: object, longest: int = 60) -> str:
    """Return a user's text as matplotlib will show it literally."""
    shown = " ".join(str(value).split())
    shown = shown if len(shown) <= longest else f"{shown[: longest - 1]}…"
    return shown.replace("$", r"\$")


def colour_of(algorithm: str, own: str | None) -> str:
    return own or _SPARE[zlib.crc32(algorithm.encode()) % len(_SPARE)]


def styles(colours: Sequence[str]) -> list[dict[str, Any]]:
    """Return line styles for these colours. Where one repeats, a spare one takes its place."""
    spare = [colour for colour in _PALETTE if colour not in colours] or [*_PALETTE]
    found: list[dict[str, Any]] = []
    repeats = 0
    for index, colour in enumerate(colours):
        dashes = "-"
        if colour in colours[:index]:
            colour, dashes = spare[repeats % len(spare)], _DASHES[repeats // len(spare) % 4]
            repeats += 1
        found.append(
            {"color": colour, "linestyle": dashes, "marker": _MARKERS[index % len(_MARKERS)]}
        )
    return found


def scale_y(ax: Axes, values: Any, log: bool | None, is_error: bool) -> None:
    """By default, an error that spans over two decades gets a logarithmic axis. It may hold 0."""
    finite = values[np.isfinite(values)]
    if not len(sizes := np.abs(finite[finite != 0])):
        return
    if log or (log is None and is_error and finite.min() >= 0 and sizes.max() > 100 * sizes.min()):
        if finite.min() > 0:
            ax.set_yscale("log")
        else:
            ax.set_yscale("symlog", linthresh=(least := 10 ** np.floor(np.log10(sizes.min()))))
            ax.set_ylim(bottom=-least / 4 if finite.min() == 0 else None)


def tidy(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.set(xlabel=text(xlabel), ylabel=text(ylabel))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.25)


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Add a legend beside the axes, where it hides nothing. A constrained layout makes room."""
    if handles:
        place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        shown = [text(label, 60) for label in labels]
        ax.legend(handles, shown, fontsize="small", ncols=-(-len(shown) // 16), **place)
