"""Substrates and problems for the user's own neat-python pipeline."""

import itertools
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from hybridneat.encodings.cppn.encoding import CPPNEncoding
from hybridneat.encodings.cppn.stock import genes_of
from hybridneat.plugins.encoding import count
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.networks.network import Network, Networks
from hybridneat.plugins.networks.substrate import Substrate
from hybridneat.plugins.problem import Problem, check_contract
from hybridneat.plugins.runtime.scoring import score

_MOST_WEIGHTS_OF_A_BROOD = 20_000_000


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
    encoding, brood = _encoding(substrate, **settings), getattr(genome, "brood", None)
    if brood is not None and brood.drawn_by is not encoding:
        # A brood is one set of arrays, and each call of the kernels has a fixed cost.
        brood.drawn_by, brood.networks = encoding, []
        if count(brood.genes) * substrate.link_count <= _MOST_WEIGHTS_OF_A_BROOD:
            with suppress(SettingError):  # it may be another genome's fault
                brood.networks = list(encoding.express(brood.genes))
    if brood is not None and brood.networks:
        return brood.networks[genome._row]
    return encoding.express(genes_of(genome, config))[0]


def fitness_function(
    problem: Problem, *, seed: int | None = None, **settings: Any
) -> Callable[[list[Any], Any], None]:
    """Return a function for `neat.Population.run` that scores a whole generation at once.

    Each call counts as a generation, with fresh draws. `seed` picks the problem's instance, as in
    `run`, and `settings` are those of `express_all`.
    """
    check_contract(problem)
    instance, generations = (
        problem.instance(problem.run_seed if seed is None else seed),
        itertools.count(),
    )

    def assign_fitness(genomes: list[Any], config: Any) -> None:
        networks = express_all(genomes, instance.substrate, config, **settings)
        scores = score(instance, networks, next(generations)).scores
        # neat-python minimises from 2.1 on. Before, "min" only changed when a run ends.
        if getattr(config, "fitness_criterion", "") == "min" and hasattr(
            config, "is_better_fitness"
        ):
            scores = -scores
        for (_, genome), value in zip(genomes, scores.tolist(), strict=True):
            genome.fitness = value

    return assign_fitness
