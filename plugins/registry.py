"""Plugins by name. They arrive by decorator or by entry point, the built-in ones included."""

import hashlib
import importlib
import sys
from collections.abc import Callable
from functools import cached_property, reduce
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from hybridneat.plugins.errors import HybridneatError, SettingError, unknown

FILE_MODULE_PREFIX = "_hybridneat_file_"


def origin(plugin: object) -> str:
    """Return `module:name` of a class or a function, and the repr of anything else."""
    name = getattr(plugin, "__qualname__", None)
    if name is None:
        return repr(plugin)
    module = plugin.__module__ or ""
    if module.startswith(FILE_MODULE_PREFIX):
        module = module.partition("@")[2] + ".py"
    return f"{module}:{name}"


class Catalogue:
    """The plugins of one kind. An installed plugin is imported only when it is asked for."""

    def __init__(self, kind: str, group: str) -> None:
        self.kind = kind
        self.group = group
        self._known: dict[str, Any] = {}

    @cached_property
    def _installed(self) -> dict[str, dict[str, EntryPoint]]:
        found: dict[str, dict[str, EntryPoint]] = {}
        for point in entry_points(group=self.group):
            found.setdefault(point.name, {})[point.value] = point
        return found

    def __call__[Plugin](self, name: str) -> Callable[[Plugin], Plugin]:
        """Return a decorator that registers a plugin as `name`. A clash is a SettingError."""
        if not isinstance(name, str) or not name or ":" in name:
            raise SettingError(f'Give the {self.kind} a name without a colon, such as ("my-name").')

        def decorate(plugin: Plugin) -> Plugin:
            # The same definition may come again: a notebook cell is run twice.
            if name in self._known and origin(self._known[name]) != origin(plugin):
                raise self._clash(name, origin(self._known[name]), origin(plugin))
            # A package may give its own plugin both ways. For data, `get` finds a clash instead.
            for value, point in self._installed.get(name, {}).items():
                package = origin(plugin).split(":")[0].split(".")[0]
                if hasattr(plugin, "__qualname__") and package != point.module.split(".")[0]:
                    raise self._clash(name, value, origin(plugin))
            self._known[name] = plugin
            return plugin

        return decorate

    def _clash(self, name: str, *origins: str) -> SettingError:
        return SettingError(
            f"Two plugins claim the {self.kind} name {name!r}: {' and '.join(origins)}. "
            "Rename one, or uninstall it."
        )

    def names(self) -> list[str]:
        """Return every name, without importing any plugin."""
        return sorted({*self._known, *self._installed})

    def get(self, name: str) -> Any:
        """Return the plugin registered as `name`. Raises SettingError."""
        points = self._installed.get(name, {})
        if len(points) > 1:
            raise self._clash(name, *points)
        for value, point in points.items():
            try:
                plugin = point.load()
            except Exception as error:
                raise SettingError(
                    f"The {self.kind} {name!r} is installed, but {value} fails to load "
                    f"({type(error).__name__}: {error}). Mend or uninstall its package."
                ) from error
            if origin(self._known.get(name, plugin)) != origin(plugin):
                raise self._clash(name, value, origin(self._known[name]))
            self._known[name] = plugin
        if name not in self._known:
            raise unknown(self.kind, name, self.names())
        return self._known[name]

    def working(self) -> dict[str, Any]:
        """Return every plugin that loads, by name."""
        found = {}
        for name in self.names():
            try:
                found[name] = self.get(name)
            except HybridneatError:
                continue
        return found

    def name_of(self, plugin: object) -> str:
        """Return the plugin's registered name, or else where it is defined."""
        place = origin(plugin)
        for name in self.names():
            if self._known.get(name) is plugin or place in self._installed.get(name, {}):
                return name
        return place

    def find(self, name: str) -> Any:
        """Return what `name_of` named, if it is registered or already imported, else None.

        Names in stored results go through here, so that opening one cannot run a file.
        """
        if name in self.names():
            return self.get(name)
        place, _, attribute = name.rpartition(":")
        found = getattr(sys.modules.get(place), attribute, None)
        return found if isinstance(found, type) and origin(found) == name else None

    def resolve(self, reference: Any, folder: Path = Path()) -> Any:
        """Return the plugin that a name, `file.py:Name` or `module:Name` stands for.

        A file is looked for from `folder`. Anything but a string is returned as it is.
        """
        if not isinstance(reference, str):
            return reference
        place, colon, attribute = reference.rpartition(":")
        if not colon:
            if reference.endswith(".py"):
                raise SettingError(f"Name the {self.kind} in the file, as in {reference}:Name.")
            return self.get(reference)
        module = import_plugins(place, folder)
        try:
            return reduce(getattr, attribute.split("."), module)
        except AttributeError:
            public = [name for name in vars(module) if not name.startswith("_")]
            raise unknown(f"name in {place}:", attribute, public) from None


def import_plugins(place: str, folder: Path = Path()) -> ModuleType:
    """Import `module` or `file.py`, which runs its decorators. Raises SettingError."""
    try:
        if place.endswith(".py"):
            return _import_file((folder / place).resolve())
        return importlib.import_module(place)
    except HybridneatError:
        raise
    except Exception as error:
        raise SettingError(f"Cannot import {place}: {type(error).__name__}: {error}") from error


def _import_file(path: Path) -> ModuleType:
    """Run a file as a module named after its contents, so that an edited file is read again."""
    source = path.read_bytes()
    name = f"{FILE_MODULE_PREFIX}{hashlib.sha256(source).hexdigest()[:12]}@{path.stem}"
    if name not in sys.modules:
        module = ModuleType(name)
        vars(module)["__file__"] = str(path)
        if str(path.parent) not in sys.path:  # as for a script, its neighbours can be imported
            sys.path.append(str(path.parent))
        sys.modules[name] = module
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


class Registry:
    """A catalogue for each kind of plugin: `@register.problem("maze")`, `register.problem.get`."""

    def __init__(self) -> None:
        self.problem = Catalogue("problem", "hybridneat.problems")
        self.encoding = Catalogue("encoding", "hybridneat.encodings")
        self.search = Catalogue("search", "hybridneat.searches")
        self.adapter = Catalogue("adapter", "hybridneat.adapters")
        self.algorithm = Catalogue("algorithm", "hybridneat.algorithms")
        self.switch_rule = Catalogue("switch rule", "hybridneat.switch_rules")
        self.function = Catalogue("function", "hybridneat.functions")

    def distributions(self) -> dict[str, list[str]]:
        """Return, for each package with an entry point, the distributions that declare one."""
        points = (
            point
            for catalogue in vars(self).values()
            for claims in catalogue._installed.values()
            for point in claims.values()
            if point.dist and not point.module.startswith("hybridneat.")
        )
        return {point.module.partition(".")[0]: [point.dist.name] for point in points}


register = Registry()
