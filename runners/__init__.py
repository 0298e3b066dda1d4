"""Running, storing and reporting: `run` for one run, `Study` for many, `load` to read either back.

`run` returns a `Result` with its `Champion`; `Study.run` returns a `StudyResult`. The modules
`plots`, `statistics` and `analyses` hold the functions behind `write_report`.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hybridneat.runners.loading import load
    from hybridneat.runners.report import write_report
    from hybridneat.runners.result import Champion, Result
    from hybridneat.runners.single import run
    from hybridneat.runners.study import Study
    from hybridneat.runners.study_result import StudyResult

__all__ = ["Champion", "Result", "Study", "StudyResult", "load", "run", "write_report"]

# Imported on first use, so that the command's --help does not wait for numba and pandas.
_HOMES = {
    "Champion": "result",
    "Result": "result",
    "Study": "study",
    "StudyResult": "study_result",
    "load": "loading",
    "run": "single",
    "write_report": "report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
