import numpy as np
import pytest

from hybridneat.encodings.learning import LearningEncoding
from hybridneat.plugins import Matings, Problem, SettingError, Substrate
from hybridneat.problems import BitMirroring, Boxes, Retina, TargetWeights
from hybridneat.problems.boxes import _training
from hybridneat.runners import load, run


class Taught(Problem):
    def __init__(self, substrate, examples):
        self.substrate, self.examples = substrate, examples

    def learning_examples(self, rng):
        return self.examples

    def evaluate(self, network, rng):
        return 0.0


def learner(problem, **settings):
    encoding = LearningEncoding(problem.substrate, **settings)
    encoding.meet(problem)
    return encoding


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bias": 0.5, "connections": [(0, 1), (1, 2), (0, 2)], "fan_in": "sqrt"},
        {"activation": ["sine", "neat-softplus"], "mask": lambda a, b: a[0] * b[0] >= 0},
    ],
)
def test_a_step_follows_the_numerical_gradient(options):
    substrate, rng = Substrate.grids(4, 5, 2, **options), np.random.default_rng(0)
    inputs, targets = rng.uniform(-1, 1, (6, 4)), rng.uniform(-1, 1, (6, 2))
    targets[0, 1], weights = np.nan, rng.uniform(-1, 1, (19, substrate.link_count))

    def losses(weights):
        errors = substrate.networks(weights).activate(inputs) - targets
        return np.nansum(errors**2, axis=2).mean(axis=1) / 2

    nudges = 0.004 * np.eye(substrate.link_count)
    gradients = np.transpose([(losses(weights + n) - losses(weights - n)) / 0.008 for n in nudges])
    how = {"learning_steps": 1, "learning_batch": 6, "learning_rate": 0.1}
    moved = weights - learner(Taught(substrate, (inputs, targets)), **how).learn(weights)
    assert moved / 0.1 == pytest.approx(gradients, abs=1e-3) and np.abs(gradients).max() > 0.05


@pytest.mark.parametrize("inheritance", ["baldwin", "lamarck"])
def test_a_child_starts_from_what_its_mother_learnt_only_under_lamarck(inheritance):
    still = {"weight_mutation_probability": 0, "add_node_probability": 0, "add_link_probability": 0}
    encoding = learner(BitMirroring(size=3), inheritance=inheritance, **still)
    rows, rng = np.arange(3), np.random.default_rng(0)
    mothers = encoding.create(3, rng)
    learnt = encoding.express(mothers).weights
    children = encoding.express(encoding.vary(mothers, Matings(rows, rows, rows >= 0), rng)).weights
    expected = encoding.learn(learnt) if inheritance == "lamarck" else learnt
    assert children == pytest.approx(expected, abs=1e-5)


def test_the_champion_is_the_network_after_learning(tmp_path):
    problem = BitMirroring(size=4, column_regularity=0, row_regularity=0)
    options = {"population": 30, "generations": 15, "seed": 1}
    result = run(problem, "learning-hybrid", inheritance="lamarck", out=tmp_path, **options)
    assert result.champion.metric > 0.9 > 0.8 > run(problem, "hyperneat", **options).champion.metric
    assert load(tmp_path).retest() == result.champion.metric
    assert result.problem.measure(load(tmp_path).champion.network, np.random.default_rng(0)) > 0.9


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (TargetWeights(), "offers no examples"),
        (Retina(alternate_every=5), "alternates"),
        (Taught(Substrate.grids(2, 1), ([[0, 1]], [1])), r"\(examples, 1\)"),
        (Taught(Substrate.grids(2, 1), None), "two arrays"),
        (Taught(Substrate.grids(2, 1, time_constant=2), ([[0, 1]], [[1]])), "without memory"),
    ],
)
def test_a_problem_that_cannot_teach_is_refused_at_once(problem, message, tmp_path):
    with pytest.raises(SettingError, match=message):
        run(problem, "learning-hybrid", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_examples_are_kept_apart_from_what_is_scored():
    rng, boxes = np.random.default_rng(0), Boxes()
    fields, centres = boxes.learning_examples(rng)
    assert not (fields[:, None] == boxes.fields(*_training())).all(axis=2).any()
    assert (centres.sum(axis=1) == 1).all() and (fields[centres > 0] == 1).all()
    assert np.abs(Retina().learning_examples(rng)[0]).max() < 2.8
