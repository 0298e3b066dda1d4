"""FT-NEAT to take home: its selection as a DEAP operator, and a loop like `eaSimple`."""

import random
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from deap import tools

from hybridneat.encodings.breeding import Breeding
from hybridneat.encodings.direct.encoding import DirectEncoding
from hybridneat.encodings.direct.individual import Population
from hybridneat.encodings.direct.pipeline import registered_problem
from hybridneat.encodings.direct.stock import StockSelection, unwrapped
from hybridneat.encodings.species import Species
from hybridneat.plugins.encoding import Genomes, Matings
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.evaluation import numbers
from hybridneat.plugins.networks.substrate import Substrate
from hybridneat.plugins.search import Fitness


def _draws() -> np.random.Generator:
    return np.random.default_rng(random.getrandbits(63))


def _encoding(individuals: Sequence[Any], **settings: Any) -> DirectEncoding:
    if not len(individuals) or not hasattr(individuals[0], "fitness"):
        raise SettingError("FT-NEAT needs a list of DEAP individuals, each with a `fitness`.")
    if len(individuals[0].fitness.weights) != 1:
        raise SettingError("FT-NEAT ranks on one objective: give the Fitness a single weight.")
    return DirectEncoding(Substrate.grids(len(individuals[0]), 1), **settings)


class SpeciatedSelection(Breeding):
    """FT-NEAT's selection: `toolbox.register("select", SpeciatedSelection())`.

    Its arguments are the settings of the search "speciated". It keeps its species from call to
    call, and takes each call for a generation, so make a new one for each run.
    """

    generation = 0

    @cached_property
    def species(self) -> Species:
        return Species(Breeding(**self.settings))

    def matings(
        self,
        encoding: DirectEncoding,
        genomes: Genomes,
        fitness: Fitness,
        rng: np.random.Generator,
        k: int | None = None,
    ) -> Matings:
        """Sort a whole population's array into species, and choose the parents of `k` offspring."""
        self.species.assign(genomes, encoding.near, self.generation)
        self.generation += 1
        return self.species.select(genomes, fitness, self.generation - 1, rng, k)

    def __call__(self, individuals: Sequence[Any], k: int) -> list[Any]:
        """Return `k` parents, species by species, so that neighbours mostly are of one species."""
        if not k:
            return []
        encoding = _encoding(individuals)
        scores = numbers(
            "The fitness",
            "value",
            [one.fitness.wvalues[0] for one in individuals],
            len(individuals),
        )
        matings = self.matings(encoding, encoding.adopt(individuals), Fitness(scores), _draws(), k)
        pairs = np.where(np.arange(k) % 2, np.roll(matings.fathers, 1), matings.mothers)
        return [individuals[row] for row in np.where(matings.mutable, pairs, matings.mothers)]


def _update(halloffame: Any, population: Population, scores: Any) -> None:
    """Offer the best first, and stop at the first that cannot enter: each offer is a copy."""
    for row in np.argsort(-scores, kind="stable").tolist():
        individual = population[row]
        full = len(halloffame) >= (halloffame.maxsize or 1)
        if full and individual.fitness < halloffame[-1].fitness:
            return
        if full and halloffame.maxsize and individual.fitness == halloffame[-1].fitness:
            return
        halloffame.update([individual])


def ea_ft_neat(
    population: list[Any],
    toolbox: Any,
    ngen: int,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = __debug__,
    *,
    weight_limit: float = 3.0,
    mutpb: float = 0.8,
) -> tuple[list[Any], tools.Logbook]:
    """Evolve flat weights by FT-NEAT (Clune et al. 2009), as `algorithms.eaSimple` would be called.

    The toolbox needs `evaluate`. Its `select`, `mate` and `mutate` default to SpeciatedSelection,
    `cx_uniform` and `mut_uniform`, which work on the whole population at once; any others work as
    in `run`. Every individual is scored in every generation, and genes are float32 meanwhile.

    Args:
        weight_limit: what variation gives is clipped to plus or minus this.
        mutpb: the fraction of offspring that mutate.

    Returns:
        The same list, now holding the last generation, and a Logbook of `ngen` + 1 rows.
    """
    encoding = _encoding(population, weight_limit=weight_limit, weight_mutation_probability=mutpb)
    encoding.use_operators(toolbox)
    select = getattr(toolbox, "select", None) or SpeciatedSelection()
    choose: Any
    if isinstance(unwrapped(select), SpeciatedSelection):
        choose = partial(unwrapped(select).matings, encoding)
    else:
        choose = StockSelection(select, Breeding(), encoding)
    genomes, kind, sign = (
        encoding.adopt(population),
        type(population[0]),
        population[0].fitness.weights[0],
    )
    logbook = tools.Logbook()
    logbook.header = ["gen", "nevals", *(stats.fields if stats else [])]

    for generation in range(ngen + 1):
        fitnesses = toolbox.map(toolbox.evaluate, Population(genomes["weights"], None, kind))
        values = numbers("evaluate", "fitness", [one[0] for one in fitnesses], len(population))
        current, scores = Population(genomes["weights"], values, kind), sign * values
        if halloffame is not None:
            _update(halloffame, current, scores)
        logbook.record(
            gen=generation, nevals=len(current), **(stats.compile(current) if stats else {})
        )
        if verbose:
            print(logbook.stream)
        if generation < ngen:
            problem, rng = registered_problem(toolbox), _draws()
            fitness = Fitness(
                scores, problem.log_weights(np.sign(sign) * values) if problem else None
            )
            genomes = encoding.vary(genomes, choose(genomes, fitness, rng), rng)
    population[:] = current
    return population, logbook
