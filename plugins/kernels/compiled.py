"""How functions are compiled and cached, and the notice that says when that is happening.

Only this module and `pipeline` touch numba's private names. pyproject.toml bounds its version.
"""

import gc
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from filelock import FileLock
from numba import njit, typeof
from numba.core import config, event
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features
from numba.core.runtime.nrt import rtsys
from numba.core.types import unliteral

from hybridneat.plugins.kernels.pipeline import HelperCompiler, KernelCompiler

_EITHER: dict[str, Any] = {"no_cfunc_wrapper": True, "error_model": "numpy"}
_KERNEL: dict[str, Any] = _EITHER | {"nogil": True, "pipeline_class": KernelCompiler}
_HELPER: dict[str, Any] = _EITHER | {
    "_nrt": False,
    "no_cpython_wrapper": True,
    "pipeline_class": HelperCompiler,
}


# Only with AVX-512 do sixteen lanes fit in a register, and sixteen sums in the registers.
_FEATURES = vars(config)["CPU_FEATURES"]
HAS_WIDE_REGISTERS = "+avx512f" in (get_host_cpu_features() if _FEATURES is None else _FEATURES)
_WAITING, _MOST_WAIT = "hybridneat:waiting", 120  # an event, and seconds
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

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own first loads all that compiling needs, which takes a fifth of a short run."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)  # type: ignore[no-untyped-call]

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):  # a full disk only costs the next process its compiling
            super().save_overload(*arguments)  # type: ignore[no-untyped-call]


def _compile_in_turn(dispatcher: Any, signature: Any) -> Any:
    """Of processes that need a kernel at once, one compiles it, and the others then load it."""
    file = Path(dispatcher._cache.cache_path, f"{dispatcher.py_func.__name__}.lock")
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError), event.trigger_event(_WAITING):
            stack.enter_context(FileLock(file, timeout=_MOST_WAIT))
        if gc.isenabled():  # the compiler makes so many objects that collecting takes a tenth
            gc.disable()
            stack.callback(gc.enable)
        return type(dispatcher).compile(dispatcher, signature)


def kernel[Compilable: Callable[..., Any]](function: Compilable, **options: Any) -> Compilable:
    """Compile a function that Python calls, and keep the machine code on disk if it can."""
    dispatcher: Any = njit(**_KERNEL | options)(function)
    with suppress(RuntimeError):  # numba has found no folder that it may write to
        dispatcher._cache = _Cache(function)
        dispatcher.compile = partial(_compile_in_turn, dispatcher)
    return cast(Compilable, dispatcher)


def is_compiled(function: Any) -> bool:
    """Whether a kernel has machine code, here or on disk."""
    kept = isinstance(function._cache, _Cache)
    return bool(function.signatures or (kept and function._cache._cache_file._load_index()))


def doorway[Compilable: Callable[..., Any]](function: Compilable) -> Compilable:
    """As `kernel`, for one that only works in the arrays that it is given, and creates none itself.

    It counts no references to them, which takes longer than a small network does.
    """
    return kernel(function, _nrt=False)


_entries: dict[Any, Any] = {}


def bound(function: Any, first: Sequence[Any], rest: Sequence[Any]) -> Callable[..., Any]:
    """Return a kernel with its `first` arrays filled in, that skips numba's look at the types.

    That look takes longer than a small network does. So the further arrays of each call must be
    contiguous, with the dtypes and dimensions of `rest`.
    """
    first = [*map(np.ascontiguousarray, first)]
    if (key := (function, *[array.dtype for array in first])) not in _entries:
        _entries[key] = function.compile(tuple(map(typeof, (*first, *rest))))
    return partial(_entries[key], *first)


def _for_kernels[Compilable: Callable[..., Any]](
    function: Compilable, **options: Any
) -> Compilable:
    """numba would compile it anew for each constant that it is called with."""
    dispatcher: Any = njit(**_HELPER | options)(function)
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template([*map(unliteral, given)], named)
    return cast(Compilable, dispatcher)


def helper[Compilable: Callable[..., Any]](function: Compilable) -> Compilable:
    """Compile a function that only kernels call. It must not create or return arrays.

    It counts no references, so passing arrays to it costs nothing.
    """
    return _for_kernels(function, forceinline=False)


def inlined[Compilable: Callable[..., Any]](function: Compilable) -> Compilable:
    """As `helper`, for a function in a hot loop: its code is copied into each caller."""
    return _for_kernels(function, forceinline=True)


def allocating[Compilable: Callable[..., Any]](function: Compilable) -> Compilable:
    """As `helper`, for one that creates arrays, and so has to count references."""
    return _for_kernels(function, forceinline=False, _nrt=True)


class _Listener(event.Listener):
    def __init__(self, starting: Callable[[Any], None], ended: Callable[[], None]) -> None:
        self.starting, self.ended, self.depth = starting, ended, 0

    def on_start(self, started: Any) -> None:
        self.depth += 1
        if self.depth == 1:
            self.starting((started.data or {}).get("dispatcher"))

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.ended()


def compilations(starting: Callable[[Any], None], ended: Callable[[], None]) -> Any:
    """Return a context in which these are called around each compilation of a function."""
    return event.install_listener("numba:compile", _Listener(starting, ended))


@contextmanager
def delays(starting: Callable[[], None], ended: Callable[[], None]) -> Iterator[None]:
    """As `compilations`, and also around each wait for another process to compile."""
    listener = _Listener(lambda _: starting(), ended)
    with (
        event.install_listener("numba:compile", listener),
        event.install_listener(_WAITING, listener),
    ):
        yield


_said: list[bool] = []  # a forked worker inherits it


@contextmanager
def compilation_notice(say: Callable[[str], None]) -> Iterator[None]:
    """Call `say` once if a kernel has to be compiled rather than read from the cache."""

    def starting(dispatcher: Any) -> None:
        if not _said and dispatcher.py_func.__module__.startswith("hybridneat."):
            _said.append(True)
            then = "This happens once; later runs reuse them."
            if not isinstance(dispatcher._cache, _Cache):
                then = "To keep them for later runs, set NUMBA_CACHE_DIR to a writable folder."
            say(f"Compiling the numerical kernels. {then}")

    with compilations(starting, lambda: None):
        yield
