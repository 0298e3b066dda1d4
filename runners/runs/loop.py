"""The generation loop of one run, across its phases. `run` and `Optimizer` both stand on it."""

import time
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hybridneat.plugins import Elites, EvaluationError, Fitness, Networks, Search, SettingError
from hybridneat.plugins.encoding import count, individual, take
from hybridneat.plugins.evaluation import Evaluations, Numbers
from hybridneat.plugins.networks.topology import Normaliser
from hybridneat.plugins.runtime.randomness import Purpose, stream
from hybridneat.plugins.runtime.scoring import Scored, ask, log_weights
from hybridneat.plugins.search import Memory
from hybridneat.runners.runs.champions import ProblemReferee, Referee, remeasured
from hybridneat.runners.runs.evaluator import Evaluator, keys
from hybridneat.runners.runs.plan import Plan
from hybridneat.runners.runs.starts import first_population
from hybridneat.runners.store.snapshot import (
    HISTORY_COLUMNS,
    STEPS,
    Champion,
    Snapshot,
    Standing,
    State,
)

FIRST_SCORES = 6


def switch_is_due(plan: Plan, snapshot: Snapshot) -> bool:
    """Whether the generation after the snapshot starts the plan's next phase."""
    state = snapshot.state
    if state.generation == 0 or state.phase + 1 == len(plan.stages):
        return False
    rule = plan.stages[state.phase + 1].rule
    grown = len(snapshot.history["score"]) > state.generation
    history = snapshot.rows() if grown else snapshot.history
    return rule is not None and rule.due(history, (0, *state.switches)[-1])


def ending(plan: Plan, state: State) -> str | None:
    """Return the status with which the plan ends at `state`, if it does."""
    if state.standing.confirmed is not None:
        return "target"
    return "finished" if state.generation >= plan.settings.generations else None


def _link_shares(plan: Plan, networks: Networks, factor: float) -> Numbers:
    """Return the part of all link length that each network expresses, times a factor."""
    lengths = plan.problem.substrate.link_lengths
    lengths = lengths if lengths.any() else np.ones_like(lengths)
    return factor * np.where(networks.weights != 0, lengths, 0).sum(axis=1) / lengths.sum()


def link_costs(plan: Plan, networks: Networks) -> Any:
    """Return what `link_cost` takes off each network's score."""
    return plan.settings.link_cost and _link_shares(plan, networks, plan.settings.link_cost)


def _with_link_objective(plan: Plan, networks: Networks, scored: Scored) -> Scored:
    """It follows the problem's own objectives or, if there are none, the score."""
    if not plan.settings.link_objective:
        return scored
    own = scored.evaluations
    first = own.objectives if own.objectives.size else own.scores
    objectives = np.column_stack([first, _link_shares(plan, networks, -1.0)])
    return scored._replace(evaluations=own._replace(objectives=objectives))


def _with_inputs(known: Memory, seen: Numbers | None) -> Memory:
    """Return the sums behind the normalisers, once a generation has `seen` these inputs."""
    last = {"last": known["next"]} if "next" in known else {}
    if seen is None:
        return {**known, **last}
    return last | {"next": known.get("next", 0) + seen.sum(axis=0)}


def _ticked(clock: Memory, generations: int, seconds: float) -> Memory:
    """Note the time whenever the run has grown by a tenth. A history holds none, so it repeats."""
    if clock and generations < 1.1 * clock["generations"][-1]:
        return clock
    now = {"generations": generations, "seconds": round(seconds, 4)}
    return {name: np.append(clock.get(name, ()), value) for name, value in now.items()}


class _Asked(NamedTuple):
    """A generation that waits for its scores."""

    state: State  # with the switch and the change of goal, if there is one
    search: Search
    networks: Networks
    started: float


