"""Ctrl-C and SIGTERM, which schedulers send: both end a run only after it has been saved."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_DEFAULTS: dict[int, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}
_received: list[int] = []


class Terminated(KeyboardInterrupt):
    """SIGTERM, on its way to the code that saves. It leaves `interruptible` as SystemExit."""


def _check() -> None:
    if _received:
        raise (Terminated if signal.SIGTERM in _received else KeyboardInterrupt) from None


def _handle(number: int, _: Any) -> None:
    # A worker gets SIGTERM from both the scheduler and its parent, and must finish saving.
    again = bool(_received) and number == signal.SIGTERM
    _received.append(number)
    if not again:
        _check()


@contextmanager
def interruptible() -> Iterator[Callable[[], None]]:
    """Make both signals raise, though numba or a problem swallows or converts the exception.

    Yields a function that raises if one has come. A caller's own handlers are left alone.
    """
    if threading.current_thread() is not threading.main_thread():
        yield lambda: None
        return
    ours = [number for number, default in _DEFAULTS.items() if signal.getsignal(number) is default]
    if ours:
        _received.clear()
    try:
        for number in ours:
            signal.signal(number, _handle)
        try:
            yield _check
        except Exception:
            _check()
            raise
    except Terminated:
        if signal.SIGTERM in ours:
            raise SystemExit(128 + signal.SIGTERM) from None
        raise
    finally:
        for number in ours:
            signal.signal(number, _DEFAULTS[number])
        if ours:
            _received.clear()
