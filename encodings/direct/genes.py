"""One gene a link: the operators that FT-NEAT and the hybrid genomes share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridneat.encodings.direct.kernels import Bits, mean_differences, words
from hybridneat.encodings.weighted import WeightedEncoding
from hybridneat.plugins.encoding import Rows
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.settings import setting


def coin_flips(individuals: int, genes: int, rng: np.random.Generator) -> Bits:
    """Return a fair random bit for each gene of each individual."""
    size = individuals * words(genes)
    raw = rng.bit_generator.random_raw(-(-size // 4))
    return raw.view(np.uint16)[:size].reshape(individuals, -1)


def mutation_sites(rows: Rows, genes: int, rate: float, rng: np.random.Generator) -> Any:
    """Pick each gene of these rows with probability `rate`, in time that follows the picks."""
    total = len(rows) * genes
    sites = rng.choice(total, rng.binomial(total, rate), replace=False, shuffle=False)
    return rows[sites // genes], sites % genes


def perturb(
    genes: Any, sites: Any, size: float, limit: float, rng: np.random.Generator, decades: float = 0
) -> None:
    """Add up to plus or minus `size` at those (rows, genes), shrunk by up to so many `decades`."""
    steps = rng.uniform(-size, size, len(sites[0]))
    if decades:
        steps *= 10 ** -rng.uniform(0, decades, len(steps))
    genes[sites] = np.clip(genes[sites] + steps, -limit, limit)


class DirectRate(WeightedEncoding):
    """The mutation rate of genes that are weights themselves."""

    direct_mutation_rate: float = setting(
        0.001, "The chance of each direct gene, when weights mutate.", ge=0, le=1
    )
    direct_mutations: float = setting(
        0.0, "Raises that rate to at least this number over the number of links.", ge=0
    )

    @property
    def gene_rate(self) -> float:
        least = min(1.0, self.direct_mutations / self.substrate.link_count)
        return max(self.direct_mutation_rate, least)


class DirectGenes(DirectRate):
    """An encoding that holds a gene for each link of the substrate."""

    mutation_decades: float = setting(
        0.0, "Each direct mutation is shrunk by up to so many powers of ten.", ge=0, le=12
    )

    def mutants(self, mutable: NDArray[np.bool_], rng: np.random.Generator) -> Rows:
        """Draw the rows whose weights mutate."""
        lucky = rng.random(len(mutable)) < self.weight_mutation_probability
        return np.flatnonzero(mutable & lucky)

    def sites(self, rows: Rows, genes: int, rng: np.random.Generator) -> tuple[Rows, Rows]:
        """Draw the row and the gene of each mutation."""
        return mutation_sites(rows, genes, self.gene_rate, rng)

    def mutate(self, genes: Floats, rows: Rows, limit: float, rng: np.random.Generator) -> None:
        """Mutate those rows of `genes` in place."""
        self.change(genes, self.sites(rows, genes.shape[1], rng), limit, rng)

    def change(
        self, genes: Floats, sites: tuple[Rows, Rows], limit: float, rng: np.random.Generator
    ) -> None:
        perturb(genes, sites, self.mutation_size, limit, rng, self.mutation_decades)

    def gene_distances(self, genes: Floats, rows: Rows, other: Floats, enough: Any) -> Any:
        """Return each row's distance from `other`, or any value above `enough` if it is further."""
        if self.weight_coefficient == 0:
            return np.zeros(len(rows))
        enough = np.full(len(rows), enough / self.weight_coefficient)
        return self.weight_coefficient * mean_differences(genes, rows, other, enough)
