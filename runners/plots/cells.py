"""Picking and colouring the cells of a study."""

from collections.abc import Mapping, Sequence
from typing import Any

from hybridneat.plugins.errors import unknown
from hybridneat.runners.plots.style import colour_of, styles
from hybridneat.runners.studies.result import StudyResult


def cells_at(study: StudyResult, level: Mapping[str, Any]) -> list[int]:
    if strange := level.keys() - {*study.factors}:
        raise unknown("varied setting", min(strange), study.factors)
    cells = [i for i, cell in enumerate(study.cells) if level.items() <= cell["level"].items()]
    if not cells:
        raise unknown("level", dict(level), {str(cell["level"]) for cell in study.cells})
    return cells


def series_styles(study: StudyResult) -> dict[str, dict[str, Any]]:
    """Return each series' style, which is the same in every figure of the study."""
    colours = {cell["series"]: colour_of(cell["algorithm"], cell["colour"]) for cell in study.cells}
    return dict(zip(colours, styles([*colours.values()]), strict=True))


def cell_styles(study: StudyResult, cells: Sequence[int]) -> list[dict[str, Any]]:
    """Return their series' styles or, where a series has several of them, a style for each."""
    known = series_styles(study)
    own = [known[study.cells[cell]["series"]] for cell in cells]
    return own if len({*map(id, own)}) == len(own) else styles([style["color"] for style in own])
