"""The CPU-hours of the papers' studies at full size, from the runs that reproduce.py has timed.

python benchmarks/dissertation_hours.py
"""

import statistics
from functools import partial

from reproduce import OUT, STUDIES, planned
from timing import table

from hybridneat.plugins.runtime.workers import Workers, WorkerSettings
from hybridneat.runners import Study
from hybridneat.runners.runs.driver import Controls
from hybridneat.runners.store.files import read_record
from hybridneat.runners.store.run_folder import RECORD
from hybridneat.runners.studies.inventory import locate
from hybridneat.runners.studies.toml import shipped_studies

PAPERS = [name for name in shipped_studies() if name.startswith(("ch", "short-paper"))]


def keyed(study):
    """Return each cell's plan, by the key of its stored runs or else by one for its settings."""
    tasks = locate(study.cells, OUT, Controls(), partial(Workers, WorkerSettings(workers=2)))
    return {task.key: task.plan for task in tasks}


def timed_cells():
    """Return, by key, each plan that has been run and the mean seconds of its runs."""
    timed = {}
    for name in (name for name in PAPERS if name in STUDIES):
        for key, plan in keyed(planned(name)).items():
            records = (OUT / "runs" / key).glob(f"*/{RECORD}")
            timed[key] = plan, statistics.mean(read_record(path)["seconds"] for path in records)
    return timed


def kind(plan):
    return type(plan.problem), plan.description["algorithm"], plan.settings.generations


def run_seconds(key, plan, timed):
    """Charge a run that was not timed as the slowest of its kind, and more for more links."""
    alike = [pair for pair in timed.values() if kind(pair[0]) == kind(plan)]
    model, seconds = timed.get(key) or max(alike, key=lambda pair: pair[1])
    seconds *= max(1, plan.problem.substrate.link_count / model.problem.substrate.link_count)
    if len(plan.stages) > 1:  # its study computes the first phase anyway, as HyperNEAT
        seconds *= 1 - plan.stages[1].fixed_start / plan.settings.generations
    return seconds


def main():
    timed, counted, total = timed_cells(), {}, 0.0
    row = table("study", "new runs", "CPU-hours")
    for name in sorted(PAPERS, key=lambda name: not name.startswith("ch5")):
        study, runs, hours = Study.from_file(name), 0, 0.0
        for key, plan in keyed(study).items():
            new = max(0, study.runs - counted.get(key, 0))
            counted[key] = counted.get(key, 0) + new
            runs, hours = runs + new, hours + new * run_seconds(key, plan, timed) / 3600
        row(f"`{name}`", runs, round(hours, 1))
        total += hours
    row("all", sum(counted.values()), total)


if __name__ == "__main__":
    main()
