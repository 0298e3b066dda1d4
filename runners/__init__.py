"""Running, storing and reporting: `run` for one run, `Study` for many, `load` to read either back.

`run` returns a `Result` with its `Champion`, as does `Optimizer`, for a caller who owns the
loop. `Study.run` returns a `StudyResult`. The modules `plots`, `statistics` and `analyses` hold the
functions behind `write_report`.

Imports run one way: `cli`, then `studies.study`, `reports`, `plots`, `studies`, `runs`, `store`.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hybridneat.runners.loading import load
    from hybridneat.runners.reports.report import write_report
    from hybridneat.runners.runs.api import run
    from hybridneat.runners.runs.optimizer import Optimizer
    from hybridneat.runners.runs.result import Result
    from hybridneat.runners.store.snapshot import Champion
    from hybridneat.runners.studies.result import StudyResult
    from hybridneat.runners.studies.study import Study

__all__ = ["Champion", "Optimizer", "Result", "Study", "StudyResult", "load", "run", "write_report"]

# Imported on first use, so that the command's --help does not wait for numba and pandas.
_HOMES = {
    "Champion": "store.snapshot",
    "Optimizer": "runs.optimizer",
    "Result": "runs.result",
    "Study": "studies.study",
    "StudyResult": "studies.result",
    "load": "loading",
    "run": "runs.api",
    "write_report": "reports.report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
