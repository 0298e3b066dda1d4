"""Figures of one champion: its CPPN, its weights and its wiring. Red excites, blue inhibits."""

from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.mplot3d.art3d import Line3DCollection

from hybridneat.plugins import Network, SettingError
from hybridneat.plugins.networks.layers import Layers
from hybridneat.runners.plots.style import DIVERGING, NEGATIVE, POSITIVE, text
from hybridneat.runners.runs.result import Result

_MOST_LINKS = 2500  # beyond this, only the strongest are drawn
_FILL = {"input": "#E8E8E8", "hidden": "#FFFFFF", "output": "#FFE9A8"}


def _substrate(network: Network) -> Layers:
    if network.substrate is None:
        raise SettingError("This network grew its own topology: draw it with `network_drawing`.")
    return network.substrate


def _strokes(starts: Any, ends: Any, weights: Any) -> dict[str, Any]:
    """Return the arguments of a line collection that draws the links that are not zero."""
    shown = np.argsort(np.abs(weights), kind="stable")[-_MOST_LINKS:]
    shown = shown[weights[shown] != 0]
    strength = np.abs(weights[shown]) / max(np.abs(weights).max(initial=0), 1e-30)
    return {
        "segments": np.stack([starts[shown], ends[shown]], axis=1),
        "colors": np.where(weights[shown] > 0, POSITIVE, NEGATIVE).tolist(),
        "linewidths": (0.15 + strength) * min(2.0, 20 / np.sqrt(len(shown) + 1)),
        "alpha": 0.75 if len(shown) < 300 else 0.4,
    }


def _layered(graph: Any, inputs: list[Any], outputs: list[Any]) -> dict[Any, Any]:
    """Place nodes in columns by depth, from 0 to 1, each near the nodes that feed it."""
    hidden = graph.subgraph(set(graph) - {*inputs, *outputs})
    columns = [inputs, *map(sorted, nx.topological_generations(hidden)), outputs]
    places: dict[Any, Any] = {}

    def height(node: Any) -> float:
        feeding = [places[other][1] for other in graph.predecessors(node) if other in places]
        return -float(np.mean(feeding)) if feeding else 0.0

    for depth, column in enumerate(columns):
        inner = 0 < depth < len(columns) - 1
        stagger = 0.25 * (-1) ** depth * inner
        for row, node in enumerate(sorted(column, key=height) if inner else column):
            places[node] = depth / (len(columns) - 1), 1 - (row + 0.5 + stagger) / len(column)
    return places


def _draw_links(ax: Axes, ends: Any, weights: Any, bow: float, dashed: bool = False) -> None:
    """Draw links between (links, 2, 2) places. One from a node to itself is a loop."""
    strokes = _strokes(ends[:, 0], ends[:, 1], weights)
    # A straight link could run through other nodes, and seem to end there.
    start, end = strokes["segments"][:, :1], strokes["segments"][:, 1:]
    along = np.linspace(0, 1, 24)[:, None]
    aside = bow * along * (1 - along) * (end - start)[..., ::-1] * (-1, 1)
    loop = 0.025 * np.hstack([np.sin(2 * np.pi * along), 1.6 - 1.6 * np.cos(2 * np.pi * along)])
    strokes["segments"] = start + np.where(
        (start == end).all(2, keepdims=True), loop, along * (end - start) + aside
    )
    ax.add_collection(LineCollection(**strokes, linestyles="--" if dashed else "-"))
    ax.set(xlim=(-0.08, 1.08), ylim=(-0.05, 1.1 if dashed else 1.05))
    ax.set_axis_off()


def genome_graph(result: Result) -> Any:
    """Return the graph of the champion's CPPN or, after a switch, of the last one. Else None."""
    for champion in filter(None, (result.champion, result.before_switch)):
        encoding = result.encoding(result.substrate, champion)
        is_the_network = champion.network.substrate is None and not encoding.neurons(
            champion.genome
        )
        if not is_the_network and (graph := encoding.graph(champion.genome)) is not None:
            return graph
    return None


def placed_neurons(result: Result) -> Any:
    """Return the graph of the champion's neurons, if it has chosen their places. Else None."""
    return result.encoding(result.substrate).neurons(result.champion.genome)


