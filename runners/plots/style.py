"""The look that all figures share. Colours are safe for colour-blind readers."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

POSITIVE, NEGATIVE, DIVERGING = "#B2182B", "#2166AC", "RdBu_r"
_SPARE = ("#332288", "#882255", "#999933", "#AA4499", "#44AA99")  # Paul Tol's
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
    """Return line styles for these colours. Lines of one colour differ in shade and dashes."""
    found = []
    for index, colour in enumerate(colours):
        place, shared = colours[:index].count(colour), colours.count(colour)
        shade = 0.0 if shared == 1 else place / (shared - 1) - 0.55
        rgb = np.array(to_rgb(colour))
        rgb = rgb + abs(shade) * ((shade > 0) - rgb)
        marker = _MARKERS[index % len(_MARKERS)]
        found.append({"color": tuple(rgb), "linestyle": _DASHES[place % 4], "marker": marker})
    return found


def tidy(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.set(xlabel=text(xlabel), ylabel=text(ylabel))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.25)


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Add a legend, unless it would bury the figure. Unframed, its markers pass for data."""
    if 0 < len(handles) <= 12:
        ax.legend(handles, [text(label, 40) for label in labels], fontsize="small")
