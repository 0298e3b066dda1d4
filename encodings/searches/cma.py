"""CMA-ES, from DEAP, on direct weights."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from deap import cma
from threadpoolctl import ThreadpoolController

from hybridneat.encodings.direct.encoding import DirectEncoding
from hybridneat.encodings.direct.individual import Population
from hybridneat.plugins.encoding import Genomes
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.search import Fitness, Memory, Search
from hybridneat.plugins.settings import setting

MOST_LINKS = 5000  # each generation decomposes a links x links matrix
_STATE = ("centroid", "sigma", "pc", "ps", "C", "B", "BD", "diagD", "update_count")
_LIMITING_THREADS = threading.Lock()
_libraries = cache(ThreadpoolController)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Make BLAS round the same, whatever its number of threads. The limit is process-wide."""
    with _LIMITING_THREADS, _libraries().limit(limits=1, user_api="blas"):
        yield


class CMASearch(Search):
    """DEAP's CMA-ES, with a full covariance matrix, from the best network of the phase's start."""

    cma_sigma: float = setting(0.1, "The first step size of CMA-ES.", gt=0)

    def check_settings(self) -> None:
        if not isinstance(self.encoding, DirectEncoding):
            raise SettingError("CMA-ES samples weights, so it needs the encoding 'direct'.")
        if (links := self.encoding.substrate.link_count) > MOST_LINKS:
            raise SettingError(
                f"CMA-ES takes at most {MOST_LINKS:,} links, and the substrate has {links:,}. "
                "Use the search 'speciated'."
            )

    def begin(self, genomes: Genomes, generation: int) -> None:
        self.restore(genomes, {})

    def restore(self, genomes: Genomes, memory: Memory) -> None:
        size, links = genomes["weights"].shape
        with _one_thread():
            self.strategy: Any = cma.Strategy(np.zeros(links), self.cma_sigma, lambda_=size)
        self.centred = bool(memory)
        for name, value in memory.items():
            setattr(self.strategy, name, value.copy() if value.ndim else value.item())

    def breed(
        self, genomes: Genomes, fitness: Fitness, generation: int, rng: np.random.Generator
    ) -> Genomes:
        weights, scores, strategy = genomes["weights"], fitness.scores, self.strategy
        # The strategy's own `generate` draws from the global generator, which any thread may use.
        normal = np.random.RandomState(rng.integers(2**32)).standard_normal(weights.shape)
        with _one_thread():
            if not self.centred:
                strategy.centroid, self.centred = weights[scores.argmax()].astype(float), True
            elif np.ptp(weights, axis=0).min() > 0:
                # Once float32 cannot tell the samples apart, the covariance would become singular.
                strategy.update(list(Population(weights, scores)))
            samples = strategy.centroid + strategy.sigma * np.dot(normal, strategy.BD.T)
        limit = vars(self.encoding)["weight_limit"]
        return {"weights": np.clip(samples.astype(np.float32), -limit, limit)}

    def memory(self) -> Memory:
        names = _STATE if self.centred else ()
        return {name: np.array(getattr(self.strategy, name)) for name in names}
