"""Hashing the user's code, and the values and files that it reads, part by part.

It follows what the code refers to, so an edit elsewhere in the same script changes nothing. It
stops at libraries. What it cannot see is left to `runs.resuming`, which scores networks again.

A part is named "KIND NAME". Bytecode (`code`) differs between versions of Python and arrays of
floats (`numbers`) between processors, so each kind is compared only where that is fair.
"""

import argparse
import dataclasses
import hashlib
import importlib
import importlib.util
import inspect
import os
import sys
import sysconfig
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from functools import cached_property, partial, partialmethod
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from hybridneat.plugins import Problem
from hybridneat.plugins.settings import Configurable
from hybridneat.runners.store import bytecode

Parts = dict[str, str | None]
"""The hash of each part. None marks one that the run itself changes, such as a counter."""

_SCALARS = (type(None), bool, int, float, complex, bytes, range, slice, np.generic, Enum)
_SCORING = ("evaluate", "evaluate_batch", "measure", "log_weights", "goal", "observe", "function")
_NOT_SCORING = {
    "analyse",
    "replay",
    "to_onnx",
    "defaults",
    "substrate",
    "depends_on",
    "check_settings",
    "__init__",
}
_NOT_BEHAVIOUR = {"__repr__", "__str__", "__annotate_func__", "__annotate__", "__replace__"}
_DEEPEST, _MOST_NAMED_FILES, _FILE_BYTES = 60, 100, 2**28
_MISSING = object()


def _in_library(file: str | None) -> bool:
    return bool(file) and (
        bool({"site-packages", "dist-packages"} & {*Path(str(file)).parts})
        or str(file).startswith((sysconfig.get_path("stdlib"), "<frozen"))
    )


def is_installed(package: str) -> bool:
    """Whether an imported package is a library, as opposed to the user's own code."""
    return package not in sys.stdlib_module_names and _in_library(
        getattr(sys.modules.get(package), "__file__", None)
    )


def _follow(name: str, value: Any, path: Iterable[tuple[str, Any]]) -> tuple[str, Any]:
    """Go along `settings.scale` or `SETTINGS["scale"]`, so that the other entries do not count."""
    for kind, key in path:
        inner = _MISSING
        if kind == "." and not isinstance(value, Configurable):
            inner = inspect.getattr_static(value, key, _MISSING)
            if hasattr(type(inner), "__get__") and not isinstance(value, ModuleType):
                break  # a method or a property may read any of the object
        elif kind == "[]" and isinstance(value, dict) and isinstance(key, str):
            inner = value.get(key, _MISSING)
        if inner is _MISSING:
            break
        name, value = f"{name}.{key}", inner
    return name, value


