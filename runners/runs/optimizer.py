"""`Optimizer`: ask and tell, for a simulator that owns the loop."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from hybridneat.plugins import FolderError, Networks, Problem, SettingError, Substrate
from hybridneat.plugins.evaluation import tabulate
from hybridneat.plugins.problem import Batch
from hybridneat.plugins.runtime.scoring import Scored
from hybridneat.runners.runs.api import AnyAlgorithm, Folder, Generation, Switch, prepare
from hybridneat.runners.runs.driver import Controls, Session, resumption
from hybridneat.runners.runs.loop import Evolution, ending
from hybridneat.runners.runs.records import Recorder, fingerprint
from hybridneat.runners.runs.result import Result
from hybridneat.runners.runs.resuming import check_folder
from hybridneat.runners.store.files import locked
from hybridneat.runners.store.run_folder import RECORD
from hybridneat.runners.store.snapshot import Snapshot


class Told(Problem):
    """Stands for a problem whose scores the caller computes."""

    def __init__(self, substrate: Substrate) -> None:
        self.substrate = substrate

    def evaluate_batch(self, networks: Networks, rng: np.random.Generator) -> Batch:
        raise SettingError(
            "This run was told its scores. To test it, pass a Problem as problem=..."
        )


class Optimizer:
    """Evolves networks whose scores you compute: `ask` for a generation, and `tell` how it did.

    >>> optimizer = Optimizer(Substrate.grids(3, 2), population=20, generations=10, seed=1)
    >>> while not optimizer.done:
    ...     networks = optimizer.ask()
    ...     row = optimizer.tell(networks.activate([1, 0, -1])[:, 0])
    >>> len(optimizer.result.history)
    10

    For the same scores, it gives the history of `run`, whose arguments these are. With `out`, it
    saves every generation, or every `checkpoint_seconds`, and the same call resumes.

    Args:
        noisy: whether the same network can get another score. The champion is then the latest
            generation's best, since the highest score of all would be the luckiest. It is also
            taken to be so once a network that was kept unchanged is told a new score.
    """

    def __init__(
        self,
        substrate: Substrate,
        algorithm: AnyAlgorithm | None = None,
        *,
        population: int | None = None,
        generations: int | None = None,
        switch: Switch | None = None,
        seed: int | None = None,
        target: float | None = None,
        out: Folder | None = None,
        start: Any = None,
        noisy: bool = False,
        checkpoint_seconds: float = 0.0,
        toolbox: Any = None,
        reporters: Sequence[Any] = (),
        **settings: Any,
    ) -> None:
        if not isinstance(substrate, Substrate):
            raise SettingError(
                f"Optimizer takes a Substrate, such as problem.substrate, not {substrate!r:.60}."
            )
        if idle := settings.keys() & Controls.declared().keys() - {"unchanged", "threads"}:
            raise SettingError(f"{min(idle)!r} is for `run`. With an Optimizer, the loop is yours.")
        settings |= {
            "population": population,
            "generations": generations,
            "switch": switch,
            "seed": seed,
        }
        settings |= {"target": target, "checkpoint_seconds": checkpoint_seconds}
        hooks = {"toolbox": toolbox, "reporters": reporters}
        plan, controls, folder = prepare(Told(substrate), algorithm, settings, out, start, hooks)
        self._session = Session(Recorder(plan), Snapshot.empty(), controls, None)
        record = None
        if folder:
            parts = fingerprint(plan)
            check_folder(folder, plan, parts, controls.unchanged)
            with locked(folder.path):
                record, snapshot = folder.record(), resumption(folder, plan)
                self._session = Session(Recorder(plan, parts, record), snapshot, controls, folder)
                if not folder.holds_generations():
                    self._session.save("running")
                self._written = (folder.path / RECORD).read_bytes()
        state, history = self._session.snapshot
        state = replace(
            state, standing=state.standing._replace(noisy=noisy or state.standing.noisy)
        )
        self._evolution = Evolution(plan, Snapshot(state, history))
        if record and record["target"] != plan.settings.target:
            self._evolution.judge_new_target()
        self._session.snapshot = self._evolution.snapshot

    @property
    def generation(self) -> int:
        """The generation that `ask` gives next, which is also the number that have been told."""
        return self._session.snapshot.state.generation

    @property
    def done(self) -> bool:
        """Whether it has had its `generations`, or reached its `target`."""
        return self._status != "running"

    @property
    def _status(self) -> str:
        return ending(self._session.plan, self._session.snapshot.state) or "running"

    def ask(self) -> Networks:
        """Return the next generation's networks. Until `tell`, it returns the same ones again."""
        if self.done:
            raise SettingError(
                f"The run has ended, after {self.generation} generations. Loop `while not "
                "optimizer.done`, or give it more `generations`."
            )
        with self._session.controls.threading():
            return self._evolution.ask()

    def tell(self, scores: Batch) -> Generation:
        """Take a score for each network, or Evaluations. Returns the row of the history.

        Higher is better, and -inf is worst. After an EvaluationError, it can be called again.
        """
        if self._evolution.asked is None:
            raise SettingError("No networks are waiting for scores: call `ask` before each `tell`.")
        evaluations = tabulate("The caller of tell", scores, len(self._evolution.asked.networks))
        with self._session.controls.threading():
            row = self._evolution.tell(Scored(evaluations))
        self._session.snapshot = self._evolution.snapshot
        if self.done or self._session.checkpoint_is_due:
            self.save()
        return Generation(row)

    def save(self) -> None:
        """Write the generations that have been told to `out`, if there is one."""
        with self._holding_folder():
            self._session.save(self._status)

    @contextmanager
    def _holding_folder(self) -> Iterator[None]:
        """Lock it only while writing, since nothing says when the caller has stopped."""
        if (folder := self._session.folder) is None:
            yield
            return
        with locked(folder.path):
            if (folder.path / RECORD).read_bytes() != self._written:
                raise FolderError(
                    f"Another run has written to {folder.path} meanwhile. Give each its own folder."
                )
            yield
            self._written = (folder.path / RECORD).read_bytes()

    @property
    def result(self) -> Result:
        """The run so far, as `run` would return it."""
        if not self.generation:
            raise SettingError("There is no result before the first `tell`.")
        self._session.record = self._session.recorder.record(self._session.snapshot, self._status)
        return self._session.result()
