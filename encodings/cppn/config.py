"""Varying graph genomes in arrays, and the `genome_config` of the papers' settings."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from neat.activations import ActivationFunctionSet
from neat.aggregations import AggregationFunctionSet
from neat.genome import DefaultGenomeConfig
from numpy.typing import NDArray

from hybridneat.encodings.cppn import ini
from hybridneat.encodings.cppn.activations import code_of, offer
from hybridneat.encodings.cppn.kernels import comparison, variation
from hybridneat.encodings.cppn.layout import (
    Compatibility,
    Rules,
    arrays,
    assemble,
    blank_links,
    blank_nodes,
)
from hybridneat.plugins.encoding import Genomes, Matings, Rows
from hybridneat.plugins.errors import SettingError, unknown
from hybridneat.plugins.kernels.threads import in_relay

_NOTHING = np.zeros(0, np.int64)


def activation_code(activation: str, definitions: ActivationFunctionSet) -> int:
    if not definitions.is_valid(activation):
        raise unknown("activation", activation, definitions.functions)
    return code_of(activation, definitions.get(activation))


class Operators(NamedTuple):
    """Varies and compares a whole population's arrays, or a single genome's."""

    rules: Rules
    functions: NDArray[np.int64]  # the codes that a new node draws from
    compatibility: Compatibility

    @classmethod
    def of(cls, config: Any) -> Operators:
        """Return those of a GenomeConfig, or of a DefaultGenomeConfig that the kernels cover."""
        definitions = config.activation_defs
        codes = [activation_code(name, definitions) for name in config.activation_options if name]
        if isinstance(config, GenomeConfig):
            return cls(config.rules, np.array(codes, np.int64), config.compatibility)
        rules = ini.rules_of(config)
        if hidden := ini.hidden_activation_of(config):
            rules = rules._replace(hidden_function=activation_code(hidden, definitions))
        return cls(rules, np.array(codes, np.int64), ini.compatibility_of(config))

    def vary(
        self, genomes: Genomes, matings: Matings, seed: int, fathers: Genomes | None = None
    ) -> Genomes:
        """Return a child of each mating, a generation older.

        With `fathers` from other arrays, it is only the crossover before a separate mutation, so
        the links do not age.
        """
        mothers, others, years = matings.mothers, fathers or genomes, int(not fathers)
        sizes, state = genomes["sizes"].take(mothers), np.array([seed], np.uint64)
        nodes, links = variation.room_for_children(sizes)
        crosses = (matings.fathers != mothers) | (others["sizes"] is not genomes["sizes"])
        by_child: Any = nodes, links, sizes, matings.fathers, crosses, matings.mutable
        for_all: Any = *arrays(others), self.rules, self.functions, state, years

        def copy(rows: slice) -> None:
            variation.copy_aged(*arrays(genomes), mothers[rows], years, nodes[rows], links[rows])

        def breed(rows: slice) -> None:
            variation.breed(*[array[rows] for array in by_child], *for_all)

        in_relay(copy, breed, len(sizes), 3 * links.shape[1])  # all children draw from one stream
        return {"nodes": nodes, "links": links, "sizes": sizes}

    def distances(
        self,
        genomes: Genomes,
        rows: Rows,
        others: Genomes,
        other: int,
        enough: float = np.inf,
        known: Any = _NOTHING,
    ) -> NDArray[np.float64]:
        """As Encoding.distances, but a distance from `enough` up may be any such value.

        It is sooner found with a `known` lower bound on each row's unmatched links.
        """
        return comparison.distances(
            *arrays(genomes), rows, *arrays(others), other, self.compatibility, known, enough
        )

    def near(
        self, genomes: Genomes, rows: Rows, others: Genomes, other: int, threshold: float
    ) -> NDArray[np.bool_]:
        return self.distances(genomes, rows, others, other, threshold) < threshold


class Start(tuple[Any, ...]):
    """In version 0.1's checkpoints: the inputs, the outputs, their function, and more."""

    def __new__(cls, *fields: Any) -> Start:
        return super().__new__(cls, fields)


class GenomeConfig:
    """What neat-python calls `config.genome_config`, where the section has the papers' settings.

    Genomes start with their inputs linked to their outputs. Nothing that it holds can be assigned.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        output_activation: str,
        activation_options: list[str],
        rules: Rules,
        compatibility: Compatibility,
        section: Mapping[str, Any] | None = None,
    ) -> None:
        definitions, aggregations = ActivationFunctionSet(), AggregationFunctionSet()
        offer(definitions, [output_activation, *activation_options])
        vars(self).update(
            num_inputs=inputs,
            num_outputs=outputs,
            input_keys=[-1 - index for index in range(inputs)],
            output_keys=list(range(outputs)),
            feed_forward=True,
            output_activation=output_activation,
            activation_options=activation_options,
            activation_defs=definitions,
            aggregation_defs=aggregations,
            aggregation_function_defs=aggregations,
            rules=rules,
            compatibility=compatibility,
            section=dict(section or {}),
        )

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("section", ()):
            return self.section[name]
        raise AttributeError(
            f"{name!r} needs a [CPPNGenome] section with DefaultGenome's keys, and this one has "
            "hybridneat's settings."
        )

    def __setattr__(self, name: str, value: Any) -> None:
        ours = name in vars(self) or name in self.section or ini.is_default_key(name)
        if ours and name != "innovation_tracker":  # which DefaultReproduction sets, in vain
            raise SettingError(
                f"genome_config.{name} cannot be assigned where [CPPNGenome] has hybridneat's "
                "settings. Change the section, or give it DefaultGenome's keys, which can be."
            )
        vars(self)[name] = value

    def add_activation(self, name: str, function: Callable[[float], float]) -> None:
        self.activation_defs.add(name, function)

    def save(self, file: Any) -> None:
        file.writelines(f"{key} = {value}\n" for key, value in self.section.items())

    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        inputs, outputs = self.num_inputs, self.num_outputs
        nodes = blank_nodes(size, inputs, outputs)
        nodes["function"][:, inputs:] = activation_code(
            self.output_activation, self.activation_defs
        )
        sources, targets = np.divmod(np.arange(inputs * outputs), outputs)
        links = blank_links(size, sources, inputs + targets)
        variation.draw_attributes(nodes, links, inputs, self.rules, int(rng.integers(2**63)))
        return assemble(nodes, links, inputs, outputs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "start" in state:  # from version 0.1, which used this class for every section
            state["rules"], state["output_activation"] = state.pop("_rules"), state.pop("start")[2]
            for name in filter(state["activation_defs"].is_valid, state["activation_options"]):
                activation_code(name, state["activation_defs"])  # its genomes hold these codes
            if ini.is_default_section(state["section"]):
                kept = {name: state.get(name) for name in ("activation_defs", "innovation_tracker")}
                state = vars(ini.stock_config(state["section"], "CPPNGenome")) | kept
                object.__setattr__(self, "__class__", DefaultGenomeConfig)
        vars(self).update(state)
