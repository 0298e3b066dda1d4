"""Run the thinned studies behind docs/results.md, and renew its tables and figures.

python benchmarks/reproduce.py [STUDY ...]

The runs are kept in out/reproduction, where the studies share them and from which they resume.
"""

import shutil
import sys
from pathlib import Path

from hybridneat.runners import Study

ROOT = Path(__file__).parents[1]
OUT, KEPT = ROOT / "out" / "reproduction", ROOT / "docs" / "results"
SEED = 2  # the recommended recipe was chosen on 0 and 1

REGULARITIES = {"regularity": [0.0, 0.5, 0.7, 0.8, 0.9, 1.0]}
COLUMNS = ["columns 100%", "columns 60%"]
SCRAMBLES = ["engineered", *(f"random {number}" for number in range(1, 6))]

# By name: the runs, how the study is thinned, and the figures that are kept.
STUDIES = {
    "ch5-target-weights": (10, {"vary": REGULARITIES}, ["curves"]),
    "ch3-target-weights": (10, {"vary": REGULARITIES}, []),
    "ch5-bit-mirroring": (10, {"treatments": COLUMNS}, ["curves"]),
    "ch3-bit-mirroring": (10, {"treatments": [*COLUMNS, "rows 0%"]}, ["metric-1"]),
    "ch3-grid-size": (10, {"vary": {"size": [3, 5, 7]}}, ["ratio"]),
    "ch5-quadruped": (10, {}, ["ratio"]),
    "short-paper-quadruped": (6, {"vary": {"faulty_joints": [0, 4, 8]}}, []),
    "ch4-quadruped": (10, {}, ["curves"]),
    "quadruped-departures": (6, {}, []),
    "ch6-dimensions": (20, {}, ["metric-1"]),
    "ch6-scrambles": (10, {"treatments": SCRAMBLES}, []),
    "geometry-departures": (10, {}, []),
    "ch6-leg-orders": (10, {}, []),
    "ch7-retina": (10, {}, ["curves"]),
    "ch7-alternating": (10, {"vary": {"alternate_every": [0, 20]}}, []),
    "ch7-dead-zone": (10, {"vary": {"dead_zone": [0.1, 0.6, 0.95], "task": ["and"]}}, []),
    "ch7-simplified": (10, {}, []),
    "recipe-target-weights": (10, {}, []),
    "recipe-bit-mirroring": (10, {}, []),
    "recipe-quadruped": (10, {}, []),
}


def planned(name):
    runs, thinning, _ = STUDIES[name]
    own = Path(__file__).with_name("studies") / f"{name}.toml"
    return Study.from_file(own if own.exists() else name, runs=runs, seed=SEED).changed(**thinning)


def keep(name, found):
    """Write each combination's medians, those of the analyses included, and the tests."""
    KEPT.mkdir(exist_ok=True)
    labels = [*found.factors, found.series_column]
    numbers = found.results[["final_metric", "seconds", *found.finding_columns]]
    groups = numbers.select_dtypes("number").groupby([found.results[n] for n in labels], sort=False)
    summary = found.summary[[*labels, "runs", "median", "q1", "q3"]].join(groups.median(), labels)
    tests = found.comparisons.drop(columns=["runs_a", "runs_b", "missing"])
    for suffix, table in (("", summary), ("-tests", tests)):
        if len(table):
            table.to_csv(KEPT / f"{name}{suffix}.csv", index=False, float_format="%.3g")
    for figure in STUDIES[name][2]:
        shutil.copy(found.folder / "figures" / f"{figure}.png", KEPT / f"{name}.png")


if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        keep(name, planned(name).run(OUT, progress=True))
