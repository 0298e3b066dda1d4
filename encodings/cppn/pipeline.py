"""Substrates and problems for the user's own neat-python pipeline."""

from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import Any

from hybridneat.encodings.cppn.encoding import CPPNEncoding
from hybridneat.encodings.cppn.stock import genes_of
from hybridneat.plugins.networks.network import Network, Networks
from hybridneat.plugins.networks.substrate import Substrate
from hybridneat.plugins.problem import Problem, check_contract
from hybridneat.plugins.runtime.scoring import score


@lru_cache(maxsize=4)
def _encoding(substrate: Substrate, **settings: Any) -> CPPNEncoding:
    return CPPNEncoding(substrate, **settings)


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
    return express_all([genome], substrate, config, **settings)[0]


def fitness_function(
    problem: Problem, *, seed: int | None = None, **settings: Any
) -> Callable[[list[Any], Any], None]:
    """Return a function for `neat.Population.run` that scores a whole generation at once.

    Each call counts as a generation, with fresh draws. `seed` picks the problem's instance, as in
    `run`, and `settings` are those of `express_all`.
    """
    check_contract(problem)
    instance, generations = problem.instance(problem.run_seed if seed is None else seed), count()

    def assign_fitness(genomes: list[Any], config: Any) -> None:
        networks = express_all(genomes, instance.substrate, config, **settings)
        scores = score(instance, networks, next(generations)).scores
        for (_, genome), value in zip(genomes, scores.tolist(), strict=True):
            genome.fitness = value

    return assign_fitness
