"""The microseconds of an environment step through `run`, against the bare environment's.

python benchmarks/control.py [ENV ...]

The bare loop replays the very episodes of a run's population, with actions that are ready made, so
it does the same physics and the same resets. EnvPool's bare pool steps 300 environments at once.
"""

import sys
import time
import warnings

import gymnasium
import numpy as np
from timing import table

from hybridneat.problems import Gymnasium
from hybridneat.runners import run

GENERATIONS = {
    "CartPole-v1": 10,
    "Pendulum-v1": 4,
    "Acrobot-v1": 3,
    "LunarLander-v3": 4,
    "BipedalWalker-v3": 2,
    "HalfCheetah-v5": 2,
    "Swimmer-v5": 2,
    "Hopper-v5": 4,
}
REPEATS, MOST_STEPS, EPISODES = 3, 300, 300


def recorded_episodes(env, **settings):
    """Return the seed and the actions of every episode of a run."""
    episodes = []

    class Recorder(gymnasium.Wrapper):
        def reset(self, *, seed=None, options=None):
            self.actions = []
            episodes.append((seed, self.actions))
            return super().reset(seed=seed)

        def step(self, action):
            self.actions.append(action)
            return super().step(action)

    limit = gymnasium.spec(env).max_episode_steps
    gymnasium.register(
        f"Recorded{env}", lambda: Recorder(gymnasium.make(env)), max_episode_steps=limit
    )
    run(Gymnasium(f"Recorded{env}", most_steps=MOST_STEPS, lockstep=1), "hybrid", **settings)
    return episodes


def bare_gymnasium(env, episodes):
    environment, start = gymnasium.make(env), time.process_time()
    for seed, actions in episodes:
        environment.reset(seed=seed)
        for action in actions:
            environment.step(action)
    return (time.process_time() - start) / sum(len(actions) for _, actions in episodes) * 1e6


def bare_envpool(env, episodes):
    import envpool

    played = np.array([action for _, actions in episodes for action in actions])
    batches = played[: len(played) // EPISODES * EPISODES].reshape(EPISODES, -1, *played.shape[1:])
    batches = np.ascontiguousarray(batches.swapaxes(0, 1)[:MOST_STEPS])
    pool = envpool.make_gymnasium(env, num_envs=EPISODES, num_threads=1)
    pool.reset()
    start = time.process_time()
    for actions in batches:
        pool.step(actions)
    return (time.process_time() - start) / len(batches) / EPISODES * 1e6


def through_run(env, engine, **settings):
    problem, start = Gymnasium(env, engine=engine, most_steps=MOST_STEPS), time.process_time()
    steps = run(problem, "hybrid", **settings).history["steps"].iloc[-1]
    return (time.process_time() - start) / steps * 1e6


def main(names):
    warnings.simplefilter("ignore")
    row = table("environment", "bare Gymnasium", "`run`", "ratio", "bare EnvPool", "`run`", "ratio")
    for engine in ("gymnasium", "envpool"):
        run(Gymnasium(engine=engine), "hybrid", population=5, generations=3, switch=1)  # compiles
    for env in names:
        settings = {"generations": GENERATIONS[env], "switch": 1, "seed": 0, "threads": 1}
        episodes, cells = recorded_episodes(env, **settings), []
        for engine, bare in (("gymnasium", bare_gymnasium), ("envpool", bare_envpool)):
            pairs = [
                (bare(env, episodes), through_run(env, engine, **settings)) for _ in range(REPEATS)
            ]
            theirs, ours = np.median(pairs, axis=0).tolist()
            cells += [theirs, ours, ours / theirs]
        row(env, *cells)


if __name__ == "__main__":
    main(sys.argv[1:] or GENERATIONS)
