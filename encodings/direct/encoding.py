"""FT-NEAT's encoding: a gene is the weight itself."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from hybridneat.encodings.direct.genes import DirectGenes
from hybridneat.encodings.direct.operators import cx_uniform_all
from hybridneat.encodings.direct.stock import crossover_of, mutation_of
from hybridneat.plugins.encoding import Genomes, Matings, Rows
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.recycling import Recycler
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.settings import setting


class DirectEncoding(DirectGenes):
    """One weight a link, as in FT-NEAT."""

    direct_young_age: int = setting(0, "For so many generations, all genes mutate at once.", ge=0)
    direct_dead_zone: float = setting(0.0, "A gene within this of 0 gives a weight of 0.", ge=0)
    as_authors_ran: ClassVar[Mapping[str, Any]] = {"direct_young_age": 18}
    _mate = _mutate = cast(Any, None)

    @cached_property
    def _memory(self) -> Recycler:
        return Recycler()

    def use_operators(self, toolbox: Any) -> None:
        """Let a DEAP toolbox's `mate` and `mutate`, where it has them, take the place of ours."""
        if hasattr(toolbox, "mate"):
            self._mate = crossover_of(toolbox.mate, self)
        if hasattr(toolbox, "mutate"):
            self._mutate = mutation_of(toolbox.mutate, self)

    def newborn(self, weights: Floats) -> Genomes:
        """Return genomes with these weights. They have an `age` only where it matters."""
        ages = {"age": np.zeros(len(weights), np.int64)} if self.direct_young_age else {}
        return {"weights": weights, **ages}

    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        weights = rng.random((size, self.substrate.link_count), np.float32)
        weights -= 0.5
        weights *= 2 * self.weight_limit
        return self.newborn(weights)

    def adopt(self, population: Any) -> Genomes:
        """Take DEAP individuals, or anything else of shape (individuals, links)."""
        links = self.substrate.link_count
        try:
            rows = population["weights"] if isinstance(population, dict) else list(population)
            weights = np.array(rows, np.float32)
        except TypeError, ValueError, KeyError:
            weights = np.zeros(0, np.float32)
        if weights.shape[1:] != (links,) or not np.isfinite(weights).all():
            raise SettingError(
                f"Each individual of a direct population must be {links} finite weights. "
                "`to_deap` converts a neat-python population."
            )
        return self.newborn(weights)

    def express(self, genomes: Genomes) -> Networks:
        genes, zone = genomes["weights"], self.direct_dead_zone
        return self.substrate.networks(genes * (np.abs(genes) > zone) if zone else genes)

    def vary(self, genomes: Genomes, matings: Matings, rng: np.random.Generator) -> Genomes:
        mate = self._mate or partial(cx_uniform_all, memory=self._memory)
        children = mate(genomes["weights"], matings, rng)
        mutants = self.mutants(matings.mutable, rng)
        ages = {"age": genomes["age"][matings.mothers] + 1} if "age" in genomes else {}
        if ages:
            young = ages["age"][mutants] < self.direct_young_age
            rows, genes = mutants[young], np.arange(children.shape[1])
            sites = rows.repeat(len(genes)), np.tile(genes, len(rows))
            self.change(children, sites, self.weight_limit, rng)
            mutants = mutants[~young]
        if self._mutate:
            self._mutate(children, mutants, rng)
        else:  # `mut_uniform_all`, with the settings that it lacks
            self.mutate(children, mutants, self.weight_limit, rng)
        return {"weights": children, **ages}

    def distances(self, genomes: Genomes, rows: Rows, others: Genomes, other: int) -> NDArray[Any]:
        return self.gene_distances(genomes["weights"], rows, others["weights"][other], np.inf)

    def near(
        self, genomes: Genomes, rows: Rows, others: Genomes, other: int, threshold: float
    ) -> NDArray[np.bool_]:
        exemplar = others["weights"][other]
        return self.gene_distances(genomes["weights"], rows, exemplar, threshold) < threshold
