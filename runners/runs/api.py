"""`run`: the one entry point that starts, resumes or extends a run."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hybridneat.plugins import SettingError, Substrate
from hybridneat.runners.runs.driver import Controls, execute
from hybridneat.runners.runs.resolve import make_plan
from hybridneat.runners.runs.result import Result
from hybridneat.runners.store.run_folder import RunFolder


class Generation(dict[str, Any]):
    """A row of the history, whose columns also read as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def run(
    problem: Any,
    algorithm: Any = "hybrid",
    *,
    out: str | os.PathLike[str] | None = None,
    callback: Callable[[Generation], object] | None = None,
    substrate: Substrate | None = None,
    start: Any = None,
    toolbox: Any = None,
    reporters: Sequence[Any] = (),
    **settings: Any,
) -> Result:
    """Evolve networks for a problem.

    Args:
        problem: a Problem or its class, a registered name, `file.py:Class`, `module:Class`, or a
            function of a network together with `substrate`.
        algorithm: a registered name, an Algorithm, or a list of Phase objects.
        out: a folder for the result and its checkpoints. The same call resumes what it holds, and
            a larger `generations` extends it.
        callback: gets each generation's row of the history. Returning True stops the run.
        start: the first population: neat-python's for a CPPN phase, DEAP's for a direct one.
        toolbox: a DEAP toolbox whose `select`, `mate` and `mutate` the direct phase uses.
        reporters: neat-python reporters for the phases that run in a neat.Population.
        settings: `population`, `generations`, `switch`, `seed`, `target`, `workers`,
            `time_budget`, `progress`, and any other that `hybridneat list` shows. One that is left
            out, or None, takes the problem's default.

    Raises:
        SettingError, FolderError: before any work is done.
        EvaluationError, KeyboardInterrupt: after the completed generations are saved to `out`.
    """
    if callback is not None and not callable(callback):
        raise SettingError("`callback` must be a function of one generation's row.")
    if toolbox is not None and not any(hasattr(toolbox, n) for n in ("select", "mate", "mutate")):
        raise SettingError("The toolbox has no select, mate or mutate: register one of them.")
    optional = {*Controls.declared(), "population", "generations", "switch", "seed"}
    given = {k: value for k, value in settings.items() if not (value is None and k in optional)}
    controls = Controls(**{name: given.pop(name) for name in Controls.declared().keys() & given})
    folder = None if out is None else Path(out).expanduser()
    record = (folder and RunFolder(folder).record()) or {}
    # A rule given as an object is stored as a description, and has to be given again.
    stored = {k: record[k] for k in ("seed", "switch") if isinstance(record.get(k), int | str)}
    hooks = {name: hook for name, hook in (("toolbox", toolbox), ("reporters", reporters)) if hook}
    plan = make_plan(
        problem, algorithm, given, substrate=substrate, start=start, hooks=hooks, stored=stored
    )

    def watch(_: object, row: dict[str, Any]) -> bool:
        answer = callback and callback(Generation(row))
        return isinstance(answer, bool | np.bool_) and bool(answer)

    return execute(plan, folder, controls, watch=watch)
