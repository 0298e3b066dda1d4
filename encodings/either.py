"""Genomes of which some are CPPNs and some are weights, in one population."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from hybridneat.encodings.cppn.config import GenomeConfig
from hybridneat.encodings.cppn.encoding import CPPNEncoding
from hybridneat.encodings.cppn.expression import Painter
from hybridneat.encodings.direct.bursts import BurstGenes
from hybridneat.encodings.direct.encoding import DirectEncoding
from hybridneat.encodings.direct.operators import cx_uniform_all
from hybridneat.encodings.two_part import TwoPartEncoding
from hybridneat.plugins.encoding import Encoding, Genomes, Matings, count, take
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.settings import setting

_GRAPH = ("nodes", "links", "sizes")
_NO_LIMIT = 1e6


class EitherEncoding(TwoPartEncoding, BurstGenes):
    """A CPPN and a weight for each link, and one bit that says which of the two is the network."""

    bytes_per_link: ClassVar[int] = 12
    weight_limit: float | None = setting(  # type: ignore[assignment]
        None, "Weights stay within this. Without it, only CPPNs keep to 3.", gt=0, le=_NO_LIMIT
    )

    @cached_property
    def cppns(self) -> CPPNEncoding:
        own = {name: vars(self)[name] for name in CPPNEncoding.declared()}
        return CPPNEncoding(self.substrate, **{k: v for k, v in own.items() if v is not None})

    @cached_property
    def painter(self) -> Painter:
        return self.cppns.painter

    def _configure(self) -> GenomeConfig:
        return self.cppns.config

    def neutral_genes(self, cppns: Genomes) -> Genomes:
        shape = count(cppns), self.substrate.link_count
        return {"genes": np.zeros(shape, np.float32), "direct": np.zeros(shape[0], bool)}

    def from_weights(self, weights: Floats, cppn: Genomes | None = None) -> Genomes:
        """Return direct genomes. They carry one CPPN along, from which a later run can start."""
        cppn, limit = cppn or self.create(1, np.random.default_rng(0)), self.weight_limit
        genes = weights if limit is None else np.clip(weights, -limit, limit)
        carried = {name: cppn[name][:1].repeat(len(genes), axis=0) for name in _GRAPH}
        return carried | {"genes": genes, "direct": np.ones(len(genes), bool)}

    def adopt(self, population: Any) -> Genomes:
        """Take a neat-python population, or DEAP's."""
        first = (
            population[0] if isinstance(population, list | np.ndarray) and len(population) else None
        )
        if np.iterable(first) and not isinstance(first, tuple):
            return self.from_weights(DirectEncoding(self.substrate).adopt(population)["weights"])
        return super().adopt(population)

    def express(self, genomes: Genomes) -> Networks:
        drawn = ~genomes["direct"]
        if drawn.all():  # on any substrate
            return self.cppns.express(genomes)
        weights = genomes["genes"]
        if drawn.any():
            self.substrate.networks(weights[:1])  # refuses the genes of another substrate
            weights = weights.copy()
            weights[drawn] = self.painter.weights({n: genomes[n][drawn] for n in _GRAPH})
        return self.substrate.networks(weights)

    def vary(self, genomes: Genomes, matings: Matings, rng: np.random.Generator) -> Genomes:
        """Only the part that is the network varies, and only genomes of one kind mate."""
        (mothers, fathers, mutable), direct = matings, genomes["direct"][matings.mothers]
        fathers = np.where(direct == genomes["direct"][fathers], fathers, mothers)
        if direct.all():
            children = take({name: genomes[name] for name in _GRAPH}, mothers)
        else:
            own = Matings(mothers, np.where(direct, mothers, fathers), mutable & ~direct)
            children = self.cppns.vary(genomes, own, rng)
        if not direct.any():
            return self.extend(children)
        genes = cx_uniform_all(genomes["genes"], Matings(mothers, fathers, mutable), rng)
        self.mutate(genes, self.mutants(mutable & direct, rng), self.weight_limit or _NO_LIMIT, rng)
        return children | {"genes": genes, "direct": direct}

    def regular_part(self, genome: Genomes) -> tuple[Encoding, Genomes]:
        return self.cppns, {name: genome[name] for name in _GRAPH}

    def graph(self, genome: Genomes) -> Any:
        return None if genome["direct"][0] else super().graph(genome)
