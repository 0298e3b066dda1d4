"""Target Weights (Clune 2010, section 3.2): evolve one given network."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins import Metric, Network, Networks, Problem, Substrate, setting
from hybridneat.plugins.kernels.compiled import kernel
from hybridneat.plugins.kernels.pipeline import zeros
from hybridneat.plugins.kernels.wiring import Floats


@kernel
def _summed_errors(weights: Floats, targets: Floats) -> NDArray[np.float64]:
    errors = zeros(len(weights), np.float64)
    for row in range(len(weights)):
        total = 0.0
        for link in range(len(targets)):
            total += abs(weights[row, link] - targets[link])
        errors[row] = total
    return errors


class TargetWeights(Problem):
    """Match target weights, of which a chosen fraction share one value."""

    size: int = setting(3, "The side of the input and output grids.", ge=1, le=1000)
    regularity: float = setting(0.5, "The fraction of targets that share a value.", ge=0, le=1)
    target_range: float = setting(3.0, "Targets lie within plus or minus this.", gt=0, le=1e6)

    metric = Metric("mean absolute error", "per link", "min")
    defaults: ClassVar[Mapping[str, Any]] = {"population": 1000, "generations": 1000, "switch": 100}
    default_algorithm: ClassVar[str] = "hybrid"
    fixed_substrate = True
    splittable = True
    _draws_only_from_rng = True

    @cached_property
    def substrate(self) -> Substrate:  # type: ignore[override]
        return Substrate.grids((self.size, self.size), (self.size, self.size))

    @cached_property
    def targets(self) -> Floats:
        """The wanted flat weights."""
        rng, links = self.instance_rng(), self.size**4
        values = rng.uniform(-self.target_range, self.target_range, links + 1).astype(np.float32)
        shared, targets = values[0], values[1:]  # drawn first, so that it is the same at any size
        targets[rng.permutation(links)[: round(self.regularity * links)]] = shared
        return targets

    def evaluate_batch(self, networks: Networks, rng: np.random.Generator) -> NDArray[np.float64]:
        """The score is the summed error, negated."""
        return -_summed_errors(networks.weights, self.targets)

    def measure(self, network: Network, rng: np.random.Generator) -> float:
        return -float(self.evaluate(network, rng)) / len(self.targets)

    def log_weights(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return scores * np.log(2)
