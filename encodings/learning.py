"""Learning as the refinement (Clune 2010, section 5.5): a CPPN draws a network that learns."""

from functools import partial
from typing import Any, ClassVar, Literal, cast

import numpy as np

from hybridneat.encodings.cppn.encoding import CPPNEncoding
from hybridneat.plugins.encoding import Genomes, Matings, count, take
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.gradients import Lessons, descend
from hybridneat.plugins.kernels.lanes import WIDTH
from hybridneat.plugins.kernels.threads import joined
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.problem import Problem
from hybridneat.plugins.runtime.randomness import Purpose, stream
from hybridneat.plugins.settings import setting


class LearningEncoding(CPPNEncoding):
    """A CPPN draws the weights, and a few gradient steps on the problem's examples refine them.

    Under Lamarck, a genome also holds what its ancestors have `learnt`, as an offset for each link.
    """

    bytes_per_link: ClassVar[int] = 12
    is_only_a_graph: ClassVar[bool] = False
    paints_alone: ClassVar[bool] = False
    expression_settings: ClassVar[tuple[str, ...]] = (
        *CPPNEncoding.expression_settings,
        *("learning_steps", "learning_batch", "learning_rate"),
    )
    learning_steps: int = setting(4, "Gradient steps before a network is scored.", ge=0, le=10**6)
    learning_batch: int = setting(16, "Examples in each step.", ge=1, le=1024)
    learning_rate: float = setting(0.5, "A step is the gradient times this.", gt=0, le=1e6)
    inheritance: Literal["baldwin", "lamarck"] = setting(
        "baldwin", "'baldwin' drops what was learnt, and 'lamarck' passes it on."
    )
    _lessons = cast(Lessons | None, None)

    def check_settings(self) -> None:
        super().check_settings()
        if self.substrate.has_memory or self.substrate.silent_unlinked:
            raise SettingError("Learning needs a substrate without memory or silent neurons.")

    def meet(self, problem: Problem) -> None:
        examples = problem.learning_examples(stream(problem.run_seed, Purpose.EXAMPLES))
        widths = self.substrate.inputs, self.substrate.outputs
        try:
            inputs, targets = (np.array(part, np.float32, order="C") for part in examples)
        except TypeError, ValueError:
            inputs = targets = np.zeros((0, 0), np.float32)
        fits = (inputs.shape, targets.shape) == tuple(
            (*inputs.shape[:1], width) for width in widths
        )
        if not (fits and inputs.size and np.isfinite(inputs).all()) or np.isinf(targets).any():
            raise SettingError(
                f"{type(problem).__name__}.learning_examples must return two arrays of finite "
                f"numbers, with the shapes (examples, {widths[0]}) and (examples, {widths[1]})."
            )
        how = self.learning_steps, self.learning_batch, self.learning_rate, self.weight_limit
        self._lessons = Lessons(inputs, targets, *how)

    def learn(self, weights: Floats) -> Floats:
        """Return (networks, links) weights after their gradient steps."""
        if self._lessons is None:
            raise SettingError("Learning needs a problem's examples: call meet(problem) first.")
        topology, genes = self.substrate.topology, self.substrate.networks(weights).genes
        nodes, links, outputs, _ = (array[0] for array in topology.wiring)
        work, lessons = partial(descend, nodes, links, outputs, topology.opcodes), self._lessons
        each = genes.shape[1] * lessons.steps * lessons.batch / 10
        return joined(lambda rows: work(genes[rows], lessons), len(genes), each, WIDTH)

    def _at_birth(self, genomes: Genomes, drawn: Floats) -> Floats:
        if "learnt" not in genomes:
            return drawn
        self.substrate.networks(genomes["learnt"][:1])  # refuses the genes of another substrate
        return np.clip(drawn + genomes["learnt"], -self.weight_limit, self.weight_limit)

    def express(self, genomes: Genomes) -> Networks:
        born = self._at_birth(genomes, self.painter.weights(genomes))
        return self.substrate.networks(self.learn(born))

    def vary(self, genomes: Genomes, matings: Matings, rng: np.random.Generator) -> Genomes:
        """What a mother learnt is learnt again here, so that the encoding keeps no state."""
        children, (mothers, _, mutable) = super().vary(genomes, matings, rng), matings
        if self.inheritance == "baldwin" and "learnt" not in genomes:
            return children
        rows, places = np.unique(mothers, return_inverse=True)
        parents = self._whole(take(genomes, rows))
        inherited = parents["learnt"][places]
        if self.inheritance == "lamarck":
            drawn = self.painter.weights(parents)
            inherited[mutable] = (self.learn(self._at_birth(parents, drawn)) - drawn)[
                places[mutable]
            ]
        return children | {"learnt": inherited}

    def _whole(self, cppns: Genomes) -> Genomes:
        if self.inheritance == "baldwin" or "learnt" in cppns:
            return cppns
        return cppns | {"learnt": np.zeros((count(cppns), self.substrate.link_count), np.float32)}

    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        return self._whole(super().create(size, rng))

    def adopt(self, population: Any) -> Genomes:
        return self._whole(super().adopt(population))
