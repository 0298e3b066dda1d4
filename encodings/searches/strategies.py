"""The evolution strategies as searches on direct weights."""

from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from hybridneat.encodings.direct.encoding import DirectEncoding
from hybridneat.encodings.searches.sampling import Mirrored, SeparableCMA, Strategy, unit_steps
from hybridneat.plugins.encoding import Genomes, count
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.evaluation import Numbers
from hybridneat.plugins.search import Fitness, Memory, Search
from hybridneat.plugins.settings import setting


class SteppingSearch(Search):
    """A search that takes normal steps in the weights."""

    least_population: ClassVar[int] = 4
    step_size: float = setting(1.0, "A strategy's first steps, in a neuron's sum.", gt=0, le=1e6)

    @cached_property
    def steps(self) -> Numbers:
        return self.step_size * unit_steps(self.encoding.substrate)


class StrategySearch(SteppingSearch):
    """Starts near zero or, given a population, at its best network."""

    kind: ClassVar[type[Strategy]]
    _strategy = cast(Strategy | None, None)

    def check_settings(self) -> None:
        if not isinstance(self.encoding, DirectEncoding):
            raise SettingError("A strategy samples weights, so it needs the encoding 'direct'.")

    def _sample(self, size: int, rng: np.random.Generator) -> Genomes:
        weights = cast(Strategy, self._strategy).sample(size, rng)
        limit = vars(self.encoding)["weight_limit"]
        return {"weights": np.clip(weights, -limit, limit, out=weights)}

    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        self._strategy = self.kind.near_zero(self.steps, rng)
        return self._sample(size, rng)

    def breed(
        self, genomes: Genomes, fitness: Fitness, generation: int, rng: np.random.Generator
    ) -> Genomes:
        if self._strategy:
            self._strategy.learn(genomes["weights"], fitness.scores)
        else:
            self._strategy = self.kind(genomes["weights"][fitness.scores.argmax()], self.steps)
        return self._sample(count(genomes), rng)

    def favourite(self) -> int | None:
        return 0 if self._strategy else None

    def memory(self) -> Memory:
        return self._strategy.memory() if self._strategy else {}

    def restore(self, genomes: Genomes, memory: Memory) -> None:
        self._strategy = self.kind.restored(memory) if memory else None


class SeparableCMASearch(StrategySearch):
    """CMA-ES with a step size for each weight, for networks of any size."""

    kind = SeparableCMA


class MirroredSearch(StrategySearch):
    """An evolution strategy that tries steps of a steady size in both directions."""

    kind = Mirrored
