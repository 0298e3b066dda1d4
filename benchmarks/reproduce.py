"""Run the thinned studies behind docs/results.md, and renew its tables and figures.

python benchmarks/reproduce.py [STUDY ...]

The runs are kept in out/reproduction, where the studies share them and from which they resume.
"""

import shutil
import sys
from itertools import product
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from hybridneat.runners import Study, plots
from hybridneat.runners.analyses import mutation_history
from hybridneat.runners.statistics import compare

ROOT = Path(__file__).parents[1]
OUT, KEPT = ROOT / "out" / "reproduction", ROOT / "docs" / "results"
SEED, AUTHORS_SEED = 2, 3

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
    "authors-retina": (10, {}, []),
    "authors-faults": (8, {}, []),
    "authors-gzip": (8, {}, []),
    "authors-gain": (30, {}, []),
    "authors-bit-mirroring": (6, {}, []),
    "authors-geometries": (50, {}, []),
    "authors-scrambles": (8, {}, []),
    "written-geometries": (50, {}, []),
    "switch-target-weights": (10, {}, []),
    "switch-bit-mirroring": (10, {}, []),
    "switch-quadruped": (10, {}, []),
}
TESTED_FINDINGS = {"authors-gzip": ("gzip_bytes", "seconds_until_falling", "mutant_change")}


def planned(name):
    runs, thinning, _ = STUDIES[name]
    own = Path(__file__).with_name("studies") / f"{name}.toml"
    seed = AUTHORS_SEED if name.startswith(("authors", "written")) else SEED
    return Study.from_file(own if own.exists() else name, runs=runs, seed=seed).changed(**thinning)


def pooled_gains(found):
    """Compare HybrID with HyperNEAT as written, over all levels, on both engines."""
    runs = found.results.groupby("treatment")
    return pd.DataFrame(
        {"of": column} | compare(*(runs.get_group(n)[column] for n in ("hybrid", "hyperneat")))
        for column in ("metric", "pybullet_distance")
    )


def keep(name, found):
    """Write each combination's medians, those of the analyses included, and the tests."""
    KEPT.mkdir(exist_ok=True)
    labels = [*found.factors, found.series_column]
    numbers = found.results[["final_metric", "seconds", *found.finding_columns]]
    groups = numbers.select_dtypes("number").groupby([found.results[n] for n in labels], sort=False)
    summary = found.summary[[*labels, "runs", "median", "q1", "q3"]].join(groups.median(), labels)
    tests = found.comparisons
    if columns := TESTED_FINDINGS.get(name):
        more = (found.compare(column=column).assign(of=column) for column in columns)
        tests = pd.concat([tests.assign(of="metric"), *more])
    tests = tests.drop(columns=["runs_a", "runs_b", "missing"])
    pooled = pooled_gains(found) if name == "authors-faults" else []
    for suffix, table in (("", summary), ("-tests", tests), ("-pooled", pooled)):
        if len(table):
            table.to_csv(KEPT / f"{name}{suffix}.csv", index=False, float_format="%.3g")
    for figure in STUDIES[name][2]:
        shutil.copy(found.folder / "figures" / f"{figure}.png", KEPT / f"{name}.png")


def mutations():
    """Draw the counterpart of figure 4.10, from one run of each encoding, and keep its figures."""
    figure, rows = Figure(figsize=(11, 6), layout="constrained"), []
    cases = product((False, True), ("hyperneat", "ft-neat", "neat"))
    for ax, (theirs, name) in zip(figure.subplots(2, 3, sharey=True).flat, cases, strict=True):
        settings = {"engine": "reduced", "as_authors": theirs, "seed": AUTHORS_SEED}
        mutants = mutation_history("quadruped", name, **settings)
        plots.mutation_scatter(ax, mutants).set_title(name + ", as the program ran" * theirs)
        change = mutants["change"]
        rows.append((theirs, name, len(change), (change > 20).mean(), (change < -20).mean()))
    figure.savefig(KEPT / "mutations.png", dpi=80)
    columns = "as_authors", "algorithm", "offspring", "20_times_better", "20_times_worse"
    pd.DataFrame(rows, columns=columns).to_csv(
        KEPT / "mutations.csv", index=False, float_format="%.3g"
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or [*STUDIES, "mutations"]:
        if name == "mutations":
            mutations()
        else:
            keep(name, planned(name).run(OUT, progress=True))
