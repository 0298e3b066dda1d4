"""Picking and colouring the cells of a study."""

from collections.abc import Mapping
from typing import Any

from hybridneat.plugins.errors import unknown
from hybridneat.runners.plots.style import colour_of
from hybridneat.runners.studies.result import StudyResult


def cells_at(study: StudyResult, level: Mapping[str, Any]) -> list[int]:
    if strange := level.keys() - {*study.factors}:
        raise unknown("varied setting", min(strange), study.factors)
    cells = [i for i, cell in enumerate(study.cells) if level.items() <= cell["level"].items()]
    if not cells:
        raise unknown("level", dict(level), {str(cell["level"]) for cell in study.cells})
    return cells


def cell_colour(study: StudyResult, cell: int) -> str:
    return colour_of(study.cells[cell]["algorithm"], study.cells[cell]["colour"])
