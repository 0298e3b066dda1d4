"""The contract of a problem: a substrate, and a way to score its networks."""

import copy
import inspect
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property, partial, partialmethod
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.evaluation import Evaluation, tabulate
from hybridneat.plugins.networks.network import Network, Networks
from hybridneat.plugins.networks.onnx import Model
from hybridneat.plugins.networks.substrate import Substrate
from hybridneat.plugins.runtime.randomness import GlobalDraws, Purpose, replays, stream
from hybridneat.plugins.settings import Configurable, overrides_first

Batch = ArrayLike | Evaluation | Sequence[Evaluation]
"""What `evaluate_batch` returns."""


class Metric(NamedTuple):
    """What people read about a champion, as opposed to the score that selection ranks on."""

    name: str = "score"
    unit: str = ""
    direction: Literal["max", "min"] = "max"

    @property
    def sign(self) -> int:
        """1 if more is better, else -1."""
        return 1 if self.direction == "max" else -1

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


class _Traits:
    """The attributes of a Problem that are no settings. Its docstring explains them."""

    substrate: Substrate
    metric: Metric = Metric()
    defaults: ClassVar[Mapping[str, Any]] = {}
    default_algorithm: ClassVar[str] = "recommended"
    fixed_substrate: bool = False
    splittable: bool = False
    remember_scores: bool = False
    run_seed: int = 0
    generation: int = 0
    _tally: list[tuple[int, Any]] | None = None  # what `count_steps` is told during one call
    _assigned: frozenset[str] = frozenset()  # attributes that were set, as opposed to cached
    _edited: frozenset[str] = frozenset()  # those of them that were set after construction


