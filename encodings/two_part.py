"""Genomes with two parts, a CPPN and a gene for each link (Clune 2010, section 5.4)."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hybridneat.encodings.cppn.encoding import CPPNEncoding
from hybridneat.encodings.direct import kernels
from hybridneat.encodings.direct.genes import DirectGenes, coin_flips, mutation_sites
from hybridneat.plugins.encoding import Genomes, Matings, Rows, count
from hybridneat.plugins.kernels.lanes import WIDTH
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.settings import setting


class TwoPartEncoding(CPPNEncoding, DirectGenes):
    """A CPPN and direct `genes` that evolve together. Their distances add up."""

    bytes_per_link: ClassVar[int] = 8
    is_only_a_graph: ClassVar[bool] = False
    paints_alone: ClassVar[bool] = False

    @abstractmethod
    def neutral_genes(self, cppns: Genomes) -> Genomes:
        """Return a direct part that leaves the CPPNs' networks exactly as they are."""

    def extend(self, cppns: Genomes) -> Genomes:
        """Return two-part genomes with the networks of these CPPNs."""
        own = {name: cppns[name] for name in ("nodes", "links", "sizes")}
        return own | self.neutral_genes(own)

    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        return self.extend(super().create(size, rng))

    def adopt(self, population: Any) -> Genomes:
        genomes = super().adopt(population)
        return genomes if "genes" in genomes else self.extend(genomes)

    def _distances(
        self, genomes: Genomes, rows: Rows, others: Genomes, other: int, enough: float
    ) -> NDArray[Any]:
        total = self.operators.distances(genomes, rows, others, other, enough)
        close = np.flatnonzero(total < enough)
        genes, exemplar = genomes["genes"], others["genes"][other]
        total[close] += self.gene_distances(genes, rows[close], exemplar, enough - total[close])
        return total

    def distances(self, genomes: Genomes, rows: Rows, others: Genomes, other: int) -> NDArray[Any]:
        return self._distances(genomes, rows, others, other, np.inf)

    def near(
        self, genomes: Genomes, rows: Rows, others: Genomes, other: int, threshold: float
    ) -> NDArray[np.bool_]:
        return self._distances(genomes, rows, others, other, threshold) < threshold


class OffsetEncoding(TwoPartEncoding):
    """A CPPN, and an offset for each link that is added to its weight."""

    def neutral_genes(self, cppns: Genomes) -> Genomes:
        return {"genes": np.zeros((count(cppns), self.substrate.link_count), np.float32)}

    def express(self, genomes: Genomes) -> Networks:
        weights = self.painter.weights(genomes)
        self.substrate.networks(genomes["genes"][:1])  # refuses the genes of another substrate
        kernels.add_clipped(weights, genomes["genes"], self.weight_limit)
        return self.substrate.networks(weights)

    def vary(self, genomes: Genomes, matings: Matings, rng: np.random.Generator) -> Genomes:
        from_father = coin_flips(len(matings.mothers), self.substrate.link_count, rng)
        offsets = kernels.cross(genomes["genes"], matings.mothers, matings.fathers, from_father)
        # Twice the limit lets an offset take a weight from one end of its range to the other.
        self.mutate(offsets, self.mutants(matings.mutable, rng), 2 * self.weight_limit, rng)
        return super().vary(genomes, matings, rng) | {"genes": offsets}


class ChooseOneEncoding(TwoPartEncoding):
    """A CPPN, and for each link a weight and a bit that chooses between the two."""

    flip_factor: float = setting(
        1.0, "A bit's chance to flip, over a direct gene's to mutate.", ge=0
    )

    def neutral_genes(self, cppns: Genomes) -> Genomes:
        shape = count(cppns), kernels.words(self.substrate.link_count)
        return {"genes": self.painter.weights(cppns), "chosen": np.zeros(shape, np.uint16)}

    def express(self, genomes: Genomes) -> Networks:
        weights = self.painter.weights(genomes)
        self.substrate.networks(genomes["genes"][:1])  # refuses the genes of another substrate
        kernels.overwrite(weights, genomes["chosen"], genomes["genes"])
        return self.substrate.networks(weights)

    def vary(self, genomes: Genomes, matings: Matings, rng: np.random.Generator) -> Genomes:
        mothers, fathers, links = matings.mothers, matings.fathers, self.substrate.link_count
        from_father = coin_flips(len(mothers), links, rng)  # a bit is inherited with its gene
        genes = kernels.cross(genomes["genes"], mothers, fathers, from_father)
        chosen = (
            genomes["chosen"][fathers] & from_father | genomes["chosen"][mothers] & ~from_father
        )
        mutants = self.mutants(matings.mutable, rng)
        self.mutate(genes, mutants, self.weight_limit, rng)
        rate = min(1.0, self.flip_factor * self.gene_rate)
        rows, flipped = mutation_sites(mutants, links, rate, rng)
        np.bitwise_xor.at(
            chosen, (rows, flipped // WIDTH), (1 << flipped % WIDTH).astype(np.uint16)
        )
        return super().vary(genomes, matings, rng) | {"genes": genes, "chosen": chosen}
