"""Substrates and problems for the user's own neat-python pipeline."""

import threading
from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import Any

from hybridneat.encodings.cppn.encoding import CPPNEncoding
from hybridneat.encodings.cppn.genome import CPPNGenome
from hybridneat.encodings.cppn.stock import genes_of
from hybridneat.plugins.encoding import take
from hybridneat.plugins.networks.network import Network, Networks
from hybridneat.plugins.networks.substrate import Substrate
from hybridneat.plugins.problem import Problem, check_contract
from hybridneat.plugins.runtime.scoring import score

_WEIGHTS_AHEAD = 200_000


@lru_cache(maxsize=4)
def _encoding(substrate: Substrate, **settings: Any) -> CPPNEncoding:
    return CPPNEncoding(substrate, **settings)


class _Lookahead(threading.local):
    """Expresses the next genomes too, once a loop is seen to walk through a population in order."""

    def __init__(self) -> None:
        self.encoding: Any = None
        self.genes: Any = None
        self.networks: Any = None
        self.rows = range(0)

    def network(self, encoding: CPPNEncoding, genome: CPPNGenome) -> Network:
        same, row = encoding is self.encoding and genome.genes is self.genes, genome.row
        if not (same and row in self.rows):
            walking = same and row == self.rows.stop
            ahead = _WEIGHTS_AHEAD // encoding.substrate.link_count if walking else 0
            genes = take(genome.genes, slice(row, row + 1 + ahead)) if ahead else genome.own_genes()
            networks = encoding.express(genes)
            self.encoding, self.genes, self.networks = encoding, genome.genes, networks
            self.rows = range(row, row + len(networks))
        return self.networks[row - self.rows.start]


_LOOKAHEAD = _Lookahead()


def express_all(
    population: Any, substrate: Substrate, config: Any = None, **settings: Any
) -> Networks:
    """Return the networks that CPPNs draw on a substrate, of any resolution.

    Args:
        population: a neat.Population, or a dict or list of CPPNGenome or DefaultGenome.
        config: the neat.Config of DefaultGenomes that come without their Population.
        settings: `cppn_bias`, `weight_limit`, `cppn_differences` and `leo`, as in `run`.
    """
    return _encoding(substrate, **settings).express(genes_of(population, config))


def express(genome: Any, substrate: Substrate, config: Any = None, **settings: Any) -> Network:
    """Return the network that one CPPN draws on a substrate. The rest is as in `express_all`."""
    if not isinstance(genome, CPPNGenome):
        return express_all([genome], substrate, config, **settings)[0]
    return _LOOKAHEAD.network(_encoding(substrate, **settings), genome)


def fitness_function(
    problem: Problem, *, seed: int | None = None, **settings: Any
) -> Callable[[list[Any], Any], None]:
    """Return a function for `neat.Population.run` that scores a whole generation at once.

    Each call counts as a generation, with fresh draws. `seed` picks the problem's instance, as in
    `run`, and `settings` are those of `express_all`.
    """
    check_contract(problem)
    instance, generations = problem.instance(problem.seed if seed is None else seed), count()

    def assign_fitness(genomes: list[Any], config: Any) -> None:
        networks = express_all(genomes, instance.substrate, config, **settings)
        scores = score(instance, networks, next(generations)).scores
        for (_, genome), value in zip(genomes, scores.tolist(), strict=True):
            genome.fitness = value

    return assign_fitness
