from hybridneat.plugins import Problem, Substrate

AIM = 1.0


class Aim(Problem):
    substrate = Substrate.grids(2, 2, bias=1.0)

    def evaluate(self, network, rng):
        return -float(abs(network.weights - AIM).sum())

    def analyse(self, network):
        return {"largest": float(network.weights.max())}
