"""Describing settings as JSON, so that two runs can be told to be the same or not."""

import hashlib
import inspect
import json
import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from hybridneat.plugins.problem import Problem
from hybridneat.plugins.registry import origin
from hybridneat.plugins.settings import Configurable

_LARGEST_LISTED_ARRAY = 1000
_DEEPEST = 8


def digest(value: Any) -> str:
    """Return a short hash of something that `plain` has described."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def plain(value: Any, depth: int = 0) -> Any:
    """Return `value` as JSON that is the same in every process. Code is only named."""
    inner = partial(plain, depth=depth + 1)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if depth > _DEEPEST:
        return origin(type(value))
    if hasattr(value, "__array__") and not isinstance(value, type):
        array = np.asarray(value)
        if array.size <= _LARGEST_LISTED_ARRAY and not array.dtype.names:
            return inner(array.tolist())
        data = repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
        return f"array {array.shape} {hashlib.sha256(data).hexdigest()[:16]}"
    if isinstance(value, Mapping):
        return {str(key): inner(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(inner, value), key=repr)
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if inspect.isroutine(value) or isinstance(value, type):
        return origin(value)
    if isinstance(value, Configurable):
        return {"class": inner(type(value)), **inner(value.settings)}
    if hasattr(value, "__dict__") and " at 0x" in repr(value):
        return {"class": inner(type(value)), **inner(value.__getstate__() or {})}
    return origin(type(value)) if " at 0x" in repr(value) else repr(value)


def substrate_digest(problem: Problem) -> str:
    """Hash a problem's substrate, at seed 0 since it may depend on the seed."""
    return digest(plain(problem.instance(0).substrate.to_arrays()))


def differences(there: Any, here: Any, name: str = "") -> Iterator[str]:
    """Describe each place in which two JSON values differ."""
    if isinstance(there, dict) and isinstance(here, dict):
        for key in dict.fromkeys([*here, *there]):
            yield from differences(there.get(key), here.get(key), key)
    elif name == "phases" and len(there) == len(here):
        for old, new in zip(there, here, strict=True):
            yield from differences(old, new)
    elif there != here and name in ("substrate", "start", "phases"):
        yield f"its {name} changed"
    elif there != here:
        yield f"{name} is {there!r:.60} there and {here!r:.60} here"


def with_defaults(description: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Return a stored description, with the defaults of any settings that were added since.

    `defaults` has those of the `run`, and those of each of its `phases`.
    """

    def filled(part: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
        tables = {k: v | (part.get(k) or {}) for k, v in usual.items() if k.endswith("settings")}
        return {**usual, **part, **tables}

    phases = list(map(filled, description["phases"], defaults["phases"], strict=False))
    phases += description["phases"][len(phases) :]
    return filled(description, defaults["run"]) | {"phases": phases}
