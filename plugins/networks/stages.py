"""The stages in which the kernel sums dense layers."""

from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np

from hybridneat.plugins.kernels.dense import MATRIX, NOWHERE, STAGE
from hybridneat.plugins.networks.layers import Layers

_SOURCES = 128  # of a stage, which may take half as many more from another matrix
_NEURONS = 192
type Nodes = Callable[[int, int], Any]  # gives a layer's NODEs, from its number and its fan-in
type Matrices = list[tuple[int, int, int]]


def _by_sources(layers: Layers, layer: int) -> list[Matrices]:
    """Return a layer's matrices in their order, cut into groups with few enough sources."""
    size, groups, room = layers.sizes[layer], list[Matrices](), 0
    for block in (block for block in layers.blocks if block.target == layer):
        slot, sources = layers.starts[block.source], layers.sizes[block.source]
        for first in range(0, sources, _SOURCES):
            if (count := min(_SOURCES, sources - first)) > room:
                groups, room = [*groups, []], _SOURCES * 3 // 2
            groups[-1].append((slot + first, count, block.start + first * size))
            room -= count
        if block.has_bias:
            groups[-1].append((layers.starts[layers.output_layer + 1], 1, block.stop - size))
    return groups


def _stages(layers: Layers, layer: int, nodes: Nodes) -> Iterator[tuple[dict[str, Any], Matrices]]:
    """Yield some of each STAGE's fields, and its matrices."""
    groups, size = _by_sources(layers, layer), layers.sizes[layer]
    node = nodes(layer, sum(matrix[1] for group in groups for matrix in group))[0]
    bounds = np.linspace(0, size, 1 - (-size // _NEURONS)).astype(int).tolist()
    # The sums go to and fro, since a block that overlaps another reads its earlier sums again.
    places = layers.starts[layer], layers.starts[layers.output_layer + 1] + 1
    for number, group in enumerate(groups):
        left = len(groups) - 1 - number
        for start, stop in pairwise(bounds):
            fields = {
                "earlier": places[1 - left % 2] + start if number else NOWHERE,
                "slot": places[left % 2] + start,
                "size": stop - start,
                "stride": size,
                "function": NOWHERE if left else node["function"],
                "response": node["response"],
            }
            yield fields, [(slot, sources, gene + start) for slot, sources, gene in group]


def stage_tables(layers: Layers, nodes: Nodes) -> tuple[Any, Any, float, int]:
    """Return the first arguments of `activate_dense`."""
    used = range(1, layers.output_layer + 1)
    fields, groups = zip(
        *(stage for layer in used for stage in _stages(layers, layer, nodes)), strict=True
    )
    stages, matrices = np.zeros(len(fields), STAGE), np.array([*chain(*groups)], MATRIX)
    for name in fields[0]:
        stages[name] = [own[name] for own in fields]
    stages["last"] = np.cumsum([*map(len, groups)])
    stages["first"][1:] = stages["last"][:-1]
    stages["ahead"] = np.diff(matrices["gene"][stages["first"]], append=layers.link_count)
    spare = stages["stride"][stages["earlier"] != NOWHERE].max(initial=0)
    return stages, matrices, layers.bias or 0.0, int(spare)
