"""MAP-Elites (Mouret and Clune 2015), on a grid archive of pyribs."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import PositiveInt

from hybridneat.encodings.searches.keeping import KeepingSearch
from hybridneat.plugins.errors import SettingError, import_extra
from hybridneat.plugins.evaluation import Numbers
from hybridneat.plugins.search import Elites
from hybridneat.plugins.settings import Listed, setting

_USUAL_CELLS, _MOST_CELLS = 1000, 10**6


class MapElitesSearch(KeepingSearch):
    """MAP-Elites: keeps the best network in each cell of a grid over the descriptors."""

    problem_defaults: ClassVar[Mapping[str, Any]] = {"descriptors": True}
    archive_shape: Annotated[list[PositiveInt], Listed] = setting(
        [], "Cells along each descriptor, or along all; about 1,000 in all by default."
    )
    descriptor_ranges: list[tuple[float, float]] = setting(
        [], "(low, high) for each descriptor, or one for all; by default 0 to 1."
    )

    def check_settings(self) -> None:
        self._ribs = import_extra("ribs.archives", "ribs")
        self._archive: Any = None
        if any(low >= high for low, high in self.descriptor_ranges):
            raise SettingError("Each of descriptor_ranges must be (low, high), with low < high.")

    def _new_archive(self, axes: int) -> Any:
        if not axes:
            raise SettingError(
                "The search 'map-elites' needs descriptors. Return "
                "Evaluation(score, descriptors=[...]) from the problem."
            )
        shape = self.archive_shape or [max(2, round(_USUAL_CELLS ** (1 / axes)))]
        ranges = self.descriptor_ranges or [(0.0, 1.0)]
        if not {len(shape), len(ranges)} <= {1, axes}:
            raise SettingError(
                f"The problem gives {axes} descriptors, so archive_shape and descriptor_ranges "
                f"need one entry or {axes}."
            )
        shape, ranges = shape * (axes // len(shape)), ranges * (axes // len(ranges))
        if np.prod(shape, dtype=float) > _MOST_CELLS:
            raise SettingError(f"An archive of {shape} has more than {_MOST_CELLS:,} cells.")
        return self._ribs.GridArchive(solution_dim=1, dims=shape, ranges=ranges)

    def _within(self, descriptors: Numbers, archive: Any) -> Numbers:
        """Beyond a range that was chosen, the cell at the edge counts."""
        within = np.clip(descriptors, archive.lower_bounds, archive.upper_bounds)
        if not self.descriptor_ranges and (within != descriptors).any():
            raise SettingError(
                f"The descriptors run from {descriptors.min():.3g} to {descriptors.max():.3g}, "
                "and the archive from 0 to 1. Set descriptor_ranges, as in [(-1, 1)]."
            )
        return within

    def admit(self, candidates: Elites) -> Elites | None:
        """The archive holds row numbers, since genomes may be of any kind and size."""
        if self._archive is None:
            self._archive = self._new_archive(candidates.descriptors.shape[1])
        archive, possible = self._archive, np.isfinite(candidates.scores)
        everyone = (candidates if possible.all() else candidates.take(possible)).after(self._elites)
        if not len(everyone.scores):
            return None
        archive.clear()
        rows = np.arange(len(everyone.scores))[:, None]
        archive.add(rows, everyone.scores, self._within(everyone.descriptors, archive))
        rows, index = archive.data(["solution", "index"], return_type="tuple")
        order, ranges = (
            index.argsort(),
            np.column_stack([archive.lower_bounds, archive.upper_bounds]),
        )
        grid = {"cells": archive.int_to_grid_index(index[order]), "shape": archive.dims}
        return everyone.take(rows[order, 0].astype(int), ranges=ranges, **grid)
