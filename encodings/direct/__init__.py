"""Direct encodings, with one gene a link, on DEAP.

`DirectEncoding` is FT-NEAT's; `bursts` holds a variant. For your own DEAP pipeline
there are `Individual`, its `FitnessMax`, `register_problem`, and the operators `cx_uniform` and
`mut_gaussian`.
"""

from hybridneat.encodings.direct.encoding import DirectEncoding
from hybridneat.encodings.direct.individual import FitnessMax, Individual
from hybridneat.encodings.direct.operators import cx_uniform, mut_gaussian
from hybridneat.encodings.direct.pipeline import register_problem

__all__ = [
    "DirectEncoding",
    "FitnessMax",
    "Individual",
    "cx_uniform",
    "mut_gaussian",
    "register_problem",
]
