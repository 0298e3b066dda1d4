"""Classifying a gait by which legs move together (Clune 2010, table 6.1)."""

import numpy as np
import scipy

from hybridneat.problems.quadruped.robot import LEGS
from hybridneat.problems.quadruped.trial import Trace

_SETTLING = 0.25  # the part of a trial that is left out, in which the legs find their posture
_LEAST_SWING = 0.02  # radians of standard deviation
_RESTING = 0.15  # of the busiest leg's swing
_IN_PHASE = np.cos(np.pi / 3)
_PAIRS = {"BL": "left-right", "FR": "front-back", "BR": "diagonal"}  # by FL's partner


def gait_class(trace: Trace) -> str:
    """Return four-way, left-right, front-back, diagonal, one leg out (XX), irregular or none.

    It looks at the HipFB joints or, if they swing little, at the kind that swings most, at their
    strongest frequency. Legs within 60 degrees of each other's phase move together, and so do legs
    that rest.
    """
    angles = trace.angles[int(_SETTLING * len(trace.time)) :].astype(float)
    if len(angles) < 16:
        return "none"
    time = np.linspace(-1, 1, len(angles))[:, None, None]
    angles -= angles.mean(axis=0) + time * (time * angles).sum(axis=0) / (time**2).sum()
    activity = angles.std(axis=0).sum(axis=0)
    swings = angles[:, :, 0 if activity[0] > activity.max() / 3 else activity.argmax()]
    if swings.std(axis=0).max() < _LEAST_SWING:
        return "none"
    spectrum = np.fft.rfft(swings * np.hanning(len(swings))[:, None], axis=0)[1:]
    beat = spectrum[(np.abs(spectrum) ** 2).sum(axis=1).argmax()]
    resting = np.abs(beat) < _RESTING * np.abs(beat).max()
    in_phase = np.cos(np.angle(beat)[:, None] - np.angle(beat)) > _IN_PHASE
    together = np.where(resting[:, None] | resting, resting[:, None] & resting, in_phase)
    count, groups = scipy.sparse.csgraph.connected_components(together)
    if count != 2:
        return "four-way" if count == 1 else "irregular"
    sizes = np.bincount(groups)
    if sizes.min() == 1:
        return f"one leg out ({LEGS[list(groups).index(sizes.argmin())]})"
    return _PAIRS[LEGS[list(groups).index(groups[0], 1)]]
