"""Writing files safely: whole or not at all, by one process at a time, and with text as text."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

import pandas as pd
from filelock import FileLock, Timeout

from hybridneat.plugins import FolderError

FORMAT = 2
_LOCK_SECONDS = 0.5  # the workers of a process that was just killed may still hold its lock


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file that takes the place of `path` only once it is completely on disk."""
    unfinished = path.with_name(f".{path.name}.unfinished")
    with unfinished.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder and hold it, or raise FolderError. The lock dies with its process."""
    lock = FileLock(folder / ".lock", timeout=_LOCK_SECONDS)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        message = f"Another process is writing to {folder}. Wait for it, or use another folder."
        raise FolderError(message) from None
    except OSError as error:
        raise FolderError(
            f"Cannot write to {folder}: {error.strerror}. Use another folder."
        ) from None
    try:
        yield
    finally:
        lock.release()


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as file:
        file.write(json.dumps(value, indent=1, allow_nan=False).encode() + b"\n")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a missing or damaged file causes into one FolderError."""
    try:
        yield
    except FolderError:
        raise
    except (
        OSError,
        ValueError,
        LookupError,
        EOFError,
        TypeError,
        AttributeError,
        BadZipFile,
        zlib.error,
    ) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise FolderError(
            f"{path} is missing or damaged ({reason}). Restore it, or run again in a new folder."
        ) from error


def read_record(path: Path) -> dict[str, Any]:
    """Read a run.json or a study.json as it is stored, or raise FolderError."""
    try:
        record = json.loads(path.read_bytes())
        version = int(record["format"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise FolderError(f"{path} is not a file that hybridneat wrote ({error!r}).") from error
    if version > FORMAT:
        raise FolderError(
            f"{path} has format {version}, from a newer hybridneat. Upgrade to read it."
        )
    return record


def as_text(value: Any) -> Any:
    """Keep a spreadsheet from taking a string for a formula."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(
        ("=", "+", "-", "@", "\t", "\r")
    )
    return f"'{value}" if risky else value


def write_csv(path: Path, table: pd.DataFrame) -> None:
    texts = {name: table[name].map(as_text) for name in table.select_dtypes(exclude="number")}
    safe = table.assign(**texts).rename(columns=as_text)
    with replacing(path) as file:
        file.write(safe.to_csv(index=False, lineterminator="\r\n").encode())


def write_latex(path: Path, table: pd.DataFrame) -> None:
    """Write a `tabular` for the booktabs package, with all text escaped."""
    shown = table.map(lambda value: f"{value:.3g}" if isinstance(value, float) else str(value))
    styler = shown.mask(table.isna(), "").rename(columns=lambda name: name.replace("_", " ")).style
    styler = styler.hide().format(escape="latex").format_index(escape="latex", axis=1)
    with pd.option_context("styler.render.max_elements", table.size + 1), replacing(path) as file:
        file.write(styler.to_latex(hrules=True).encode())
