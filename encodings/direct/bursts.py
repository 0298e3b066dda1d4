"""Direct genes with a heavy-tailed number of mutations, after Doerr et al. (2017)."""

import numpy as np

from hybridneat.encodings.direct.encoding import DirectEncoding
from hybridneat.encodings.direct.genes import DirectGenes
from hybridneat.plugins.encoding import Rows
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.settings import setting


class BurstGenes(DirectGenes):
    """Genes where each offspring draws its own mutation rate.

    Its expected number of mutations is log-uniform, from that of the direct rate to that of
    `burst_rate`. Some offspring therefore suit a problem that needs many changes at once, and some
    one that tolerates few.
    """

    burst_rate: float = setting(0.08, "The highest rate that an offspring draws.", gt=0, le=1)
    copy_share: float = setting(0.0, "Mutations that copy another link's weight.", ge=0, le=1)

    def sites(self, rows: Rows, genes: int, rng: np.random.Generator) -> tuple[Rows, Rows]:
        highest, share = max(self.burst_rate, self.gene_rate), rng.random(len(rows))
        counts = rng.poisson(genes * self.gene_rate ** (1 - share) * highest**share)
        return np.repeat(rows, counts), rng.integers(genes, size=counts.sum())

    def change(
        self, genes: Floats, sites: tuple[Rows, Rows], limit: float, rng: np.random.Generator
    ) -> None:
        if self.copy_share:
            copies = rng.random(len(sites[0])) < self.copy_share
            rows, own = (axis[copies] for axis in sites)
            genes[rows, own] = genes[rows, rng.integers(genes.shape[1], size=len(rows))]
            sites = sites[0][~copies], sites[1][~copies]
        super().change(genes, sites, limit, rng)


class BurstEncoding(BurstGenes, DirectEncoding):
    """One weight a link, where each offspring draws its own mutation rate."""
