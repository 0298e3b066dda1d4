"""Speciation, written once over a test of nearness."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridneat.encodings.breeding import Breeding, apportion, choose_parents, selection_weights
from hybridneat.plugins.encoding import Genomes, Matings, Rows, count, individual
from hybridneat.plugins.search import Fitness

Near = Callable[[Genomes, Rows, Genomes, int, float], NDArray[np.bool_]]

_RECORD = np.dtype([("key", "i8"), ("born", "i8"), ("improved", "i8"), ("best", "f8")])
_LEAST_THRESHOLD = 1e-6  # identical genomes must stay one species


class Species:
    """The species of a population.

    Attributes:
        records: for each species its key, its best score ever, and the generations in which it
            was born and last improved.
        exemplars: for each species, the genome of its best-ever member.
        labels: for each individual, its species' place in `records`.
    """

    def __init__(self, breeding: Breeding) -> None:
        self.breeding = breeding
        self.threshold = breeding.species_threshold
        self.records = np.zeros(0, _RECORD)
        self.exemplars: list[Genomes] = []
        self.labels = np.zeros(0, np.int64)
        self.next_key = 1

    def assign(self, genomes: Genomes, near: Near, generation: int) -> None:
        """Put each individual in the first species that is near enough, or found a new one."""
        labels = np.empty(count(genomes), np.int64)
        homeless = np.arange(len(labels))
        exemplars, label = list(self.exemplars), 0
        while len(homeless):
            founding = label == len(exemplars)
            if founding:
                exemplars.append(individual(genomes, homeless[0]))
            joins = near(genomes, homeless, exemplars[label], 0, self.threshold)
            joins[0] |= founding
            labels[homeless[joins]] = label
            homeless = homeless[~joins]
            label += 1

        founded = np.zeros(len(exemplars) - len(self.records), _RECORD)
        founded[:] = (0, generation, generation, -np.inf)
        founded["key"] = self.next_key + np.arange(len(founded))
        self.next_key += len(founded)
        alive = np.bincount(labels, minlength=len(exemplars)) > 0
        self.records = np.concatenate([self.records, founded], dtype=_RECORD)[alive]
        self.exemplars = [exemplars[label] for label in np.flatnonzero(alive)]
        self.labels = (np.cumsum(alive) - 1)[labels]
        self._move_threshold()

    def _move_threshold(self) -> None:
        step = self.breeding.threshold_step
        direction = int(np.sign(len(self.records) - self.breeding.species_target))
        if self.threshold < 2 * step - 1e-9:
            self.threshold = max(self.threshold * 2.0**direction, _LEAST_THRESHOLD)
        else:
            self.threshold += direction * step

    def select(
        self,
        genomes: Genomes,
        fitness: Fitness,
        generation: int,
        rng: np.random.Generator,
        size: int | None = None,
    ) -> Matings:
        """Note each species' progress, share out `size` offspring and choose their parents."""
        breeding, scores = self.breeding, fitness.scores
        ranked = np.lexsort((-scores, self.labels))
        sizes = np.bincount(self.labels)
        leaders = ranked[np.cumsum(sizes) - sizes]

        records = self.records = self.records.copy()
        improved = np.flatnonzero(scores[leaders] > records["best"])
        records["best"][improved] = scores[leaders[improved]]
        records["improved"][improved] = generation
        for label in improved:
            self.exemplars[label] = individual(genomes, leaders[label])

        champion_species = int(self.labels[scores.argmax()])
        stagnant = generation - records["improved"] >= breeding.stagnation_age
        stagnant[champion_species] = False
        shares = np.bincount(self.labels, selection_weights(fitness)) / sizes
        shares[stagnant] *= breeding.stagnation_penalty
        offspring = apportion(shares, size or len(scores), champion_species)
        return choose_parents(ranked, sizes, offspring, champion_species, breeding, rng)

    def forget_scores(self) -> None:
        """Let the next scores count as every species' best, and as an improvement."""
        self.records = self.records.copy()
        self.records["best"] = -np.inf

    def memory(self) -> dict[str, NDArray[Any]]:
        """Return the arrays that `restore` takes."""
        arrays = {
            f"exemplar{label}/{name}": array
            for label, exemplar in enumerate(self.exemplars)
            for name, array in exemplar.items()
        }
        counters = {"threshold": np.array(self.threshold), "next_key": np.array(self.next_key)}
        return {"records": self.records, "labels": self.labels, **counters, **arrays}

    def restore(self, memory: Mapping[str, NDArray[Any]], genomes: Genomes) -> None:
        self.records, self.labels = memory["records"], memory["labels"]
        self.threshold, self.next_key = float(memory["threshold"]), int(memory["next_key"])
        self.exemplars = [
            {name: memory[f"exemplar{label}/{name}"] for name in genomes}
            for label in range(len(self.records))
        ]
