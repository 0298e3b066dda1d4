"""The contracts that plugins fulfil, and the registry that finds them by name.

A `Problem` scores the `Network`s of its `Substrate`. An `Encoding` turns genomes into networks,
and says how they vary. A `Search` says who breeds. An `Adapter` turns one encoding's genomes into
another's. An `Algorithm` is a list of `Phase`s with a `SwitchRule` between each two. `register`
names any of them, and `hybridneat.plugins.checks` tests them.

The modules here are the contracts. What they stand on is in `networks`, `kernels` and `runtime`.
"""

from hybridneat.plugins.algorithm import Algorithm, Phase, SwitchRule
from hybridneat.plugins.encoding import Adapter, Encoding, Genomes, Matings
from hybridneat.plugins.errors import (
    EvaluationError,
    FolderError,
    HybridneatError,
    MissingExtraError,
    SettingError,
)
from hybridneat.plugins.evaluation import Evaluation
from hybridneat.plugins.networks.layers import grid
from hybridneat.plugins.networks.network import Network, Networks
from hybridneat.plugins.networks.substrate import Substrate
from hybridneat.plugins.problem import Metric, Problem, as_problem
from hybridneat.plugins.registry import register
from hybridneat.plugins.search import Elites, Fitness, Search
from hybridneat.plugins.settings import setting

__all__ = [
    "Adapter",
    "Algorithm",
    "Elites",
    "Encoding",
    "Evaluation",
    "EvaluationError",
    "Fitness",
    "FolderError",
    "Genomes",
    "HybridneatError",
    "Matings",
    "Metric",
    "MissingExtraError",
    "Network",
    "Networks",
    "Phase",
    "Problem",
    "Search",
    "SettingError",
    "Substrate",
    "SwitchRule",
    "as_problem",
    "grid",
    "register",
    "setting",
]
