"""`recommended` against what a user would pick instead, at equal evaluations or steps.

python benchmarks/rivals.py [TASK ...] [targets]

It needs the extras `envpool` and `quadruped`, and scikit-learn. Each run is kept in out/rivals, so
the command resumes. Delete that folder after a change to a search.
"""

import json
import sys
import warnings
from itertools import product
from pathlib import Path

import multiprocess
import numpy as np
from rival_searches import AfterSpending, AugmentedRandomSearch, StockNEAT
from rival_tasks import TARGETS, TASKS
from threadpoolctl import threadpool_limits
from timing import table

from hybridneat.plugins import Phase
from hybridneat.problems import Gymnasium
from hybridneat.runners import run
from hybridneat.runners.runs.evaluator import Evaluator, EvaluatorSettings
from hybridneat.runners.runs.loop import Evolution
from hybridneat.runners.runs.resolve import make_plan
from hybridneat.runners.store.snapshot import Snapshot

OUT = Path("out/rivals")
CHOOSING_SEED, TARGETS_SEED = 1000, 3000
MARKS = np.array([0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.25])
DIGITS = 6  # a float32 weight has no more
WHOLE = MARKS.tolist().index(1)
STRATEGIES = {"sep-cma-es": "sep-cma-es", "ARS": [Phase("direct", search=AugmentedRandomSearch)]}
RIVALS = ["hybrid", *STRATEGIES, "NEAT"]


def entrant(task, name):
    """Return the algorithm of this name, and its settings on a task."""
    size = {"population": task.population, "generations": 10**6}
    if name == "recommended":
        return name, size
    if name in STRATEGIES:
        return STRATEGIES[name], size | {"weight_limit": 1e6}
    size["population"] = max(task.population, 100)  # species need room
    if name == "hybrid":
        switch = AfterSpending(column=task.column, amount=task.budget * task.switch_at)
        return name, size | {"switch": switch}
    if task.episodes:
        return [Phase("neat", search=StockNEAT)], size
    return "neat", size | {"weight_limit": 20}  # neat-python would take hours on these


def curve(task_name, name, seed, options):
    """Return the metric of the run's champion at each mark, on draws of its own."""
    task, metrics, known = TASKS[task_name], [], (None, None)
    algorithm, settings = entrant(task, name)
    plan = make_plan(task.problem(), algorithm, {**settings, **options, "seed": seed})
    tester, marks = (
        plan.problem.instance(seed),
        MARKS[: None if name == "recommended" else WHOLE + 1],
    )
    with Evaluator(plan.problem, EvaluatorSettings()) as evaluator:
        evolution, spent = Evolution(plan, Snapshot.empty(), evaluator), 0
        for mark in marks:
            while spent < mark * task.budget:
                row = evolution.step()
                spent = (
                    np.inf
                    if row["metric"] == task.perfect and not task.tests > 1
                    else row[task.column]
                )
            champion = evolution.snapshot.state.champion
            if champion.generation != known[0]:
                draws = map(np.random.default_rng, range(task.tests))
                known = (
                    champion.generation,
                    np.mean([tester.measure(champion.network, d) for d in draws]),
                )
            metrics.append(float(known[1]))
            if mark == 1 and task_name == "quadruped":
                walked = tester.with_settings(engine="pybullet").measure(champion.network, None)
    return {"metrics": metrics, "pybullet": float(walked) if task_name == "quadruped" else None}


def to_target(env, seed):
    """Return the steps that a plain call took to its target, and the champion's retest."""
    target, budget = TARGETS[env]
    result = run(Gymnasium(env), seed=seed, target=target, callback=lambda row: row.steps >= budget)
    steps = int(result.history["steps"].iloc[-1])
    reached = result.status == "target" and steps <= budget
    return {"steps": steps if reached else None, "retest": result.retest(metric_episodes=50)}


def kept(job):
    function, *arguments = job
    file = OUT / ("".join(c if c.isalnum() or c == "." else "-" for c in str(arguments)) + ".json")
    if not file.exists():
        with threadpool_limits(1):
            file.write_text(json.dumps(function(*arguments)))
    return json.loads(file.read_text())


def best_options(pool, task_name, name):
    """Return the step size, and the episodes, with which a strategy did best on other seeds."""
    task = TASKS[task_name]
    if name not in STRATEGIES:
        return {}
    choices = [{"step_size": step} for step in task.step_sizes]
    choices = [c | {"episodes": n} for c in choices for n in task.episodes] or choices
    seeds = range(
        CHOOSING_SEED, CHOOSING_SEED + task.seeds // 4 + (task.seeds < 4 or not task.episodes)
    )
    jobs = [(curve, task_name, name, seed, choice) for choice, seed in product(choices, seeds)]
    curves = (
        np.array([one["metrics"] for one in pool.map(kept, jobs, 1)]) * task.problem().metric.sign
    )
    means = curves.reshape(len(choices), len(seeds), -1).mean(axis=1)
    return choices[np.lexsort(means.T)[-1]]  # by the last mark, and a tie by the one before


def first_mark(medians, level):
    return MARKS[: len(medians)][medians >= level].min(initial=np.inf)


def compare(pool, task_name):
    task, medians, cells = TASKS[task_name], {}, []
    problem, seeds = task.problem(), range(task.first_seed, task.first_seed + task.seeds)
    for name in ["recommended", *RIVALS]:
        if name == "NEAT" and problem.fixed_substrate:
            cells.append("")
            continue
        options = best_options(pool, task_name, name)
        runs = pool.map(kept, [(curve, task_name, name, seed, options) for seed in seeds], 1)
        middle = np.median([one["metrics"] for one in runs], axis=0).round(DIGITS)
        medians[name] = problem.metric.sign * middle
        walked = [one["pybullet"] for one in runs if one["pybullet"] is not None]
        figure = f"{middle[WHOLE]:,.0f}" if abs(middle[WHOLE]) >= 100 else f"{middle[WHOLE]:.3g}"
        cells.append(figure + (f" ({np.median(walked):.2g})" if walked else ""))
        print(task_name, name, options, middle.round(4).tolist(), file=sys.stderr)
    ours = medians.pop("recommended")
    best = max(medians.values(), key=lambda own: (own[WHOLE], -first_mark(own, own[WHOLE])))
    cost = first_mark(ours, best[WHOLE]) / first_mark(best, best[WHOLE])
    cost = f"{cost:.2g}" if np.isfinite(cost) else "not reached"
    return task_name + "*" * task.held_out, f"{task.budget:,.0f}", task.seeds, *cells, cost


def targets(pool):
    row = table("environment", "target", "within", "reached", "median steps", "their retests")
    for env, (target, budget) in TARGETS.items():
        runs = pool.map(kept, [(to_target, env, TARGETS_SEED + n) for n in range(10)], 1)
        steps, retests = zip(*((r["steps"], r["retest"]) for r in runs if r["steps"]), strict=True)
        spread = f"{min(retests):.0f} to {max(retests):.0f}"
        row(env, target, budget, f"{len(steps)} of 10", float(np.median(steps)), spread)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    OUT.mkdir(parents=True, exist_ok=True)
    names = sys.argv[1:] or [*TASKS, "targets"]
    with multiprocess.get_context("fork").Pool() as workers:
        add_row = table("task", "budget", "seeds", "`recommended`", *RIVALS, "cost")
        for task_name in (name for name in names if name != "targets"):
            add_row(*compare(workers, task_name))
        if "targets" in names:
            targets(workers)
