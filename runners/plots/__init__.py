"""Figures, as functions that draw on a matplotlib Axes.

`curves` draws histories, `levels` a study's outcome, `networks` a champion, and `elites` a front or
an archive. Legends stand beside the axes, so give the Figure layout="constrained".
"""

from hybridneat.runners.plots.curves import learning_curves, mutation_scatter, species_over_time
from hybridneat.runners.plots.elites import archive_map, pareto_front
from hybridneat.runners.plots.levels import metric_against, ratio_against
from hybridneat.runners.plots.networks import (
    cppn_graph,
    direct_changes,
    discovered_neurons,
    incoming_weights,
    network_drawing,
    substrate_3d,
    weight_map,
)

__all__ = [
    "archive_map",
    "cppn_graph",
    "direct_changes",
    "discovered_neurons",
    "incoming_weights",
    "learning_curves",
    "metric_against",
    "mutation_scatter",
    "network_drawing",
    "pareto_front",
    "ratio_against",
    "species_over_time",
    "substrate_3d",
    "weight_map",
]