class Walk:
    """Gathers the parts behind some values.

    Args:
        packages: installed packages whose code counts as the user's: those of the plugins.
        known: hashes of large things, to share between walks that are made at one time.
    """

    def __init__(self, packages: Iterable[str] = (), known: dict[Any, Any] | None = None) -> None:
        self._packages, self._known = {*packages}, {} if known is None else known
        self._hashes: dict[str, Any] = defaultdict(hashlib.sha256)
        self._seen: dict[int, Any] = {}
        self._mentioned: set[str] = set()
        self._folders = {Path()}
        self._depth = 0

    def parts(self) -> Parts:
        return {name: hashed.hexdigest()[:16] for name, hashed in sorted(self._hashes.items())}

    def _feed(self, kind: str, name: str, value: Any) -> None:
        self._hashes[f"{kind} {name}"].update(f"{value}\0".encode(errors="backslashreplace"))

    def _is_own(self, module: str | None, file: str | None = None) -> bool:
        package = (module or "").partition(".")[0]
        file = file or getattr(sys.modules.get(module or ""), "__file__", None)
        if package == "hybridneat" or (package in sys.stdlib_module_names and file is None):
            return False
        return package in self._packages or not _in_library(file)

    def visit(self, name: str, value: Any, *, described: bool = False) -> None:
        """Add a value. If it is `described` already, as a setting is, plain data is left out."""
        if isinstance(value, str | os.PathLike):
            self._file(value)
            # Where a project lies is not what it is.
            if not (described or isinstance(value, os.PathLike) or os.path.isabs(value)):  # noqa: PTH117
                self._feed("value", name, repr(value))
        elif isinstance(value, _SCALARS):
            if not described:
                self._feed(
                    "value", name, repr(value.item() if isinstance(value, np.generic) else value)
                )
        elif self._depth < _DEEPEST and (isinstance(value, tuple) or id(value) not in self._seen):
            self._seen[id(value)] = value  # keeping it alive keeps its id its own
            self._depth += 1
            try:
                self._compound(name, value, described)
            finally:
                self._depth -= 1

    def own(self, name: str, plugin: Any) -> None:
        """Add a class or a function, unless it is wholly a library's."""
        parts = getattr(plugin, "__mro__", [plugin])
        if any(self._is_own(getattr(part, "__module__", None)) for part in parts):
            self.visit(name, plugin)

    def _compound(self, name: str, value: Any, described: bool) -> None:
        if isinstance(value, dict):
            value = [item for pair in list(value.items()) for item in pair]
        elif isinstance(value, set | frozenset):
            value = sorted(value, key=repr)
        if isinstance(value, list | tuple | deque):
            self._items(name, list(value), described)
        elif isinstance(value, type):
            self._class(name, value)
        elif isinstance(value, ModuleType):
            self._module(name, value, None)
        elif isinstance(value, FunctionType):
            self._function(name, value)
        elif isinstance(value, Problem):
            self.problem(value, name)
        elif (inner := _wrapped(value)) is not None:
            self._items(name, inner, described)
        elif not self._is_own(type(value).__module__) and hasattr(type(value), "__array__"):
            if not described:
                self._array(name, value)
        else:
            self._object(name, value)

    def _items(self, name: str, items: list[Any], described: bool) -> None:
        many = len(items) > _MOST_NAMED_FILES
        plain = many and {*map(type, items)} <= {bool, int, float, str}
        if not described:
            self._feed("value", name, items if plain else len(items))
        for item in () if plain else items:
            self.visit(name, item, described=described)

    def _array(self, name: str, value: Any) -> None:
        if id(value) not in self._known:
            try:
                array = np.asarray(value)
            except Exception:  # such as a tensor on another device
                return
            data = repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
            kind = "numbers" if array.dtype.kind in "fc" else "value"
            self._known[id(value)] = value, kind, (array.shape, hashlib.sha256(data).hexdigest())
        self._feed(self._known[id(value)][1], name, self._known[id(value)][2])

    def _file(self, text: Any) -> None:
        """Add the contents of the file that a string or a path names, if it names one."""
        if isinstance(text, str) and not ("." in text and len(text) < 1000):
            return
        for folder in sorted(self._folders):
            with suppress(OSError, ValueError, TypeError):
                path = folder / text
                if path.suffix in (".py", ".ipynb") or not path.is_file():
                    continue
                if path not in self._known:
                    with path.open("rb") as file:
                        hashed = hashlib.sha256(file.read(_FILE_BYTES)).hexdigest()
                    self._known[path] = path.stat().st_size, hashed
                self._feed("file", path.name, self._known[path])
                return

    def _function(self, name: str, function: FunctionType) -> None:
        code, title = function.__code__, function.__qualname__.rpartition("<locals>.")[2]
        if not self._is_own(function.__globals__.get("__name__"), code.co_filename):
            self._feed("value", name, function.__name__)
            if hasattr(function, "__wrapped__"):
                self.visit(name, function.__wrapped__)
            return
        reading = bytecode.read(code)
        self._feed("code", title, reading.operations)
        if name.rpartition(".")[2] != function.__name__:
            self._feed("value", name, title)
        self._mentioned |= reading.names
        self._folders.add(Path(code.co_filename).parent)
        for text in reading.texts:
            self._file(text)
        defaults = zip(
            code.co_varnames[: code.co_argcount][::-1],
            (function.__defaults__ or ())[::-1],
            strict=False,
        )
        for parameter, default in (*defaults, *(function.__kwdefaults__ or {}).items()):
            self.visit(f"{title}.{parameter}", default)
        outside = {**function.__globals__, **dict(_closure(function))}
        for variable, path in reading.references:
            local = variable in code.co_cellvars or variable in ("__class__", "__name__")
            if variable in outside and not local:
                self._reference(variable, outside[variable], path)
        for module in reading.imports:
            self._import(module, reading.names)

    def _reference(self, variable: str, value: Any, path: Any) -> None:
        if not isinstance(value, ModuleType) or self._is_own(value.__name__):
            self.visit(*_follow(variable, value, path))

    def _import(self, module: str, names: frozenset[str]) -> None:
        """Add what a function imports as it runs, if that is the user's own."""
        with suppress(Exception):  # the function itself will report it
            spec = importlib.util.find_spec(module.partition(".")[0])
            if spec and self._is_own(spec.name, spec.origin if spec.has_location else None):
                self._module(module, importlib.import_module(module), names)

    def _module(self, name: str, module: ModuleType, only: frozenset[str] | None) -> None:
        for key, value in sorted(vars(module).items()) if self._is_own(module.__name__) else ():
            if not key.startswith("__") and (only is None or key in only):
                self.visit(f"{name}.{key}", value)

    def _members(self, cls: type) -> Iterator[tuple[str, Any]]:
        """Yield what the user's own classes among `cls` and its parents define."""
        for base in (base for base in cls.__mro__ if self._is_own(base.__module__)):
            for key, member in sorted(vars(base).items()):
                special = key.startswith(("__", "_abc_"))
                if not special or (callable(member) and key not in _NOT_BEHAVIOUR):
                    yield key, member

    def _class(self, name: str, cls: type) -> None:
        self._feed("value", name, cls.__name__)
        settings = cls.declared() if issubclass(cls, Configurable) else {}
        for key, member in self._members(cls):
            if key not in settings:
                self.visit(f"{cls.__name__}.{key}", member)

    def _object(self, name: str, value: Any) -> None:
        cls = type(value)
        self._feed(
            "value",
            name,
            getattr(value, "__name__", "") if inspect.isroutine(value) else cls.__name__,
        )
        if self._is_own(cls.__module__):
            self.visit(cls.__name__, cls)
        if cls.__module__.startswith("hybridneat.") and hasattr(value, "to_arrays"):
            self.visit(name, value.to_arrays())
        record = dataclasses.is_dataclass(value) or isinstance(
            value, SimpleNamespace | argparse.Namespace
        )
        if record or self._is_own(cls.__module__):
            state: Any = object.__getstate__(value)  # its __dict__, or that and its slots
            for table in state if isinstance(state, tuple) else [state]:
                for key, item in sorted((table or {}).items()):
                    if not isinstance(getattr(cls, key, None), cached_property):
                        self.visit(f"{name}.{key}", item)

    def problem(self, problem: Problem, name: str = "", methods: Iterable[str] = _SCORING) -> None:
        """Add those of a problem's methods and attributes that `methods` can reach.

        A run describes the settings of its own problem. Those of one with a `name` are added.
        """
        self._seen |= {id(problem): problem, id(type(problem)): type(problem)}
        cls, title = type(problem), name or type(problem).__name__
        for key, value in problem.settings.items():
            usual = isinstance(value, (*_SCALARS, str)) and value == problem.declared()[key].default
            self.visit(f"{title}.{key}", value, described=usual or not name)
        for dependency in problem.depends_on():
            self.visit(f"{title}.depends_on", dependency)
        members: dict[str, list[Any]] = defaultdict(list)
        for key, member in self._members(cls):
            members[key].append(member)
        members |= {"function": [vars(cls)["function"]]} if "function" in vars(cls) else {}
        members |= {
            key: [value]
            for key, value in problem.__getstate__().items()
            if key in problem._assigned
        }
        ours = {
            key for base in cls.__mro__ if not self._is_own(base.__module__) for key in vars(base)
        }
        as_described = problem.declared().keys() - problem._edited - problem._assigned
        hidden = _NOT_SCORING | as_described
        wanted = {*methods} | ours - hidden
        while True:
            dynamic = {"getattr", "vars", "__dict__"} & self._mentioned
            reached = wanted | (members.keys() if dynamic else self._mentioned) - hidden
            if not (fresh := sorted(reached & members.keys())):
                return
            for key in fresh:
                for member in members.pop(key):
                    self.visit(f"{title}.{key}", member)


