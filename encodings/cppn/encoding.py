"""HyperNEAT's encoding: a CPPN draws the weights as a pattern over the substrate's geometry."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from hybridneat.encodings.cppn.config import GenomeConfig
from hybridneat.encodings.cppn.expression import Painter
from hybridneat.encodings.cppn.graph import CPPNGenes, cppn_config
from hybridneat.encodings.cppn.layout import OLD, assemble, blank_links, blank_nodes, function_code
from hybridneat.encodings.cppn.stock import genes_of
from hybridneat.plugins.encoding import Genomes
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.networks.substrate import Substrate
from hybridneat.plugins.settings import setting

_AXES = "xyz"


class CPPNEncoding(CPPNGenes):
    """A CPPN gives each link's weight from the coordinates of its ends (HyperNEAT)."""

    paints_alone: ClassVar[bool] = True  # whether a network is just what its CPPN paints
    expression_settings: ClassVar[tuple[str, ...]] = (
        "weight_limit",
        "cppn_bias",
        "cppn_differences",
        "leo",
    )
    cppn_bias: float = setting(0.3, "The value of a CPPN's bias input.", ge=-1e6, le=1e6)
    cppn_differences: bool = setting(False, "Also feed CPPNs the coordinates' differences.")
    cppn_locality: bool = setting(False, "Start CPPNs with a Gaussian of each axis's difference.")
    leo: bool = setting(False, "Give CPPNs outputs that decide whether each link is expressed.")
    leo_seed: str = setting(
        "", "Axes, such as 'x', along which LEO first favours short links.", pattern="^x?y?z?$"
    )

    def check_settings(self) -> None:
        axes = _AXES[: self.canvas.dimensions]
        if self.leo_seed and not self.leo:
            raise SettingError("leo_seed has no effect without LEO: also set leo = true.")
        if set(self.leo_seed) - set(axes):
            raise SettingError(f"leo_seed = {self.leo_seed!r}: the substrate's axes are {axes!r}.")

    @property
    def canvas(self) -> Substrate:
        """The substrate whose coordinates the CPPNs read."""
        return self.substrate

    @cached_property
    def painter(self) -> Painter:
        return Painter(
            self.canvas,
            bias=self.cppn_bias,
            limit=self.weight_limit,
            differences=self.cppn_differences,
            leo=self.leo,
        )

    def _configure(self) -> GenomeConfig:
        return cppn_config(vars(self), self.painter.inputs, self.painter.outputs)

    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        genomes = self.config.create(size, rng)
        genomes = self._seed_leo(genomes) if self.leo_seed else genomes
        return self._seed_locality(genomes, rng) if self.cppn_locality else genomes

    def _seed_locality(self, genomes: Genomes, rng: np.random.Generator) -> Genomes:
        """Give each CPPN nodes that tell near from far, and silence some of its other links."""
        (size, first), painter, axes = (
            genomes["nodes"].shape,
            self.painter,
            self.canvas.dimensions,
        )
        nodes = blank_nodes(size, painter.inputs, first - painter.inputs + axes)
        nodes[:, :first] = genomes["nodes"]
        nodes["function"][:, first:] = function_code("gaussian")
        parts, limit = [genomes["links"].copy()], self.config.rules.weight.high
        of_weights = parts[0]["target"] < painter.inputs + painter.patterns
        silent = rng.random(of_weights.shape) > rng.random((size, 1)) / 2
        parts[0]["weight"][silent & of_weights & (parts[0]["source"] < painter.inputs - 1)] = 0
        for axis in range(axes):
            ends = {2 * axes + axis: 1} if self.cppn_differences else {axis: 1, axes + axis: -1}
            into = blank_links(size, [*ends], first + axis)
            into["weight"] = rng.uniform(0, limit, (size, 1)) * [*ends.values()]
            out = blank_links(
                size,
                [first + axis] * painter.patterns,
                painter.inputs + np.arange(painter.patterns),
            )
            out["weight"] = rng.uniform(-limit, limit, out.shape)
            parts += [into, out]
        links = np.hstack(parts)
        links["age"] = OLD  # young links would all mutate at once
        return assemble(nodes, links, painter.inputs, painter.outputs)

    def _seed_leo(self, genomes: Genomes) -> Genomes:
        """Make LEO start as a Gaussian of each axis's difference (Verbancsics and Stanley 2011).

        With one axis, links are expressed where that Gaussian is above a half.
        """
        size, inputs, outputs = len(genomes["sizes"]), self.painter.inputs, self.painter.outputs
        first_leo, first_hidden = inputs + self.painter.patterns, inputs + outputs
        nodes = blank_nodes(size, inputs, outputs + len(self.leo_seed))
        nodes[:, :first_hidden] = genomes["nodes"]
        nodes["function"][:, first_hidden:] = function_code("gaussian")
        nodes["bias"][:, first_leo:first_hidden] = 0.5 - len(self.leo_seed)
        seeded = []
        for node, axis in enumerate(map(_AXES.index, self.leo_seed), first_hidden):
            seeded += [(axis, node, 1), (self.canvas.dimensions + axis, node, -1)]
            seeded += [(node, output, 1) for output in range(first_leo, first_hidden)]
        sources, targets, weights = np.transpose(seeded)
        links = np.hstack([genomes["links"], blank_links(size, sources, targets)])
        of_leo = links["target"] >= first_leo
        # As young links they would all mutate at once, and the seed would not last a generation.
        links["weight"][of_leo], links["age"][of_leo] = 0, OLD
        links["weight"][:, -len(weights) :] = weights
        return assemble(nodes, links, inputs, outputs)

    def adopt(self, population: Any) -> Genomes:
        """Take a neat-python population of CPPNGenome or DefaultGenome."""
        genomes = genes_of(population)
        self.painter.check(genomes)
        return genomes

    def express(self, genomes: Genomes) -> Networks:
        return self.substrate.networks(self.painter.weights(genomes))

    def _labels(self) -> tuple[Sequence[str], Sequence[str]]:
        axes = _AXES[: self.canvas.dimensions]
        forms = ["{}1", "{}2", "Δ{}"][: 2 + self.cppn_differences]
        patterns = range(1, self.painter.patterns + 1) if self.painter.patterns > 1 else [""]
        kinds = ["weight", "LEO"][: 1 + self.leo]
        inputs = [form.format(axis) for form in forms for axis in axes]
        return [*inputs, "bias"], [f"{kind} {n}".strip() for kind in kinds for n in patterns]
