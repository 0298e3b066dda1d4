"""How modular a network is. A link is active if its weight is not zero."""

import math
from functools import lru_cache

import numpy as np

from hybridneat.plugins import Network


@lru_cache(maxsize=256)
def _newman_q(edges: tuple[tuple[int, int], ...]) -> float:
    import networkx as nx  # it takes long to import, and other problems do not need it

    if not edges:
        return 0.0
    graph = nx.Graph(edges)
    return float(nx.community.modularity(graph, nx.community.greedy_modularity_communities(graph)))


def link_measures(network: Network) -> dict[str, float]:
    """Return `active_links` (a fraction), `midline_links` (a count) and `modularity`.

    Modularity is Newman's Q of the best split that the greedy method finds, for the undirected
    graph of active links without the bias neuron. A network that grew its own topology has no
    midline, so that count is NaN.
    """
    substrate, midline = network.substrate, math.nan
    if substrate is None:
        arrays = network.to_arrays()
        source, target, active = arrays["source"], arrays["target"], arrays["weight"] != 0
        between = active & ((source < arrays["inputs"]) | np.isin(source, target))
    else:
        (source, target, _), active = substrate.links, network.weights != 0
        between = active & substrate.between_neurons
        x = substrate.positions[:, 0]
        midline = float(np.count_nonzero(between & (x[source] * x[target] < 0)))
    edges = tuple(zip(source[between].tolist(), target[between].tolist(), strict=True))
    fraction = float(active.mean()) if len(active) else 0.0
    return {"active_links": fraction, "midline_links": midline, "modularity": _newman_q(edges)}