class Evolution:
    """Advances a run a generation at a time: `ask` for its networks, and `tell` their scores.

    With an `evaluator`, `step` does both, and champions can be tested on other draws.

    Attributes:
        snapshot: all that it has done. An exception in a generation leaves it as it was.
    """

    def __init__(self, plan: Plan, start: Snapshot, evaluator: Evaluator | None = None) -> None:
        self.plan, self.problem, self.evaluator = plan, plan.problem, evaluator
        self.snapshot = Snapshot(start.state, start.rows())
        self.encodings = [stage.build(self.problem) for stage in plan.stages]
        self.referee = Referee(self.problem.metric.sign, plan.settings.target)
        if evaluator:
            self.referee = ProblemReferee(
                evaluator, plan.settings.target, partial(link_costs, plan)
            )
        self._search: Search | None = None
        self.asked: _Asked | None = None

    def judge_new_target(self) -> None:
        """Hold the champion of a resumed run against a target that it was not run with."""
        state = self.snapshot.state
        if state.champion is not None:
            judged = self.referee.judge_target(
                state.champion, state.champion.metric, state.generation - 1, state.standing
            )
            self.snapshot = self.snapshot._replace(state=replace(state, standing=judged))

    def ask(self) -> Networks:
        """Return the networks of the next generation."""
        if self.asked is None:
            started, state, search = time.perf_counter(), self.snapshot.state, self._search
            self._search = None  # until `tell` has ended, the search may be ahead of the snapshot
            if switch_is_due(self.plan, self.snapshot):
                state, search = self._switched(state), None
            if search is None:
                state, search = self._with_new_search(state)
            if state.generation and self._goal(state.generation) != self._goal(
                state.generation - 1
            ):
                search.forget_scores()
                state = replace(
                    state, champion=None, remembered={}, standing=Standing(state.standing.noisy)
                )
            search.before_scoring(state.generation)
            self.asked = _Asked(state, search, self._express(state), started)
        return self.asked.networks

    def step(self) -> dict[str, Any]:
        """Score one generation with the evaluator, and breed the next. Returns its row."""
        assert self.evaluator is not None
        networks = self.ask()
        state = self.asked.state  # type: ignore[union-attr]
        self.evaluator.remembered = state.remembered
        return self.tell(
            self.evaluator.score_generation(networks, state.generation, state.standing.noisy)
        )

    def tell(self, scored: Scored) -> dict[str, Any]:
        """Take the asked generation's scores, and breed the next. Returns its row."""
        assert self.asked is not None
        (state, search, networks, started), self.asked = self.asked, None
        generation, history = state.generation, self.snapshot.history
        scored = _with_link_objective(self.plan, networks, scored)
        scores = scored.scores - link_costs(self.plan, networks)
        best, state = self._judge(state, networks, scored, scores, search.favourite())
        row = self._row(best, scores, search.species_count())
        fitness = self._fitness(scored.evaluations, scores, state)
        rng = stream(self.plan.seed, Purpose.BREEDING, generation)
        children = search.breed(state.genomes, fitness, generation, rng)
        memory = search.memory()
        if scored.inputs is not None and Elites.of(memory):
            raise SettingError(
                "This search keeps networks with their old scores, and normalising the inputs "
                "changes them in every generation. Set normalise = false."
            )
        state = replace(
            state,
            generation=generation + 1,
            seconds=(seconds := state.seconds + time.perf_counter() - started),
            clock=_ticked(state.clock, generation + 1, seconds),
            scored=state.genomes,
            genomes=children,
            memory=memory,
            inputs=_with_inputs(state.inputs, scored.inputs),
            remembered=self.evaluator.remembered if self.evaluator else {},
            first_scores=state.first_scores
            if generation
            else tuple(scored.scores[:FIRST_SCORES].tolist()),
        )
        for name, value in row.items():
            history.setdefault(name, [])[generation:] = [value]
        self.snapshot, self._search = Snapshot(state, history), search
        return row

    def _goal(self, generation: int) -> Any:
        return ask(self.problem, generation, self.problem.goal, generation)

    def _switched(self, state: State) -> State:
        source, target = self.encodings[state.phase : state.phase + 2]
        rng = stream(self.plan.seed, Purpose.SWITCH, state.generation)
        adapter, memory = self.plan.stages[state.phase + 1].adapter, dict[str, Any]()
        if elites := Elites.of(state.memory):  # they all cross, and the best make the population
            elites = elites._replace(genomes=adapter(elites.genomes, source, target, rng))
            rows = np.resize(np.argsort(-elites.scores, kind="stable"), count(state.genomes))
            genomes, memory = take(elites.genomes, rows), {**elites.memory()}
        else:
            genomes = adapter(state.scored, source, target, rng)
        switches = (*state.switches, state.generation)
        # The networks cross unchanged, so the statistics of their inputs stand still too.
        state = replace(
            state, inputs={"next": state.inputs["last"]} if "last" in state.inputs else {}
        )
        return replace(
            state, switches=switches, genomes=genomes, memory=memory, before_switch=state.champion
        )

    def _with_new_search(self, state: State) -> tuple[State, Search]:
        search = self.plan.stages[state.phase].build_search(self.encodings[state.phase])
        for name, hook in self.plan.hooks.items():
            search.attach(name, hook)
        if not state.genomes:
            known = {"next": self.plan.normaliser.sums} if self.plan.normaliser else {}
            state = replace(state, genomes=first_population(self.plan, search), inputs=known)
        if state.generation == (0, *state.switches)[-1]:
            search.begin(state.genomes, state.generation)
            if elites := Elites.of(state.memory):
                search.inherit(elites)
        else:
            search.restore(state.genomes, state.memory)
        return state, search

    def _express(self, state: State) -> Networks:
        networks = self.encodings[state.phase].express(state.genomes)
        if not len(networks) == count(state.genomes) == self.plan.settings.population:
            raise SettingError(
                f"The phase {self.plan.stages[state.phase].name!r} gave {len(networks)} networks "
                f"for a population of {self.plan.settings.population}. Its encoding, search and "
                "adapter must return one row for each individual."
            )
        return networks.normalised(Normaliser.of(state.inputs["next"]) if state.inputs else None)

    def _judge(
        self,
        state: State,
        networks: Networks,
        scored: Scored,
        scores: Numbers,
        favourite: int | None,
    ) -> tuple[Champion, State]:
        """Return the generation's best, and the state with the champion that it leaves."""
        referee, generation = self.referee, state.generation
        holder, standing = state.champion, state.standing
        if not standing.noisy and referee.finds_noise(standing, networks, scored, generation):
            holder, standing = remeasured(holder, referee), standing._replace(noisy=True)
        row, rests = int(scores.argmax()), False
        if standing.noisy and favourite is not None:
            row, rests = favourite, holder is not None and referee.rests(generation, len(scores))
        network, (raw, objectives, descriptors) = networks[row].copy(), scored.evaluations.take(row)
        if rests:
            metric = self.snapshot.history["metric"][generation - 1]
        else:
            varies = standing.noisy or scored.drew_globally
            metric = referee.metric(network, float(raw), generation, varies)
        facts = metric, float(scores[row]), generation, state.phase, individual(state.genomes, row)
        best = Champion(network, *facts, tuple(objectives.tolist()), tuple(descriptors.tolist()))
        standing = standing._replace(leader=keys(network.batch)[0], leader_score=float(raw))
        champion = holder or best
        if not rests:
            champion, standing = referee.crown(best, holder, standing)
            standing = referee.judge_target(champion, metric, generation, standing)
        return best, replace(state, champion=champion, standing=standing)

    def _fitness(self, evaluations: Evaluations, scores: Numbers, state: State) -> Fitness:
        objectives, descriptors = (columns if columns.size else None for columns in evaluations[1:])
        weights = log_weights(self.problem, scores, state.generation)
        return Fitness(scores, weights, objectives, descriptors, state.standing.noisy)

    def _row(self, best: Champion, scores: Numbers, species: int) -> dict[str, Any]:
        history, middle, spent = self.snapshot.history, (len(scores) - 1) // 2, len(scores)
        if self.evaluator:
            spent, self.evaluator.spent = self.evaluator.spent, 0
        values = (
            best.generation,
            self.plan.stages[best.phase].name,
            best.metric,
            best.score,
            len(scores),
            species,
            float(np.partition(scores, middle)[middle]),
            spent + (history["evaluations"][best.generation - 1] if best.generation else 0),
        )
        row = dict(zip(HISTORY_COLUMNS, values, strict=True))
        seen = self.evaluator.observe(best.network, best.generation) if self.evaluator else {}
        steps = self.evaluator.steps if self.evaluator else 0
        if STEPS not in seen and (STEPS in history if best.generation else steps):
            row[STEPS] = steps + (history[STEPS][best.generation - 1] if best.generation else 0)
        if self.evaluator:
            self.evaluator.steps = 0
        names = [*row, *seen]
        if names != (list(history) or list(dict.fromkeys(names))):
            raise EvaluationError(
                f"{type(self.problem).__name__}.observe must give the same names each generation, "
                f"and none that the history has already. It gave {list(seen)}."
            )
        return row | seen
