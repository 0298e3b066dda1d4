"""FT-NEAT's generation loop, on a DEAP toolbox."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from deap import base

from hybridneat.encodings.direct.individual import Population
from hybridneat.encodings.searches.speciated import SpeciatedSearch
from hybridneat.plugins.encoding import Fitness, Genomes, Matings, SearchContext
from hybridneat.plugins.errors import EvaluationError
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.runtime.randomness import seeded_globals

if TYPE_CHECKING:
    from hybridneat.encodings.direct.encoding import DirectEncoding


class ToolboxSearch(SpeciatedSearch):
    """Breeds with the three whole-population operators of its `toolbox`.

    Where the caller's toolbox has a stock `select`, `mate` or `mutate`, that operator takes the
    default's place and gets DEAP individuals. The champion always passes on unchanged.
    """

    encoding: "DirectEncoding"

    def __init__(self, encoding: "DirectEncoding", context: SearchContext) -> None:
        super().__init__(encoding, context)
        self.stock: Any = context.hooks.get("toolbox")
        self.toolbox = base.Toolbox()
        operators: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
            "select": (self._select_by_species, self._stock_select),
            "mate": (self._mate_uniformly, self._stock_mate),
            "mutate": (encoding.mutate_children, self._stock_mutate),
        }
        for name, (default, stock) in operators.items():
            self.toolbox.register(f"{name}_all", stock if hasattr(self.stock, name) else default)

    def breed(self, fitness: Fitness, generation: int, rng: np.random.Generator) -> Genomes:
        population = Population(self.genomes["weights"], fitness.scores)
        matings = self.toolbox.select_all(population, fitness, generation, rng)
        children = self.toolbox.mate_all(population, matings, rng)
        self.toolbox.mutate_all(children, matings, rng)
        return {"weights": children}

    def _select_by_species(
        self, population: Population, fitness: Fitness, generation: int, rng: np.random.Generator
    ) -> Matings:
        return self.species.select(self.genomes, fitness, generation, rng)

    def _mate_uniformly(
        self, population: Population, matings: Matings, rng: np.random.Generator
    ) -> Floats:
        return self.encoding.mate(population.weights, matings, rng)

    def _stock_select(
        self, population: Population, fitness: Fitness, generation: int, rng: np.random.Generator
    ) -> Matings:
        individuals, size = list(population), len(population)
        for row, individual in enumerate(individuals):
            vars(individual)["row"] = row
        with seeded_globals(rng):
            chosen = [individual.row for individual in self.stock.select(individuals, size)]
        if not chosen:
            raise EvaluationError("The toolbox's select must return some of its individuals.")
        mothers = np.resize(chosen, size)
        fathers = rng.permutation(mothers)
        alone = rng.random(size) < self.species.breeding.one_parent_probability
        fathers[alone] = mothers[alone]
        mothers[0] = fathers[0] = fitness.scores.argmax()
        return Matings(mothers, fathers, np.arange(size) > 0)

    def _stock_mate(
        self, population: Population, matings: Matings, rng: np.random.Generator
    ) -> Floats:
        children = population.weights[matings.mothers]
        with seeded_globals(rng):
            for child in np.flatnonzero(matings.mothers != matings.fathers):
                parents = population[matings.mothers[child]], population[matings.fathers[child]]
                children[child] = self._first("mate", self.stock.mate(*parents))
        return children

    def _stock_mutate(self, children: Floats, matings: Matings, rng: np.random.Generator) -> None:
        limit = self.encoding.weight_limit
        unscored = Population(children, None)
        with seeded_globals(rng):
            for child in self.encoding.mutants(matings.mutable, rng):
                mutant = self._first("mutate", self.stock.mutate(unscored[child]))
                children[child] = np.clip(mutant, -limit, limit)

    def _first(self, operator: str, individuals: Any) -> Floats:
        """Return the weights of the first individual that a stock operator returned."""
        links = self.encoding.substrate.link_count
        weights = np.asarray(individuals[0] if isinstance(individuals, tuple | list) else (), float)
        if weights.shape != (links,) or not np.isfinite(weights).all():
            raise EvaluationError(
                f"The toolbox's {operator} must return a tuple of individuals of {links} finite "
                "weights, as DEAP's own operators do."
            )
        return weights.astype(np.float32)
