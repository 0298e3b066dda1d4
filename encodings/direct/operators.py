"""Crossover and mutation in DEAP's conventions. They work in place, and follow `random.seed`.

`cx_uniform` and `mut_uniform` are FT-NEAT's. Each also has a form for a whole population's array,
which `run` and `ea_ft_neat` use. `cx_uniform` and `mut_gaussian` have the arguments and the
distributions of DEAP's `cxUniform` and `mutGaussian`, but are compiled and make other draws.
"""

import math
import random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridneat.encodings.direct.genes import coin_flips, mutation_sites, perturb
from hybridneat.encodings.direct.kernels import cross
from hybridneat.plugins.encoding import Matings, Rows
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.compiled import kernel
from hybridneat.plugins.kernels.draws import deviation, seeded, uniform
from hybridneat.plugins.kernels.pipeline import empty
from hybridneat.plugins.kernels.recycling import Recycler
from hybridneat.plugins.kernels.wiring import Floats


@kernel
def _swap_some(first: Any, second: Any, probability: float, seed: int) -> None:
    state = seeded(seed)
    pair = empty(2, np.float64)  # indexing it avoids a branch that cannot be predicted
    for gene in range(min(len(first), len(second))):
        swapped = np.uint8(uniform(state) < probability)
        pair[0], pair[1] = first[gene], second[gene]
        first[gene], second[gene] = pair[swapped], pair[swapped ^ np.uint8(1)]


@kernel
def _shift_some(genes: Any, mean: float, spread: float, probability: float, seed: int) -> None:
    state = seeded(seed)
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


def cx_uniform[AnyIndividual](
    ind1: AnyIndividual, ind2: AnyIndividual, indpb: float = 0.5
) -> tuple[AnyIndividual, AnyIndividual]:
    """Swap each gene of two individuals with probability `indpb`, in place."""
    _swap_some(_view(ind1), _view(ind2), float(indpb), random.getrandbits(63))
    return ind1, ind2


def cx_uniform_all(
    weights: Floats, matings: Matings, rng: np.random.Generator, memory: Recycler | None = None
) -> Floats:
    """Return a child of each mating, with each gene from either parent, with equal chance."""
    from_father = coin_flips(len(matings.mothers), weights.shape[1], rng)
    return cross(weights, matings.mothers, matings.fathers, from_father, memory)


def mut_uniform[AnyIndividual](
    individual: AnyIndividual, size: float = 1.5, indpb: float = 0.001, limit: float = 3.0
) -> tuple[AnyIndividual]:
    """Add up to plus or minus `size` to each gene with probability `indpb`, and clip it."""
    genes, rng = np.array(individual, float, ndmin=2), np.random.default_rng(random.getrandbits(63))
    for gene in mut_uniform_all(genes, np.zeros(1, int), rng, size, indpb, limit).tolist():
        individual[gene] = genes.item(0, gene)  # type: ignore[index]
    return (individual,)


def mut_uniform_all(
    weights: Any,
    rows: Rows,
    rng: np.random.Generator,
    size: float = 1.5,
    indpb: float = 0.001,
    limit: float = 3.0,
) -> Rows:
    """As `mut_uniform`, for those rows of an array. Returns the genes that it has changed."""
    sites = mutation_sites(rows, weights.shape[1], indpb, rng)
    perturb(weights, sites, size, limit, rng)
    return sites[1]


def mut_gaussian[AnyIndividual](
    individual: AnyIndividual, mu: float, sigma: float, indpb: float
) -> tuple[AnyIndividual]:
    """Add a normal number to each gene with probability `indpb`, in place.

    `mu` and `sigma` are single numbers.
    """
    _shift_some(_view(individual), float(mu), float(sigma), float(indpb), random.getrandbits(63))
    return (individual,)
