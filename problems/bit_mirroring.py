"""Bit Mirroring (Clune 2010, section 3.1): pass each input on to its own target output."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy
from numpy.typing import NDArray

from hybridneat.plugins import Metric, Network, Networks, Problem, Substrate, setting

_EXAMPLES = 256


class BitMirroring(Problem):
    """Copy random bits to target outputs, whose places are more or less regular."""

    size: int = setting(7, "The side of the input and output grids.", ge=1, le=1000)
    column_regularity: float = setting(1.0, "Inputs with a target in their column.", ge=0, le=1)
    row_regularity: float = setting(1.0, "Inputs with a target in their row.", ge=0, le=1)
    patterns: int = setting(10, "Fresh patterns in each generation.", ge=1, le=10_000)
    metric_patterns: int = setting(200, "Fresh patterns behind the metric.", ge=1, le=100_000)
    dead_zone: float = setting(0.2, "CPPN outputs within this of 0 give no link.", ge=0, lt=1)

    metric = Metric("bits right", "fraction")
    defaults: ClassVar[Mapping[str, Any]] = {"population": 500, "generations": 5000, "switch": 2500}
    default_algorithm: ClassVar[str] = "hybrid"
    splittable = True
    _draws_only_from_rng = True

    @cached_property
    def substrate(self) -> Substrate:  # type: ignore[override]
        side = self.size, self.size
        return Substrate.grids(side, side, dead_zone=self.dead_zone)

    @property
    def as_authors_ran(self) -> Mapping[str, Any]:
        return {"direct_dead_zone": self.dead_zone}

    @cached_property
    def targets(self) -> NDArray[np.int64]:
        """Each input's target output: a permutation. An input that is not held goes anywhere.

        It is the cheapest assignment at random costs that breaks no hold. One always exists: the
        identity breaks none.
        """
        rng, bits = self.instance_rng(), self.size**2
        costs = rng.random((bits, bits))
        lines = np.divmod(np.arange(bits), self.size)
        for line, fraction in zip(
            lines, (self.row_regularity, self.column_regularity), strict=True
        ):
            held = rng.permutation(bits) < round(fraction * bits)
            costs[held[:, None] & (line[:, None] != line)] = np.inf
        return scipy.optimize.linear_sum_assignment(costs)[1]

    def _patterns(self, patterns: int, rng: np.random.Generator) -> tuple[Any, Any]:
        bits = rng.random((patterns, len(self.targets))) < 0.5
        wanted = np.empty_like(bits, order="F")
        wanted[:, self.targets] = bits
        return bits, wanted

    def learning_examples(self, rng: np.random.Generator) -> tuple[Any, Any]:
        """Patterns of their own. Those that are scored are drawn afresh in each generation."""
        bits, wanted = self._patterns(_EXAMPLES, rng)
        return np.where(bits, 1.0, -1.0), np.where(wanted, 1.0, -1.0)

    def _right(self, networks: Networks, bits: Any, wanted: Any) -> Any:
        """Return whether each bit is right: (networks, ..., bits)."""
        return (networks.activate(2 * bits.view(np.int8) - 1) > 0) == wanted

    def _bits_right(self, networks: Networks, patterns: int, rng: np.random.Generator) -> Any:
        right = self._right(networks, *self._patterns(patterns, rng))
        packed = np.packbits(right.transpose(0, 2, 1).reshape(len(networks), -1), axis=1)
        return np.bitwise_count(packed).sum(axis=1, dtype=np.uint32)

    def evaluate_batch(self, networks: Networks, rng: np.random.Generator) -> NDArray[Any]:
        """The score is the number of bits right."""
        return self._bits_right(networks, self.patterns, rng)

    def evaluate_draws(self, network: Network, rngs: Sequence[np.random.Generator]) -> NDArray[Any]:
        """Return the score that each generator would give, from one pass over all the patterns."""
        drawn = zip(*(self._patterns(self.patterns, rng) for rng in rngs), strict=True)
        return self._right(network.batch, *map(np.array, drawn))[0].sum(axis=(1, 2))

    def measure(self, network: Network, rng: np.random.Generator) -> float:
        right = self._bits_right(network.batch, self.metric_patterns, rng)[0]
        return float(right / (self.metric_patterns * len(self.targets)))

    def log_weights(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return scores * np.log(1.1)
