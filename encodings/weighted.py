"""The settings that all built-in encodings share."""

from hybridneat.plugins.encoding import Encoding
from hybridneat.plugins.settings import setting


class WeightedEncoding(Encoding):
    """An encoding whose genes are bounded weights."""

    weight_limit: float = setting(3.0, "Weights stay within plus or minus this.", gt=0, le=1e6)
    mutation_size: float = setting(1.5, "A mutation adds up to plus or minus this.", ge=0, le=1e6)
    weight_mutation_probability: float = setting(
        0.8, "The fraction of offspring whose weights mutate.", ge=0, le=1
    )
    weight_coefficient: float = setting(
        1.0, "The distance for each unit of mean weight difference.", ge=0
    )
