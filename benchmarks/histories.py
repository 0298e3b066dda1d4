"""Seeded histories of every algorithm on every built-in problem, to show what a change left alone.

    python benchmarks/histories.py record DIR     # before the change
    python benchmarks/histories.py compare DIR    # after it, on the same kind of processor

`compare` names each column that differs, and a champion that does. It exits with 1 if any does.
"""

import json
import sys
from pathlib import Path

from hybridneat.plugins import Phase, SettingError, register
from hybridneat.runners import run

SIZE = {"population": 60, "generations": 60, "switch": 30}
SMALL = {"population": 12, "generations": 8, "switch": 4}
PROBLEMS = {
    "target-weights": ("target-weights", SIZE | {"generations": 300}),
    "bit-mirroring": ("bit-mirroring", SIZE | {"size": 4, "column_regularity": 0.5}),
    "retina": ("retina", SIZE | {"link_cost": 0.01, "leo": True}),
    "alternating": ("retina", SIZE | {"alternate_every": 7}),
    "reduced": ("quadruped", SIZE | {"engine": "reduced", "duration": 2}),
    "pybullet": ("quadruped", SMALL | {"duration": 0.5}),
    "cartpole": ("gymnasium", SMALL | {"most_steps": 100}),
    "pendulum": ("gymnasium", SMALL | {"env": "Pendulum-v1", "most_steps": 50}),
}
SCHEDULES = {
    "to-cma-es": [Phase("cppn"), Phase("cma-es", "to-direct")],
    "to-neat": [Phase("cppn"), Phase("neat", "to-neat")],
}


def outcomes():
    algorithms = {name: name for name in register.algorithm.names()} | SCHEDULES
    for label, (problem, settings) in PROBLEMS.items():
        for name, algorithm in algorithms.items():
            try:
                result = run(problem, algorithm, seed=1, **settings)
            except SettingError:  # the algorithm does not suit the problem
                continue
            champion = [result.champion.generation, *result.champion.weights.tolist()]
            columns = {**result.history.to_dict("list"), "the champion": champion}
            yield f"{label}.{name}", {key: json.dumps(value) for key, value in columns.items()}


def main(action, folder):
    folder.mkdir(parents=True, exist_ok=True)
    same = changed = 0
    for name, columns in outcomes():
        path = folder / f"{name}.json"
        if action == "record":
            path.write_text(json.dumps(columns))
        elif path.exists():
            before = json.loads(path.read_text())
            if differing := [key for key in before if before[key] != columns.get(key)]:
                print(f"{name}: {', '.join(differing)}")
            same, changed = same + (not differing), changed + bool(differing)
    if action == "compare":
        print(f"{same} runs are the same, and {changed} differ.")
    return int(changed > 0)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("record", "compare"):
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
