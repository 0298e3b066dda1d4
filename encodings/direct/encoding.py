"""FT-NEAT's encoding: a gene is the weight itself."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from hybridneat.encodings.direct.genes import DirectGenes, coin_flips
from hybridneat.encodings.direct.kernels import cross
from hybridneat.encodings.direct.stock import StockVariation
from hybridneat.plugins.encoding import Genomes, Matings, Rows
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.networks.network import Networks


class DirectEncoding(DirectGenes):
    """One weight a link, as in FT-NEAT."""

    _mate = _mutate = cast(StockVariation | None, None)

    def use_operators(self, toolbox: Any) -> None:
        """Let a DEAP toolbox's `mate` and `mutate`, where it has them, take the place of ours."""
        for role in ("mate", "mutate"):
            if hasattr(toolbox, role):
                setattr(self, f"_{role}", StockVariation(role, getattr(toolbox, role), self))

    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        weights = rng.random((size, self.substrate.link_count), np.float32)
        weights -= 0.5
        weights *= 2 * self.weight_limit
        return {"weights": weights}

    def adopt(self, population: Any) -> Genomes:
        """Take DEAP individuals, or anything else of shape (individuals, links)."""
        links = self.substrate.link_count
        try:
            rows = population["weights"] if isinstance(population, dict) else list(population)
            weights = np.array(rows, np.float32)
        except (TypeError, ValueError, KeyError):
            weights = np.zeros(0, np.float32)
        if weights.shape[1:] != (links,) or not np.isfinite(weights).all():
            raise SettingError(
                f"Each individual of a direct population must be {links} finite weights. "
                "`to_deap` converts a neat-python population."
            )
        return {"weights": weights}

    def express(self, genomes: Genomes) -> Networks:
        return self.substrate.networks(genomes["weights"])

    def mate(self, weights: Floats, matings: Matings, rng: np.random.Generator) -> Floats:
        """Return children that have each gene from either parent, with equal chance."""
        if self._mate:
            children, paired = weights[matings.mothers], matings.mothers != matings.fathers
            self._mate.apply(
                children, np.flatnonzero(paired), rng, weights[matings.fathers[paired]]
            )
            return children
        from_father = coin_flips(len(matings.mothers), weights.shape[1], rng)
        return cross(weights, matings.mothers, matings.fathers, from_father)

    def mutate_children(self, children: Floats, matings: Matings, rng: np.random.Generator) -> None:
        mutants = self.mutants(matings.mutable, rng)
        if self._mutate:
            self._mutate.apply(children, mutants, rng)
        else:
            self.mutate(children, mutants, self.weight_limit, rng)

    def vary(self, genomes: Genomes, matings: Matings, rng: np.random.Generator) -> Genomes:
        children = self.mate(genomes["weights"], matings, rng)
        self.mutate_children(children, matings, rng)
        return {"weights": children}

    def distances(self, genomes: Genomes, rows: Rows, others: Genomes, other: int) -> NDArray[Any]:
        return self.gene_distances(genomes["weights"], rows, others["weights"][other], np.inf)

    def near(
        self, genomes: Genomes, rows: Rows, others: Genomes, other: int, threshold: float
    ) -> NDArray[np.bool_]:
        exemplar = others["weights"][other]
        return self.gene_distances(genomes["weights"], rows, exemplar, threshold) < threshold
