KEYS = {
    "problem": "target-weights",
    "algorithms": ["hybrid", "hyperneat", "ft-neat"],
    "runs": 3,
    "population": 20,
    "generations": 10,
    "switch": 4,
    "vary": {"regularity": [0.5, 0.9]},
}
PLUGIN = """
import os, time
from pathlib import Path
from hybridneat.plugins import Problem, Substrate

class Sum(Problem):
    substrate = Substrate.grids(2, 2)
    level: int = 0
    pause: float = 0.0
    log: str = ""

    def evaluate_batch(self, networks, rng):
        time.sleep(self.pause)
        if self.log:
            with open(self.log, "a") as file:
                file.write(f"{os.getppid()}:{self.generation}\\n")
        if self.level == -1 and self.seed == 1:
            raise ValueError("<b>unlucky</b>")
        if self.level == -2 and self.seed == 1:
            os._exit(3)
        if self.level == -3 and self.generation == 6 and not Path(self.log + "-once").exists():
            Path(self.log + "-once").touch()
            os._exit(3)
        return networks.weights.sum(axis=1) + self.level

class Analysed(Sum):
    def analyse(self, network):
        return {"inverse": 1 / (self.level + 4)}
"""


def scored(tmp_path):
    """Return how many generations were scored since the last call, but for generation 0.

    That one is also scored to see whether the problem has changed.
    """
    lines = (tmp_path / "log").read_text().split() if (tmp_path / "log").exists() else []
    count = sum(not line.endswith(":0") for line in lines)
    (tmp_path / "log").unlink(missing_ok=True)
    return count


def numbers(result):
    return result.results.drop(columns="seconds")
