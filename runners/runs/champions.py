"""Choosing a run's champion, and judging whether it has reached the target.

Where scores repeat, the highest wins. Where they are noisy, the highest is mostly the luckiest, so
a generation's best must beat the champion on draws that they share. Those draws, the ones that
selection saw and the ones behind the metric are three separate streams.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from hybridneat.plugins import Network, Networks
from hybridneat.plugins.evaluation import Numbers
from hybridneat.plugins.problem import is_splittable, overrides
from hybridneat.plugins.runtime.randomness import Purpose
from hybridneat.plugins.runtime.scoring import Scored
from hybridneat.runners.runs.evaluator import Evaluator, keys
from hybridneat.runners.store.snapshot import Champion, Standing

_ROUNDS = (2, 4, 8, 16)  # after so many shared draws, a race is looked at
_BEHIND, _FAR_AHEAD = -1.0, 4.0  # in standard errors of the mean difference
_CONFIRMATIONS = 5
_REPEATS = 3  # scorings that must agree for a suspect problem to count as steady
_TIES_SEARCHED = 8
_SMALL_POPULATION = 64


def _key(network: Network) -> str:
    return keys(network.batch)[0]


def _lead(challenger: Numbers, holder: Numbers) -> float:
    """Return the challenger's mean lead on shared draws, in standard errors."""
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.where(challenger == holder, 0.0, challenger - holder)
    if not gaps.any():
        return 0.0
    gaps = gaps / np.abs(gaps).max() if np.isfinite(gaps).all() else np.sign(gaps)
    error = gaps.std(ddof=1) / math.sqrt(len(gaps))
    return float(gaps.mean() / error) if error else math.copysign(math.inf, gaps[0])


def leader_kept_its_score(standing: Standing, networks: Networks, scores: Numbers) -> bool:
    """Whether the last generation's best is in this one, with the same score."""
    rows = np.flatnonzero(scores == standing.leader_score)[:_TIES_SEARCHED]
    return any(_key(networks[row]) == standing.leader for row in rows)


class Referee:
    """Keeps the champion of a run whose scores are told to it, and cannot be asked for again."""

    def __init__(self, sign: int, target: float | None) -> None:
        self.sign, self.target = sign, target

    def reaches(self, metric: float | None) -> bool:
        return None not in (metric, self.target) and self.sign * metric >= self.sign * self.target  # type: ignore[operator]

    def finds_noise(
        self, standing: Standing, networks: Networks, scored: Scored, generation: int
    ) -> bool:
        """Whether this generation shows that scores vary."""
        if not standing.leader or leader_kept_its_score(standing, networks, scored.scores):
            return False
        return standing.leader in keys(networks)

    def metric(self, network: Network, score: float, generation: int, varies: bool) -> float:
        """Return the metric of a network whose problem gave it this score."""
        return score

    def race(
        self, challenger: Champion, holder: Champion, standing: Standing
    ) -> tuple[bool, tuple[float, ...]]:
        """Return whether the challenger wins on a noisy problem, and the winner's trials.

        With no draws to share, it does: the latest generation has been selected for longest.
        """
        return True, ()

    def may_race(self, best: Champion) -> bool:
        return True

    def rests(self, generation: int, population: int) -> bool:
        """Whether a search's favourite is neither measured nor raced in this generation."""
        return False

    def confirm(self, champion: Champion, generation: int, noisy: bool) -> float:
        """Return the champion's metric, on enough fresh draws to judge the target by."""
        return champion.metric

    def crown(
        self, best: Champion, holder: Champion | None, standing: Standing
    ) -> tuple[Champion, Standing]:
        """Return the champion, now that `best`, the standing's leader, has challenged `holder`."""
        champion, key = holder or best, standing.leader
        if holder and not standing.noisy:
            champion = best if best.score > holder.score else holder
        elif holder and self.may_race(best) and key != standing.raced:
            wins, trials = False, standing.trials
            if key != _key(holder.network):
                wins, trials = self.race(best, holder, standing)
            champion = best if wins else holder
            standing = standing._replace(trials=trials, raced=key)
        return champion, standing

    def judge_target(
        self, champion: Champion, latest_metric: float, generation: int, standing: Standing
    ) -> Standing:
        """Note the champion's metric if it reaches the target. A good generation prompts a look."""
        metric = None
        if self.reaches(latest_metric):
            metric = self.confirm(champion, generation, standing.noisy)
        return standing._replace(confirmed=metric if self.reaches(metric) else None)


