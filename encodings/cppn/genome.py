"""The CPPN as a neat-python genome: a view of one row of a population's arrays."""

import random
from collections.abc import Iterable, Mapping
from itertools import repeat
from types import MappingProxyType
from typing import IO, Any, NamedTuple

import numpy as np

from hybridneat.encodings.cppn.config import GenomeConfig, neat_name
from hybridneat.encodings.cppn.graph import paper_config
from hybridneat.encodings.cppn.ini import from_default_section
from hybridneat.encodings.cppn.layout import Records, function_name
from hybridneat.plugins.encoding import Genomes, Matings, Rows, count, join, take

_FIRST, _YES, _NO = np.array([0]), np.array([True]), np.array([False])


class NodeGene(NamedTuple):
    key: int
    activation: str
    bias: float
    response: float
    aggregation: str = "sum"


class ConnectionGene(NamedTuple):
    key: tuple[int, int]
    weight: float
    enabled: bool
    innovation: int


class CPPNGenome:
    """Use it in place of `neat.DefaultGenome`, with the config's section renamed [CPPNGenome].

    `nodes` and `connections` read as a DefaultGenome's do, but cannot be edited.
    """

    def __init__(self, key: int, genes: Genomes | None = None, row: int = 0) -> None:
        self.key = key
        self.fitness: float | None = None
        self.genes: Any = genes
        self.row = row

    @classmethod
    def parse_config(cls, section: Mapping[str, str]) -> GenomeConfig:
        """Read DefaultGenome's keys or, if there are none, hybridneat's settings."""
        return paper_config(section) or from_default_section(section)

    @classmethod
    def write_config(cls, file: IO[str], config: GenomeConfig) -> None:
        file.writelines(f"{key} = {value}\n" for key, value in config.section.items())

    def configure_new(self, config: GenomeConfig) -> None:
        self.genes, self.row = config.create(1, np.random.default_rng(random.getrandbits(63))), 0

    def configure_crossover(
        self,
        genome1: "CPPNGenome",
        genome2: "CPPNGenome",
        config: GenomeConfig,
        fitness_criterion: str | None = None,
    ) -> None:
        first_is_higher = genome1.fitness > genome2.fitness  # type: ignore[operator]
        if first_is_higher == (fitness_criterion == "min"):
            genome1, genome2 = genome2, genome1
        matings = Matings(genome1._rows(), genome2._rows(), _NO)
        self.genes = config.vary(genome1.genes, matings, random.getrandbits(63), genome2.genes)
        self.row = 0

    def mutate(self, config: GenomeConfig) -> None:
        matings = Matings(self._rows(), self._rows(), _YES)
        self.genes, self.row = config.vary(self.genes, matings, random.getrandbits(63)), 0

    def distance(self, other: "CPPNGenome", config: GenomeConfig) -> float:
        return config.distances(self.genes, self._rows(), other.genes, other.row).item()

    def _rows(self) -> Rows:
        return np.array([self.row]) if self.row else _FIRST

    def size(self) -> tuple[int, int]:
        """Return the number of nodes, inputs apart, and of enabled links."""
        nodes, links = self._records()
        return int((nodes["id"] >= 0).sum()), int(links["enabled"].sum())

    def own_genes(self) -> Genomes:
        """Return its genes as a population of one."""
        if len(self.genes["sizes"]) == 1:
            return self.genes
        return take(self.genes, slice(self.row, self.row + 1))

    def _records(self) -> tuple[Records, Records]:
        nodes, links, _, _ = self.genes["sizes"][self.row].item()
        return self.genes["nodes"][self.row, :nodes], self.genes["links"][self.row, :links]

    @property
    def nodes(self) -> Mapping[int, NodeGene]:
        genes = {
            key: NodeGene(key, neat_name(function_name(code)), bias, response)
            for key, code, bias, response in self._records()[0].tolist()
            if key >= 0
        }
        return MappingProxyType(genes)

    @property
    def connections(self) -> Mapping[tuple[int, int], ConnectionGene]:
        nodes, links = self._records()
        keys = nodes["id"].tolist()
        genes = (
            ConnectionGene((keys[source], keys[target]), weight, bool(enabled), innovation)
            for innovation, source, target, weight, _, enabled in links.tolist()
        )
        return MappingProxyType({gene.key: gene for gene in genes})

    def __getstate__(self) -> dict[str, Any]:
        # A copy or a pickle must not carry the whole population along.
        return {**vars(self), "genes": self.genes and self.own_genes(), "row": 0}

    def __str__(self) -> str:
        genes = "".join(
            f"\n\t{gene}" for gene in (*self.nodes.values(), *self.connections.values())
        )
        return f"Key: {self.key}\nFitness: {self.fitness}\nGenes:{genes}"


def as_genomes(genes: Genomes, first_key: int) -> dict[int, CPPNGenome]:
    """Return a neat-python population that views the arrays."""
    keys = range(first_key, first_key + count(genes))
    return dict(zip(keys, map(CPPNGenome, keys, repeat(genes), range(len(keys))), strict=True))


def gather(genomes: Iterable[CPPNGenome]) -> Genomes:
    """Return the genomes' genes as one population's arrays."""
    genomes = list(genomes)
    genes = genomes[0].genes
    if all(genome.genes is genes for genome in genomes):
        rows = [genome.row for genome in genomes]
        return genes if rows == list(range(count(genes))) else take(genes, rows)
    return join(*(genome.own_genes() for genome in genomes))