def discovered_neurons(ax: Axes, result: Result) -> Axes:
    """Draw the neurons that ES-HyperNEAT found, where they stand. Delayed links are dashed.

    Three axes are drawn in an oblique view.
    """
    if (graph := placed_neurons(result)) is None:
        raise SettingError("This run's champion has not placed its own neurons.")
    places, names = np.array([place for _, place in graph.nodes(data="place")]), graph.graph["axes"]
    depth = places[:, 1:-1].sum(axis=1, keepdims=True) * (0.2, 0.1)
    places, edges = places[:, [0, -1]] + depth, list(graph.edges(data=True))
    for delayed, style in ((False, "-"), (True, "--")):
        own = [(a, b, facts["weight"]) for a, b, facts in edges if facts["delayed"] == delayed]
        source, target, weights = np.reshape(own, (-1, 3)).T
        strokes = _strokes(places[source.astype(int)], places[target.astype(int)], weights)
        ax.add_collection(LineCollection(**strokes, linestyles=style))
    fills = [_FILL[role] for _, role in graph.nodes(data="role")]
    ax.scatter(
        places[:, 0], places[:, 1], s=min(90, 3000 / len(places)), c=fills, edgecolors="k", zorder=3
    )
    slant = f", and {names[1]} at a slant" if len(names) > 2 else ""
    ax.set(xlabel=names[0] + slant, ylabel=names[-1], xlim=(-1.35, 1.35), ylim=(-1.4, 1.4))
    ax.yaxis.set_inverted(places[0, 1] > places[fills.index(_FILL["output"]), 1])
    return ax


def cppn_graph(ax: Axes, result: Result) -> Axes:
    """Draw the champion's CPPN or, if a direct phase followed, the one that it started from."""
    graph = genome_graph(result)
    if graph is None:
        raise SettingError("This run has no CPPN to draw.")
    roles = {r: [n for n, role in graph.nodes(data="role") if role == r] for r in _FILL}
    places = _layered(graph, roles["input"], roles["output"])
    edges = list(graph.edges(data="weight"))
    ends = np.reshape([[places[a], places[b]] for a, b, _ in edges], (-1, 2, 2))
    _draw_links(ax, ends, np.array([weight for _, _, weight in edges]), bow=0.45)
    size = 9 if len(graph) < 16 else 6 if len(graph) < 50 else 4
    for node, facts in graph.nodes(data=True):
        box = {"boxstyle": "round", "facecolor": _FILL[facts["role"]], "linewidth": 0.5}
        label = text(facts["label"])
        x, y = places[node]
        ax.text(x, y, label, ha="center", va="center", fontsize=size, bbox=box)
    return ax


def _map(ax: Axes, substrate: Layers, weights: Any, layer: int, label: str) -> Axes:
    limit = float(np.abs(weights).max()) or 1.0
    block = substrate.blocks[layer]
    matrix = substrate.matrices(weights)[layer][: substrate.sizes[block.source] + block.has_bias]
    image = ax.imshow(matrix, cmap=DIVERGING, vmin=-limit, vmax=limit, aspect="auto")
    image.set_interpolation("nearest" if max(matrix.shape) < 300 else "auto")
    ax.figure.colorbar(image, ax=ax, label=label)
    bias = "" if substrate.bias is None else " (bias last)"
    source = f"source neuron, layer {block.source}{', a step before' * block.delayed}"
    ax.set(xlabel=f"target neuron, layer {block.target}", ylabel=source + bias * block.has_bias)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return ax


def weight_map(ax: Axes, network: Network, layer: int = 0) -> Axes:
    """Draw one connection's links as a matrix of sources by targets. `layer` is its place."""
    return _map(ax, _substrate(network), network.weights, layer, "weight")


def incoming_weights(ax: Axes, network: Network, neuron: int = 0, layer: int = 0) -> Axes:
    """Draw the weights into one target neuron of a connection, where their sources stand."""
    substrate = _substrate(network)
    matrix, sources = (
        substrate.matrices(network.weights)[layer],
        substrate.layers[substrate.blocks[layer].source],
    )
    if not 0 <= neuron < matrix.shape[1]:
        raise SettingError(f"That connection leads into the neurons 0 to {matrix.shape[1] - 1}.")
    weights, limit = matrix[: len(sources), neuron], float(np.abs(matrix).max()) or 1.0
    x, y = np.pad(sources, ((0, 0), (0, 1)))[:, :2].T
    (columns, across), (rows, up) = (np.unique(own, return_inverse=True) for own in (x, y))
    colours: Any = {"cmap": DIVERGING, "vmin": -limit, "vmax": limit}
    if (
        len({*zip(across, up, strict=True)})
        == len(sources)
        == len(rows) * len(columns)
        > len(rows)
        > 1
    ):
        drawn: Any = ax.pcolormesh(
            columns, rows, weights[np.lexsort((across, up))].reshape(len(rows), -1), **colours
        )
    else:
        drawn = ax.scatter(x, y, c=weights, s=120, edgecolors="0.5", **colours)
    ax.figure.colorbar(drawn, ax=ax, label="weight")
    ax.set(xlabel="x", ylabel="y")
    ax.set_title(
        f"into neuron {neuron} of layer {substrate.blocks[layer].target}", fontsize="medium"
    )
    return ax


