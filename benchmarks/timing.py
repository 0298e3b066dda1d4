"""What the benchmarks share: timing, the yardstick, and printing a table."""

import functools
import statistics
import sys
import tempfile
import time
from pathlib import Path

import stock

from hybridneat.runners import run

PROGRAM = Path(sys.executable).with_name("hybridneat")
_SCRATCH = tempfile.TemporaryDirectory()


def scratch():
    """Return a new folder, which is removed at exit."""
    return Path(tempfile.mkdtemp(dir=_SCRATCH.name))


def cpu_ms(work, repeats=3):
    """Return the median CPU milliseconds of work(0), work(1), ..."""
    times = []
    for repeat in range(repeats):
        start = time.process_time()
        work(repeat)
        times.append((time.process_time() - start) * 1e3)
    return statistics.median(times)


def wall_seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@functools.cache
def yardstick(case):
    """Return the yardstick's milliseconds, measured in this process."""
    return statistics.median(stock.CASES[case]() for _ in range(1 if "hyperneat" in case else 3))


def generation_ms(problem, algorithm, generations=100, repeats=3, **settings):
    """Return a whole generation's milliseconds through `run`, compilation apart."""
    settings = {"threads": 1, **settings}
    run(problem, algorithm, generations=2, seed=0, **settings)

    def work(seed):
        run(problem, algorithm, generations=generations, seed=seed, **settings)

    return cpu_ms(work, repeats) / generations


def _text(cell):
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"


def table(*columns):
    """Print a Markdown table's head, and return a function that prints a row."""

    def row(*cells):
        print("|", " | ".join(map(_text, cells)), "|", flush=True)

    print()
    row(*columns)
    row(*["---"] * len(columns))
    return row
