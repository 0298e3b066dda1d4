"""The default algorithm balances Gymnasium's CartPole. It needs the `gymnasium` extra."""

from hybridneat.problems import Gymnasium
from hybridneat.runners import run

result = run(Gymnasium(env="CartPole-v1"), seed=1, target=500)
print("mean return:", result.retest(metric_episodes=100))
