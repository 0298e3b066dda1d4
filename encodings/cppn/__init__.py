"""Graph genomes on neat-python: HyperNEAT's CPPNs, and NEAT's own networks.

`CPPNEncoding` and `NEATEncoding` serve `run`. For your own neat-python pipeline there are
`CPPNGenome`, `CPPNReproduction` and `CPPNSpeciesSet`, which take the stock classes' places, and
`express`, `express_all` and `fitness_function`, which turn genomes into networks and scores.
"""

from hybridneat.encodings.cppn.encoding import CPPNEncoding
from hybridneat.encodings.cppn.genome import CPPNGenome
from hybridneat.encodings.cppn.neat import NEATEncoding
from hybridneat.encodings.cppn.pipeline import express, express_all, fitness_function
from hybridneat.encodings.cppn.reproduction import CPPNReproduction, CPPNSpeciesSet

__all__ = [
    "CPPNEncoding",
    "CPPNGenome",
    "CPPNReproduction",
    "CPPNSpeciesSet",
    "NEATEncoding",
    "express",
    "express_all",
    "fitness_function",
]
