"""What run.json says about a run."""

from typing import Any

from hybridneat.plugins.problem import overrides
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.store.description import plain
from hybridneat.runners.store.files import FORMAT
from hybridneat.runners.store.fingerprint import Parts, Walk, settled
from hybridneat.runners.store.run_folder import FACTS
from hybridneat.runners.store.snapshot import HISTORY_COLUMNS, STEPS, Snapshot
from hybridneat.runners.store.versions import packages_of, provider, versions


def _walk(plan: Plan, known: dict[Any, Any] | None) -> Walk:
    return Walk(filter(provider, packages_of(plan.plugins)), known)


def fingerprint(plan: Plan, known: dict[Any, Any] | None = None) -> Parts:
    """Return the hashes of the user's code and data that a plan's results depend on."""
    walk = _walk(plan, known)
    walk.problem(plan.problem)
    for name, operator in (plan.operators or {}).items():
        walk.visit(name, operator)
    for name, function in plan.functions.items():
        walk.own(name, function)
    for stage in plan.stages:
        for plugin in stage.plugins:
            walk.own(stage.name, plugin)
        tables = stage.settings, stage.search_settings, stage.rule.settings if stage.rule else {}
        walk.visit(stage.name, tables, described=True)
    return walk.parts()


def analysis_fingerprint(plan: Plan, known: dict[Any, Any] | None = None) -> Parts:
    """As `fingerprint`, for the findings of the problem's `analyse`."""
    walk = _walk(plan, known)
    walk.problem(plan.problem, methods=["analyse"])
    return walk.parts()


class Recorder:
    """Makes the records of one run.

    Args:
        parts: the plan's fingerprint, if the run is to be stored.
        earlier: the record of the run that this one goes on from.
    """

    def __init__(
        self, plan: Plan, parts: Parts | None = None, earlier: dict[str, Any] | None = None
    ) -> None:
        self.plan, self.parts = plan, parts
        self._before = fingerprint(plan) if parts is not None else {}
        self._saves = 0
        self.earlier_versions: list[dict[str, str]] = []
        if earlier and earlier["generations_done"]:
            used = [*earlier["earlier_versions"], earlier["versions"]]
            self.earlier_versions = [one for one in used if one != versions()]
            restless = [name for name, part in (earlier["fingerprint"] or {}).items() if not part]
            self.parts = (parts or {}) | dict.fromkeys(restless)

    def record(self, snapshot: Snapshot, status: str) -> dict[str, Any]:
        plan, (state, history) = self.plan, snapshot
        self._saves += bool(state.generation)
        if (
            self.parts is not None
            and state.generation
            and (status != "running" or self._saves <= 2)
        ):
            self.parts = settled(self.parts, self._before, fingerprint(plan))
        champion: dict[str, Any] = {}
        counted = STEPS in history and isinstance(history[STEPS][0], int)  # observations are floats
        if state.champion is not None:
            champion = {name: getattr(state.champion, name) for name in FACTS}
            if state.standing.confirmed is not None:
                champion["metric"] = state.standing.confirmed
            own = (name for name in history if name not in HISTORY_COLUMNS + (STEPS,) * counted)
            champion["observed"] = {name: history[name][state.champion.generation] for name in own}
        last = state.generation - 1
        outcome = {
            "generations": plan.settings.generations,
            "switch": plan.settings.switch,
            "target": plan.settings.target,
            "metric": plan.problem.metric._asdict(),
            "generations_done": state.generation,
            "evaluations": history["evaluations"][last] if champion else 0,
            "steps": history[STEPS][last] if counted else None,
            "own_export": overrides(plan.problem, "to_onnx"),
            "switches": state.switches,
            "seconds": round(state.seconds, 4),
            "clock": {name: array.tolist() for name, array in state.clock.items()},
            "champion": champion,
            "final_metric": history["metric"][last] if champion else None,
            "versions": versions(),
            "earlier_versions": self.earlier_versions,
            "first_scores": state.first_scores,
            "fingerprint": self.parts,
            "checksums": {},
        }
        return {"format": FORMAT, "status": status, **plan.description, **plain(outcome)}
