"""A phase of CMA-ES, from DEAP, on the weights."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from deap import cma
from numpy.typing import NDArray

from hybridneat.encodings.direct.encoding import DirectEncoding
from hybridneat.encodings.direct.individual import Population
from hybridneat.plugins.encoding import Fitness, Genomes, Search, SearchContext
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.networks.substrate import Substrate
from hybridneat.plugins.runtime.randomness import Purpose, seeded_globals, stream
from hybridneat.plugins.settings import setting

MOST_LINKS = 5000  # each generation decomposes a links x links matrix
_STATE = ("centroid", "sigma", "pc", "ps", "C", "B", "BD", "diagD", "update_count")


class CMAEncoding(DirectEncoding):
    """One weight a link, searched by DEAP's CMA-ES from the best network so far."""

    hooks: ClassVar[tuple[str, ...]] = ()
    cma_sigma: float = setting(0.1, "The first step size of CMA-ES.", gt=0)

    def __init__(self, substrate: Substrate, **settings: Any) -> None:
        super().__init__(substrate, **settings)
        if substrate.link_count > MOST_LINKS:
            raise SettingError(
                f"CMA-ES takes at most {MOST_LINKS:,} links, and the substrate has "
                f"{substrate.link_count:,}. Use the 'direct' encoding."
            )

    def search(self, context: SearchContext) -> Search:
        return _CMASearch(self, context)


class _CMASearch(Search):
    def __init__(self, encoding: CMAEncoding, context: SearchContext) -> None:
        self.genomes, self.seed = context.genomes, context.seed
        self.limit = encoding.weight_limit
        size, links = self.genomes["weights"].shape
        self.strategy = cma.Strategy(np.zeros(links), encoding.cma_sigma, lambda_=size)
        self.centred = bool(context.memory)
        for name, value in context.memory.items():
            setattr(self.strategy, name, value.copy() if value.ndim else value.item())

    def step(self, evaluate: Callable[[Genomes], Fitness], generation: int) -> None:
        weights, scores = self.genomes["weights"], evaluate(self.genomes).scores
        if not self.centred:
            self.strategy.centroid, self.centred = weights[scores.argmax()].astype(float), True
        elif np.ptp(weights, axis=0).min() > 0:
            # Once float32 cannot tell the samples apart, the covariance would become singular.
            self.strategy.update(list(Population(weights, scores)))
        with seeded_globals(stream(self.seed, Purpose.BREEDING, generation)):
            samples = np.array(self.strategy.generate(np.asarray), np.float32)
        self.genomes = {"weights": np.clip(samples, -self.limit, self.limit)}

    def memory(self) -> dict[str, NDArray[Any]]:
        names = _STATE if self.centred else ()
        return {name: np.array(getattr(self.strategy, name)) for name in names}

    def forget_scores(self) -> None:
        """CMA-ES keeps no scores."""
