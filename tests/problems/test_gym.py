import copy

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from PIL import Image

from hybridneat.plugins import SettingError, Substrate
from hybridneat.problems import Gymnasium
from hybridneat.runners import load, run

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
        ({"env": "Echo-v0", "env_settings": {"actions": spaces.Text(3)}}, "wrapped version"),
        ({"geometry": "limbs"}, "is for Ant"),
        ({"geometry": "limb"}, "limbs"),
        ({"geometry": 3}, "list of layers"),
        ({"geometry": [[0, 1, 2], [0, 1]]}, "4 inputs"),
        ({"hidden": 0, "activation": "tanh"}, "there are none"),
        ({"hidden": 3, "substrate": Substrate.grids(4, 2)}, "shapes the default substrate"),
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

    observation_space = spaces.Box(-1, 1, (1,))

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


def random_networks(problem, count, seed=0):
    weights = np.random.default_rng(seed).normal(0, 1, (count, problem.substrate.link_count))
    return problem.substrate.networks(weights)


def plain_episode(problem, network, seed):
    """The loop that a user would write. Returns the total reward and the observations."""
    environment = gymnasium.make(problem.env, **problem.env_settings)
    seen, state, total, over = [environment.reset(seed=int(seed))[0]], None, 0, False
    while not over:
        action, state = problem.step(network, seen[-1], state)
        assert environment.action_space.contains(action)
        observation, reward, ended, cut, _ = environment.step(action)
        seen, total, over = [*seen, observation], total + reward, ended or cut
    return total, seen[:-1]


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1", "FrozenLake-v1", "Blackjack-v1"])
@pytest.mark.parametrize("lockstep", [None, 1, 4])
def test_lockstep_gives_the_returns_of_a_plain_loop(env, lockstep):
    problem = Gymnasium(env, episodes=2, recurrent=True, hidden=[3, 2], lockstep=lockstep)
    networks, seeds = random_networks(problem, 5), np.random.default_rng(1).integers(2**31, size=2)
    expected = [np.mean([plain_episode(problem, one, s)[0] for s in seeds]) for one in networks]
    assert problem.evaluate_batch(networks, np.random.default_rng(1)) == pytest.approx(expected)


class Counted(gymnasium.Wrapper):
    seen = []  # noqa: RUF012

    def __init__(self):
        super().__init__(gymnasium.make("MountainCarContinuous-v0").unwrapped)

    def step(self, action):
        self.seen.append(self.unwrapped.state.copy())
        return super().step(action)


gymnasium.register("Counted-v0", entry_point=lambda: Counted(), max_episode_steps=20)


def test_the_history_counts_every_step():
    problem = Gymnasium("Counted-v0", lockstep=8)
    Counted.seen.clear()
    result = run(problem, population=6, generations=4, seed=1)
    assert result.history["steps"].tolist()[-1] == len(Counted.seen)


def test_inputs_are_normalised_by_what_earlier_generations_saw():
    problem = Gymnasium("CartPole-v1", normalise=True, episodes=1, most_steps=30)
    seen = []

    class Watching(Gymnasium):
        def evaluate_batch(self, networks, rng):
            if len(networks) > 1:
                known = networks.topology.normaliser
                assert (known is None) == (not seen)
                if seen:
                    np.testing.assert_allclose(known.mean, np.mean(seen, axis=0), atol=1e-6)
                    np.testing.assert_allclose(known.variance, np.var(seen, axis=0), rtol=1e-4)
                seed = copy.deepcopy(rng).integers(2**31)
                for network in networks:
                    episode = np.array(plain_episode(problem, network, seed)[1][:30])
                    seen.extend(episode / [4.8, 1, 0.41887903, 1])  # the bounds of its space
            return super().evaluate_batch(networks, rng)

    run(Watching(**problem.settings), "ft-neat", population=5, generations=3, seed=1)
    assert len(seen) > 100


def test_a_switch_leaves_normalised_networks_as_they_were():
    outputs = {}

    class Watching(Gymnasium):
        def evaluate_batch(self, networks, rng):
            if len(networks) > 1:
                outputs[self.generation] = networks.activate(np.ones(4))
            return super().evaluate_batch(networks, rng)

    run(Watching(normalise=True), "hybrid", population=6, generations=5, switch=3, seed=1)
    assert np.array_equal(outputs[2], outputs[3])


@pytest.fixture(params=["gymnasium", "envpool"])
def engine(request):
    pytest.importorskip(request.param)
    return request.param


def test_seeds_workers_and_resuming_agree(engine, tmp_path):
    problem = Gymnasium(engine=engine, normalise=True, recurrent=True, most_steps=40)
    options = {"population": 8, "switch": 3, "seed": 2}
    whole = run(problem, "hybrid", generations=6, **options)
    run(problem, "hybrid", generations=4, out=tmp_path, workers=2, **options)
    run(problem, "hybrid", generations=6, out=tmp_path, **options)
    stored = load(tmp_path)
    for column in ("score", "metric", "median_score", "steps"):
        assert stored.history[column].tolist() == whole.history[column].tolist()
    assert stored.retest() == whole.retest()
    ours, theirs = (r.champion.network.step(np.ones(4))[0] for r in (stored, whole))
    assert np.array_equal(ours, theirs)


def test_a_champion_keeps_its_skill_on_the_other_engine():
    pytest.importorskip("envpool")
    result = run(Gymnasium(engine="envpool"), seed=3, target=500)
    assert result.retest(engine="gymnasium", metric_episodes=30) >= 450


class Shared(gymnasium.Env):
    """All its instances drive one simulator."""

    observation_space, action_space, clock = spaces.Box(0, 9, (1,)), spaces.Discrete(2), 0

    def reset(self, *, seed=None, options=None):
        Shared.clock = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        Shared.clock += 1
        return np.zeros(1, np.float32) + Shared.clock, 1.0, Shared.clock >= 5, False, {}


