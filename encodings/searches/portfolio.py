"""Several searchers in one population, each with as many rows as its progress earns."""

from typing import ClassVar, cast

import numpy as np

from hybridneat.encodings.either import EitherEncoding
from hybridneat.encodings.searches.breeder import Breeder
from hybridneat.encodings.searches.ledger import (
    CPPNS,
    EXPLORER,
    MENDER,
    MUTATION,
    POLISHER,
    SEARCHERS,
    Ledger,
)
from hybridneat.encodings.searches.mender import Mender
from hybridneat.encodings.searches.sampling import BOUND, Mirrored, SeparableCMA, Strategy
from hybridneat.encodings.searches.strategies import SteppingSearch
from hybridneat.plugins.encoding import Genomes, count, individual, join, take
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.evaluation import Numbers
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.networks.layers import Layers
from hybridneat.plugins.search import Fitness, Memory, part_of
from hybridneat.plugins.settings import setting

Searcher = Breeder | Strategy
# As factors of `step_size`. The explorer's are those of its first start and of its restarts.
_EXPLORER_STEPS, _POLISHER_STEP = (0.8, 3.0, 0.25), 0.3
_COLLAPSED = 1e-7
_MENDER_TRIAL = 3  # turns, where a generation has a row for each link
_RESTING_BIAS = 0.3  # a factor on the steps of an output's bias
# The refiners gain at once on what the explorer finds, and would starve it just where it does well.
_CONTENDER_SHARE = 0.6


def _restored(which: int, memory: Memory) -> Searcher:
    if which in (CPPNS, MUTATION):
        return Breeder.restored(memory)
    if which == MENDER:
        return Mender.restored(memory)
    return (SeparableCMA if "paths" in memory else Mirrored).restored(memory)


def _at_rest(explorer: Mirrored, substrate: Layers) -> Mirrored:
    """A motor's bias gains at once, by holding a limb bent, and then hides the gaits that swing."""
    source, target, _ = substrate.links
    first, stop = substrate.starts[substrate.output_layer :][:2]
    drives = (first <= target) & (target < stop)
    factors = np.where(drives & (source < 0), _RESTING_BIAS, 1)
    return Mirrored(np.where(drives, 0, explorer.mean), explorer.steps * factors)


