"""The generation loop of one run, across its phases."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridneat.encodings.searches.speciated import SpeciatedSearch
from hybridneat.plugins import EvaluationError, Genomes, Network, Networks, SettingError
from hybridneat.plugins.encoding import Fitness, Search, SearchContext, individual, take
from hybridneat.plugins.problem import overrides
from hybridneat.plugins.runtime.randomness import Purpose, stream
from hybridneat.plugins.runtime.scoring import Scored, ask, log_weights, measure
from hybridneat.runners.runs.evaluator import Evaluator
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.runs.result import HISTORY_COLUMNS, Champion

History = dict[str, list[Any]]


@dataclass(frozen=True)
class State:
    """A run between two generations. Later generations never change it, so it is safe to save."""

    generation: int = 0  # the next one
    switches: tuple[int, ...] = ()
    seconds: float = 0.0
    scored: Genomes = field(default_factory=dict)  # the last generation: what a switch converts
    genomes: Genomes = field(default_factory=dict)  # its offspring
    memory: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    champion: Champion | None = None
    before_switch: Champion | None = None

    @property
    def phase(self) -> int:
        return len(self.switches)


def switch_is_due(plan: Plan, state: State, history: History) -> bool:
    """Whether the generation after `state` starts the plan's next phase."""
    if state.generation == 0 or state.phase + 1 == len(plan.stages):
        return False
    rule = plan.stages[state.phase + 1].rule
    return rule is not None and rule.due(history, (0, *state.switches)[-1])


def ending(plan: Plan, state: State, history: History) -> str | None:
    """Return the status with which the plan ends at `state`, if it does."""
    target, sign = plan.settings.target, plan.problem.metric.sign
    if target is not None and state.generation and sign * history["metric"][-1] >= sign * target:
        return "target"
    return "finished" if state.generation >= plan.settings.generations else None


def rehearse(plan: Plan) -> None:
    """Take two genomes through every adapter, so that a misfit shows before the work starts."""
    rng = stream(plan.seed, Purpose.ANALYSIS)
    source = plan.stages[0].build(plan.problem.substrate)
    genomes = take(plan.start, slice(2)) if plan.start else source.create(2, rng)
    for stage in plan.stages[1:]:
        target = stage.build(plan.problem.substrate)
        genomes, source = stage.adapter(genomes, source, target, rng), target


class Evolution:
    """Advances a run a generation at a time. `state` and `history` are all that it has done."""

    def __init__(self, plan: Plan, evaluator: Evaluator, state: State, history: History) -> None:
        self.plan, self.problem, self.evaluator = plan, plan.problem, evaluator
        self.state = state
        self.history = {name: column[: state.generation] for name, column in history.items()}
        self.encodings = [stage.build(self.problem.substrate) for stage in plan.stages]
        self.search: Search | None = None

    def step(self) -> dict[str, Any]:
        """Evaluate one generation and breed the next. Returns its row of the history."""
        started, state = time.perf_counter(), self.state
        generation = state.generation
        if switch_is_due(self.plan, state, self.history):
            state, self.search = self._switched(state), None
        search = self.search = self.search or self._search(state)
        if generation and self._goal(generation) != self._goal(generation - 1):
            search.forget_scores()
            self.evaluator.remembered.clear()
            state = replace(state, champion=None)
        scored, species = search.genomes, search.species_count()
        outcome: list[Any] = []

        def evaluate(genomes: Genomes) -> Fitness:
            networks = self.encodings[state.phase].express(genomes)
            self._check_size(networks, state)
            raw = self.evaluator(networks, generation)
            scores = raw.scores - self._link_costs(networks)
            outcome.extend([self._best(state, genomes, networks, raw, scores), scores])
            return Fitness(scores, log_weights(self.problem, scores))

        search.step(evaluate, generation)
        best, scores = outcome
        row = self._row(best, scores, species)
        for name, value in row.items():
            self.history.setdefault(name, []).append(value)
        self.state = replace(
            state,
            generation=generation + 1,
            seconds=state.seconds + time.perf_counter() - started,
            scored=scored,
            genomes=search.genomes,
            memory=search.memory(),
            champion=self._better(state.champion, best),
        )
        return row

    def _goal(self, generation: int) -> Any:
        return ask(self.problem, generation, self.problem.goal, generation)

    def _switched(self, state: State) -> State:
        source, target = self.encodings[state.phase : state.phase + 2]
        rng = stream(self.plan.seed, Purpose.SWITCH, state.generation)
        genomes = self.plan.stages[state.phase + 1].adapter(state.scored, source, target, rng)
        switches = (*state.switches, state.generation)
        return replace(
            state, switches=switches, genomes=genomes, memory={}, before_switch=state.champion
        )

    def _search(self, state: State) -> Search:
        plan, encoding = self.plan, self.encodings[state.phase]
        genomes = state.genomes or plan.start
        if not genomes:
            genomes = encoding.create(plan.settings.population, stream(plan.seed, Purpose.CREATION))
        context = SearchContext(
            genomes, state.memory, plan.breeding, plan.seed, state.generation, plan.hooks
        )
        return encoding.search(context) or SpeciatedSearch(encoding, context)

    def _check_size(self, networks: Networks, state: State) -> None:
        if len(networks) != self.plan.settings.population:
            raise SettingError(
                f"The phase {self.plan.stages[state.phase].name!r} gave {len(networks)} networks "
                f"for a population of {self.plan.settings.population}. Its encoding and adapter "
                "must return one row for each individual."
            )

    def _link_costs(self, networks: Networks) -> Any:
        if not self.plan.settings.link_cost:
            return 0.0
        lengths = self.problem.substrate.link_lengths
        lengths = lengths if lengths.any() else np.ones_like(lengths)
        expressed = np.where(networks.weights != 0, lengths, 0).sum(axis=1)
        return self.plan.settings.link_cost * expressed / lengths.sum()

    def _best(
        self, state: State, genomes: Genomes, networks: Networks, raw: Scored, scores: Any
    ) -> Champion:
        row = int(scores.argmax())
        network: Network = networks[row].copy()
        metric = float(raw.scores[row])
        if raw.noisy or overrides(self.problem, "measure"):
            metric = measure(self.problem, network, state.generation)
        genome = individual(genomes, row)
        return Champion(network, metric, float(scores[row]), state.generation, state.phase, genome)

    def _better(self, old: Champion | None, new: Champion) -> Champion:
        """The higher score wins, then the better metric, then the earlier generation."""
        sign = self.problem.metric.sign
        if old is None or (new.score, sign * new.metric) > (old.score, sign * old.metric):
            return new
        return old

    def _row(self, best: Champion, scores: NDArray[np.float64], species: int) -> dict[str, Any]:
        middle = (len(scores) - 1) // 2
        values = (
            best.generation,
            self.plan.stages[best.phase].name,
            best.metric,
            best.score,
            len(scores),
            species,
            float(np.partition(scores, middle)[middle]),
            (best.generation + 1) * len(scores),
        )
        row = dict(zip(HISTORY_COLUMNS, values, strict=True))
        seen = ask(self.problem, best.generation, self.problem.observe, best.network)
        names = [*row, *seen]
        if names != (list(self.history) or list(dict.fromkeys(names))) or not all(
            map(str.isidentifier, seen)
        ):
            raise EvaluationError(
                f"{type(self.problem).__name__}.observe must give the same names each generation: "
                f"identifiers that the history does not have yet. It gave {list(seen)}."
            )
        return row | {name: float(value) for name, value in seen.items()}
