"""How a population of graph genomes lies in arrays, and the rules by which it varies.

`nodes`, `links` and `sizes` have a zero-padded row an individual. A genome's nodes are its inputs,
its outputs, then the hidden ones; a link names its ends by their places in that row. Links are
sorted by innovation number, which is a hash of their ends' ids. A new node's id is a hash of the
link that it splits and of its function. So the same innovation always gets the same number, and
no counter has to be shared, saved or restored. A link that reads the step before has the negative
of its hash.
"""

import zlib
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridneat.plugins.encoding import Genomes
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.compiled import inlined, kernel
from hybridneat.plugins.kernels.draws import scramble
from hybridneat.plugins.kernels.pipeline import empty
from hybridneat.plugins.registry import register

NODE_GENE = np.dtype([("id", "i8"), ("function", "u4"), ("bias", "f4"), ("response", "f4")])
LINK_GENE = np.dtype(
    [
        ("innovation", "i8"),
        ("source", "u4"),
        ("target", "u4"),
        ("weight", "f4"),
        ("age", "u2"),  # generations since it appeared, up to OLD
        ("enabled", "u2"),
    ]
)
SIZES = np.dtype([("nodes", "i4"), ("links", "i4"), ("inputs", "i4"), ("outputs", "i4")])
OLD = 65535
LEAST_HASH = 2**52
RANDOM_FUNCTION = 0
Records = NDArray[Any]


class Attribute(NamedTuple):
    """How a weight, a bias or a response starts and mutates. The defaults hold it at `mean`."""

    mean: float = 0.0
    spread: float = 0.0  # a standard deviation, or half the width of a uniform range
    gaussian_start: bool = False
    low: float = -np.inf
    high: float = np.inf
    rate: float = 0.0
    power: float = 0.0  # as `spread`, for a mutation
    gaussian_step: bool = False
    replace_rate: float = 0.0


class Rules(NamedTuple):
    """How genomes vary. The defaults switch off what only neat-python's DefaultGenome does."""

    weight: Attribute
    weight_probability: float  # that an offspring's weights mutate at all
    young_age: int
    add_node: float
    add_link: float
    link_attempts: int = 20
    bias: Attribute = Attribute()
    response: Attribute = Attribute(mean=1.0)
    nodes_vary: bool = False
    hidden_function: int = RANDOM_FUNCTION
    function_rate: float = 0.0
    delete_node: float = 0.0
    delete_link: float = 0.0
    one_structural_change: bool = False
    surer: bool = False  # adding a link that exists enables it
    starts_enabled: float = 1.0
    enable_rate: float = 0.0
    disable_rate: float = 0.0
    recurrent: float = 0.0  # the chance that a new link reads the step before
    zeroing: float = 0.0  # that an old link becomes 0, if weights mutate and it does not


class Compatibility(NamedTuple):
    """How the distance between two genomes is measured."""

    unmatched: float
    weight: float
    stock: bool = False  # DefaultGenome's formula, which is an average over nodes and links


def function_code(name: str) -> int:
    """Return the number that stands for a registered function in every genome and process."""
    register.function.get(name)
    return zlib.crc32(name.encode())


@cache
def function_name(code: int) -> str:
    for name in register.function.names():
        if zlib.crc32(name.encode()) == code:
            return name
    raise SettingError("A genome uses a function that is not registered. Import its plugin first.")


@inlined
def pair_hash(first: int, second: int) -> Any:
    """A positive number of 53 bits, which JSON and floats hold exactly."""
    mixed = scramble(scramble(np.uint64(first) + np.uint64(0x9E3779B97F4A7C15)) + np.uint64(second))
    return np.int64(mixed >> np.uint64(12) | np.uint64(LEAST_HASH))


@kernel
def _innovations(sources: Any, targets: Any) -> Any:
    numbers = empty(len(sources), np.int64)
    for link in range(len(numbers)):
        numbers[link] = pair_hash(sources[link], targets[link])
    return numbers


def assemble(
    nodes: Records, links: Records, inputs: int, outputs: int, delayed: Any = False
) -> Genomes:
    """Return genomes from (individuals, n) genes of one topology, numbering and sorting links."""
    ids = nodes["id"][0]
    innovations = _innovations(ids[links["source"][0]], ids[links["target"][0]])
    innovations = np.where(delayed, -innovations, innovations)
    order = np.argsort(innovations)
    links = links.take(order, axis=1)
    links["innovation"] = innovations[order]
    sizes = np.zeros(len(nodes), SIZES)
    sizes[:] = (nodes.shape[1], links.shape[1], inputs, outputs)
    return {"nodes": nodes, "links": links, "sizes": sizes}


def blank_nodes(size: int, inputs: int, others: int) -> Records:
    """Return node genes with neat-python's keys: -1, -2, ... for inputs, then 0, 1, ..."""
    nodes = np.zeros((size, inputs + others), NODE_GENE)
    nodes["id"] = np.concatenate([-1 - np.arange(inputs), np.arange(others)])
    nodes["response"] = 1
    return nodes


def blank_links(size: int, sources: Any, targets: Any) -> Records:
    """Return enabled link genes of weight 0 between those places."""
    links = np.zeros((1, len(sources)), LINK_GENE)
    links["source"], links["target"], links["enabled"] = sources, targets, 1
    return links.repeat(size, axis=0)


def arrays(genomes: Genomes) -> tuple[Records, Records, Records]:
    return genomes["nodes"], genomes["links"], genomes["sizes"]
