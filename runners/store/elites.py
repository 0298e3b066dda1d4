"""A run's Pareto front and its archive, and the plain arrays in which they are stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins import Elites, Encoding, Network, Substrate
from hybridneat.plugins.evaluation import Numbers
from hybridneat.plugins.networks.topology import Normaliser
from hybridneat.plugins.search import Memory, part_of


@dataclass(frozen=True, eq=False, repr=False)
class Front:
    """Networks, with a row of each array for each. It has a length, and gives its networks.

    Attributes:
        networks: a Networks or, if they grew their own topologies, a list.
        scores, objectives, descriptors: what each got when it was scored.
    """

    networks: Sequence[Network]
    scores: Numbers
    objectives: Numbers
    descriptors: Numbers

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: int) -> Network:
        return self.networks[index]

    def __iter__(self) -> Iterator[Network]:
        return iter(self.networks)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self)} networks, best score {self.scores.max():.4g})"


@dataclass(frozen=True, eq=False, repr=False)
class Archive(Front):
    """The best network in each filled cell of a grid over the descriptors.

    Attributes:
        cells: (networks, descriptors), each one's place in the grid.
        shape, ranges: the number of cells along each descriptor, and its (low, high).
    """

    cells: NDArray[np.integer]
    shape: NDArray[np.integer]
    ranges: Numbers

    @property
    def coverage(self) -> float:
        """The fraction of the cells that are filled."""
        return len(self) / int(self.shape.prod())

    def grid(self) -> Numbers:
        """Return the scores in an array of `shape`, with NaN in the empty cells."""
        grid = np.full(self.shape, np.nan)
        grid[*self.cells.T] = self.scores
        return grid


def pack(elites: Elites, encoding: Encoding, normaliser: Normaliser | None) -> Memory:
    """Return arrays that hold the networks themselves, so that reading them needs no plugin."""
    if "front" in elites.facts:
        rows = np.flatnonzero(elites.facts["front"])
        elites = elites.take(rows[np.argsort(-elites.objectives[rows, 0], kind="stable")])
    arrays = {**elites._replace(genomes={}).memory()}
    networks = encoding.express(elites.genomes).normalised(normaliser)
    if networks.substrate is not None and normaliser is None:
        substrate = {f"substrate.{n}": a for n, a in networks.substrate.to_arrays().items()}
        return arrays | substrate | {"weights": networks.weights}
    each = [network.to_arrays() for network in networks]
    for name in each[0]:
        arrays[f"grown.{name}"] = np.hstack([own[name] for own in each])
        arrays[f"ends.{name}"] = np.cumsum([own[name].size for own in each])
    return arrays


def unpack(arrays: Memory) -> Front | None:
    """Return what `pack` was given: an Archive, a Front, or None for no arrays."""
    if (elites := Elites.of(arrays)) is None:
        return None
    networks: Any
    if "weights" in arrays:
        networks = Substrate.from_arrays(part_of(arrays, "substrate")).networks(arrays["weights"])
    else:
        grown = part_of(arrays, "grown")
        parts: Any = {n: np.split(a, arrays[f"ends.{n}"][:-1]) for n, a in grown.items()}
        parts["inputs"] = grown["inputs"]
        rows = zip(*parts.values(), strict=True)
        networks = [Network.from_arrays(dict(zip(parts, row, strict=True))) for row in rows]
    kind: Any = Archive if "cells" in elites.facts else Front
    return kind(networks, *elites[1:4], **(elites.facts if kind is Archive else {}))
