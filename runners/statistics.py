"""Summaries and tests of samples of a metric, on scipy."""

import math
from typing import Any

import numpy as np
import scipy  # it imports its parts on first use
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05
TOO_FEW = "too few runs to tell"
NO_DIFFERENCE = "no significant difference"
_RESAMPLES = 2000
_FEWEST_TO_RESAMPLE = 3
_MOST_TO_PERMUTE = 200  # values in both samples


def summarise(values: ArrayLike) -> dict[str, float]:
    """Return the median and its 95% percentile-bootstrap interval, quartiles, mean and its error.

    What too few values cannot give is NaN.
    """
    sample = np.asarray(values, float)
    names = ("median", "median_low", "median_high", "q1", "q3", "mean", "sem")
    summary = dict.fromkeys(names, math.nan)
    if not len(sample):
        return summary
    # Between an infinite value and its neighbour there is nothing to interpolate.
    method: Any = "linear" if np.isfinite(sample).all() else "nearest"
    with np.errstate(invalid="ignore", over="ignore"):
        summary["q1"], summary["q3"] = np.quantile(sample, [0.25, 0.75], method=method).tolist()
        summary |= {"median": float(np.median(sample)), "mean": float(sample.mean())}
        if len(sample) > 1 and method == "linear":
            summary["sem"] = float(sample.std(ddof=1) / math.sqrt(len(sample)))
        if len(sample) >= _FEWEST_TO_RESAMPLE and method == "linear":
            summary["median_low"], summary["median_high"] = _median_interval(sample)
    return summary


def _median_interval(sample: NDArray[np.float64]) -> tuple[float, float]:
    interval = scipy.stats.bootstrap(
        (sample,),
        np.median,
        n_resamples=_RESAMPLES,
        batch=max(1, 10**6 // len(sample)),
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return float(interval.low), float(interval.high)


def smallest_p(first: int, second: int) -> float:
    """Return the least two-sided p-value that samples of these sizes can give."""
    ways = math.lgamma(first + second + 1) - math.lgamma(first + 1) - math.lgamma(second + 1)
    return min(1.0, 2 * math.exp(-ways))


def _permutation_p(pooled: NDArray[np.float64], first: int) -> float:
    """Return the p-value that scipy's PermutationMethod gives when it tries every split.

    With ties, scipy's default approximates, and is far too small on few runs. Listing the splits
    takes a second for ten runs against ten, so they are counted by their sums of ranks instead.
    """
    ranks = np.rint(2 * scipy.stats.rankdata(pooled)).astype(int)  # doubled, to be whole
    own = min(ranks[:first], ranks[first:], key=len)
    ways = np.zeros((len(own) + 1, len(own) * ranks.max() + 1))  # by values picked, and their sum
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    tails = ways[-1, : own.sum() + 1].sum(), ways[-1, own.sum() :].sum()
    return min(1.0, 2 * float(min(tails) / ways[-1].sum()))


def compare(a: ArrayLike, b: ArrayLike, sign: int = 1) -> dict[str, float]:
    """Compare two samples of a metric for which more is better, or less if `sign` is -1.

    Returns the two-sided Mann-Whitney `p`; `effect`, the chance that a run of `a` is better than
    one of `b` (Vargha and Delaney's A); and `gain`, by how many percent of b's median a's
    median is better.
    """
    a, b = np.asarray(a, float), np.asarray(b, float)
    if not len(a) or not len(b):
        return dict.fromkeys(("median_a", "median_b", "gain", "effect", "p"), math.nan)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        test = scipy.stats.mannwhitneyu(sign * a, sign * b, alternative="two-sided")
        median_a, median_b = float(np.median(a)), float(np.median(b))
    gain = 100 * sign * (median_a - median_b) / abs(median_b) if median_b else math.nan
    pooled = np.concatenate([a, b])
    tied = len(np.unique(pooled)) < len(pooled)
    p = 1.0 if math.isnan(test.pvalue) else float(test.pvalue)
    p = _permutation_p(pooled, len(a)) if tied and len(pooled) <= _MOST_TO_PERMUTE else p
    return {
        "median_a": median_a,
        "median_b": median_b,
        "gain": 0.0 if median_a == median_b else gain,
        "effect": float(test.statistic) / (len(a) * len(b)),
        "p": p,
    }


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Return Holm's step-down correction of a family of p-values. NaN is no test, and stays."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), math.nan)
    corrected[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return corrected


def verdict(row: dict[str, Any], tests: int) -> str:
    """Say what a comparison shows after correction, in a family of so many `tests`."""
    if row["p_holm"] < ALPHA:
        return "a is better" if row["effect"] > 0.5 else "b is better"
    runs = row["runs_a"], row["runs_b"]
    return TOO_FEW if not all(runs) or smallest_p(*runs) * tests >= ALPHA else NO_DIFFERENCE
