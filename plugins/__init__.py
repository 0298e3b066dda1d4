"""The contracts that plugins fulfil, and the registry that finds them by name.

A `Problem` scores the `Network`s of its `Substrate`. An `Encoding` turns genomes into networks,
and an `Adapter` turns one encoding's genomes into another's. An `Algorithm` is a list of `Phase`s
with a `SwitchRule` between each two. `register` names any of them, and
`hybridneat.plugins.checks` tests them.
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
from hybridneat.plugins.networks.network import Network, Networks
from hybridneat.plugins.networks.substrate import Substrate, grid
from hybridneat.plugins.problem import Metric, Problem, as_problem
from hybridneat.plugins.registry import register
from hybridneat.plugins.settings import setting

__all__ = [
    "Adapter",
    "Algorithm",
    "Encoding",
    "EvaluationError",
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
    "SettingError",
    "Substrate",
    "SwitchRule",
    "as_problem",
    "grid",
    "register",
    "setting",
]