def direct_changes(ax: Axes, result: Result, layer: int = 0) -> Axes:
    """Draw the champion's weights minus those of the champion at the switch."""
    if result.before_switch is None:
        raise SettingError("This run has not switched, so no direct phase has changed anything.")
    substrate = _substrate(result.champion.network)
    change = result.champion.weights - result.before_switch.network.weights
    return _map(ax, substrate, change, layer, "change of weight since the switch")


def _layer_of_each(substrate: Layers) -> Any:
    return np.repeat(np.arange(len(substrate.sizes)), substrate.sizes)


def substrate_3d(ax: Any, network: Network) -> Any:
    """Draw the layers as sheets, and the links between them. `ax` needs projection="3d"."""
    substrate = _substrate(network)
    if ax.name != "3d":
        raise SettingError('substrate_3d needs an Axes made with projection="3d".')
    flat = np.pad(substrate.positions[:-1], ((0, 0), (0, 3 - substrate.dimensions)))
    layers = _layer_of_each(substrate)
    # Where z varies within a layer, it gives the sheet some thickness.
    depth = flat[:, 2] - (np.bincount(layers, flat[:, 2]) / substrate.sizes)[layers]
    depth = layers + 0.2 * depth / max(np.abs(depth).max(), 1e-6)
    points = np.column_stack([depth, flat[:, 0], flat[:, 1]])
    source, target, _ = substrate.links
    real = substrate.between_neurons & (source != target)
    strokes = _strokes(points[source[real]], points[target[real]], network.weights[real])
    if len(strokes["segments"]):
        ax.add_collection3d(Line3DCollection(strokes.pop("segments"), **strokes))
    ax.scatter(*points.T, color="black", s=min(20, 2000 / len(points)), depthshade=False)
    ax.set(xlabel="layer", ylabel="x", zlabel="y", xticks=range(len(substrate.sizes)))
    for axis in (ax.yaxis, ax.zaxis):
        axis.set_major_locator(MaxNLocator(3))
    if substrate.dimensions == 1:
        ax.set(zlabel="", zticks=[])
    ax.view_init(18, -68)
    ax.set_box_aspect((1.7, 1, 1))
    return ax


def _places_on(substrate: Layers) -> Any:
    across = [
        (layer[:, 0].argsort(kind="stable").argsort() + 0.5) / len(layer)
        for layer in substrate.layers
    ]
    return np.column_stack(
        [np.concatenate(across), _layer_of_each(substrate) / (len(substrate.sizes) - 1)]
    )


def _grown_places(arrays: Any) -> Any:
    graph, inputs, now = nx.DiGraph(), int(arrays["inputs"]), ~arrays["delayed"]
    graph.add_nodes_from(range(inputs + len(arrays["bias"])))
    graph.add_edges_from(
        zip(arrays["source"][now].tolist(), arrays["target"][now].tolist(), strict=True)
    )
    places = _layered(graph, list(range(inputs)), arrays["outputs"].tolist())
    return np.array([places[node][::-1] for node in range(len(graph))])


def network_drawing(ax: Axes, network: Network) -> Axes:
    """Draw neurons and expressed links, inputs at the bottom. On a substrate, left is left.

    Links that read the step before are dashed.
    """
    if (substrate := network.substrate) is None:
        arrays = network.to_arrays()
        source, target, weights, delayed = (
            arrays[n] for n in ("source", "target", "weight", "delayed")
        )
        places, bow = _grown_places(arrays), 0.45
    else:
        real = np.flatnonzero(substrate.between_neurons)
        source, target, weights = (a[real] for a in (*substrate.links[:2], network.weights))
        blocks = np.searchsorted([block.stop for block in substrate.blocks], real, "right")
        delayed = np.array([block.delayed for block in substrate.blocks])[blocks]
        skips = any(block.target > block.source + 1 for block in substrate.blocks)
        places, bow = _places_on(substrate), 0.25 * skips
    ends = np.stack([places[source], places[target]], axis=1)
    _draw_links(ax, ends[~delayed], weights[~delayed], bow)
    if delayed.any():
        _draw_links(ax, ends[delayed], weights[delayed], 0.9, dashed=True)
    ax.scatter(
        places[:, 0],
        places[:, 1],
        s=min(90, 3000 / len(places)),
        c="white",
        edgecolors="k",
        zorder=3,
    )
    return ax
