"""A problem of your own: as a class with settings, and as a plain function."""

from functools import cached_property

from hybridneat.plugins import Problem, Substrate, register, setting
from hybridneat.runners import run


@register.problem("mirror")
class Mirror(Problem):
    """Copy random bits from the inputs to the outputs."""

    size: int = setting(3, "The side of both grids.", ge=1)

    @cached_property
    def substrate(self):
        return Substrate.grids((self.size, self.size), (self.size, self.size))

    def evaluate(self, network, rng):
        bits = rng.choice([-1.0, 1.0], (10, self.size**2))
        return float(((network.activate(bits) > 0) == (bits > 0)).mean())


def xor(network):
    outputs = network.activate([[-1, -1], [-1, 1], [1, -1], [1, 1]])[:, 0]
    return -abs(outputs - [-1, 1, 1, -1]).sum()


if __name__ == "__main__":
    result = run(Mirror(), "hyperneat", population=100, generations=40, seed=1, workers=2)
    print("mirror:", result.champion.metric, "at twice the size:", result.retest(size=6))

    substrate = Substrate.grids(2, 4, 1, bias=1.0)
    result = run(xor, "hybrid", substrate=substrate, generations=100, seed=1)
    print("xor:", result.champion.metric)
