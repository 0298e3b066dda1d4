"""The rules for when a phase ends."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hybridneat.plugins import SwitchRule, setting


class AtGeneration(SwitchRule):
    """The next phase starts at a fixed generation, as in the papers."""

    switch: int = setting(..., "The first generation of the next phase.", ge=0)

    def due(self, history: Mapping[str, Sequence[Any]], start: int) -> bool:
        return len(history["score"]) >= self.switch

    def fixed_start(self) -> int:
        return self.switch


class Stall(SwitchRule):
    """Switch when the latest gain is a small part of all that the phase has gained.

    The best scores of the latest stretch are compared with those of the stretch before, by their
    medians. Medians see through noise, a ratio of gains ignores the score's scale and offset, and
    stretches that grow with the phase give a slow problem more patience.
    """

    stall_window: int = setting(30, "The fewest generations in a stretch.", ge=1)
    stall_fraction: float = setting(0.25, "A stretch, as a part of the phase so far.", gt=0, le=0.5)
    stall_tolerance: float = setting(0.02, "The part of the whole gain that is a stall.", ge=0)

    def due(self, history: Mapping[str, Sequence[Any]], start: int) -> bool:
        age = len(history["score"]) - start
        window = max(self.stall_window, int(self.stall_fraction * age))
        # Looking only now and then keeps the cost of a generation flat over a long phase.
        if age < 2 * window or age % max(1, window // 10):
            return False
        scores = np.array(history["score"][start:])
        finite = scores[np.isfinite(scores)]
        if not len(finite):
            return False
        scores = np.clip(scores, finite.min(), finite.max()) / max(1.0, np.abs(finite).max())
        latest, before = np.median(scores[-window:]), np.median(scores[-2 * window : -window])
        gained = max(0.0, latest - np.median(scores[:3]))
        return bool(latest - before <= self.stall_tolerance * gained)
