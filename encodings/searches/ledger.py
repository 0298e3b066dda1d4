"""What each searcher of a portfolio has spent and gained, and so how many rows it gets next.

All of it compares gains with gains, so the scores' scale and offset play no part. It looks only
backwards, so a longer run begins exactly as a shorter one does.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridneat.encodings.searches.sampling import Storable
from hybridneat.plugins.encoding import Rows
from hybridneat.plugins.evaluation import Numbers

SEARCHERS = range(5)
CPPNS, EXPLORER, MUTATION, POLISHER, MENDER = SEARCHERS
REFINERS = MUTATION, POLISHER, MENDER  # they start from the best network so far
NOBODY = -1

_MAIN_SHARE = 0.9
_BATCH = 11, 24  # bounds on the fewest rows that are worth a turn; smaller claims are saved up
_REFINE_FROM = 15  # the generation by which the refiners have joined
_PATIENCE = 16  # turns for a refiner to take the lead
_EXPLORER_PATIENCE, _EXPLORER_WASTE = 100, 0.7  # it restarts after such turns, so much in vain
_FIRST_AUDIT = 80  # under noise, it must have gained by this turn, and by each double of it
_EXPLORER_SHARE, _EXPLORER_GRACE = 1 / 3, 50  # it is slow to show gains, so at first it keeps this
_TRIALS, _TRIAL = (MENDER, POLISHER, MUTATION), 20  # under noise: their order, and generations
_CPPN_PATIENCE = 8  # whole generations that leading CPPNs may waste before that: they gain in leaps
_SURE = 2.0  # standard errors by which a challenger must be ahead, under noise
# These are parts of all that the run has gained.
_WORTHWHILE, _LEFT_BEHIND, _WITHIN_REACH = 0.05, 0.1, 0.2

_ACCOUNT = np.dtype(
    [("rows", "i8"), ("credit", "f8"), ("waste", "f8"), ("restarts", "i8"), ("awake", "?")]
)
# `value` is how good the searcher's guess was, and `lead` by how much it beat the present leader's,
# if the two were `paired` on the same draws.
_TURN = np.dtype(
    [("searcher", "i1"), ("rows", "i8"), ("value", "f8"), ("lead", "f8"), ("paired", "?")]
)


class Standing(NamedTuple):
    """How a searcher has done since it started."""

    turns: int
    spent: int
    value: float
    pace: float  # its latest gain for each evaluation, less some noise; inf until that is known


def _standing(rows: Rows, values: Numbers, noisy: bool) -> Standing:
    """Compare the latest quarter of a searcher's turns with the quarter before."""
    turns, part = len(values), max(2, len(values) // 4)
    if not turns:
        return Standing(0, 0, -math.inf, math.inf)
    values = values if noisy else np.maximum.accumulate(values)
    value, pace = float(values[-part:].mean() if noisy else values[-1]), math.inf
    if turns >= 2 * part:
        gain = value - values[-1 - part]
        if noisy:
            error = math.sqrt(np.square(np.diff(values[-2 * part :])).mean() / part)
            gain = value - values[-2 * part : -part].mean() - error / 2
        pace = float(gain / rows[-part:].sum())
    return Standing(turns, int(rows.sum()), value, pace)


def _stands_still(values: Numbers) -> bool:
    """Whether an audit is due, and the last quarter of these is not surely above the second.

    A look at every turn would find a gain in the noise sooner or later, or miss a real one.
    """
    audits, rest = divmod(len(values), _FIRST_AUDIT)
    if rest or audits.bit_count() != 1:
        return False
    quarters = values.reshape(4, -1)
    error = math.sqrt(np.square(np.diff(quarters[1:])).mean() / quarters.shape[1])
    return bool(quarters[3].mean() - quarters[1].mean() <= _SURE * error)


class Ledger(Storable):
    """The accounts of a portfolio.

    Attributes:
        leader: the searcher from which the run's best guess comes.
        main: the searcher that gets most of the next generation.
        first, best: the first generation's median score, and the value of the best guess.
        contested: whether the explorer is near the best guess, and still gains.
        mender_trial: the mender's first turns, in which it is the main searcher in any case.
        idle: the generations that have gone to trials under noise.
    """

    contested, mender_trial, idle = False, 0, 0

    def __init__(self, with_mender: bool) -> None:
        self.accounts = np.zeros(MENDER + with_mender, _ACCOUNT)
        self.accounts["awake"][[CPPNS, EXPLORER]] = True
        self.leader = self.main = NOBODY
        self.forget_scores()

    def forget_scores(self) -> None:
        self.turns, self.guessed, self.generations = np.zeros(0, _TURN), np.zeros(0), 0
        self.first = self.best = self.explored = -math.inf
        self.accounts["waste"] = 0

    def note(self, searcher: int, value: float, lead: float | None) -> None:
        """Enter a turn."""
        turn = searcher, self.accounts["rows"][searcher], value, lead or 0.0, lead is not None
        self.turns = np.append(self.turns, np.array(turn, _TURN))

    def _standing(self, searcher: int, noisy: bool) -> Standing:
        own = self.turns["searcher"] == searcher
        return _standing(self.turns["rows"][own], self.turns["value"][own], noisy)

    def _leads(self, searcher: int) -> Numbers:
        """Return the later half of its leads over the present leader."""
        leads = self.turns["lead"][(self.turns["searcher"] == searcher) & self.turns["paired"]]
        return leads[-max(4, len(leads) // 2) :]

    def elect(self, guess_score: float) -> None:
        """Under noise, hand the lead to a searcher that is surely ahead on the same draws."""
        self.guessed, margins = np.append(self.guessed, guess_score), np.zeros(len(self.accounts))
        for searcher in np.flatnonzero(self.accounts["rows"]).tolist():
            if searcher != self.leader and len(leads := self._leads(searcher)) >= 3:
                margins[searcher] = leads.mean() - _SURE * leads.std(ddof=1) / len(leads) ** 0.5
        if margins.max() > 0:
            self.leader, self.turns["paired"] = int(margins.argmax()), False
            self.guessed = self.turns["value"][self.turns["searcher"] == self.leader]
        self.best = float(self.guessed[-max(3, len(self.guessed) // 4) :].mean())

    def _compared(self, searcher: int, noisy: bool) -> Standing:
        """Under noise, judge its value against the best guess, which met the same draws."""
        own = self._standing(searcher, noisy)
        if noisy and searcher == self.leader:
            return own._replace(value=self.best)
        if noisy and len(leads := self._leads(searcher)) >= 3:
            return own._replace(value=self.best + float(leads.mean()))
        return own

    def _prospect(self, searcher: int, own: Standing, spent: int, noisy: bool) -> float:
        """Return where its pace would take it, or -inf if that is not worth the evaluations."""
        if not 0 < own.pace < math.inf:
            return -math.inf
        if searcher in REFINERS and not noisy:  # whatever it gains is a gain of the run
            return self.best + own.pace * spent
        if searcher != self.leader:
            spent = 0 if searcher in REFINERS else min(spent, 2 * own.spent)
        reach = own.value + own.pace * spent
        return reach if reach > self.best + _WORTHWHILE * self._gained else -math.inf

    @property
    def _gained(self) -> float:
        return abs(self.best - self.first) if self.first > -math.inf else 0.0

    def _is_near(self, value: float) -> bool:
        return value >= self.best - _WITHIN_REACH * self._gained

    def review(self, scores: Numbers, noisy: bool, audits: bool) -> list[int]:
        """Close a generation's accounts. Returns the searchers that should start afresh.

        With `audits`, the explorer is among them under noise if it stands still.
        """
        self.generations, accounts = self.generations + 1, self.accounts
        if self.first == -math.inf and len(possible := scores[np.isfinite(scores)]):
            self.first = float(np.median(possible))
        spent, standings = (
            self.generations * len(scores),
            [self._compared(s, noisy) for s in range(len(accounts))],
        )
        prospects = np.array(
            [self._prospect(s, own, spent, noisy) for s, own in enumerate(standings)]
        )
        if standings[EXPLORER].turns > 3:
            self.explored = max(self.explored, standings[EXPLORER].value)
        self.contested = self._is_near(standings[EXPLORER].value) and standings[EXPLORER].pace > 0
        self.main = self._favoured(prospects, standings, noisy)
        active = np.flatnonzero(accounts["rows"]).tolist()
        for searcher in active:
            if prospects[searcher] > -math.inf:
                accounts["waste"][searcher] = 0
            elif standings[searcher].pace < math.inf:
                accounts["waste"][searcher] += accounts["rows"][searcher]
                accounts["awake"] |= searcher == self.leader
        accounts["awake"] |= self.generations >= _REFINE_FROM
        if not noisy and self._mender_has_the_floor(standings):
            self.main, self.contested = MENDER, False
        stale = [s for s in active if self._is_stale(s, standings[s], spent, noisy)]
        if audits and noisy and EXPLORER in active:
            stale = self._audited(stale)
        for searcher in stale:
            self.turns = self.turns[self.turns["searcher"] != searcher]
            accounts["waste"][searcher] = 0
            accounts["restarts"][searcher] += 1
            self.leader = NOBODY if searcher == self.leader else self.leader
        return stale

    def _mender_has_the_floor(self, standings: list[Standing]) -> bool:
        """Whether the first mender is on trial, or leads and gains, early in the run.

        Its gains show a turn late. The explorer's are steady then, and would win it all the rows.
        """
        if len(standings) <= MENDER or self.generations >= _EXPLORER_GRACE:
            return False
        account, own = self.accounts[MENDER], standings[MENDER]
        earns = own.turns < self.mender_trial or (self.leader == MENDER and own.pace > 0)
        return bool(earns and account["awake"] and not account["restarts"])

    def _audited(self, stale: list[int]) -> list[int]:
        """Add an explorer that stands still. If it must go while it leads, it becomes the polisher.

        A best guess that was left without its searcher would soon be lost to a lucky rival.
        """
        own = self.turns["searcher"] == EXPLORER
        if EXPLORER not in stale and not _stands_still(self.turns["value"][own]):
            return stale
        if self.leader != EXPLORER:
            return sorted({*stale, EXPLORER})
        self.turns, self.leader = self.turns[self.turns["searcher"] != POLISHER], POLISHER
        self.turns["searcher"][self.turns["searcher"] == EXPLORER] = POLISHER
        self.accounts["waste"][POLISHER] = 0
        return sorted({*stale, EXPLORER} - {POLISHER})

    def _favoured(self, prospects: Numbers, standings: list[Standing], noisy: bool) -> int:
        """Where nobody gains, try the explorer if it has come near the best, and else mutation.

        Under noise a few rows cannot show what a refiner can do, so they have trials in turn.
        """
        if prospects.max() > -math.inf:
            return int(prospects.argmax())
        if not self.accounts["awake"].all():
            return EXPLORER if standings[CPPNS].pace < math.inf else NOBODY
        if self._is_near(self.explored):
            return EXPLORER
        if not noisy or len(self.accounts) <= MENDER:
            return MUTATION
        if self.leader in REFINERS and standings[self.leader].pace > 0:
            return self.leader
        wasted = self.accounts["waste"][CPPNS] / self.accounts["rows"].sum()
        if self.leader == CPPNS and wasted < _CPPN_PATIENCE:
            return CPPNS
        self.idle += 1
        return _TRIALS[self.idle // _TRIAL % len(_TRIALS)]

    def _is_stale(self, searcher: int, own: Standing, spent: int, noisy: bool) -> bool:
        if searcher == EXPLORER:
            in_vain = self.accounts["waste"][searcher] > _EXPLORER_WASTE * own.spent
            return in_vain and own.turns >= _EXPLORER_PATIENCE
        if searcher in (CPPNS, self.leader):
            return False
        if (
            searcher == POLISHER
            and not noisy
            and self.best < own.value + own.pace * spent < math.inf
        ):
            return False
        patience = _PATIENCE * (4 if noisy and searcher == self.main else 1)
        return own.turns >= patience or self.best - own.value > _LEFT_BEHIND * self._gained

    def allot(self, size: int, explorer_share: float) -> Rows:
        """Share out `size` rows. Beside the main one, a searcher gets less as it wastes more."""
        accounts, least = self.accounts, int(np.clip(size // 4, *_BATCH))
        claims = accounts["awake"] / (1 + accounts["waste"] / size) ** 2
        if self.main != NOBODY:
            claims[self.main] = 0
            claims[self.main] = claims.sum() * _MAIN_SHARE / (1 - _MAIN_SHARE)
        floor = max(explorer_share, _EXPLORER_SHARE * (self.generations < _EXPLORER_GRACE))
        claims *= (1 - floor) / claims.sum()
        claims[EXPLORER] += floor
        accounts["credit"] += size * claims
        rows, (most, *others) = (
            np.zeros(len(accounts), int),
            np.argsort(-accounts["credit"], kind="stable"),
        )
        for searcher in others:
            wanted = min(int(accounts["credit"][searcher]), size - rows.sum() - least)
            rows[searcher] = wanted if wanted >= least else 0
        rows[most] = size - rows.sum()
        accounts["rows"], accounts["credit"] = rows, accounts["credit"] - rows
        return rows
