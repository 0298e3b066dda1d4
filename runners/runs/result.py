"""What a run gives back."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from hybridneat.plugins import (
    Encoding,
    FolderError,
    Metric,
    Problem,
    SettingError,
    Substrate,
    register,
)
from hybridneat.plugins.errors import unknown
from hybridneat.plugins.evaluation import Numbers
from hybridneat.plugins.problem import with_defaults
from hybridneat.plugins.runtime.scoring import measure
from hybridneat.plugins.search import Memory, part_of
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.store.description import substrate_digest
from hybridneat.runners.store.elites import Archive, Front, unpack
from hybridneat.runners.store.files import replacing
from hybridneat.runners.store.run_folder import STUDY_RECORD, RunFolder
from hybridneat.runners.store.snapshot import HISTORY_COLUMNS, Champion


@dataclass(frozen=True, eq=False)
class Result:
    """One run.

    Attributes:
        history: a row a generation.
        champion: the best of the whole run or, where the goal changes, since it last did.
        before_switch: the champion as it stood at the latest switch, if there was one.
        record: what `run.json` holds: every resolved setting, the status and the versions.
        folder: where it is stored, if it is.
    """

    history: pd.DataFrame
    champion: Champion
    before_switch: Champion | None
    record: dict[str, Any]
    _further: Memory
    folder: Path | None = None
    _plan: Plan | None = None

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Read a run's folder, finished or not. Raises FolderError."""
        path = Path(folder).expanduser()
        if (path / STUDY_RECORD).exists():
            raise FolderError(f"{path} holds a study. For one run, use load(...).best_run().")
        return cls(*RunFolder(path).read(), path)

    @property
    def seed(self) -> int:
        return self.record["seed"]

    @property
    def status(self) -> str:
        """Why it ended: finished, target, time, stopped, interrupted, failed, or still running."""
        return self.record["status"]

    @property
    def metric(self) -> Metric:
        return Metric(**self.record["metric"])

    @property
    def switches(self) -> list[int]:
        """The first generation of each phase but the first."""
        return self.record["switches"]

    @property
    def observed(self) -> list[str]:
        """The history's columns that the problem has added."""
        return list(
            self.history.columns[len(HISTORY_COLUMNS) + (self.record.get("steps") is not None) :]
        )

    def spent(self, what: str) -> Numbers:
        """Return the "generation", "evaluations", "steps" or "seconds" by the end of each row."""
        if what == "seconds":  # it is noted now and then, and runs of format 1 have only the whole
            clock, rows = self.record.get("clock", {}), len(self.history)
            known = [0, *clock.get("generations", ()), rows]
            seconds = [0, *clock.get("seconds", ()), self.record["seconds"]]
            return np.interp(np.arange(1, rows + 1), known, seconds)
        kinds = [name for name in ("generation", "evaluations", "steps") if name in self.history]
        if what not in kinds:
            raise unknown("measure of effort", what, [*kinds, "seconds"])
        return self.history[what].to_numpy(float)

    @cached_property
    def substrate(self) -> Substrate:
        """The problem's substrate, also where the champion has grown a topology of its own."""
        if stored := part_of(self._further, "problem"):
            return Substrate.from_arrays(stored)
        return cast(Substrate, self.champion.network.substrate) or self.problem.substrate

    @cached_property
    def elites(self) -> Front | None:
        """Its front or its archive, if it has either."""
        return unpack(self._further)

    @property
    def front(self) -> Front:
        """The networks that no other beats in all objectives, best in the first one first."""
        if type(self.elites) is not Front:
            raise SettingError("Only a run whose latest search is 'nsga2' has a front.")
        return self.elites

    @property
    def archive(self) -> Archive:
        """The best network of each kind of behaviour."""
        if not isinstance(self.elites, Archive):
            raise SettingError("Only a run whose latest search is 'map-elites' has an archive.")
        return self.elites

    @property
    def problem(self) -> Problem:
        """The instance that the run met. After `load`, it must be registered or imported."""
        if self._plan is not None:
            return self._plan.problem.instance(self.seed)
        kind = register.problem.find(self.record["problem"])
        if not (isinstance(kind, type) and issubclass(kind, Problem)):
            raise SettingError(
                f"The problem {self.record['problem']} is not registered, and opening a result "
                "imports nothing. Pass it as problem=..., or on the command line with --problem."
            )
        problem = kind.from_settings(self.record["problem_settings"])
        if substrate_digest(problem) != self.record["substrate"]:
            raise SettingError(
                f"The stored settings do not give {self.record['problem']} the run's substrate. "
                "Pass the problem itself as problem=..."
            )
        return problem.instance(self.seed)

    def encoding_class(self, champion: Champion) -> type[Encoding]:
        """Return the class of the encoding in which a champion evolved."""
        if self._plan is not None:
            return self._plan.stages[champion.phase].encoding
        name = self.record["phases"][champion.phase]["encoding"]
        kind = register.encoding.find(name)
        if not (isinstance(kind, type) and issubclass(kind, Encoding)):
            raise SettingError(f"The encoding {name} is not registered: import it.")
        return kind

    def encoding(self, on: Problem | Substrate, champion: Champion | None = None) -> Encoding:
        """Return the encoding of a champion's phase, with the run's settings, for a problem."""
        champion = champion or self.champion
        settings = self.record["phases"][champion.phase]["settings"]
        if self._plan is not None:
            settings = self._plan.stages[champion.phase].settings
        substrate = on.substrate if isinstance(on, Problem) else on
        encoding = self.encoding_class(champion).from_settings(settings, substrate=substrate)
        if isinstance(on, Problem):
            encoding.meet(on)
        return encoding

    def _as_run(self, problem: Problem | None) -> Problem:
        """Return the run's problem, or one that stands in, with what the algorithm filled in."""
        if problem is None:
            return self.problem
        stored = self.record["problem_settings"]
        filled = problem.defaults_for(self.record["algorithm"])
        return with_defaults(problem, {n: stored[n] for n in stored.keys() & filled}).instance(
            self.seed
        )

    def retest(self, problem: Problem | None = None, **changes: Any) -> float:
        """Return the champion's metric on the same problem with some settings changed.

        A CPPN is drawn anew on the changed substrate. Direct genes fit only their own size.
        `problem` stands in for the run's own, with the run's seed.
        """
        changed = self._as_run(problem).with_settings(**changes)
        encoding = self.encoding(changed)
        try:
            networks = encoding.express(self.champion.genome)
        except SettingError as error:
            phase = self.record["phases"][self.champion.phase]["name"]
            raise SettingError(
                f"The champion comes from {phase!r}, whose genes do not fit the changed substrate. "
                f"Only a CPPN alone can be drawn at another resolution. ({error})"
            ) from error
        normaliser = self.champion.network.batch.topology.normaliser
        if normaliser and len(normaliser.mean) != networks.topology.inputs:
            raise SettingError("The champion normalises its inputs, so their number cannot change.")
        return measure(
            changed, networks.normalised(normaliser)[0], self.champion.generation
        ).scores.item()

    def export(self, path: str | os.PathLike[str], problem: Problem | None = None) -> Path:
        """Write the champion as an ONNX model, which needs nothing of ours. Returns its path.

        It takes float32 rows and gives the network's outputs or, for an environment, takes raw
        observations and gives actions. With memory, it also takes and gives a `state`, which
        starts as zeros. `problem` stands in for the run's own, if that is not registered.
        """
        file = Path(path).expanduser()
        if file.suffix != ".onnx":
            raise SettingError(f"{file} must end in .onnx. For plain arrays, use `to_arrays`.")
        wraps = self.record.get("own_export", self.record["problem"] in register.problem.names())
        model = (self._as_run(problem) if problem or wraps else Problem()).to_onnx(
            self.champion.network
        )
        with replacing(file) as stream:
            stream.write(model.SerializeToString())
        return file

    def __repr__(self) -> str:
        return (
            f"Result({self.record['algorithm']} on {self.record['problem']}, seed {self.seed}, "
            f"{len(self.history)} generations, {self.metric.name} {self.champion.metric:.4g})"
        )
