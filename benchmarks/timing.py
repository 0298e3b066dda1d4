"""What the benchmarks share: timing, the yardstick, and printing a table."""

import functools
import statistics
import time

import stock

from hybridneat.runners import run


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
    run(problem, algorithm, generations=2, seed=0, **settings)

    def work(seed):
        run(problem, algorithm, generations=generations, seed=seed, **settings)

    return cpu_ms(work, repeats) / generations


def table(*columns):
    """Print a Markdown table's head, and return a function that prints a row."""

    def row(*cells):
        texts = [
            f"{c:,.0f}"
            if isinstance(c, float) and c >= 100
            else f"{c:.3g}"
            if isinstance(c, float)
            else c
            for c in cells
        ]
        print("|", " | ".join(map(str, texts)), "|", flush=True)

    print()
    row(*columns)
    row(*["---"] * len(columns))
    return row
