"""The rivals that the product does not ship, as searches, so that all runs are counted alike."""

import configparser
import random
from pathlib import Path
from typing import ClassVar

import neat
import numpy as np
from timing import scratch

from hybridneat.encodings.cppn.stock import genes_of
from hybridneat.encodings.searches.sampling import Mirrored
from hybridneat.encodings.searches.strategies import MirroredSearch
from hybridneat.plugins import Search, SwitchRule

# The rates of neat-python's own examples, where examples/neat.ini has others.
_USUAL = {"activation_options": "tanh", "conn_delete_prob": 0.2, "node_add_prob": 0.2}
_USUAL |= {"node_delete_prob": 0.2, "weight_mutate_rate": 0.8, "bias_mutate_rate": 0.7}
for _gene in ("weight", "bias"):
    _USUAL |= {f"{_gene}_min_value": -30, f"{_gene}_max_value": 30}
    _USUAL |= {f"{_gene}_mutate_power": 0.5, f"{_gene}_replace_rate": 0.1}


class _Augmented(Mirrored):
    def utilities(self, scores):
        kept, utilities = np.argsort(-scores.max(axis=0))[: scores.shape[1] // 2], 0 * scores[0]
        spread = scores[:, kept].std() + 1e-12
        utilities[kept] = (scores[0, kept] - scores[1, kept]) / (len(kept) * spread)
        return utilities


class AugmentedRandomSearch(MirroredSearch):
    """Mania, Guy and Recht (2018), on the better half of the directions, at a rate of a step."""

    kind = _Augmented


class StockNEAT(Search):
    """neat-python's own genomes, species and reproduction. Only the networks run on our kernels."""

    default_encoding: ClassVar[str] = "neat"

    def create(self, size, rng):
        ini, substrate = configparser.ConfigParser(), self.encoding.substrate
        ini.read(Path(__file__).parents[1] / "examples" / "neat.ini")
        inputs = substrate.inputs + (substrate.bias is not None)
        shape = {"num_inputs": inputs, "num_outputs": substrate.outputs}
        ini["DefaultGenome"] = {**ini["CPPNGenome"], **_USUAL, **shape}
        ini["NEAT"]["pop_size"] = str(size)
        with (file := scratch() / "neat.ini").open("w") as stream:
            ini.write(stream)
        kinds = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        random.seed(int(rng.integers(2**32)))
        self._population = neat.Population(neat.Config(neat.DefaultGenome, *kinds, str(file)))
        return genes_of(self._population)

    def breed(self, genomes, fitness, generation, rng):
        def assign(members, config):
            for (_, genome), score in zip(members, fitness.scores.tolist(), strict=True):
                genome.fitness = score

        self._population.run(assign, 1)
        return genes_of(self._population)


class AfterSpending(SwitchRule):
    """Switches once a column of the history has passed an amount."""

    column: str
    amount: float

    def due(self, history, start):
        return history[self.column][-1] >= self.amount
