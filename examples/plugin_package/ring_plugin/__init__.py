"""A problem, an encoding, and a hybrid of that encoding with FT-NEAT."""

from functools import cached_property

import numpy as np

from hybridneat.plugins import Algorithm, Encoding, Phase, Problem, Substrate, setting


class Ring(Problem):
    """Pass each input on to its neighbour, but invert a few."""

    neurons: int = setting(12, "Neurons in each layer.", ge=2)
    exceptions: int = setting(2, "Outputs that are inverted.", ge=0)

    @cached_property
    def substrate(self):
        return Substrate.grids(self.neurons, self.neurons)

    @cached_property
    def signs(self):
        return np.where(self.instance_rng().permutation(self.neurons) < self.exceptions, -1, 1)

    def evaluate(self, network, rng):
        inputs = np.eye(self.neurons)
        wanted = 0.5 * self.signs * np.roll(inputs, 1, axis=1)
        return -float(np.abs(network.activate(inputs) - wanted).sum())


class Stencil(Encoding):
    """One weight for each offset from a link's source to its target, as in a convolution."""

    stencil_noise: float = setting(0.3, "The standard deviation of a mutation.", gt=0)

    def create(self, size, rng):
        return {"stencil": rng.uniform(-1, 1, (size, self.substrate.inputs))}

    def express(self, genomes):
        source, target, _ = self.substrate.links
        offsets = (target - source) % self.substrate.inputs
        return self.substrate.networks(genomes["stencil"][:, offsets])

    def vary(self, genomes, matings, rng):
        mothers, fathers = genomes["stencil"][matings.mothers], genomes["stencil"][matings.fathers]
        children = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
        mutating = matings.mutable[:, None] & (rng.random(children.shape) < 0.1)
        return {"stencil": children + mutating * rng.normal(0, self.stencil_noise, children.shape)}

    def distances(self, genomes, rows, others, other):
        return np.abs(genomes["stencil"][rows] - others["stencil"][other]).mean(axis=1)


STENCIL_HYBRID = Algorithm(
    [Phase("stencil"), Phase("direct", adapter="to-direct", name="ft-neat")],
    description="A stencil, then FT-NEAT.",
)
