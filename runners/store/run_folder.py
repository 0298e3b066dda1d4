"""A run's folder. It holds JSON, CSV and plain arrays, so opening it never runs code."""

import io
import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hybridneat.plugins import FolderError, Network, Substrate
from hybridneat.plugins.networks.topology import Normaliser
from hybridneat.plugins.search import Memory
from hybridneat.runners.store import migrations
from hybridneat.runners.store.files import (
    as_text,
    read_record,
    reading,
    replacing,
    write_csv,
    write_json,
)
from hybridneat.runners.store.snapshot import ENDED, STEPS, Champion, Snapshot, Standing, State

RECORD, HISTORY, CHAMPION, CHECKPOINT = "run.json", "history.csv", "champion.npz", "checkpoint.npz"
STUDY_RECORD, FINDINGS, ERROR = "study.json", "findings.json", "error.txt"
Arrays = dict[str, NDArray[Any]]
FACTS = ("metric", "score", "generation", "phase", "objectives", "descriptors")
_ARRAYS_OF_A_STATE = ("scored", "genomes", "memory", "remembered", "inputs", "clock")
_PARSERS = {"phase": str, "generation": int, "population": int, "species": int, "evaluations": int}
_FIELDS = {
    **dict.fromkeys(("status", "problem", "algorithm", "substrate"), str),
    **dict.fromkeys(("seed", "population", "generations", "generations_done"), int),
    **dict.fromkeys(("problem_settings", "metric", "champion", "versions", "checksums"), dict),
    **dict.fromkeys(("phases", "switches", "first_scores", "earlier_versions"), list),
    **dict.fromkeys(("target", "seconds", "final_metric", "evaluations", "fingerprint"), object),
    "plugins": dict,
}


class Outcome(NamedTuple):
    """What a run has come to: all that a Result holds."""

    history: pd.DataFrame
    champion: Champion
    before_switch: Champion | None
    record: dict[str, Any]
    further: Memory  # any packed elites, and the problem's substrate if the champion has none

    @classmethod
    def of(cls, record: dict[str, Any], snapshot: Snapshot, further: Memory) -> Outcome:
        champion, confirmed = snapshot.state.champion, snapshot.state.standing.confirmed
        assert champion is not None
        champion = champion if confirmed is None else replace(champion, metric=confirmed)
        history = pd.DataFrame(snapshot.rows())
        return cls(history, champion, snapshot.state.before_switch, record, further)


def _real(text: str) -> float:
    return float(text or "nan")


def _nest(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def _part(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    start = f"{prefix}/"
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}


def _tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tuples(item) for key, item in value.items()}
    return tuple(value) if isinstance(value, list) else value


def _loads(text: NDArray[Any]) -> Any:
    return _tuples(json.loads(str(text)))


def _pack_champions(champion: Champion, before_switch: Champion | None) -> Arrays:
    def pack(one: Champion) -> Arrays:
        facts = np.array(json.dumps({name: getattr(one, name) for name in FACTS}))
        grown = {} if one.network.substrate else _nest("network", one.network.to_arrays())
        if normaliser := one.network.batch.topology.normaliser:
            grown |= _nest("normaliser", {k: np.array(v) for k, v in normaliser._asdict().items()})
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
        normaliser = Normaliser(**known) if (known := _part("normaliser", own)) else None  # type: ignore[arg-type]
        if grown:  # its arrays have the normalising among their nodes
            network = Network.from_arrays(grown)
            network.batch.topology = replace(network.batch.topology, normaliser=normaliser)
        else:
            network = substrate.networks(own["weights"][None]).normalised(normaliser)[0]
        return Champion(network, genome=_part("genome", own), **_loads(own["facts"]))

    earlier = _part("before_switch", arrays)
    return unpack(arrays), unpack(earlier) if earlier else None


def _save(path: Path, arrays: Arrays) -> None:
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


