"""What a champion is like, beyond its metric (Clune 2010, section 4.5)."""

import gzip
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hybridneat.plugins import Matings, Problem
from hybridneat.plugins.runtime.randomness import Purpose, stream
from hybridneat.plugins.runtime.scoring import findings_of, score
from hybridneat.runners.runs.result import Result
from hybridneat.runners.store.description import plain
from hybridneat.runners.store.elites import Archive


def compressibility(weights: ArrayLike) -> float:
    """Return the fraction of bytes that gzip saves on the weights as text, at six decimals."""
    text = "\n".join(f"{weight:.6f}" for weight in np.ravel(weights).tolist()).encode()
    return 1 - len(gzip.compress(text, mtime=0)) / max(1, len(text))


def mutation_effects(
    result: Result, offspring: int = 100, *, problem: Problem | None = None
) -> NDArray[np.float64]:
    """Return each score minus the champion's, for its offspring by mutation alone.

    Offspring whose networks no mutation has changed are left out.
    """
    problem = result.problem if problem is None else problem.instance(result.seed)
    encoding, champion = result.encoding(problem), result.champion
    parent = np.zeros(offspring + 1, np.int64)
    matings = Matings(parent, parent, np.arange(offspring + 1) > 0)
    family = encoding.vary(champion.genome, matings, stream(result.seed, Purpose.ANALYSIS))
    networks = encoding.express(family).normalised(champion.network.batch.topology.normaliser)
    changed = (networks.genes != networks.genes[0]).any(axis=1)
    changed[0] = True
    scores = score(problem, networks[np.flatnonzero(changed)], champion.generation).scores
    with np.errstate(invalid="ignore"):
        return np.where(scores[1:] == scores[0], 0.0, scores[1:] - scores[0])


def beside(columns: Mapping[str, Any], more: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Return both. A name of `more` that `columns` has too becomes "SOURCE.NAME"."""
    return {**columns, **{f"{source}.{k}" if k in columns else k: v for k, v in more.items()}}


def findings(result: Result, problem: Problem) -> dict[str, Any]:
    """Return the problem's own analyses of the champion, and those that suit any problem."""
    champion, problem = result.champion, problem.instance(result.seed)
    own, general = findings_of(problem, "analyse", champion.network, champion.generation), {}
    if (kept := result.elites) is not None:
        general["archive_size" if isinstance(kept, Archive) else "front_size"] = float(len(kept))
    if champion.network.substrate is not None:
        general["gzip_saving"] = compressibility(champion.weights)
    effects = mutation_effects(result, problem=problem)
    if len(effects):
        general["mutants_better"] = float((effects > 0).mean())
        general["mutant_change"] = float(np.abs(effects).mean())
    return plain(beside(own, general, "hybridneat"))
