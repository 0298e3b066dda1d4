"""`Study`: algorithms x varied settings x runs, from a definition to a report."""

import os
from concurrent.futures import Executor
from pathlib import Path

from hybridneat.runners.studies.definition import Definition
from hybridneat.runners.studies.dispatch import conduct, estimate
from hybridneat.runners.studies.result import StudyResult


class Study(Definition):
    """A comparison. Its keyword arguments are the keys of a study file; see also `from_file`.

    All of it is checked at once, and a mistake raises SettingError.
    """

    def run(
        self,
        out: str | os.PathLike[str],
        *,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: bool = False,
        report: bool = True,
    ) -> StudyResult:
        """Compute the runs that `out` lacks, then write its tables and report.

        Args:
            workers: local processes, by default one for each core.
            executor: any concurrent.futures executor, to use instead. It needs no shared disk.
            report: whether to draw the figures and write report.html.

        A failing run does not raise: it is listed in the result's `failures`.
        """
        return conduct(self, Path(out).expanduser(), workers, executor, progress, report)

    def estimate(self, out: str | os.PathLike[str] | None = None) -> tuple[int, float]:
        """Return how many runs `out` lacks, and their CPU seconds as timed on a few generations."""
        return estimate(self, None if out is None else Path(out).expanduser())
