"""Direct encodings, with one gene a link, on DEAP.

`DirectEncoding` is FT-NEAT's. For your own DEAP pipeline there are `Individual`, its
`FitnessMax`, and `register_problem`.
"""

from hybridneat.encodings.direct.encoding import DirectEncoding
from hybridneat.encodings.direct.individual import FitnessMax, Individual
from hybridneat.encodings.direct.pipeline import register_problem

__all__ = ["DirectEncoding", "FitnessMax", "Individual", "register_problem"]
