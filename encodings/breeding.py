"""Offspring shares and the choice of parents: the same for every encoding."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.encoding import Matings, Rows
from hybridneat.plugins.search import Fitness
from hybridneat.plugins.settings import Configurable, setting


class Breeding(Configurable):
    """The settings of speciation and selection."""

    species_threshold: float = setting(6.0, "The first distance within a species.", gt=0)
    species_target: int = setting(8, "The number of species that the threshold aims at.", ge=1)
    threshold_step: float = setting(0.3, "How far the threshold moves a generation.", ge=0)
    stagnation_age: int = setting(15, "Generations without improvement before the penalty.", ge=1)
    stagnation_penalty: float = setting(0.001, "The factor on a stagnant species.", ge=0, le=1)
    survival_fraction: float = setting(0.2, "The best part of a species, which breeds.", gt=0, le=1)
    one_parent_probability: float = setting(0.25, "Offspring without crossover.", ge=0, le=1)
    elite_species_size: int = setting(5, "Offspring that let a species keep its best.", ge=1)
    unsorted_parents: bool = setting(False, "A species' first members breed, and not its best.")
    as_authors_ran: ClassVar[Mapping[str, Any]] = {"unsorted_parents": True}

    def survivors(self, sizes: Any) -> Any:
        """Return how many of the best may breed, in groups of these sizes."""
        return np.maximum(1, np.ceil(self.survival_fraction * sizes - 1e-9))


def selection_weights(fitness: Fitness) -> NDArray[np.float64]:
    """Return the weights, scaled so that the largest is 1.

    Without log weights they follow the rank, which ignores the scores' sign, offset and scale.
    """
    scores, logs = fitness.scores, fitness.log_weights
    if logs is None:
        ordered = np.sort(scores)
        ranks = np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")
        weights = ranks / ranks.max()
    else:
        logs = np.clip(np.where(scores == -np.inf, scores, logs), -1e300, 1e300)
        weights = np.exp(logs - logs.max())
    return weights


def apportion(shares: NDArray[np.float64], total: int, favoured: int) -> Rows:
    """Split `total` in proportion to `shares` by largest remainders. `favoured` gets at least 1."""
    if not shares.sum() > 0:
        shares = np.arange(len(shares)) == favoured
    exact = shares / shares.sum() * total
    counts = exact.astype(np.int64)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    if counts[favoured] == 0:
        counts[counts.argmax()] -= 1
        counts[favoured] = 1
    return counts


def choose_parents(
    ranked: Rows,
    sizes: Rows,
    offspring: Rows,
    champion_species: int,
    breeding: Breeding,
    rng: np.random.Generator,
) -> Matings:
    """Return the matings that give each species its number of `offspring`.

    `ranked` lists the individuals species by species, best first; `sizes` are the species' sizes.
    """
    species = np.repeat(np.arange(len(sizes)), offspring)
    breeders = breeding.survivors(sizes)[species]
    draws: Any = rng.random((3, len(species)))
    first, second = (draws[:2] * breeders).astype(np.int64)
    second = np.where(draws[2] < breeding.one_parent_probability, first, second)

    starts = (np.cumsum(sizes) - sizes)[species]
    if vars(breeding).get("unsorted_parents"):  # checkpoints of version 0.1 lack it
        arrival = np.lexsort((ranked, np.repeat(np.arange(len(sizes)), sizes)))
        first, second = arrival[starts + first] - starts, arrival[starts + second] - starts

    keeps_best = offspring >= breeding.elite_species_size
    keeps_best[champion_species] = True
    elites = (np.cumsum(offspring) - offspring)[keeps_best]
    first[elites] = second[elites] = 0
    mutable = np.ones(len(species), bool)
    mutable[elites] = False

    fitter, other = np.minimum(first, second), np.maximum(first, second)
    return Matings(ranked[starts + fitter], ranked[starts + other], mutable)
