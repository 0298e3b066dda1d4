"""Progress on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from contextlib import ExitStack
from datetime import timedelta
from typing import Self

from rich import progress
from rich.console import Console

from hybridneat.plugins.kernels.compiled import compilation_notice

_SECONDS_BETWEEN_LINES = 5.0


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Progress(ExitStack):
    """Counts up to `total` of `unit`. It shows nothing unless `shown`. Use it in a `with` block."""

    def __init__(self, shown: bool, unit: str, total: int) -> None:
        super().__init__()
        self.shown, self.unit, self.total = shown, unit, total
        self.bar: progress.Progress | None = None
        self.paced: tuple[float, int] | None = None  # the time and count that the pace starts from
        self.last_line, self.stage = -_SECONDS_BETWEEN_LINES, ""

    def __enter__(self) -> Self:
        if self.shown:
            self.enter_context(compilation_notice(say))
        if self.shown and sys.stderr.isatty():
            text = progress.TextColumn("{task.description}", markup=False)
            self.bar = progress.Progress(progress.BarColumn(20), text, console=Console(stderr=True))
            self.enter_context(self.bar)
            self.task = self.bar.add_task("starting", total=self.total)
        return self

    def update(self, done: int, stage: str = "", detail: str = "") -> None:
        """A new `stage` always gets a line, and its pace is measured afresh."""
        if not self.shown:
            return
        now, changed, self.stage = time.monotonic(), stage != self.stage, stage
        if changed or self.paced is None:
            self.paced = now, done
        since, done_then = self.paced
        parts = [f"{self.unit} {done}/{self.total}", stage, detail]
        if done_then < done < self.total:
            parts.append(
                f"{duration((now - since) / (done - done_then) * (self.total - done))} left"
            )
        line = "  ".join(filter(None, parts))
        if self.bar is not None:
            self.bar.update(self.task, completed=done, description=line)
        elif changed or done == self.total or now - self.last_line >= _SECONDS_BETWEEN_LINES:
            self.last_line = now
            say(line)
