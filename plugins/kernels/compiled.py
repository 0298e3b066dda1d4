"""How functions are compiled and cached, and the notice that says when that is happening.

This is the one module that touches numba's private names. pyproject.toml bounds its version.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache

Compilable = TypeVar("Compilable", bound=Callable[..., Any])
_HELPER: dict[str, Any] = {
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "forceinline": False,
    "error_model": "numpy",
}


_PACKAGE = Path(__file__).parents[2]


@cache
def _sources(folder: str) -> str:
    """Hash the files of one top folder that hold compiled code."""
    texts = (path.read_bytes() for path in sorted((_PACKAGE / folder).rglob("*.py")))
    compiled = (text for text in texts if b"kernels.compiled" in text or b"from numba" in text)
    return hashlib.sha256(b"".join(compiled)).hexdigest()


class _Cache(FunctionCache):
    """numba's own notices an edit only in a kernel's file, and not in the helpers that it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        folder = function.__module__.removeprefix("hybridneat.").partition(".")[0]
        stamp = self._cache_file._source_stamp
        self._cache_file._source_stamp = stamp, _sources("plugins"), _sources(folder)

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):  # a full disk only costs the next process its compiling
            super().save_overload(*arguments)  # type: ignore[no-untyped-call]


def kernel(function: Compilable) -> Compilable:
    """Compile a function that Python calls, and keep the machine code on disk if it can."""
    dispatcher: Any = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # numba has found no folder that it may write to
        dispatcher._cache = _Cache(function)
    return cast(Compilable, dispatcher)


def helper(function: Compilable) -> Compilable:
    """Compile a function that only kernels call. It must not create or return arrays.

    It counts no references, so passing arrays to it costs nothing.
    """
    return cast(Compilable, njit(**_HELPER)(function))


def inlined(function: Compilable) -> Compilable:
    """As `helper`, for a function in a hot loop: its code is copied into each caller."""
    options: dict[str, Any] = {**_HELPER, "forceinline": True}
    return cast(Compilable, njit(**options)(function))


class _Listener(event.Listener):
    def __init__(self, starting: Callable[[Any], None], ended: Callable[[], None]) -> None:
        self.starting, self.ended, self.depth = starting, ended, 0

    def on_start(self, started: Any) -> None:
        self.depth += 1
        if self.depth == 1:
            self.starting(started.data["dispatcher"])

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.ended()


def compilations(starting: Callable[[Any], None], ended: Callable[[], None]) -> Any:
    """Return a context in which these are called around each compilation of a function."""
    return event.install_listener("numba:compile", _Listener(starting, ended))


@contextmanager
def compilation_notice(say: Callable[[str], None]) -> Iterator[None]:
    """Call `say` once if a kernel has to be compiled rather than read from the cache."""
    said = False

    def starting(dispatcher: Any) -> None:
        nonlocal said
        if not said and dispatcher.py_func.__module__.startswith("hybridneat."):
            said = True
            then = "This happens once; later runs reuse them."
            if not isinstance(dispatcher._cache, _Cache):
                then = "To keep them for later runs, set NUMBA_CACHE_DIR to a writable folder."
            say(f"Compiling the numerical kernels. {then}")

    with compilations(starting, lambda: None):
        yield
