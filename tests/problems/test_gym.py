import gymnasium
import numpy as np
import pytest

from hybridneat.plugins import SettingError, Substrate
from hybridneat.problems import Gymnasium
from hybridneat.runners import run

gymnasium.register("Absent-v0", entry_point="absent:Env")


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
        ({"env": gymnasium.make("CartPole-v1")}, "must be an id"),
        ({"env": "Absent-v0"}, "No module named 'absent'.*Install"),
        ({"substrate": Substrate.grids(3, 2)}, "4 inputs and 2 outputs"),
    ],
)
def test_unsuitable_environments_are_refused(settings, message):
    with pytest.raises(SettingError, match=message):
        Gymnasium(**settings)


class Echo(gymnasium.Env):
    """Its reward is its action, and it notes when it opens and closes."""

    observation_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, actions, log=None):
        self.action_space, self.log = actions, log
        self.note("+")

    def note(self, sign):
        if self.log:
            with self.log.open("a") as file:
                file.write(sign)

    def reset(self, *, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return np.ones(1, np.float32), float(np.sum(action)), True, False, {}

    def close(self):
        self.note("-")


gymnasium.register("Echo-v0", entry_point=Echo)


@pytest.mark.parametrize(
    ("actions", "expected"),
    [
        (gymnasium.spaces.Box(0, 1, (1,), int), [0, 0, 1, 1]),
        (gymnasium.spaces.Box(-2, 2, (1,), np.int8), [-2, -1, 1, 2]),
        (gymnasium.spaces.Box(100, 20000, (1,)), [100, 5075, 15025, 20000]),
    ],
)
def test_whole_and_wide_actions_span_their_range(actions, expected):
    substrate = Substrate.grids(1, 1, activation="identity")
    problem = Gymnasium("Echo-v0", substrate, env_settings={"actions": actions})
    found = [problem.act(substrate.network([w]), [1]).item() for w in (-1, -0.5, 0.5, 1)]
    assert found == expected


@pytest.mark.parametrize("workers", [1, 2])
def test_every_environment_is_closed(workers, tmp_path):
    settings = {"actions": gymnasium.spaces.Discrete(2), "log": tmp_path / "log"}
    problem = Gymnasium(env="Echo-v0", env_settings=settings)
    result = run(problem, population=4, generations=2, workers=workers)
    assert result.retest() == result.champion.metric
    log = (tmp_path / "log").read_text()
    assert log.count("+") == log.count("-") > 0


def test_a_registered_environment_reaches_spawned_workers(script):
    source = """
import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv
from hybridneat.problems import Gymnasium
from hybridneat.runners import run

if __name__ == "__main__":
    class Mine(CartPoleEnv):
        pass

    gymnasium.register("Mine-v0", entry_point="__main__:Mine", max_episode_steps=7)
    options = dict(population=6, generations=2, workers=2, start_method="spawn")
    print(run(Gymnasium(env="Mine-v0"), **options).champion.metric)
"""
    assert script(source) == "7.0\n"
