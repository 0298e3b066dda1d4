"""Bringing what an earlier version stored up to date, as it is read. The files stay as they are."""

import re
from typing import Any

from hybridneat.runners.store.files import FORMAT

_CODE_HASH = re.compile(r"^(\S+:\S+) [0-9a-f]{16}$")


def _without_code_hashes(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_code_hashes(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_code_hashes, value))
    return _CODE_HASH.sub(r"\1", value) if isinstance(value, str) else value


def _run_from_1(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no searches, and hashed source text, which cannot be compared with today's."""
    record = {key: value for key, value in old.items() if key not in ("breeding", "code")}
    record["phases"] = []
    for stored in old["phases"]:
        phase = {key: value for key, value in stored.items() if key != "code"}
        phase |= {"search": "speciated", "search_settings": old["breeding"]}
        phase["rule_settings"] = phase["rule_settings"] or {}
        phase["rule"] = "generation" if phase["rule"] == "at a generation" else phase["rule"]
        if phase["encoding"] == "cma-es":
            settings = dict(phase["settings"])
            phase |= {"encoding": "direct", "search": "cma-es", "settings": settings}
            phase["search_settings"] = {"cma_sigma": settings.pop("cma_sigma")}
        record["phases"].append(phase)
    for key in ("problem_settings", "toolbox", "phases"):
        record[key] = _without_code_hashes(record[key])
    evaluations = old["generations_done"] * old["population"]
    added: dict[str, Any] = {
        "plugins": {},
        "earlier_versions": [],
        "fingerprint": None,
        "first_scores": [],
    }
    return record | added | {"evaluations": evaluations, "checksums": {}}


def run_record(record: dict[str, Any]) -> dict[str, Any]:
    """Return a run.json in today's format."""
    return (_run_from_1(record) if record["format"] == 1 else record) | {"format": FORMAT}
