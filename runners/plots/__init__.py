"""Figures, as functions that draw on a matplotlib Axes.

Of a Result or a StudyResult: `learning_curves`, `species_over_time`. Of a StudyResult:
`metric_against`, `ratio_against`. Of a Result: `cppn_graph`, `direct_changes`,
`discovered_neurons`, `pareto_front`, `archive_map`. Of a Network: `weight_map`, `substrate_3d`,
`network_drawing`.
"""

from hybridneat.runners.plots.curves import learning_curves, species_over_time
from hybridneat.runners.plots.elites import archive_map, pareto_front
from hybridneat.runners.plots.levels import metric_against, ratio_against
from hybridneat.runners.plots.networks import (
    cppn_graph,
    direct_changes,
    discovered_neurons,
    network_drawing,
    substrate_3d,
    weight_map,
)

__all__ = [
    "archive_map",
    "cppn_graph",
    "direct_changes",
    "discovered_neurons",
    "learning_curves",
    "metric_against",
    "network_drawing",
    "pareto_front",
    "ratio_against",
    "species_over_time",
    "substrate_3d",
    "weight_map",
]
