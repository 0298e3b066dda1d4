"""The genetic algorithm inside a portfolio, which breeds any number of rows at a time."""

from typing import Any, Self

import numpy as np

from hybridneat.encodings.either import EitherEncoding
from hybridneat.plugins.encoding import Genomes, Matings, count, join, take
from hybridneat.plugins.evaluation import Numbers
from hybridneat.plugins.search import Memory

_PARENT_SHARE, _FEWEST_PARENTS, _ATTEMPTS = 0.2, 20, 5


def _signatures(genomes: Genomes) -> Any:
    """Return numbers that tell a changed genome from its parent, without expressing either."""
    genes = genomes["genes"] if genomes["direct"][0] else genomes["links"]["weight"]
    return genes.view(np.int32).sum(axis=1, dtype=np.int64) + genomes["sizes"]["links"]


class Breeder:
    """Keeps its best genomes as parents, best first. Under noise it keeps the latest instead."""

    def __init__(self, parents: Genomes) -> None:
        self.parents = parents
        self.forget_scores()

    def forget_scores(self) -> None:
        self.scores = np.full(count(self.parents) if self.parents else 0, -np.inf)

    def offspring(
        self, encoding: EitherEncoding, size: int, noisy: bool, rng: np.random.Generator
    ) -> Genomes:
        """Return children that differ from their parents. Under noise, the best parent leads."""
        if not self.parents:
            return encoding.create(size, rng)
        known, parts = _signatures(self.parents), [take(self.parents, slice(int(noisy)))]
        for attempts_left in reversed(range(_ATTEMPTS)):
            if not (wanted := size - sum(map(count, parts))):
                break
            pairs = rng.integers(len(known), size=(2, wanted + wanted // 3 + 2))
            mothers, fathers = np.sort(pairs, axis=0)
            children = encoding.vary(self.parents, Matings(mothers, fathers, mothers >= 0), rng)
            own = _signatures(children)
            changed = (own != known[mothers]) & (own != known[fathers]) | (not attempts_left)
            parts.append(take(children, np.flatnonzero(changed)[:wanted]))
        return join(*parts)

    def select(self, genomes: Genomes, scores: Numbers, noisy: bool) -> None:
        """Let the best of these join the parents."""
        share = max(1, round(_PARENT_SHARE * len(scores)))
        most = max(_FEWEST_PARENTS, share)
        chosen = np.argsort(-scores, kind="stable")[: share if noisy else most]
        parents = join(*filter(None, (take(genomes, chosen), self.parents)))
        scores = np.concatenate([scores[chosen], self.scores])
        kept = (np.arange(len(scores)) if noisy else np.argsort(-scores, kind="stable"))[:most]
        self.parents, self.scores = take(parents, kept), scores[kept]

    def memory(self) -> Memory:
        return {"scores": self.scores, **self.parents}

    @classmethod
    def restored(cls, memory: Memory) -> Self:
        breeder = cls({name: array for name, array in memory.items() if name != "scores"})
        breeder.scores = memory["scores"]
        return breeder
