"""Whether a stored run is a run of the problem as it is now.

Three things must agree: the settings, the fingerprint of the user's code and data, and the scores
that a few of the run's networks get when they are scored again on the same draws.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from hybridneat.plugins import FolderError, Networks, Substrate
from hybridneat.plugins.encoding import take
from hybridneat.plugins.evaluation import Numbers
from hybridneat.plugins.problem import is_splittable, overrides
from hybridneat.runners.runs.evaluator import Evaluator, EvaluatorSettings
from hybridneat.runners.runs.loop import link_costs
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.runs.starts import first_population
from hybridneat.runners.store.description import differences, with_defaults
from hybridneat.runners.store.fingerprint import Parts, changed_parts
from hybridneat.runners.store.run_folder import Outcome, RunFolder
from hybridneat.runners.store.versions import versions

_REPEATS = 6
_ROUNDING = 1e-5  # how far another processor moves a score, or in effect a weight
_WIDENING = 3  # a stored score may lie so many times the repeats' range outside it


def stored_description(record: Mapping[str, Any], plan: Plan) -> dict[str, Any]:
    """Return a record's description, as it would be written today for a plan like this one."""
    stored = {name: record[name] for name in plan.description if name in record}
    if record["fingerprint"] is None:  # format 1 did not note them
        stored["plugins"] = plan.description["plugins"]
    return with_defaults(stored, plan.defaults())


def _same_platform(record: Mapping[str, Any], names: Collection[str]) -> bool:
    used = [*record["earlier_versions"], record["versions"]]
    return all(one.get(name) == versions().get(name) for one in used for name in names)


def edits(record: Mapping[str, Any], parts: Parts, unchanged: Collection[str]) -> list[str]:
    """Return the names in the user's code whose code or value differs from the stored run's."""
    if record["fingerprint"] is None:
        return []
    kinds, then = ["value", "file"], record["versions"]
    if then["python"].split(".")[:2] == versions()["python"].split(".")[:2]:
        kinds.append("code")
    if all(then.get(name) == versions()[name] for name in ("processor", "numpy")):
        kinds.append("numbers")
    return [n for n in changed_parts(record["fingerprint"], parts, kinds) if n not in unchanged]


def _nudged(networks: Networks, rng: np.random.Generator) -> Networks:
    factors = 1 + _ROUNDING * rng.standard_normal(networks.genes.shape, np.float32)
    if not isinstance(networks.substrate, Substrate):
        return Networks(networks.topology, networks.genes * factors, None)
    weights = networks.weights * factors[:, : networks.substrate.link_count]
    return networks.substrate.networks(weights).normalised(networks.topology.normaliser)


