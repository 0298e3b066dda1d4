"""Direct encodings, with one gene a link, and their meeting with DEAP.

`DirectEncoding` is FT-NEAT's, and `bursts` holds a variant. For your own DEAP pipeline there are
`Individual`, its `FitnessMax` and `register_problem`; FT-NEAT's operators `SpeciatedSelection`,
`cx_uniform` and `mut_uniform`, and its loop `ea_ft_neat`; and a compiled `mut_gaussian`.
"""

from hybridneat.encodings.direct.encoding import DirectEncoding
from hybridneat.encodings.direct.ft_neat import SpeciatedSelection, ea_ft_neat
from hybridneat.encodings.direct.individual import FitnessMax, Individual
from hybridneat.encodings.direct.operators import cx_uniform, mut_gaussian, mut_uniform
from hybridneat.encodings.direct.pipeline import register_problem

__all__ = [
    "DirectEncoding",
    "FitnessMax",
    "Individual",
    "SpeciatedSelection",
    "cx_uniform",
    "ea_ft_neat",
    "mut_gaussian",
    "mut_uniform",
    "register_problem",
]
