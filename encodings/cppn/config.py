"""The object that neat-python calls `config.genome_config`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from neat.activations import ActivationFunctionSet
from neat.aggregations import AggregationFunctionSet
from numpy.typing import NDArray

from hybridneat.encodings.cppn.kernels import variation
from hybridneat.encodings.cppn.layout import (
    Compatibility,
    Rules,
    arrays,
    assemble,
    blank_links,
    blank_nodes,
    function_code,
)
from hybridneat.plugins.encoding import Genomes, Matings, Rows
from hybridneat.plugins.errors import unknown
from hybridneat.plugins.registry import register

_STOCK = ActivationFunctionSet().functions
_OF_A_CONFIG = "@"  # marks a function that came through a config's add_activation


def neat_name(name: str) -> str:
    """Return what a neat-python config calls a registered function."""
    if _OF_A_CONFIG in name:
        return name.partition(_OF_A_CONFIG)[0]
    function = register.function.get(name)
    for stock_name, stock_function in _STOCK.items():
        if function is stock_function:
            return stock_name
    return function.__name__ if name in _STOCK else name


def registered_name(activation: str, definitions: ActivationFunctionSet) -> str:
    """Return the registered name of a config's activation, registering a user's own."""
    if not definitions.is_valid(activation):
        raise unknown("activation", activation, definitions.functions)
    function = definitions.get(activation)
    for name, known in register.function.working().items():
        if known is function and neat_name(name) == activation:
            return name
    name = f"{activation}{_OF_A_CONFIG}{function.__module__}"
    register.function(name)(function)
    return name


class Start(NamedTuple):
    """The shape of new genomes."""

    inputs: int
    outputs: int
    function: str | None  # of the first nodes, as the config names it; None for a random one
    hidden: int = 0
    through_hidden: bool = True  # links from the inputs to hidden nodes and on to the outputs
    direct: bool = True  # links from the inputs to the outputs
    fraction: float = 1.0  # of those links, drawn for each genome
    one_input: bool = False  # only links from one random input, as in FS-NEAT


class GenomeConfig:
    """Creates, varies and compares graph genomes: a population's at once, or a single one."""

    def __init__(
        self,
        start: Start,
        rules: Rules,
        compatibility: Compatibility,
        activation_options: Sequence[str],
        *,
        hidden_activation: str | None = None,
        section: Mapping[str, str] | None = None,
    ) -> None:
        self.start, self._rules, self.compatibility = start, rules, compatibility
        self.activation_options, self.hidden_activation = activation_options, hidden_activation
        self.section = dict(section or {})
        self.num_inputs, self.num_outputs = start.inputs, start.outputs
        self.input_keys = [-1 - index for index in range(start.inputs)]
        self.output_keys = list(range(start.outputs))
        self.feed_forward = True
        self.aggregation_function_defs = self.aggregation_defs = AggregationFunctionSet()
        self.activation_defs = ActivationFunctionSet()
        for name, function in register.function.working().items():
            self.activation_defs.functions.setdefault(neat_name(name), function)
        self._resolved: tuple[Rules, NDArray[np.int64]] | None = None

    def add_activation(self, name: str, function: Callable[[float], float]) -> None:
        self.activation_defs.add(name, function)
        self._resolved = None

    def _code(self, activation: str) -> int:
        return function_code(registered_name(activation, self.activation_defs))

    def _rules_and_functions(self) -> tuple[Rules, NDArray[np.int64]]:
        # Not before first use: neat-python's users add activations after the config is read.
        if self._resolved is None:
            rules = self._rules
            if self.hidden_activation is not None:
                rules = rules._replace(hidden_function=self._code(self.hidden_activation))
            self._resolved = rules, np.array([*map(self._code, self.activation_options)], np.int64)
        return self._resolved

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _resolved=None)
        if state["_resolved"] is not None:
            self._rules_and_functions()  # a fresh process must learn the user's own activations

    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        start, (rules, functions) = self.start, self._rules_and_functions()
        inputs, outputs = range(start.inputs), range(start.inputs, start.inputs + start.outputs)
        hidden = range(outputs.stop, outputs.stop + start.hidden * start.through_hidden)
        ends = [(a, b) for a in inputs for b in (*hidden, *(outputs if start.direct else ()))]
        ends += [] if start.one_input else [(a, b) for a in hidden for b in outputs]
        nodes = blank_nodes(size, start.inputs, start.outputs + start.hidden)
        made = nodes["function"][:, start.inputs :]
        made[:] = (
            self._code(start.function) if start.function else rng.choice(functions, made.shape)
        )
        links = blank_links(size, *np.transpose(ends))
        variation.draw_attributes(nodes, links, start.inputs, rules, int(rng.integers(2**63)))
        genomes = assemble(nodes, links, start.inputs, start.outputs)
        if start.one_input or start.fraction < 1:
            self._thin_out(genomes, rng)
        return genomes

    def _thin_out(self, genomes: Genomes, rng: np.random.Generator) -> None:
        for row, links in enumerate(genomes["links"]):
            if self.start.one_input:
                kept = links[links["source"] == rng.integers(self.start.inputs)]
            else:
                kept = links[rng.permutation(len(links)) < round(self.start.fraction * len(links))]
            links[: len(kept)], genomes["sizes"]["links"][row] = kept, len(kept)

    def vary(
        self, genomes: Genomes, matings: Matings, seed: int, fathers: Genomes | None = None
    ) -> Genomes:
        """Return a child of each mating, a generation older.

        With `fathers` from other arrays, it is only the crossover before a separate mutation, so
        the links do not age.
        """
        rules, functions = self._rules_and_functions()
        nodes, links, sizes = variation.breed(
            *arrays(genomes),
            *matings,
            *arrays(fathers or genomes),
            rules,
            functions,
            seed,
            int(not fathers),
        )
        return {"nodes": nodes, "links": links, "sizes": sizes}

    def distances(
        self, genomes: Genomes, rows: Rows, others: Genomes, other: int, enough: float = np.inf
    ) -> NDArray[np.float64]:
        """As Encoding.distances, but a distance from `enough` up may be any such value."""
        return variation.distances(
            *arrays(genomes), rows, *arrays(others), other, self.compatibility, enough
        )

    def near(
        self, genomes: Genomes, rows: Rows, others: Genomes, other: int, threshold: float
    ) -> NDArray[np.bool_]:
        return self.distances(genomes, rows, others, other, threshold) < threshold
