"""What the encodings with graph genomes share: HyperNEAT's CPPNs and NEAT's own networks."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator

from hybridneat.encodings.cppn.activations import neat_name
from hybridneat.encodings.cppn.config import GenomeConfig, Operators
from hybridneat.encodings.cppn.layout import Attribute, Compatibility, Rules, function_name
from hybridneat.encodings.weighted import WeightedEncoding
from hybridneat.plugins.encoding import Genomes, Matings, Rows
from hybridneat.plugins.kernels.opcodes import opcodes
from hybridneat.plugins.kernels.threads import joined
from hybridneat.plugins.registry import register
from hybridneat.plugins.settings import checked, setting


def _usable(name: str) -> str:
    opcodes(register.function.get(name))
    return name


FunctionName = Annotated[str, AfterValidator(_usable)]
FunctionNames = Annotated[
    tuple[FunctionName, ...],
    BeforeValidator(lambda given: given.replace(",", " ").split() if type(given) is str else given),
]


class GraphGenes(WeightedEncoding):
    """An encoding whose genomes are graphs that grow."""

    is_only_a_graph: ClassVar[bool] = True  # so that a neat-python genome can show the whole of it
    add_node_probability: float = setting(0.03, "That an offspring gains a node.", ge=0, le=1)
    add_link_probability: float = setting(0.05, "That an offspring gains a link.", ge=0, le=1)
    unmatched_coefficient: float = setting(2.0, "The distance for each unmatched link.", ge=0)

    @abstractmethod
    def _configure(self) -> GenomeConfig: ...

    @cached_property
    def config(self) -> GenomeConfig:
        """Its `genome_config`, for neat-python."""
        return self._configure()

    @cached_property
    def operators(self) -> Operators:
        return Operators.of(self.config)

    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        return self.config.create(size, rng)

    def vary(self, genomes: Genomes, matings: Matings, rng: np.random.Generator) -> Genomes:
        return self.operators.vary(genomes, matings, int(rng.integers(2**63)))

    def distances(self, genomes: Genomes, rows: Rows, others: Genomes, other: int) -> NDArray[Any]:
        return self.operators.distances(genomes, rows, others, other)

    def near(
        self, genomes: Genomes, rows: Rows, others: Genomes, other: int, threshold: float
    ) -> NDArray[np.bool_]:
        def work(part: slice) -> NDArray[np.bool_]:
            return self.operators.near(genomes, rows[part], others, other, threshold)

        return joined(work, len(rows), 2 * genomes["links"].shape[1])

    def _labels(self) -> tuple[Sequence[str], Sequence[str]]:
        """Name the inputs and the outputs."""
        return (), ()

    def graph(self, genome: Genomes) -> Any:
        import networkx as nx

        nodes, links, inputs, outputs = genome["sizes"][0].item()
        input_names, output_names = (dict(enumerate(names)) for names in self._labels())
        graph = nx.DiGraph()
        for place, code in enumerate(genome["nodes"]["function"][0, :nodes].tolist()):
            if place < inputs:
                graph.add_node(place, role="input", label=input_names.get(place, ""))
            elif place < inputs + outputs:
                graph.add_node(place, role="output", label=output_names.get(place - inputs, ""))
            else:
                graph.add_node(place, role="hidden", label=function_name(code))
        for _, source, target, weight, _, enabled in genome["links"][0, :links].tolist():
            if enabled:
                graph.add_edge(source, target, weight=weight)
        return graph


class CPPNGenes(GraphGenes):
    """The settings by which CPPNs vary."""

    cppn_mutation_rate: float = setting(
        0.1, "The chance of each CPPN link, when weights mutate.", ge=0, le=1
    )
    young_link_age: int = setting(
        18, "A CPPN link younger than this always mutates when weights do.", ge=0, le=65535
    )
    link_zeroing: float = setting(
        0.0, "That an older one which does not mutate becomes 0.", ge=0, le=1
    )
    as_authors_ran: ClassVar[Mapping[str, Any]] = {"link_zeroing": 0.03}
    cppn_functions: FunctionNames = setting(
        ("sine", "gaussian", "linear", "sigmoid"), "What a new node draws from.", min_length=1
    )
    cppn_output_function: FunctionName = setting("sigmoid", "The function of a CPPN's outputs.")


def graph_config(
    settings: Mapping[str, Any],
    shape: tuple[int, int],
    functions: Sequence[str],
    rate: float,
    young_age: int,
    section: Mapping[str, Any] | None = None,
) -> GenomeConfig:
    """Return the config that GraphGenes' settings describe.

    `shape` is (inputs, outputs). The first of the `functions` is the outputs', and new nodes draw
    from the others.
    """
    limit = settings["weight_limit"]
    weight = Attribute(0.0, limit, False, -limit, limit, rate, settings["mutation_size"])
    rules = Rules(
        weight,
        settings["weight_mutation_probability"],
        young_age,
        settings["add_node_probability"],
        settings["add_link_probability"],
        recurrent=settings.get("recurrent", 0.0),
        zeroing=settings.get("link_zeroing", 0.0),
    )
    compatibility = Compatibility(settings["unmatched_coefficient"], settings["weight_coefficient"])
    output, *options = map(neat_name, functions)
    return GenomeConfig(*shape, output, options, rules, compatibility, section)


def cppn_config(settings: Mapping[str, Any], inputs: int, outputs: int) -> GenomeConfig:
    """Return the config that CPPNGenes' settings describe."""
    section = {"num_inputs": inputs, "num_outputs": outputs}
    section |= {name: settings[name] for name in CPPNGenes.declared()}
    section |= {"cppn_functions": " ".join(settings["cppn_functions"])}  # type: ignore[dict-item]
    functions = settings["cppn_output_function"], *settings["cppn_functions"]
    rate, young_age = settings["cppn_mutation_rate"], settings["young_link_age"]
    return graph_config(settings, (inputs, outputs), functions, rate, young_age, section)


class _Section(CPPNGenes):
    """The keys of a [CPPNGenome] section that has none of DefaultGenome's."""

    num_inputs: int = setting(5, ge=1)
    num_outputs: int = setting(1, ge=1)


def paper_config(section: Mapping[str, str]) -> GenomeConfig:
    """Read an INI section of hybridneat's settings."""
    settings = checked(_Section.declared(), section)
    return cppn_config(settings, settings["num_inputs"], settings["num_outputs"])