class Problem(_Traits, Configurable):
    """Subclass it, give it a `substrate`, and write `evaluate` or `evaluate_batch`.

    Annotated class attributes are its settings. Draw what defines an instance, such as targets,
    from `instance_rng()` in a `functools.cached_property`. Draw noise from the `rng` argument.

    Attributes:
        substrate: a class attribute, or a cached property where it depends on settings.
        metric: the name, unit and direction of what `measure` returns.
        defaults: run settings that suit the problem, such as `population` and `generations`.
        default_algorithm: what a run uses when it names neither an algorithm nor a switch.
        fixed_substrate: whether it reads `weights`, so that networks may not grow their own links.
        splittable: whether `evaluate_batch` may be handed parts of the population, by several
            workers. It may if a score depends only on its network and on draws shared by all.
        remember_scores: whether to reuse the score of a network seen in the last generation. Set
            it where scoring is slow and splittable. It has no effect once the problem draws.
        seed: the seed of this instance: the problem's own if it has one, and else the run's.
        run_seed: the run's seed.
        generation: the generation that is being scored.
    """

    seed = 0  # not annotated, so that a subclass can make it a setting
    _parts = frozenset({"substrate"})
    _reserved = frozenset(_Traits.__annotations__)

    def evaluate(self, network: Network, rng: np.random.Generator) -> float | Evaluation:
        """Return a network's score. Higher is better, -inf is worst, and NaN is an error.

        Within a generation, `rng` starts in the same state for every network.
        """
        found = tabulate(type(self).__name__, self.evaluate_batch(network.batch, rng), 1)
        plain = found.objectives.size + found.descriptors.size == 0
        return float(found.scores[0]) if plain else Evaluation(*found.take(0))

    def evaluate_batch(self, networks: Networks, rng: np.random.Generator) -> Batch:
        """Return one score for each network. Write this to score a population at once."""
        pairs = zip(replays(rng, len(networks)), networks, strict=True)
        scores: Any = [self.evaluate(network, draws) for draws, network in pairs]
        return scores

    def measure(self, network: Network, rng: np.random.Generator) -> float:
        """Return a champion's metric. `rng` gives draws that played no part in choosing it."""
        answer = scorer(self)(network.batch, rng)
        return float(tabulate(type(self).__name__, answer, 1).scores[0])

    def log_weights(self, scores: NDArray[np.float64]) -> NDArray[np.float64] | None:
        """Return the logarithm of each score's selection weight, or None to weight by rank."""
        return None

    def goal(self, generation: int) -> Hashable:
        """Name the goal of a generation. When it changes, scores from before are forgotten."""
        return None

    def learning_examples(self, rng: np.random.Generator) -> tuple[ArrayLike, ArrayLike]:
        """Return (examples, inputs) and their (examples, outputs), for networks that learn.

        Keep them apart from what is scored. An output of NaN may be anything.
        """
        raise SettingError(
            f"{type(self).__name__} offers no examples to learn from. Write a method "
            "learning_examples(self, rng) that returns inputs and outputs, or use 'hybrid'."
        )

    def observe(self, network: Network) -> Mapping[str, float]:
        """Return more columns for the history, about each generation's best network."""
        return {}

    def analyse(self, network: Network) -> Mapping[str, float | str]:
        """Return findings about a run's champion, for reports. It may be slow."""
        return {}

    def replay(self, network: Network, folder: Path, *, window: bool = False) -> list[Path]:
        """Show a network at work. Return the files written into `folder`."""
        raise SettingError(
            f"{type(self).__name__} has nothing to replay. For figures, use `hybridneat report`."
        )

    def count_steps(self, steps: int, inputs: NDArray[np.float64] | None = None) -> None:
        """Call this while scoring, to add simulator steps to the history's column `steps`.

        Args:
            inputs: to have the networks' inputs normalised, sums over those steps, as an array of
                (networks, 3, inputs): the inputs to the power 0, to the power 1, and squared.
        """
        if self._tally is not None:
            self._tally.append((steps, inputs))

    def to_onnx(self, network: Network) -> Any:
        """Return a network as an ONNX model. Override it to add what lies around the network."""
        model = Model(network.batch.topology.inputs)
        return model.finished(model.network(network, model.input), "outputs")

    def defaults_for(self, algorithm: str) -> Mapping[str, Any]:
        """Return more `defaults`, for the algorithm of this name. Its own settings may be some."""
        return {}

    def depends_on(self) -> Iterable[Any]:
        """Return files, classes or values that decide its scores, where its code hides them.

        A stored run is out of date once one of them changes.
        """
        return ()

    def instance_rng(self) -> np.random.Generator:
        """Return a new generator that depends on `seed` alone, whatever the algorithm."""
        return stream(self.seed, Purpose.INSTANCE)

    def instance(self, seed: int) -> Self:
        """Return a copy of the problem: the instance that a run with this seed meets."""
        other = copy.copy(self)
        vars(other)["run_seed"] = seed
        if self._own_seed() is None:
            vars(other).update(seed=seed, _lent_seed=True)
        return other

    def _own_seed(self) -> Any:
        given = "seed" in vars(self) or overrides_first(type(self), "seed", "_own_seed")
        return self.seed if given and "_lent_seed" not in vars(self) else None

    @property
    def settings(self) -> dict[str, Any]:
        """The value of every setting."""
        own = copy.copy(self)
        vars(own)["seed"] = self._own_seed()  # a seed that the run has lent it is no setting
        return super(Problem, own).settings

    def with_settings(self, **changes: Any) -> Self:
        """Return the same problem, with the same seed and with some settings changed."""
        if not changes:
            return self.instance(self.run_seed)
        parts = {name: value for name, value in self._passed().items() if name in self._parts}
        other = self.from_settings({**self.settings, **changes}, **parts)
        for name in self._edited & vars(self).keys() - changes.keys():
            setattr(other, name, vars(self)[name])
        vars(other)["_chosen"] = self._chosen_settings() | changes.keys()
        return other.instance(self.run_seed)

    def _chosen_settings(self) -> frozenset[str]:
        """Return the names of the settings that somebody gave it, though perhaps as the default."""
        passed = vars(self).get("_chosen", {*self._passed(), *self._arguments[1]})
        return self._edited | passed

    def _release(self) -> None:
        """Let go of the cached properties, so that the simulators in them can close."""
        for name in vars(self).keys() - self.__getstate__().keys():
            del vars(self)[name]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in {*vars(cls), *inspect.get_annotations(cls)}:
            _check_name(cls, name, vars(cls).get(name))

    def __setattr__(self, name: str, value: Any) -> None:
        if not (name == "generation" and self._constructed):
            _check_name(type(self), name, value)
        super().__setattr__(name, value)
        own = vars(self)
        if name == "seed":
            own.pop("_lent_seed", None)
        if name not in self._assigned:
            own["_assigned"] = self._assigned | {name}
        if self._constructed and name not in self._edited:
            own["_edited"] = self._edited | {name}

    @cached_property
    def _global_draws(self) -> GlobalDraws:
        return GlobalDraws()

    def __getstate__(self) -> dict[str, Any]:
        # Cached properties belong to one seed and may hold simulators: a copy draws them afresh.
        return {
            name: value
            for name, value in vars(self).items()
            if name in self._assigned
            or not isinstance(getattr(type(self), name, None), cached_property)
        }


