"""Describing settings and code as JSON, so that two runs can be told to be the same or not."""

import ast
import hashlib
import inspect
import json
import math
import sys
import textwrap
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np

from hybridneat.plugins.problem import Problem
from hybridneat.plugins.registry import FILE_MODULE_PREFIX, origin
from hybridneat.plugins.settings import Configurable

_LARGEST_LISTED_ARRAY = 1000
_DEEPEST = 8


def digest(value: Any) -> str:
    """Return a short hash of something that `plain` has described."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def plain(value: Any, depth: int = 0) -> Any:
    """Return `value` as JSON that is the same in every process."""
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
        return " ".join(filter(None, [origin(value), code_of(value)]))
    if isinstance(value, Configurable):
        return {"class": inner(type(value)), **inner(value.settings)}
    if hasattr(value, "__dict__") and " at 0x" in repr(value):
        return {"class": inner(type(value)), **inner(value.__getstate__() or {})}
    return origin(type(value)) if " at 0x" in repr(value) else repr(value)


def code_of(plugin: Any) -> str | None:
    """Hash the user's code behind a class or a function, ignoring comments and layout.

    For a file that was named as `file.py:Name`, that is the whole file. Code of ours, code from
    installed packages and code without source (as at a prompt) give None.
    """
    parts = getattr(plugin, "__mro__", [getattr(plugin, "__func__", plugin)])
    parts = [*parts, *filter(None, [getattr(plugin, "function", None)])]
    sources = [source for part in parts if (source := _source(part))]
    closures = [getattr(part, "__closure__", None) or () for part in parts]
    cells = [cell.cell_contents for closure in closures for cell in closure]
    constants = [cell for cell in cells if isinstance(cell, bool | int | float | str | np.ndarray)]
    return digest([sources, plain(constants)]) if sources else None


@lru_cache(maxsize=256)
def _source(part: Any) -> str | None:
    name = getattr(part, "__module__", None) or ""
    module = sys.modules.get(name)
    top = name.split(".")[0]
    installed = "site-packages" in (getattr(module, "__file__", None) or "")
    if top == "hybridneat" or top in sys.stdlib_module_names or installed:
        return None
    try:
        if name.startswith(FILE_MODULE_PREFIX):
            return ast.unparse(ast.parse(vars(module)["__source__"]))
        text = textwrap.dedent(inspect.getsource(part))
    except (OSError, TypeError):
        return None
    try:
        return ast.unparse(ast.parse(text))
    except SyntaxError:  # a lambda in the middle of a statement
        return text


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
    elif there != here and name in ("code", "substrate", "start", "phases"):
        yield f"its {name} changed"
    elif there != here:
        yield f"{name} is {there!r:.60} there and {here!r:.60} here"
