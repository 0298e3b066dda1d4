"""NSGA-II (Deb et al. 2002): the parents are those that fewest others dominate."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from deap.tools.emo import assignCrowdingDist

from hybridneat.encodings.searches.keeping import KeepingSearch
from hybridneat.encodings.searches.sampling import BOUND
from hybridneat.plugins.encoding import Genomes, Rows, count
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.evaluation import Numbers
from hybridneat.plugins.kernels.compiled import inlined, kernel
from hybridneat.plugins.kernels.pipeline import empty
from hybridneat.plugins.search import Elites, Memory


@inlined
def _dominates(first: Numbers, second: Numbers) -> bool:
    better = False
    for index in range(len(first)):
        if first[index] < second[index]:
            return False
        better |= first[index] > second[index]
    return better


@kernel
def _fronts_of_sorted(objectives: Numbers) -> Rows:
    """Bisect for each row's front (Zhang et al. 2015). No row dominates an earlier one."""
    size, known = len(objectives), 0
    fronts, previous = empty(size, np.int64), empty(size, np.int64)
    last = empty(size, np.int64)  # by front: its latest row, which `previous` leads on from
    for row in range(size):
        low, high = 0, known
        while low < high:
            middle = (low + high) // 2
            other = last[middle]
            while other >= 0 and not _dominates(objectives[other], objectives[row]):
                other = previous[other]
            low, high = (middle + 1, high) if other >= 0 else (low, middle)
        previous[row] = last[low] if low < known else -1
        fronts[row], last[low], known = low, row, max(known, low + 1)
    return fronts


def fronts_of(objectives: Numbers) -> tuple[Rows, Any]:
    """Return each row's front, from 0, and whether it is the last with its objectives.

    These are the fronts of DEAP's sortNondominated, which would take most of a generation's time.
    """
    order = np.lexsort(objectives.T[::-1])[::-1]
    ordered = objectives[order]
    new = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)]
    fronts, distinct = np.empty(len(order), np.int64), np.empty(len(order), bool)
    fronts[order], distinct[order] = _fronts_of_sorted(ordered[new])[np.cumsum(new) - 1], new
    return fronts, distinct


def _crowding(objectives: Numbers) -> list[float]:
    values = np.clip(objectives, -BOUND, BOUND).tolist()
    members = [SimpleNamespace(fitness=SimpleNamespace(values=own)) for own in values]
    assignCrowdingDist(members)
    return [member.fitness.crowding_dist for member in members]


class NSGA2Search(KeepingSearch):
    """NSGA-II: keeps the best trade-offs between the objectives, spread along their front."""

    def begin(self, genomes: Genomes, generation: int) -> None:
        self._size = count(genomes)

    def restore(self, genomes: Genomes, memory: Memory) -> None:
        super().restore(genomes, memory)
        self._size = count(genomes)

    def admit(self, candidates: Elites) -> Elites:
        """Keep as many as the population, best first: by front, then by DEAP's crowding distance.

        Copies come after all distinct trade-offs, or else those of one would crowd out the rest.
        """
        if (found := candidates.objectives.shape[1]) < 2:
            raise SettingError(
                f"The search 'nsga2' needs two or more objectives, and has {found}. Return "
                "Evaluation(score, objectives=[...]) from the problem, or set link_objective."
            )
        everyone = candidates.after(self._elites)
        fronts, distinct = fronts_of(everyone.objectives)
        crowding, size = np.zeros(len(fronts)), min(self._size, len(fronts))
        cut = fronts[np.lexsort((fronts, ~distinct))[size - 1]]
        for front in {0, cut}:  # elsewhere it would only break ties in tournaments
            rows = np.flatnonzero((fronts == front) & distinct)
            crowding[rows] = _crowding(everyone.objectives[rows])
        kept = np.lexsort((-crowding, fronts, ~distinct))[:size]
        return everyone.take(kept, front=((fronts == 0) & distinct)[kept])

    def parents(self, elites: Elites, size: int, rng: np.random.Generator) -> Rows:
        """Each parent is the better of two."""
        return rng.integers(len(elites.scores), size=(2, 2, size)).min(axis=0)
