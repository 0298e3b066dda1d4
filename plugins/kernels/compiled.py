"""How functions are compiled, and the notice that says when that is happening."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

Compilable = TypeVar("Compilable", bound=Callable[..., Any])
_HELPER: dict[str, Any] = {
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "forceinline": False,
    "error_model": "numpy",
}


def kernel(function: Compilable) -> Compilable:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return cast(Compilable, njit(cache=True, nogil=True, error_model="numpy")(function))


def helper(function: Compilable) -> Compilable:
    """Compile a function that only kernels call. It must not create or return arrays.

    It counts no references, so passing arrays to it costs nothing.
    """
    return cast(Compilable, njit(**_HELPER)(function))


def inlined(function: Compilable) -> Compilable:
    """As `helper`, for a function in a hot loop: its code is copied into each caller."""
    options: dict[str, Any] = {**_HELPER, "forceinline": True}
    return cast(Compilable, njit(**options)(function))


class _FirstCompilation(event.Listener):
    def __init__(self, say: Callable[[str], None]) -> None:
        self.say = say
        self.said = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("hybridneat.")
        if ours and not self.said:
            self.said = True
            self.say("Compiling the numerical kernels. This happens once; later runs reuse them.")

    def on_end(self, ended: Any) -> None:
        pass


@contextmanager
def compilation_notice(say: Callable[[str], None]) -> Iterator[None]:
    """Call `say` once if a kernel has to be compiled rather than read from the cache."""
    with event.install_listener("numba:compile", _FirstCompilation(say)):
        yield
