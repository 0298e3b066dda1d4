"""A run's folder. It holds JSON, CSV and plain arrays, so opening it never runs code."""

import json
import platform
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hybridneat.plugins import FolderError, Network, Substrate
from hybridneat.runners.runs.loop import History, State
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.runs.result import HISTORY_COLUMNS, Champion, Result
from hybridneat.runners.store.files import (
    FORMAT,
    as_text,
    read_record,
    replacing,
    write_csv,
    write_json,
)
from hybridneat.runners.store.fingerprint import differences, plain

RECORD, HISTORY, CHAMPION, CHECKPOINT = "run.json", "history.csv", "champion.npz", "checkpoint.npz"
STUDY_RECORD = "study.json"
Arrays = dict[str, NDArray[Any]]
_PACKAGES = (
    "hybridneat",
    "neat-python",
    "deap",
    "numpy",
    "numba",
    "scipy",
    "pybullet",
    "gymnasium",
)
_FACTS = ("metric", "score", "generation", "phase")

_PARSERS = {"phase": str, "generation": int, "population": int, "species": int, "evaluations": int}


def _real(text: str) -> float:
    return float(text or "nan")


@cache
def versions() -> dict[str, str]:
    found = (next(iter(metadata.distributions(name=name)), None) for name in _PACKAGES)
    installed = {name: d.version for name, d in zip(_PACKAGES, found, strict=True) if d}
    return {**installed, "python": platform.python_version(), "machine": platform.machine()}


def make_record(plan: Plan, state: State, history: History, status: str) -> dict[str, Any]:
    """Return what run.json holds."""
    champion: dict[str, Any] = {}
    if state.champion is not None:
        champion = {name: getattr(state.champion, name) for name in _FACTS}
        own = (name for name in history if name not in HISTORY_COLUMNS)
        champion["observed"] = {name: history[name][state.champion.generation] for name in own}
    outcome = {
        "generations": plan.settings.generations,
        "switch": plan.settings.switch,
        "target": plan.settings.target,
        "metric": plan.problem.metric._asdict(),
        "generations_done": state.generation,
        "switches": state.switches,
        "seconds": round(state.seconds, 4),
        "champion": champion,
        "final_metric": history["metric"][state.generation - 1] if champion else None,
        "versions": versions(),
    }
    return {"format": FORMAT, "status": status, **plan.description, **plain(outcome)}


def history_table(history: History, generations: int) -> pd.DataFrame:
    return pd.DataFrame({name: column[:generations] for name, column in history.items()})