class ProblemReferee(Referee):
    """Keeps the champion of a run whose problem it can call."""

    def __init__(
        self, evaluator: Evaluator, target: float | None, cost: Callable[[Networks], Any]
    ) -> None:
        super().__init__(evaluator.problem.metric.sign, target)
        self.evaluator, self.problem, self.cost = evaluator, evaluator.problem, cost

    def finds_noise(
        self, standing: Standing, networks: Networks, scored: Scored, generation: int
    ) -> bool:
        if scored.drew or generation & (generation - 1):  # other noise is sought ever more rarely
            return scored.drew
        suspect = scored.drew_globally or (
            standing.leader and not leader_kept_its_score(standing, networks, scored.scores)
        )
        if not (suspect or self.problem.remember_scores):  # a remembered score cannot change
            return False
        row = int(scored.scores.argmax())
        draws = [(Purpose.CHOICE, draw) for draw in range(_REPEATS if suspect else 1)]
        seen = self.evaluator.rescore(networks[row], generation, draws).tolist()
        seen += [scored.scores[row]] if is_splittable(self.problem) else []
        # Alone, a network's sums may be rounded in another order.
        return not np.allclose(seen, seen[0], rtol=1e-5, atol=0)

    def metric(self, network: Network, score: float, generation: int, varies: bool) -> float:
        if not (varies or overrides(self.problem, "measure")):
            return score
        return self.evaluator.measure(network, generation).item()

    def race(
        self, challenger: Champion, holder: Champion, standing: Standing
    ) -> tuple[bool, tuple[float, ...]]:
        """Both meet the same draws, in rounds, until one is clearly ahead. A tie goes to the later.

        The holder's scores are kept, so a challenger must beat the best that has been seen on these
        draws, and a slow decline of the population does not carry the champion down with it.
        """
        generation, total = challenger.generation, _ROUNDS[-1]
        order = (generation + np.arange(total)) % total  # no one draw always goes first
        ours, theirs = np.full(total, np.nan), np.array(standing.trials or [np.nan] * total)
        if len(known := order[~np.isnan(theirs[order])]):
            before, theirs[known[0]] = theirs[known[0]], np.nan
            self._fill(theirs, holder.network, known[:1], generation)
            if theirs[known[0]] != before:  # the draws do not fix its noise, so nothing keeps
                theirs[known[1:]] = np.nan
        for size in _ROUNDS:
            self._fill(ours, challenger.network, order[:size], generation)
            self._fill(theirs, holder.network, order[:size], generation)
            lead = _lead(ours[order[:size]], theirs[order[:size]])
            if lead < _BEHIND or (lead > _FAR_AHEAD and size > _ROUNDS[0]):
                break
        return lead >= 0, tuple((ours if lead >= 0 else theirs).tolist())

    def may_race(self, best: Champion) -> bool:
        """Races grow rarer as progress slows. A run of a round length ends with one."""
        every = 1 if best.generation < 30 else 2 if best.generation < 100 else 5
        return (best.generation + 1) % every == 0 or self.reaches(best.metric)

    def rests(self, generation: int, population: int) -> bool:
        """Beside a small population, a look at every generation would cost half as much again."""
        return population <= _SMALL_POPULATION and (generation + 1) % 5 > 0

    def _fill(self, scores: Numbers, network: Network, draws: Any, generation: int) -> None:
        if len(missing := draws[np.isnan(scores[draws])]):
            named = [(Purpose.CHOICE, draw) for draw in missing.tolist()]
            scores[missing] = self.evaluator.rescore(network, generation, named) - self.cost(
                network.batch
            )
            self.evaluator.spent += len(missing)

    def confirm(self, champion: Champion, generation: int, noisy: bool) -> float:
        if not (noisy or overrides(self.problem, "measure")):
            return champion.metric
        draws = [(Purpose.CONFIRMATION, generation, draw) for draw in range(_CONFIRMATIONS)]
        values = self.evaluator.measure(champion.network, generation, draws)
        return float(values[0] if (values == values[0]).all() else values.mean())


def remeasured(champion: Champion | None, referee: Referee) -> Champion | None:
    """Return a champion that was crowned before the noise showed, with an honest metric."""
    if champion is None:
        return None
    return replace(
        champion,
        metric=referee.metric(champion.network, champion.metric, champion.generation, True),
    )
