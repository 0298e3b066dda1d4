"""The packages and the processor that a run was computed with."""

import platform
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name

from hybridneat.plugins import register
from hybridneat.runners.store.fingerprint import is_installed

_LIBRARIES = (
    "hybridneat",
    "neat-python",
    "deap",
    "numpy",
    "numba",
    "scipy",
    "pybullet",
    "gymnasium",
)
_distributions = cache(metadata.packages_distributions)


def _installed(names: Iterable[str]) -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in names}
    return {name: distribution.version for name, distribution in found.items() if distribution}


@cache
def versions() -> dict[str, str]:
    """Return those of the libraries, Python and the processor."""
    processor = numba.config.CPU_NAME or get_host_cpu_name()  # type: ignore[attr-defined]
    machine = {"python": platform.python_version(), "machine": platform.machine()}
    return {**_installed(_LIBRARIES), **machine, "processor": processor}


@cache
def provider(package: str) -> dict[str, str]:
    """Return the name and version of the installed plugin that a package is, if it is one."""
    names = register.distributions().get(package)
    if names is None:
        names = _distributions().get(package, []) if is_installed(package) else []
    return _installed(sorted(set(names) - set(_LIBRARIES)))


def packages_of(plugins: Iterable[Any]) -> list[str]:
    """Return the top packages that these classes and functions, or their parents, come from."""
    parts = (part for one in plugins for part in getattr(one, "__mro__", [one]))
    homes = {(getattr(part, "__module__", "") or "").partition(".")[0] for part in parts}
    return sorted(homes - {"hybridneat", "neat"})


def plugin_versions(plugins: Iterable[Any]) -> dict[str, str]:
    return {name: version for p in packages_of(plugins) for name, version in provider(p).items()}
