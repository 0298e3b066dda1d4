"""`run`: the one entry point that starts, resumes or extends a run."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hybridneat.plugins import Algorithm, Phase, Problem, SettingError, Substrate, SwitchRule
from hybridneat.plugins.runtime.pools import pack
from hybridneat.runners.progress import Progress
from hybridneat.runners.runs.driver import Controls, Session, resumption
from hybridneat.runners.runs.plan import Plan, RunSettings
from hybridneat.runners.runs.records import Recorder, fingerprint
from hybridneat.runners.runs.rehearsal import rehearse
from hybridneat.runners.runs.resolve import make_plan
from hybridneat.runners.runs.result import Result
from hybridneat.runners.runs.resuming import check_behaviour, check_folder
from hybridneat.runners.runs.signals import interruptible
from hybridneat.runners.store.files import locked
from hybridneat.runners.store.run_folder import CHECKPOINT, RunFolder
from hybridneat.runners.store.snapshot import Snapshot

Folder = str | os.PathLike[str]
AnyAlgorithm = str | Algorithm | Sequence[Phase]
Switch = int | str | SwitchRule | type[SwitchRule]


class Generation(dict[str, Any]):
    """A row of the history, whose columns also read as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def prepare(
    problem: Any,
    algorithm: AnyAlgorithm | None,
    settings: Mapping[str, Any],
    out: Folder | None,
    start: Any,
    hooks: Mapping[str, Any],
    substrate: Substrate | None = None,
) -> tuple[Plan, Controls, RunFolder | None]:
    """Check the arguments that `run` and `Optimizer` share. Raises SettingError or FolderError."""
    hooks = {name: hook for name, hook in hooks.items() if hook}
    operators = ("select", "mate", "mutate")
    if "toolbox" in hooks and not any(hasattr(hooks["toolbox"], name) for name in operators):
        raise SettingError("The toolbox has no select, mate or mutate: register one of them.")
    optional = {*Controls.declared(), *RunSettings.declared()}
    given = {k: value for k, value in settings.items() if not (value is None and k in optional)}
    controls = Controls(**{name: given.pop(name) for name in Controls.declared().keys() & given})
    folder = None if out is None else RunFolder(Path(out).expanduser())
    record = (folder and folder.record()) or {}
    # A rule given as an object is stored as a description, and has to be given again.
    stored = {
        k: record[k]
        for k in ("algorithm", "seed", "switch")
        if isinstance(record.get(k), int | str)
    }
    if isinstance(start, str | os.PathLike):
        start = Result.load(start)
    plan = make_plan(
        problem, algorithm, given, substrate=substrate, start=start, hooks=hooks, stored=stored
    )
    with Progress(controls.progress, "generation", 0), interruptible():
        rehearse(plan)
    return plan, controls, folder


def run(
    problem: Problem | type[Problem] | str | Callable[..., Any],
    algorithm: AnyAlgorithm | None = None,
    *,
    population: int | None = None,
    generations: int | None = None,
    switch: Switch | None = None,
    seed: int | None = None,
    target: float | None = None,
    out: Folder | None = None,
    start: Any = None,
    substrate: Substrate | None = None,
    callback: Callable[[Generation], object] | None = None,
    workers: int | None = None,
    threads: int | None = None,
    time_budget: float | None = None,
    progress: bool = False,
    toolbox: Any = None,
    reporters: Sequence[Any] = (),
    **settings: Any,
) -> Result:
    """Evolve networks for a problem.

    Args:
        problem: a Problem or its class, a registered name, `file.py:Class`, `module:Class`, or a
            function of a network together with `substrate`.
        algorithm: a registered name, an Algorithm, or a list of Phase objects. By default it is
            "recommended", but "hybrid" on the papers' problems or with a `switch`.
        population, generations: by default the problem's, or else 150 and 200.
        switch: the generation that starts the next phase, or a rule such as "auto".
        seed: fixes the problem's instance and the search. By default one is drawn.
        target: a metric at which to stop, once the champion has it.
        out: a folder for the result and its checkpoints. The same call resumes what it holds, and
            a larger `generations` extends it.
        start: a Result or a run's folder, to go on from its champion; or the first population:
            neat-python's for a CPPN phase, DEAP's for a direct one.
        callback: gets each generation's row of the history. Returning True stops the run.
        workers: processes that share the scoring, for as long as that is faster.
        threads: threads that share the compiled work where it pays. By default, up to 8 cores.
        time_budget: seconds after which to stop.
        progress: whether to show it on standard error.
        toolbox: a DEAP toolbox whose `select`, `mate` and `mutate` the direct phase uses.
        reporters: neat-python reporters for the phases with graph genomes.
        settings: any other that `hybridneat list` shows, such as the problem's own.

    Raises:
        SettingError, FolderError: before any work is done.
        EvaluationError, KeyboardInterrupt: after the completed generations are saved to `out`.
            SIGTERM saves them too, and then raises SystemExit.
    """
    if callback is not None and not callable(callback):
        raise SettingError("`callback` must be a function of one generation's row.")
    settings |= {
        "population": population,
        "generations": generations,
        "switch": switch,
        "seed": seed,
    }
    settings |= {
        "target": target,
        "workers": workers,
        "threads": threads,
        "time_budget": time_budget,
        "progress": progress,
    }
    hooks = {"toolbox": toolbox, "reporters": reporters}
    plan, controls, folder = prepare(problem, algorithm, settings, out, start, hooks, substrate)
    if controls.workers > 1 or controls.evaluation_seconds:
        pack(plan.problem)

    def watch(_: Snapshot, row: dict[str, Any]) -> bool:
        answer = callback and callback(Generation(row))
        return isinstance(answer, bool | np.bool_) and bool(answer)

    if folder is None:
        session = Session(Recorder(plan), Snapshot.empty(), controls, None)
        session.carry_out(watch)
        return session.result()
    return _run_in(folder, plan, controls, watch)


def _run_in(folder: RunFolder, plan: Plan, controls: Controls, watch: Any) -> Result:
    parts = fingerprint(plan)
    check_folder(folder, plan, parts, controls.unchanged)  # before the lock file is made
    with locked(folder.path):
        check_folder(folder, plan, parts, controls.unchanged)
        record = folder.record()
        recorder = Recorder(plan, parts, record)
        has_checkpoint = (folder.path / CHECKPOINT).exists()
        if folder.holds_generations():
            with Progress(controls.progress, "generation", 0), interruptible():
                check_behaviour(folder, plan, controls)
        new_target = record is not None and record["target"] != plan.settings.target
        if record and not new_target and _is_complete(record, plan) and not has_checkpoint:
            return Result(*folder.read(), folder.path, plan)
        session = Session(recorder, resumption(folder, plan), controls, folder)
        folder.write_record(recorder.record(session.snapshot, "running"))
        session.carry_out(watch, new_target=new_target)
        return session.result()


def _is_complete(record: Mapping[str, Any], plan: Plan) -> bool:
    return record["status"] == "target" or record["generations_done"] == plan.settings.generations
