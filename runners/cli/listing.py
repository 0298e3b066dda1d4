"""What `hybridneat list` prints."""

import inspect
from collections.abc import Iterator
from typing import Any

from hybridneat.plugins import HybridneatError, register
from hybridneat.plugins.registry import Catalogue
from hybridneat.plugins.settings import REQUIRED, Configurable
from hybridneat.runners.runs.driver import Controls
from hybridneat.runners.runs.plan import RunSettings
from hybridneat.runners.studies.study import Study
from hybridneat.runners.studies.toml import read_toml, shipped_studies


def _summary(plugin: Any) -> str:
    written = getattr(plugin, "description", None) or inspect.cleandoc(plugin.__doc__ or "")
    return written.partition("\n")[0] if isinstance(written, str) else ""


def _settings(plugin: Any) -> Iterator[str]:
    if isinstance(plugin, type) and issubclass(plugin, Configurable):
        for name, declared in plugin.declared().items():
            default = declared.default
            shown = "" if default is REQUIRED or default is None else f" = {default!r}"
            yield f"      {name + shown:<35} {declared.description}".rstrip()


def describe(name: str, plugin: Any, with_settings: bool = True) -> Iterator[str]:
    yield f"  {name:<20} {_summary(plugin)}".rstrip()
    if with_settings:
        yield from _settings(plugin)
    if with_settings and (defaults := getattr(plugin, "defaults", None)):
        yield f"      (runs default to {', '.join(f'{k} = {v!r}' for k, v in defaults.items())})"


def _catalogue(title: str, catalogue: Catalogue, with_settings: bool) -> Iterator[str]:
    yield f"\n{title}"
    for name in catalogue.names():
        try:
            yield from describe(name, catalogue.get(name), with_settings)
        except HybridneatError as error:
            yield f"  {name:<20} BROKEN: {error}"


def overview() -> Iterator[str]:
    """List every plugin, the problems' settings and the shipped studies."""
    yield from _catalogue("Problems", register.problem, True)
    yield from _catalogue("Algorithms", register.algorithm, False)
    yield from _catalogue("Encodings", register.encoding, False)
    yield from _catalogue("Searches", register.search, False)
    yield from _catalogue("Adapters", register.adapter, False)
    yield from _catalogue("Switch rules", register.switch_rule, True)
    yield f"\nFunctions\n  {', '.join(register.function.names())}"
    yield "\nStudies"
    for name, path in shipped_studies().items():
        yield f"  {name:<26} {read_toml(path)['name']}"
    yield "\n`hybridneat list settings` shows those of runs, searches, encodings and studies."


def all_settings() -> Iterator[str]:
    """List every setting but the problems'. Each of the encodings' stands once, with its users."""
    for title, plugin in (("Run", RunSettings), ("Control", Controls)):
        yield from (f"\n{title}", *_settings(plugin))
    for name, search in register.search.working().items():
        yield from (f"\nSearch {name}", *_settings(search))
    users: dict[str, list[str]] = {}
    for name, encoding in register.encoding.working().items():
        for line in _settings(encoding):
            users.setdefault(line, []).append(name)
    for group in dict.fromkeys(map(tuple, users.values())):
        yield f"\nEncodings {', '.join(group)}"
        yield from (line for line, names in users.items() if tuple(names) == group)
    yield from ("\nKeys of a study file", *_settings(Study))
