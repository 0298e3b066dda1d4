"""A problem as a user first writes one: plain Python, scored one network at a time."""

from hybridneat.plugins import Problem, Substrate


class PlainPython(Problem):
    substrate = Substrate.grids((3, 3), (3, 3))

    def evaluate(self, network, rng):
        bits = rng.choice([-1.0, 1.0], (10, 9))
        return float(((network.activate(bits) > 0) == (bits > 0)).mean())
