import itertools

import numpy as np
import pytest

from hybridneat.plugins import SettingError
from hybridneat.plugins.runtime.scoring import measure, score
from hybridneat.problems import Retina
from hybridneat.problems.modularity import link_measures
from hybridneat.runners import run


def is_object(outer, inner):
    return sum(outer) + sum(inner) >= 3 or (any(outer) and not any(inner))


@pytest.mark.parametrize("task", ["and", "or", "left", "left-right"])
def test_scores_match_a_loop_over_the_patterns(task):
    problem = Retina(task=task)
    network = problem.substrate.network(np.random.default_rng(0).uniform(-1, 1, 121))
    closeness, right = [], []
    for pixels in itertools.product([0, 1], repeat=8):
        rows = np.reshape(pixels, (2, 4)).T.tolist()
        left, other = is_object(rows[0], rows[1]), is_object(rows[3], rows[2])
        truth = {"and": [left and other], "or": [left or other], "left": [left]}.get(
            task, [left, other]
        )
        outputs = network.activate(6 * np.array(pixels) - 3)[: len(truth)]
        closeness.append(np.mean(1 - np.abs(np.where(truth, 1, -1) - outputs) / 2))
        right.append(list(outputs > 0) == truth)
    assert score(problem, network.batch, 0).scores[0] == pytest.approx(np.mean(closeness))
    assert measure(problem, network, 0).scores.item() == np.mean(right)


def test_the_papers_link_counts_and_baselines():
    assert Retina().substrate.link_count == 121
    assert Retina(imposed_modularity=True).substrate.link_count == 69
    silent = Retina().substrate.network(np.zeros(121))
    assert [measure(Retina(task=task), silent, 0).scores.item() for task in ("and", "or")] == [
        0.75,
        0.25,
    ]
    separated = Retina(increased_separation=True).substrate.layers[0][:4, 0]
    assert separated == pytest.approx([-1, -2 / 3, 2 / 3, 1])
    with pytest.raises(SettingError, match="alternate_every"):
        Retina(task="left", alternate_every=20)


def test_two_separate_modules_are_a_perfect_simplified_retina():
    problem = Retina(task="simplified")
    network = problem.substrate.network(np.array([[1, 0], [1, 0], [0, 1], [0, 1]] * 2).ravel())
    assert (
        score(problem, network.batch, 0).scores[0]
        == measure(problem, network, 0).scores.item()
        == 1
    )
    assert link_measures(network) == {"active_links": 0.5, "midline_links": 0, "modularity": 0.5}
    full = link_measures(Retina().substrate.network(np.ones(121)))
    assert (full["active_links"], full["midline_links"]) == (1, 121 - 69) and full[
        "modularity"
    ] < 0.2


@pytest.mark.parametrize("algorithm", ["hyperneat", "ft-neat", "neat"])
def test_the_champion_belongs_to_the_last_goal(algorithm):
    result = run(Retina(alternate_every=20), algorithm, population=60, generations=22, seed=1)
    history = result.history
    assert history["score"][19] > history["score"][20:].max(), "an old score would have won"
    assert result.champion.generation >= 20
    assert (
        result.champion.metric == result.retest() == result.retest(task="or", alternate_every=None)
    )
    assert {"active_links", "midline_links", "modularity"} <= set(history)


def test_a_link_cost_prunes_long_links():
    def crossing(**settings):
        options = {"population": 100, "generations": 60, "seed": 1, "leo": True}
        return run(Retina(), "hyperneat", **options, **settings).history["midline_links"].iloc[-1]

    assert crossing(link_cost=0.5) < 5 < crossing()