def _nest(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def _part(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    start = f"{prefix}/"
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}


def _pack_champions(champion: Champion, before_switch: Champion | None) -> Arrays:
    def pack(one: Champion) -> Arrays:
        facts = np.array(json.dumps({name: getattr(one, name) for name in _FACTS}))
        grown = {} if one.network.substrate else _nest("network", one.network.to_arrays())
        return {"weights": one.weights, "facts": facts, **_nest("genome", one.genome), **grown}

    both = [champion, *filter(None, [before_switch])]
    substrate = next(filter(None, (one.network.substrate for one in both)), None)
    arrays = pack(champion) | _nest("before_switch", pack(before_switch) if before_switch else {})
    return arrays | _nest("substrate", substrate.to_arrays() if substrate else {})


def _unpack_champions(arrays: Mapping[str, NDArray[Any]]) -> tuple[Champion, Champion | None]:
    described = _part("substrate", arrays)
    substrate: Any = described and Substrate.from_arrays(described)

    def unpack(own: Mapping[str, NDArray[Any]]) -> Champion:
        grown = _part("network", own)
        network = Network.from_arrays(grown) if grown else substrate.network(own["weights"])
        return Champion(network, genome=_part("genome", own), **json.loads(str(own["facts"])))

    earlier = _part("before_switch", arrays)
    return unpack(arrays), unpack(earlier) if earlier else None


def _save(path: Path, arrays: Arrays) -> None:
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise FolderError(
            f"{path} is missing or damaged ({error}). Restore it, or run again in a new folder."
        ) from error


class RunFolder:
    """Reads and writes one run. The checkpoint is the one file that a resumed run relies on."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def record(self) -> dict[str, Any] | None:
        """Return the stored record, or None if there is no run here yet."""
        if (self.path / RECORD).exists():
            return read_record(self.path / RECORD)
        for name in (HISTORY, CHAMPION, CHECKPOINT, STUDY_RECORD):
            if (self.path / name).exists():
                raise FolderError(f"{self.path} holds {name} but no {RECORD}. Use another folder.")
        return None

    def check(self, plan: Plan) -> None:
        """Raise FolderError unless the plan may start or go on here."""
        record = self.record()
        if record is None or (record["status"] == "failed" and not record["generations_done"]):
            return  # nothing to lose, and the mended problem should not need a new folder
        stored = {name: record.get(name) for name in plan.description}
        changes = list(dict.fromkeys(differences(stored, plan.description)))
        if record["generations_done"] > plan.settings.generations:
            changes.append(f"it already has {record['generations_done']} generations")
        if changes:
            raise FolderError(
                f"{self.path} holds a run with other settings: {'; '.join(changes[:4])}. "
                "Repeat its settings to resume it, or use another folder."
            )

    def read_checkpoint(self) -> tuple[State, History]:
        """Return where the run stands: at the start, if it has saved nothing."""
        path = self.path / CHECKPOINT
        if not path.exists():
            return State(), {}
        with _reading(path), np.load(path, allow_pickle=False) as arrays:
            progress = json.loads(str(arrays["progress"]))
            scored, genomes, memory = (_part(n, arrays) for n in ("scored", "genomes", "memory"))
            state = State(
                progress["generation"],
                tuple(progress["switches"]),
                progress["seconds"],
                scored,
                genomes,
                memory,
                *_unpack_champions(_part("champion", arrays)),
            )
            return state, {name: a.tolist() for name, a in _part("history", arrays).items()}

    def write_checkpoint(self, state: State, history: History) -> None:
        assert state.champion is not None
        progress = {name: getattr(state, name) for name in ("generation", "switches", "seconds")}
        columns = {name: np.array(column[: state.generation]) for name, column in history.items()}
        arrays = _nest("history", columns) | {"progress": np.array(json.dumps(progress))}
        arrays |= _nest("champion", _pack_champions(state.champion, state.before_switch))
        for name in ("scored", "genomes", "memory"):
            arrays |= _nest(name, getattr(state, name))
        _save(self.path / CHECKPOINT, arrays)

    def write_record(self, record: dict[str, Any]) -> None:
        write_json(self.path / RECORD, record)

    def write_result(self, result: Result) -> None:
        """Write the record last: once it says that the run has ended, the other files agree."""
        write_csv(self.path / HISTORY, result.history)
        _save(self.path / CHAMPION, _pack_champions(result.champion, result.before_switch))
        self.write_record(result.record)

    def read_history(self, columns: list[str] | None = None) -> pd.DataFrame:
        with _reading(self.path / HISTORY):
            text = pd.read_csv(self.path / HISTORY, usecols=columns, dtype=object, na_filter=False)
            # Python's own float gives back every bit, which pandas's fast parser does not.
            return pd.DataFrame(
                {name: [*map(_PARSERS.get(name, _real), text[name].tolist())] for name in text}
            )

    def read_result(self) -> Result:
        record = self.record()
        if record is None:
            raise FolderError(f"{self.path} holds no run and no study: give the folder of one.")
        if record["status"] == "running" or not record["generations_done"]:
            state, history = self.read_checkpoint()
            if state.champion is None:
                raise FolderError(f"The run in {self.path} has not saved a generation yet.")
            record |= {"generations_done": state.generation, "switches": list(state.switches)}
            table = history_table(history, state.generation)
            return Result(table, state.champion, state.before_switch, record, self.path)
        table = self.read_history()
        with _reading(self.path / HISTORY):
            if len(table) != record["generations_done"]:
                raise ValueError(f"{len(table)} rows for {record['generations_done']} generations")
            names = {as_text(phase["name"]): phase["name"] for phase in record["phases"]}
            table["phase"] = [names[name] for name in table["phase"]]
        with _reading(self.path / CHAMPION), np.load(self.path / CHAMPION) as arrays:
            return Result(table, *_unpack_champions(arrays), record, self.path)