class RunFolder:
    """Reads and writes one run. The checkpoint is the one file that a resumed run relies on."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def record(self) -> dict[str, Any] | None:
        """Return the stored record in today's format, or None if there is no run here yet."""
        if (self.path / RECORD).exists():
            with reading(self.path / RECORD):
                record = migrations.run_record(read_record(self.path / RECORD))
                for name, kind in _FIELDS.items():
                    if not isinstance(record[name], kind):
                        raise ValueError(f"its {name} is {record[name]!r:.40}")
            return record
        for name in (HISTORY, CHAMPION, CHECKPOINT, STUDY_RECORD):
            if (self.path / name).exists():
                raise FolderError(f"{self.path} holds {name} but no {RECORD}. Use another folder.")
        return None

    def holds_generations(self) -> bool:
        """Whether any has been saved here."""
        return (self.path / CHECKPOINT).exists() or (self.path / HISTORY).exists()

    def ended_record(self) -> dict[str, Any] | None:
        """Return the record if the run has ended. Raises FolderError if its files are damaged."""
        record = self.record() if (self.path / RECORD).exists() else None
        if record is None or record["status"] not in ENDED:
            return None
        with reading(self.path):
            if not record["checksums"]:
                self.read()
            elif record["checksums"] != self._checksums():
                raise ValueError(f"{HISTORY} or {CHAMPION} is not as it was written")
        return record

    def _checksums(self) -> dict[str, int]:
        return {name: zlib.crc32((self.path / name).read_bytes()) for name in (HISTORY, CHAMPION)}

    def read_checkpoint(self) -> Snapshot:
        """Return where the run stands: at the start, if it has saved nothing."""
        path = self.path / CHECKPOINT
        if not path.exists():
            return Snapshot.empty()
        with reading(path), np.load(path, allow_pickle=False) as arrays:
            fields = _loads(arrays["progress"])
            fields["standing"] = Standing(**fields.get("standing", {}))
            fields |= {name: _part(name, arrays) for name in _ARRAYS_OF_A_STATE}
            champion, before_switch = _unpack_champions(_part("champion", arrays))
            history = {name: a.tolist() for name, a in _part("history", arrays).items()}
            return Snapshot(
                State(**fields, champion=champion, before_switch=before_switch), history
            )

    def _write_checkpoint(self, snapshot: Snapshot, phases: int) -> None:
        state = snapshot.state
        if state.phase + 1 == phases:  # no switch is left to convert them
            state = replace(state, scored={})
        progress = {
            n: getattr(state, n) for n in ("generation", "switches", "seconds", "first_scores")
        }
        progress["standing"] = state.standing._asdict()
        arrays = _nest("history", {name: np.array(c) for name, c in snapshot.rows().items()})
        arrays |= {"progress": np.array(json.dumps(progress))}
        assert state.champion is not None
        arrays |= _nest("champion", _pack_champions(state.champion, state.before_switch))
        for name in _ARRAYS_OF_A_STATE:
            arrays |= _nest(name, getattr(state, name))
        _save(self.path / CHECKPOINT, arrays)

    def write(self, record: dict[str, Any], snapshot: Snapshot, further: Memory) -> None:
        """Write the record last: once it says that the run has ended, the other files agree."""
        self.path.mkdir(parents=True, exist_ok=True)
        if snapshot.state.champion is not None:
            outcome = Outcome.of(record, snapshot, further)
            self._write_checkpoint(snapshot, len(record["phases"]))
            write_csv(self.path / HISTORY, outcome.history)
            champions = _pack_champions(outcome.champion, outcome.before_switch)
            _save(self.path / CHAMPION, champions | _nest("further", further))
            record["checksums"] = self._checksums()
        self.write_record(record)

    def write_record(self, record: dict[str, Any]) -> None:
        write_json(self.path / RECORD, record)

    def findings(self) -> dict[str, Any]:
        """Return a study's stored analysis of the run: its `findings`, `error` and `code`."""
        stored: dict[str, Any] = {"findings": {}, "error": "", "code": None}
        with suppress(OSError, ValueError, TypeError):  # the study will make it again
            return stored | json.loads((self.path / FINDINGS).read_bytes())
        return stored

    def read_history(self, columns: list[str] | None = None) -> pd.DataFrame:
        with reading(self.path / HISTORY):
            data = (self.path / HISTORY).read_bytes()
            if not data.endswith(b"\n"):
                raise ValueError("its last line is cut short")
            text = pd.read_csv(io.BytesIO(data), usecols=columns, dtype=object, na_filter=False)
            # Python's own float gives back every bit, which pandas's fast parser does not.
            return pd.DataFrame(
                {name: [*map(_PARSERS.get(name, _real), text[name].tolist())] for name in text}
            )

    def read(self) -> Outcome:
        """Return the run as far as it has been saved, or raise FolderError."""
        record = self.record()
        if record is None:
            raise FolderError(f"{self.path} holds no run and no study: give the folder of one.")
        unsettled = record["status"] == "running"  # its files may be of different generations
        if unsettled and (snapshot := self.read_checkpoint()).state.generation:
            state = snapshot.state
            record |= {"generations_done": state.generation, "switches": list(state.switches)}
            return Outcome.of(record, snapshot, self._further())
        if not record["generations_done"]:
            raise FolderError(f"The run in {self.path} has not saved a generation yet.")
        table = self.read_history()
        with reading(self.path / HISTORY):
            done = record["generations_done"]
            if len(table) < done or (len(table) > done and not unsettled):
                raise ValueError(f"{len(table)} rows for {done} generations")
            if record.get(STEPS) is not None:
                table[STEPS] = table[STEPS].astype(int)
            names = {as_text(phase["name"]): phase["name"] for phase in record["phases"]}
            table["phase"] = [names[name] for name in table["phase"]]
        with reading(self.path / CHAMPION), np.load(self.path / CHAMPION) as arrays:
            record["generations_done"] = len(table)
            return Outcome(table, *_unpack_champions(arrays), record, _part("further", arrays))

    def _further(self) -> Memory:
        """Return those that were saved last, for a run that is under way."""
        if not (self.path / CHAMPION).exists():
            return {}
        with reading(self.path / CHAMPION), np.load(self.path / CHAMPION) as arrays:
            return _part("further", arrays)