def test_environments_that_share_a_simulator_take_turns():
    gymnasium.register("Shared-v0", entry_point=Shared)
    problem = Gymnasium("Shared-v0")
    assert (
        problem.evaluate_batch(random_networks(problem, 4), np.random.default_rng()).tolist()
        == [5] * 4
    )


class Sampled(gymnasium.Env):
    def __init__(self, space):
        self.observation_space, self.action_space = copy.deepcopy(space), space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        reward = spaces.flatten(self.action_space, action)[0]
        return self.observation_space.sample(), float(reward), False, False, {}


gymnasium.register("Sampled-v0", entry_point=Sampled, max_episode_steps=12)
SPACES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([2, 3], start=[0, 5]),
    spaces.MultiBinary(3),
    spaces.Box(np.float32([0, -np.inf]), np.float32([5, np.inf])),
    spaces.Box(0, 255, (4, 3, 2), np.uint8),
    spaces.Tuple([spaces.Discrete(2), spaces.Box(-3, 1, (2,))]),
    spaces.Dict(b=spaces.MultiBinary(2), a=spaces.Tuple([spaces.Discrete(3)])),
]


def raw(space, value):
    """A value as the manual says that a model takes it: flat, with one number for a choice."""
    if isinstance(space, spaces.Dict):
        return np.concatenate([raw(space[key], value[key]) for key in space])
    if isinstance(space, spaces.Tuple):
        return np.concatenate([raw(*pair) for pair in zip(space, value, strict=True)])
    return np.ravel(value).astype(np.float32)


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("recurrent", [False, True])
def test_every_space_evolves_and_its_model_acts_alike(space, recurrent, tmp_path):
    problem = Gymnasium(
        "Sampled-v0", env_settings={"space": space}, recurrent=recurrent, normalise=True
    )
    result = run(problem, "ft-neat", population=6, generations=3, seed=1)
    session = pytest.importorskip("onnxruntime").InferenceSession(
        result.export(tmp_path / "champion.onnx")
    )
    network, state = result.champion.network, None
    given = {"state": np.zeros((1, 8), np.float32)} if recurrent else {}
    for observation in plain_episode(problem, network, 5)[1]:
        action, state = problem.step(network, observation, state)
        found, *rest = session.run(None, {"observations": raw(space, observation)[None], **given})
        given = dict(zip(given, rest, strict=True))
        np.testing.assert_allclose(found.ravel(), raw(space, action), atol=1e-3)


@pytest.mark.parametrize("shape", [(3, 5), (3, 5, 2), (2, 3, 5)])
def test_an_image_keeps_its_grid(shape):
    space = spaces.Box(0, 1, shape)
    places = Gymnasium("Sampled-v0", env_settings={"space": space}).substrate.layers[0]
    pixels = places.reshape(*shape, -1)
    pixels = pixels if len(shape) == 2 else pixels[0] if shape[0] == 2 else pixels[:, :, 0]
    assert np.allclose(pixels[..., 0], np.linspace(-1, 1, 5))
    assert np.allclose(pixels[..., 1].T, np.linspace(-1, 1, 3))


def test_a_study_file_can_give_coordinates(cli, tmp_path):
    (tmp_path / "study.toml").write_text(
        'problem = "gymnasium"\nalgorithms = ["hyperneat"]\nruns = 1\ngenerations = 1\n'
        "population = 4\n[settings]\nhidden = [[2, 2]]\n"
        "geometry = [[[-1, 0], [-1, 1], [1, 0], [1, 1]], [-1, 1]]\n"
    )
    done = cli("study", "study.toml", "--out", "out")
    assert done.returncode == 0, done.stderr
    (folder,) = (tmp_path / "out" / "runs").glob("*/seed-*")
    substrate = load(folder).champion.network.substrate
    assert substrate.sizes == (4, 4, 2)
    assert substrate.layers[0].tolist() == [[-1, 0], [-1, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize("robot", ["Ant", "HalfCheetah", "Hopper", "Walker2d", "Swimmer"])
def test_a_motor_stands_at_the_joint_that_mujoco_says_it_drives(robot):
    pytest.importorskip("mujoco")
    substrate = Gymnasium(f"{robot}-v5", geometry="limbs").substrate
    environment = gymnasium.make(f"{robot}-v5")
    observation, body = environment.reset(seed=0)[0], environment.unwrapped
    for motor, joint in zip(substrate.layers[-1], body.model.actuator_trnid[:, 0], strict=True):
        for value in (body.data.joint(joint).qpos, body.data.joint(joint).qvel):
            (sense,) = np.flatnonzero(observation == value)
            assert substrate.layers[0][sense, :2].tolist() == motor[:2].tolist()
    assert len(np.unique(substrate.layers[0], axis=0)) == substrate.inputs


def test_the_commands_film_and_export_a_champion(cli, tmp_path):
    settings = [
        "--set",
        "most_steps=12",
        "--set",
        "recurrent=true",
        "--population",
        "6",
        "--generations",
        "2",
    ]
    for arguments in (
        ["run", "gymnasium", "--out", "out", "--seed", "1", *settings],
        ["replay", "out"],
        ["export", "out"],
    ):
        done = cli(*arguments)
        assert done.returncode == 0, done.stderr
    assert Image.open(tmp_path / "out" / "replay.gif").n_frames > 5
    session = pytest.importorskip("onnxruntime").InferenceSession(
        tmp_path / "out" / "champion.onnx"
    )
    assert [one.name for one in session.get_outputs()] == ["actions", "next_state"]
