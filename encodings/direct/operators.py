"""Compiled stand-ins for DEAP's `cxUniform` and `mutGaussian`, which visit each gene in Python.

They take the same arguments, give the same distributions and follow `random.seed`, but do not
repeat DEAP's own draws.
"""

import math
import random
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.compiled import kernel
from hybridneat.plugins.kernels.draws import deviation, uniform

AnyIndividual = TypeVar("AnyIndividual")


@kernel
def _swap_some(first: Any, second: Any, probability: float, seed: int) -> None:
    state = np.full(1, seed, np.uint64)
    pair = np.empty(2, np.float64)  # indexing it avoids a branch that cannot be predicted
    for gene in range(min(len(first), len(second))):
        swapped = np.uint8(uniform(state) < probability)
        pair[0], pair[1] = first[gene], second[gene]
        first[gene], second[gene] = pair[swapped], pair[swapped ^ np.uint8(1)]


@kernel
def _shift_some(genes: Any, mean: float, spread: float, probability: float, seed: int) -> None:
    state = np.full(1, seed, np.uint64)
    gene, log_of_miss = -1.0, math.log1p(-min(probability, 1.0))
    while probability > 0:
        gene += 1 + np.floor(math.log(1 - uniform(state)) / log_of_miss)  # the gaps are geometric
        if gene >= len(genes):
            break
        genes[int(gene)] += mean + spread * deviation(state, True)


def _view(individual: Any) -> NDArray[Any]:
    """Return an array that shares the individual's memory."""
    genes = np.asarray(individual)
    if isinstance(individual, list | tuple) or genes.ndim != 1 or genes.dtype.char not in "fd":
        raise SettingError(
            "This operator needs flat arrays of floats: use hybridneat's Individual, or a "
            "`creator` class based on numpy.ndarray or array.array. For lists, use DEAP's own."
        )
    return genes


def cx_uniform(
    ind1: AnyIndividual, ind2: AnyIndividual, indpb: float
) -> tuple[AnyIndividual, AnyIndividual]:
    """Swap each gene of two individuals with probability `indpb`, in place."""
    _swap_some(_view(ind1), _view(ind2), float(indpb), random.getrandbits(63))
    return ind1, ind2


def mut_gaussian(
    individual: AnyIndividual, mu: float, sigma: float, indpb: float
) -> tuple[AnyIndividual]:
    """Add a normal number to each gene with probability `indpb`, in place.

    `mu` and `sigma` are single numbers.
    """
    _shift_some(_view(individual), float(mu), float(sigma), float(indpb), random.getrandbits(63))
    return (individual,)
