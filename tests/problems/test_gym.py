import numpy as np
import pytest

from hybridneat.plugins import SettingError, Substrate
from hybridneat.problems import Gymnasium
from hybridneat.runners import run


def test_hybrid_solves_cartpole_with_default_settings():
    result = run(Gymnasium(env="CartPole-v1"), seed=3, target=500)
    assert result.retest(metric_episodes=30) >= 475


def test_box_actions_span_their_bounds_on_the_users_substrate():
    problem = Gymnasium(env="Pendulum-v1", substrate=Substrate.grids(3, 1), episodes=1)
    actions = [problem.act(problem.substrate.network([w, 0, 0]), [1, 0, 0]) for w in (-99, 0, 99)]
    assert np.ravel(actions) == pytest.approx([-2, 0, 2], abs=1e-4)
    result = run(problem, "neat", population=6, generations=2, seed=1)
    assert result.retest() == result.champion.metric < 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": "CartPol-v1"}, "CartPole"),
        ({"env": "FrozenLake-v1"}, "needs Box"),
        ({"env": "os:Thing-v0"}, "import the module yourself"),
        ({"substrate": Substrate.grids(3, 2)}, "4 inputs and 2 outputs"),
    ],
)
def test_unsuitable_environments_are_refused(settings, message):
    with pytest.raises(SettingError, match=message):
        Gymnasium(**settings)
