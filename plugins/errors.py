"""The errors that hybridneat raises on purpose. Each message names the cause and the mend."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class HybridneatError(Exception):
    """The base of every error that hybridneat explains to its user."""


class SettingError(HybridneatError, ValueError):
    """A name or a value was refused, before any work started."""


class EvaluationError(HybridneatError, RuntimeError):
    """A problem failed to score a network."""


class FolderError(HybridneatError, ValueError):
    """A results folder cannot be read, or must not be written."""


class MissingExtraError(HybridneatError, ImportError):
    """An optional dependency is not installed."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> SettingError:
    """Return the error for a misspelt name, with the nearest valid one."""
    names = sorted(set(valid))
    nearest = difflib.get_close_matches(str(name)[:200], names, n=1, cutoff=0.5)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."
    return SettingError(f"Unknown {kind} {name!r:.200}. {hint if names else 'There are none.'}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {module}, which is not installed. Install hybridneat with its "
            f"'{extra}' extra: in its checkout, run pip install '.[{extra}]'."
        ) from error