def with_defaults(problem: Problem, values: Mapping[str, Any]) -> Problem:
    """Return a copy with these values for the settings that neither caller nor subclass has set."""
    own, other = problem.declared(), problem.instance(problem.run_seed)
    for name in values.keys() & own.keys() - problem._chosen_settings():
        nearest = next((base for base in type(problem).__mro__ if name in vars(base)), object)
        is_overridden = any(name in vars(base) for base in nearest.__mro__[1:])
        if not is_overridden and getattr(problem, name) == own[name].default:
            vars(other)[name] = own[name].check(values[name])
    return other


def overrides(problem: Problem, method: str) -> bool:
    """Whether the problem has its own version of one of Problem's methods."""
    return method in vars(problem) or getattr(type(problem), method) is not getattr(Problem, method)


def scores_singly(problem: Problem) -> bool:
    """Whether its score is that of `evaluate`: of the two methods, the later one counts."""
    if {"evaluate", "evaluate_batch"} & vars(problem).keys():
        return "evaluate_batch" not in vars(problem)
    return overrides_first(type(problem), "evaluate", "evaluate_batch")


def scorer(problem: Problem) -> Callable[[Networks, np.random.Generator], Batch]:
    """Return the function that scores a batch of networks for the problem."""
    singly = scores_singly(problem)
    return partial(Problem.evaluate_batch, problem) if singly else problem.evaluate_batch


def is_splittable(problem: Problem) -> bool:
    """Whether parts of a population get the same scores as they do within the whole."""
    return problem.splittable or scores_singly(problem)


def _check_name(cls: type, name: str, value: Any) -> None:
    """Refuse an attribute that would hide one of Problem's own, or be overwritten by the run."""
    hides_method = inspect.isfunction(getattr(Problem, name, None)) and not name.startswith("_")
    is_method = callable(value) or isinstance(value, staticmethod | classmethod | partialmethod)
    overwritten = name in ("generation", "run_seed") and value not in (0, None)
    if name == "settings" or overwritten or (hides_method and not is_method):
        raise SettingError(
            f"{cls.__name__} has an attribute {name!r}, a name that every Problem needs for "
            f"itself. Rename yours, for instance to 'own_{name}'."
        )


def check_contract(problem: Problem) -> None:
    """Raise SettingError if the problem lacks something that every run needs."""
    name = type(problem).__name__
    if not (overrides(problem, "evaluate") or overrides(problem, "evaluate_batch")):
        raise SettingError(f"{name} needs a method evaluate(self, network, rng).")
    for edited in problem._edited & problem.declared().keys():
        problem.declared()[edited].check(getattr(problem, edited))
        problem.check_settings()
    if not isinstance(getattr(problem, "substrate", None), Substrate):
        raise SettingError(f"{name} needs a substrate, such as Substrate.grids((3, 3), (3, 3)).")
    if not isinstance(problem.metric, Metric) or problem.metric.direction not in ("max", "min"):
        raise SettingError(f"{name}.metric must be a Metric(name, unit, 'max' or 'min').")
    if problem.metric.direction == "min" and not overrides(problem, "measure"):
        raise SettingError(
            f"{name}'s metric is better when lower, but it defaults to the score, which is better "
            "when higher. Write measure(self, network, rng) to return the metric."
        )


def as_problem(substrate: Substrate) -> Callable[[Callable[..., Any]], type[Problem]]:
    """Return a decorator that turns `f(network)` or `f(network, rng)` into a Problem class."""

    def decorate(function: Callable[..., Any]) -> type[Problem]:
        parameters = inspect.signature(function).parameters.values()
        required = sum(parameter.default is parameter.empty for parameter in parameters)
        takes_rng = required > 1 or "rng" in [parameter.name for parameter in parameters][1:2]

        def evaluate(self: Problem, network: Network, rng: np.random.Generator) -> float:
            return function(network, rng) if takes_rng else function(network)

        name = getattr(function, "__name__", type(function).__name__)
        members = {"substrate": substrate, "evaluate": evaluate, "__doc__": function.__doc__}
        members |= {"__module__": function.__module__, "function": staticmethod(function)}
        return type(name, (Problem,), members)

    return decorate