class PortfolioSearch(SteppingSearch):
    """CPPNs, evolution strategies and mutation side by side, each as far as it pays.

    The first row of each population is the run's best guess so far. The searchers' rows follow.
    """

    default_encoding: ClassVar[str] = "either"
    calibrate: bool = setting(False, "Shrink the explorer's first steps while that clearly pays.")
    adaptive_explorer: bool = setting(
        False, "The explorer suits its moves to the noise, and keeps its rows near the best."
    )
    mender: bool = setting(False, "Add the mender, and under noise try the refiners in turn.")
    explorer_share: float = setting(0.0, "The explorer's least part of the rows.", ge=0, le=1)
    explorer_pace: float = setting(1.0, "A factor on how far the explorer moves.", gt=0, le=100)
    explorer_brakes: bool = setting(False, "It moves less far while its moves undo each other.")
    resting_outputs: bool = setting(
        False, "The explorer starts with its outputs at rest, and is slow to change their biases."
    )
    weight_decay: float = setting(0.0, "The explorer's weights shrink by this a turn.", ge=0, lt=1)

    def check_settings(self) -> None:
        if not isinstance(self.encoding, EitherEncoding):
            raise SettingError("A portfolio mixes CPPNs and weights: use the encoding 'either'.")
        self._either, self._ledger = self.encoding, Ledger(self.mender)
        self._searchers: dict[int, Searcher] = {}
        self._guess: Genomes = {}

    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        self._ledger.mender_trial = _MENDER_TRIAL * (len(self.steps) <= size)
        return self._next(size, False, rng)

    def _guessed_weights(self) -> Floats:
        return self._either.express(self._guess).weights.copy()

    def _started(self, which: int, rng: np.random.Generator) -> Searcher:
        if which == CPPNS:
            return Breeder({})
        if which == MUTATION:
            return Breeder(self._either.from_weights(self._guessed_weights(), self._guess))
        if which == POLISHER:
            return SeparableCMA(self._guessed_weights()[0], self.steps * _POLISHER_STEP)
        if which == MENDER:
            return Mender(self._guessed_weights()[0], self._either.mutation_size, rng)
        factor = _EXPLORER_STEPS[self._ledger.accounts["restarts"][which] % len(_EXPLORER_STEPS)]
        explorer = Mirrored.near_zero(self.steps * factor, rng)
        if self.resting_outputs:
            explorer = _at_rest(explorer, self.encoding.substrate)
        explorer.calibrating = self.calibrate
        return explorer

    def _next(self, size: int, noisy: bool, rng: np.random.Generator) -> Genomes:
        parts = [self._guess] if self._guess else []
        contends = self.adaptive_explorer and self._ledger.contested
        share = max(self.explorer_share, _CONTENDER_SHARE * contends)
        allotted = self._ledger.allot(size - len(parts), share)
        for which, rows in enumerate(allotted.tolist()):
            if not rows:
                continue
            searcher = self._searchers[which] = self._searchers.get(which) or self._started(
                which, rng
            )
            if isinstance(searcher, Mender):
                searcher.noisy = noisy
            if isinstance(searcher, Breeder):
                parts.append(searcher.offspring(self._either, rows, noisy, rng))
            else:
                cppns = cast(Breeder, self._searchers.get(CPPNS, Breeder({}))).parents
                parts.append(
                    self._either.from_weights(searcher.sample(rows, rng), cppns or self._guess)
                )
        return join(*parts)

    def _take_over(self, genomes: Genomes, scores: Numbers) -> None:
        """Go on from a first population that it did not make."""
        top, drawn = int(scores.argmax()), ~genomes["direct"]
        self._guess, self._ledger.best = individual(genomes, top), float(scores[top])
        if drawn.any():
            cppns = self._searchers[CPPNS] = Breeder({})
            cppns.select(take(genomes, drawn), scores[drawn], False)
        if not drawn[top]:
            steps = self.steps * _EXPLORER_STEPS[0]
            self._searchers[EXPLORER] = Mirrored(genomes["genes"][top], steps)
            self._ledger.accounts["awake"] = True

    def _tell(self, genomes: Genomes, scores: Numbers, noisy: bool) -> None:
        """Give each searcher its scores, and find the best guess."""
        ledger, allotted = self._ledger, self._ledger.accounts["rows"]
        ends, firsts = np.cumsum(allotted) + bool(self._guess), {}
        for which in np.flatnonzero(allotted).tolist():
            rows, searcher = (
                slice(ends[which] - allotted[which], ends[which]),
                self._searchers[which],
            )
            if isinstance(searcher, Breeder):
                searcher.select(take(genomes, rows), scores[rows], noisy)
            else:
                searcher.learn(genomes["genes"][rows], scores[rows])
            value, firsts[which] = scores[rows.start] if noisy else scores[rows].max(), rows.start
            ledger.note(which, value, value - scores[0] if noisy and self._guess else None)
        top = int(scores.argmax())
        if noisy and self._guess:
            ledger.elect(scores[0])
            self._guess = individual(genomes, firsts.get(ledger.leader, 0))
        elif scores[top] > ledger.best:
            self._guess, ledger.best = individual(genomes, top), float(scores[top])
            ledger.leader = int(np.searchsorted(ends, top, "right"))

    def breed(
        self, genomes: Genomes, fitness: Fitness, generation: int, rng: np.random.Generator
    ) -> Genomes:
        scores, adapts = np.clip(fitness.scores, -BOUND, BOUND), self.adaptive_explorer
        if isinstance(explorer := self._searchers.get(EXPLORER), Mirrored):
            explorer.glides, explorer.settles = (
                adapts and not fitness.noisy,
                adapts and fitness.noisy,
            )
            explorer.pace, explorer.brakes = self.explorer_pace, self.explorer_brakes
            explorer.decay = self.weight_decay
        if self._ledger.accounts["rows"].any():
            self._tell(genomes, scores, fitness.noisy)
        else:
            self._take_over(genomes, scores)
        leader = self._ledger.leader
        for which in self._ledger.review(fitness.scores, fitness.noisy, adapts):
            stale = self._searchers.pop(which)
            if which == leader and self._ledger.leader == POLISHER:
                self._searchers[POLISHER] = stale
            if isinstance(stale, SeparableCMA) and stale.steps.max() > _COLLAPSED:
                stale.mean = self._guessed_weights()[0].astype(float)  # it keeps what it has learnt
                self._searchers[which] = stale
            if isinstance(stale, Mender):
                stale.move_to(self._guessed_weights()[0])
                self._searchers[which] = stale
        return self._next(count(genomes), fitness.noisy, rng)

    def favourite(self) -> int | None:
        return 0 if self._guess else None

    def forget_scores(self) -> None:
        self._ledger.forget_scores()
        for searcher in self._searchers.values():
            if isinstance(searcher, Breeder | Mender):
                searcher.forget_scores()

    def memory(self) -> Memory:
        parts = {str(which): one.memory() for which, one in self._searchers.items()}
        parts["ledger"] = self._ledger.memory()
        return {f"{part}.{name}": a for part, own in parts.items() for name, a in own.items()}

    def restore(self, genomes: Genomes, memory: Memory) -> None:
        self._ledger = Ledger.restored(part_of(memory, "ledger"))
        kept = {which: own for which in SEARCHERS if (own := part_of(memory, which))}
        self._searchers = {which: _restored(which, own) for which, own in kept.items()}
        has_guess = self._ledger.accounts["rows"].sum() == count(genomes) - 1
        self._guess = individual(genomes, 0) if has_guess else {}