class Retrial:
    """Scores some of a stored run's networks again.

    Attributes:
        agrees: whether they score as they did.
        drew: whether the problem's scores are noisy.
    """

    def __init__(self, plan: Plan, stored: Outcome, settings: EvaluatorSettings) -> None:
        self.plan, self.stored, self.drew = plan.with_seed(stored.record["seed"]), stored, False
        self.moved = not _same_platform(stored.record, versions().keys() - {"hybridneat"})
        with Evaluator(self.plan.problem, settings) as self.evaluator:
            found = np.concatenate([self._first_generation(), *self._champion()])
        # On another processor, a chaotic problem may send a network or two elsewhere.
        self.agrees = bool(found.mean() >= 0.5 if self.moved and len(found) > 2 else found.all())

    def _agreement(
        self,
        stored: Numbers,
        networks: Networks,
        again: Callable[[Networks], Numbers],
        column: str = "score",
    ) -> Any:
        """Return which stored values could have come from the problem as it is."""
        # Alone, a network's sums may be rounded otherwise than in its batch. A value that is close
        # to 0 may be the difference of two large ones, so the run's first value sets the scale too.
        scale = np.nan_to_num(np.abs(stored) + abs(self.stored.history[column][0]), posinf=0)
        first, slack = again(networks), _ROUNDING * scale
        with np.errstate(invalid="ignore"):
            agrees = (first == stored) | (np.abs(first - stored) <= slack)
            if agrees.all():
                return agrees
            # Noise that no seed fixes, or chaos on another processor, may explain the rest.
            rng = np.random.default_rng(0)
            variants = (_nudged(networks, rng) if self.moved else networks for _ in range(_REPEATS))
            seen = np.array([first, *map(again, variants)])
            low, high = seen.min(axis=0), seen.max(axis=0)
            slack = slack + _WIDENING * np.nan_to_num(high - low, posinf=np.inf).max()
            return agrees | ((low - slack <= stored) & (stored <= high + slack))

    def _score(self, networks: Networks, generation: int) -> Numbers:
        scored = self.evaluator.score(networks, generation)
        self.drew |= scored.drew or scored.drew_globally
        return scored.scores

    def _first_generation(self) -> Any:
        plan, stored = self.plan, np.array(self.stored.record["first_scores"], float)
        encoding = plan.stages[0].build(plan.problem)
        genomes = first_population(plan, plan.stages[0].build_search(encoding))
        if not len(stored):  # format 1 has only the best
            networks, stored = (
                encoding.express(genomes).normalised(plan.normaliser),
                self.stored.history["score"][:1].to_numpy(),
            )
            return self._agreement(
                stored,
                networks,
                lambda n: (self._score(n, 0) - link_costs(plan, n)).max(keepdims=True),
            )
        rows = slice(len(stored) if is_splittable(plan.problem) else None)
        networks = encoding.express(take(genomes, rows)).normalised(plan.normaliser)
        return self._agreement(stored, networks, lambda n: self._score(n, 0)[: len(stored)])

    def _champion(self) -> list[Any]:
        champion, problem, found = self.stored.champion, self.plan.problem, []
        generation, network = champion.generation, champion.network.batch
        if network.substrate is not None:
            network = problem.substrate.networks(network.weights).normalised(
                network.topology.normaliser
            )

        def score(networks: Networks) -> Numbers:
            return self._score(networks, generation) - link_costs(self.plan, networks)

        def metric(networks: Networks) -> Numbers:
            return self.evaluator.measure(networks[0], generation)

        if is_splittable(problem):
            found.append(self._agreement(np.array([champion.score]), network, score))
        if overrides(problem, "measure"):
            then = np.array([self.stored.history["metric"][generation]])
            found.append(self._agreement(then, network, metric, "metric"))
        return found


def check_folder(folder: RunFolder, plan: Plan, parts: Parts, unchanged: Collection[str]) -> None:
    """Raise FolderError unless the plan's settings and code may start or go on here."""
    record = folder.record()
    if record is None or not folder.holds_generations():
        return  # nothing to lose, and a corrected problem should not need a new folder
    changes = list(dict.fromkeys(differences(stored_description(record, plan), plan.description)))
    if record["generations_done"] > plan.settings.generations:
        changes.append(f"it already has {record['generations_done']} generations")
    if changes:
        raise FolderError(
            f"{folder.path} holds a run with other settings: {'; '.join(changes[:4])}. "
            "Repeat its settings to resume it, or use another folder."
        )
    if names := edits(record, parts, unchanged):
        raise FolderError(
            f"{folder.path} holds a run of other code or data: {', '.join(names[:8])} changed. Use "
            f"another folder or, if that cannot change a score, set unchanged={names[:8]}."
        )


def check_behaviour(folder: RunFolder, plan: Plan, settings: EvaluatorSettings) -> None:
    """Raise FolderError if the stored networks no longer score as they did."""
    if not Retrial(plan, folder.read(), settings).agrees:
        raise FolderError(
            f"{folder.path} holds a run of a problem that has changed since: its networks now "
            "score differently, on the same draws. Undo the change, or use another folder."
        )
