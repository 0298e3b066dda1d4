"""Scoring a generation's networks, in this process or on workers, with the same result."""

from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from hybridneat.plugins import Networks, Problem
from hybridneat.plugins.runtime.scoring import Scored, is_splittable, score
from hybridneat.plugins.runtime.workers import Workers, WorkerSettings

_PARTS_PER_WORKER = 6  # trials differ in length, so small parts keep every worker busy


def _score_part(problem: Problem, task: tuple[Any, ...]) -> Scored:
    topology, genes, on_substrate, generation = task
    networks = (
        problem.substrate.networks(genes) if on_substrate else Networks(topology, genes, None)
    )
    return score(problem, networks, generation)


def _keys(networks: Networks) -> list[bytes]:
    """Return for each network bytes that only the same network has."""
    topology = networks.topology
    arrays: list[Any] = [networks.genes, *(topology.wiring if networks.substrate is None else ())]
    names = repr(topology.function_names).encode()
    return [b"".join([names, *(a[row].tobytes() for a in arrays)]) for row in range(len(networks))]


class Evaluator(ExitStack):
    """Scores networks for one problem instance. Use it in a `with` block."""

    def __init__(self, problem: Problem, settings: WorkerSettings) -> None:
        super().__init__()
        self.problem = problem
        self.parts = settings.workers * _PARTS_PER_WORKER if is_splittable(problem) else 1
        self.workers = None
        if settings.workers > 1:
            self.workers = self.enter_context(Workers(partial(_score_part, problem), settings))
        self.remembered: dict[bytes, float] = {}

    def __call__(self, networks: Networks, generation: int) -> Scored:
        if not self.problem.remember_scores:
            return self._score(networks, generation)
        keys = _keys(networks)
        new = {key: row for row, key in enumerate(keys) if key not in self.remembered}
        if new:
            scores = self._score(networks[np.array([*new.values()])], generation).scores
            self.remembered.update(zip(new, scores.tolist(), strict=True))
        self.remembered = {key: self.remembered[key] for key in keys}
        return Scored(np.array([self.remembered[key] for key in keys]), noisy=False)

    def _score(self, networks: Networks, generation: int) -> Scored:
        if self.workers is None:
            return score(self.problem, networks, generation)
        bounds = np.linspace(0, len(networks), min(self.parts, len(networks)) + 1).astype(int)
        on_substrate = networks.substrate is not None
        tasks = (
            (None if on_substrate else part.topology, part.genes, on_substrate, generation)
            for part in (networks[start:stop] for start, stop in pairwise(bounds))
        )
        answers = {}
        for index, answer, error in self.workers.each(enumerate(tasks)):
            if error is not None:
                raise error
            answers[index] = answer
        scores, noisy = zip(*(answers[index] for index in sorted(answers)), strict=True)
        return Scored(np.concatenate(scores), any(noisy))
