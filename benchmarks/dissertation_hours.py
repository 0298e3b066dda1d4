"""The CPU-hours of the papers' studies at full size, from the runs that reproduce.py has timed.

python benchmarks/dissertation_hours.py
"""

import json
import statistics

from reproduce import OUT, STUDIES, planned
from timing import table

from hybridneat.runners import Study
from hybridneat.runners.study_files import shipped_studies


def timed_cells():
    """Return each plan that has been run, with the mean seconds of its runs."""
    cells = {cell.key: cell.plan for name in STUDIES for cell in planned(name).cells}
    records = {key: (OUT / "runs" / key).glob("*/run.json") for key in cells}
    return [
        (plan, statistics.mean(json.loads(path.read_text())["seconds"] for path in records[key]))
        for key, plan in cells.items()
    ]


def difference(a, b):
    """Order plans by their length first, and then by how far their problems' settings differ."""
    pairs = [(value, b.problem.settings[name]) for name, value in a.problem.settings.items()]
    gaps = [
        abs(x - y) / (abs(x) + abs(y)) if {type(x), type(y)} <= {int, float} else 1
        for x, y in pairs
        if x != y
    ]
    return abs(a.settings.generations - b.settings.generations), sum(gaps)


def run_seconds(plan, timed):
    """Charge a run as the most similar timed one, and more if it has more links."""
    kind = type(plan.problem), plan.description["algorithm"]
    alike = [t for t in timed if (type(t[0].problem), t[0].description["algorithm"]) == kind]
    nearest, seconds = min(alike, key=lambda t: difference(plan, t[0]))
    seconds *= max(1, plan.problem.substrate.link_count / nearest.problem.substrate.link_count)
    if len(plan.stages) > 1:  # its study computes the first phase anyway, as HyperNEAT
        seconds *= 1 - plan.stages[1].rule.switch / plan.settings.generations
    return seconds


def main():
    timed, counted, total = timed_cells(), {}, 0.0
    row = table("study", "new runs", "CPU-hours")
    names = [name for name in shipped_studies() if name.startswith(("ch", "short-paper"))]
    for name in sorted(names, key=lambda name: not name.startswith("ch5")):
        study, runs, hours = Study.from_file(name), 0, 0.0
        for cell in study.cells:
            new = max(0, study.runs - counted.get(cell.key, 0))
            counted[cell.key] = counted.get(cell.key, 0) + new
            runs, hours = runs + new, hours + new * run_seconds(cell.plan, timed) / 3600
        row(f"`{name}`", runs, round(hours, 1))
        total += hours
    row("all", sum(counted.values()), total)


if __name__ == "__main__":
    main()
