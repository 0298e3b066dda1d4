"""What a champion is like, beyond its metric (Clune 2010, section 4.5)."""

import gzip
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from hybridneat.encodings.searches.speciated import SpeciatedSearch
from hybridneat.plugins import Fitness, Matings, Problem, SettingError
from hybridneat.plugins.runtime.randomness import Purpose, stream
from hybridneat.plugins.runtime.scoring import findings_of, score
from hybridneat.runners.runs.driver import Controls, Session
from hybridneat.runners.runs.records import Recorder
from hybridneat.runners.runs.resolve import make_plan
from hybridneat.runners.runs.result import Result
from hybridneat.runners.store.description import plain
from hybridneat.runners.store.elites import Archive
from hybridneat.runners.store.snapshot import Snapshot


def _gzipped(weights: ArrayLike, form: str) -> tuple[int, int]:
    text = "\n".join(format(weight, form) for weight in np.ravel(weights).tolist()).encode()
    return len(text), len(gzip.compress(text, mtime=0))


def bytes_saved(weights: ArrayLike) -> int:
    """Return what gzip saves on lines of six significant digits, as the dissertation does."""
    before, after = _gzipped(weights, ".6g")
    return before - after


def compressibility(weights: ArrayLike) -> float:
    """Return the fraction of bytes that gzip saves on the weights as text, at six decimals."""
    before, after = _gzipped(weights, ".6f")
    return 1 - after / max(1, before)


def mutation_history(problem: Any, algorithm: Any, **settings: Any) -> pd.DataFrame:
    """Do a run, and return a row for each offspring of one parent that was open to mutation.

    The columns are its `generation`, the `parent`'s score, its own `score`, and the `change`: how
    many times the parent's score it has, or minus how many times less. That needs positive scores.
    """
    plan, rows = make_plan(problem, algorithm, settings), list[Any]()
    if any(stage.search is not SpeciatedSearch for stage in plan.stages):
        raise SettingError(
            "Only the search 'speciated' has parents whose offspring can be followed."
        )

    class Following(SpeciatedSearch):
        _born = cast(Any, None)

        def select(self, genomes: Any, fitness: Fitness, generation: int, rng: Any) -> Matings:
            if self._born:
                lone, parents = self._born
                rows.append(np.broadcast_arrays(generation, parents, fitness.scores[lone]))
            matings = super().select(genomes, fitness, generation, rng)
            lone = matings.mutable & (matings.mothers == matings.fathers)
            self._born = lone, fitness.scores[matings.mothers[lone]]
            return matings

    plan = replace(plan, stages=tuple(replace(stage, search=Following) for stage in plan.stages))
    Session(Recorder(plan), Snapshot.empty(), Controls(), None).carry_out()
    generation, parent, own = np.hstack([np.zeros((3, 0)), *rows])
    with np.errstate(divide="ignore", invalid="ignore"):
        change = np.where(own >= parent, own / parent, -parent / own)
    change[(own <= 0) | (parent <= 0)] = np.nan
    return pd.DataFrame(
        {"generation": generation.astype(int), "parent": parent, "score": own, "change": change}
    )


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
        general["gzip_bytes"] = bytes_saved(champion.weights)
    effects = mutation_effects(result, problem=problem)
    if len(effects):
        general["mutants_better"] = float((effects > 0).mean())
        general["mutant_change"] = float(np.abs(effects).mean())
    return plain(beside(own, general, "hybridneat"))
