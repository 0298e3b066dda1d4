"""A champion at another resolution, as a neat-python network, and run by numpy alone."""

import neat.export
import numpy as np

from hybridneat.problems import BitMirroring
from hybridneat.runners import run

result = run(BitMirroring(size=3), "hyperneat", population=150, generations=60, seed=1)
print("at 3x3:", result.champion.metric, "at 5x5:", result.retest(size=5))

network, inputs = result.champion.network, np.linspace(-1, 1, 9)
exported = network.to_neat()
print("characters of JSON:", len(neat.export.export_network_json(exported)))

FUNCTIONS = {"sigmoid": lambda x: np.tanh(x / 2), "identity": lambda x: x}


def activate(arrays, inputs):
    values = list(inputs)
    for node, function in enumerate(arrays["function"]):
        links = arrays["target"] == len(values)
        total = arrays["weight"][links] @ np.take(values, arrays["source"][links])
        values.append(FUNCTIONS[function](arrays["bias"][node] + arrays["response"][node] * total))
    return np.take(values, arrays["outputs"])


outputs = [
    network.activate(inputs),
    exported.activate(inputs),
    activate(network.to_arrays(), inputs),
]
print("largest disagreement:", np.ptp(outputs, axis=0).max())
