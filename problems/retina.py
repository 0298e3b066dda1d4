"""The retina (Kashtan and Alon 2005; Clune 2010, chapter 7): a problem that rewards modularity."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins import Metric, Network, Networks, Problem, SettingError, Substrate, setting
from hybridneat.problems.modularity import link_measures

_BRIGHT = 3.0
# All 256 patterns of two rows of four pixels, x fastest. The left pane is the first two columns.
_LIT = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)
_PIXELS = np.where(_LIT, _BRIGHT, -_BRIGHT).astype(np.float32)
_OUTER, _INNER = {"left": [0, 4], "right": [3, 7]}, {"left": [1, 5], "right": [2, 6]}


def _holds_object(pane: str) -> NDArray[np.bool_]:
    outer, inner = _LIT[:, _OUTER[pane]].sum(axis=1), _LIT[:, _INNER[pane]].sum(axis=1)
    return (outer + inner >= 3) | ((outer > 0) & (inner == 0))


def _pane_sums(pixels: Any) -> Any:
    return np.stack([pixels[:, _OUTER[pane] + _INNER[pane]].sum(axis=1) for pane in _OUTER])


def _wanted(task: str) -> NDArray[np.float32]:
    """Return the right outputs, as (outputs, patterns)."""
    if task == "simplified":
        return _pane_sums(_PIXELS)
    left, right = _holds_object("left"), _holds_object("right")
    truth = {
        "and": [left & right],
        "or": [left | right],
        "left": [left],
        "left-right": [left, right],
    }
    return np.where(truth[task], 1, -1).astype(np.float32)


class Retina(Problem):
    """Recognise objects in the left and right panes of eight pixels."""

    task: Literal["and", "or", "left", "left-right", "simplified"] = setting(
        "and", "and, or, left, left-right or simplified."
    )
    alternate_every: int | None = setting(None, "Swap 'and' and 'or' this often; 0 is never.", ge=0)
    imposed_modularity: bool = setting(False, "Leave out the links between left and right.")
    dead_zone: float = setting(0.1, "CPPN outputs within this of 0 give no link.", ge=0, lt=1)
    increased_separation: bool = setting(False, "Move the inner neurons away from the midline.")

    metric = Metric("answers right", "fraction")
    defaults: ClassVar[Mapping[str, Any]] = {"population": 500, "generations": 1000, "switch": 500}
    default_algorithm: ClassVar[str] = "hybrid"
    splittable = True
    _draws_only_from_rng = True

    def check_settings(self) -> None:
        if self.alternate_every and self.task not in ("and", "or"):
            raise SettingError(
                "alternate_every swaps 'and' and 'or': set task to the first of them."
            )

    @cached_property
    def substrate(self) -> Substrate:  # type: ignore[override]
        inner = 2 / 3 if self.increased_separation else 1 / 3
        four, two = (-1, -inner, inner, 1), (-0.5, 0.5)
        eight = [(x, y) for y in (-1, 1) for x in four]
        sheets: list[Any] = [eight, eight, [(x, 0) for x in four], [(x, 0) for x in two], [(0, 0)]]
        options: dict[str, Any] = {"bias": _BRIGHT, "bias_position": (0, 0, 1)}
        options["output_layer"] = -2 if self.task in ("left", "left-right") else -1
        if self.task == "simplified":
            sheets, options = [sheets[0], sheets[3]], {"activation": "identity"}
        if self.imposed_modularity:
            options["mask"] = lambda source, target: source[0] * target[0] >= 0
        layers = [[(x, y, 1 - depth / 2) for x, y in sheet] for depth, sheet in enumerate(sheets)]
        return Substrate(layers, dead_zone=self.dead_zone, rescale=False, **options)

    @property
    def as_authors_ran(self) -> Mapping[str, Any]:
        return {"direct_dead_zone": 3 * self.dead_zone}

    def goal(self, generation: int) -> str:
        swapped = self.alternate_every and generation // self.alternate_every % 2
        return {"and": "or", "or": "and"}[self.task] if swapped else self.task

    @cached_property
    def _answers(self) -> dict[str, NDArray[np.float32]]:
        return {task: _wanted(task) for task in ("and", "or", self.task)}

    def learning_examples(self, rng: np.random.Generator) -> tuple[Any, Any]:
        """Every pattern is scored, so these have each pixel dimmed to 50 to 90%, at random."""
        if self.alternate_every:
            raise SettingError("A goal that alternates has no examples: drop alternate_every.")
        order, wanted = rng.permutation(len(_PIXELS)), self._answers[self.task]
        pixels = _PIXELS[order] * rng.uniform(0.5, 0.9, _PIXELS.shape)
        targets = np.full((len(order), self.substrate.outputs), np.nan)
        targets[:, : len(wanted)] = (
            _pane_sums(pixels) if self.task == "simplified" else wanted[:, order]
        ).T
        return pixels, targets

    def _outputs(self, networks: Networks) -> tuple[Any, Any]:
        """Return the outputs that count, as (networks, outputs, patterns), and the right ones."""
        wanted = self._answers[self.goal(self.generation)]
        return networks.activate(_PIXELS).transpose(0, 2, 1)[:, : len(wanted)], wanted

    def evaluate_batch(self, networks: Networks, rng: np.random.Generator) -> NDArray[np.float64]:
        """The score is the mean of 1 - |error| / the range of the right outputs."""
        outputs, wanted = self._outputs(networks)
        errors = np.abs(outputs - wanted).reshape(len(networks), -1).mean(axis=1, dtype=float)
        return 1 - errors / np.ptp(wanted)

    def measure(self, network: Network, rng: np.random.Generator) -> float:
        """The patterns for which every output is nearer to the right answer than to any other."""
        outputs, wanted = self._outputs(network.batch)
        if self.task == "simplified":
            right = np.abs(outputs[0] - wanted) < _BRIGHT
        else:
            right = (outputs[0] > 0) == (wanted > 0)
        return float(right.all(axis=0).mean())

    def log_weights(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return 2 * np.log(np.maximum(scores, 0))

    def observe(self, network: Network) -> dict[str, float]:
        return link_measures(network)