def _closure(function: FunctionType) -> Iterator[tuple[str, Any]]:
    for variable, cell in zip(
        function.__code__.co_freevars, function.__closure__ or (), strict=True
    ):
        with suppress(ValueError):  # it is not assigned yet
            yield variable, cell.cell_contents


def _wrapped(value: Any) -> list[Any] | None:
    """Return what a partial, a method, a property or a decorator's result stands for."""
    if isinstance(value, partial | partialmethod):
        return [value.func, value.args, value.keywords]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    for kind, attribute in (
        (property, "fget"),
        (cached_property, "func"),
        (np.vectorize, "pyfunc"),
    ):
        if isinstance(value, kind):
            return [getattr(value, attribute)]
    inner = inspect.getattr_static(value, "__wrapped__", None)
    return None if inner is None else [value.__wrapped__]


def settled(parts: Parts, before: Parts, after: Parts) -> Parts:
    """Return `parts`, with None for those that changed between `before` and `after` a run."""
    return parts | {name: None for name in before | after if before.get(name) != after.get(name)}


def changed_parts(stored: Parts, present: Parts, kinds: Iterable[str]) -> list[str]:
    """Return the names of the parts of these kinds that differ."""
    restless = tuple(f"{part.partition(' ')[2]}." for part, hashed in stored.items() if not hashed)
    names = []
    for part in {**stored, **present}:
        kind, _, name = part.partition(" ")
        # A file that was not there is more likely a log than an input.
        comparable = kind in kinds and (kind != "file" or (part in stored and part in present))
        if (
            comparable
            and stored.get(part, "") != present.get(part, "")
            and not f"{name}.".startswith(restless)
        ):
            names.append(name)
    return list(dict.fromkeys(names))
