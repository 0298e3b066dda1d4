"""NEAT, the second direct control: the genome is the network, and grows its own topology."""

import weakref
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from hybridneat.encodings.cppn.config import GenomeConfig
from hybridneat.encodings.cppn.graph import GraphGenes, graph_config
from hybridneat.encodings.cppn.kernels.comparison import differing_bits, sketches
from hybridneat.encodings.cppn.kernels.phenotype import graph_networks
from hybridneat.encodings.cppn.layout import OLD, assemble, blank_links, blank_nodes, function_code
from hybridneat.encodings.cppn.stock import genes_of
from hybridneat.encodings.direct.genes import DirectRate
from hybridneat.plugins.encoding import Genomes, Rows
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.threads import joined
from hybridneat.plugins.kernels.wiring import Floats
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.settings import setting

_MANY_LINKS = 256


class NEATEncoding(GraphGenes, DirectRate):
    """A network that starts with its inputs linked to its outputs, and grows (NEAT).

    Of the substrate it keeps the inputs, the outputs, the functions and `fan_in`. A bias neuron is
    the genome's last input.
    """

    fixed_substrate: ClassVar[bool] = False
    bytes_per_link: ClassVar[int] = 36

    recurrent_probability: float | None = setting(
        None, "That a new link reads the step before; 0.5 if the substrate has memory.", ge=0, le=1
    )

    _sketched = cast(Any, (lambda: None, None))  # the last population's, without keeping it alive

    @property
    def _inputs(self) -> int:
        return self.substrate.inputs + (self.substrate.bias is not None)

    def _configure(self) -> GenomeConfig:
        substrate = self.substrate
        shape = self._inputs, substrate.outputs
        functions = substrate.output_activation, *substrate.hidden_functions
        usual = 0.5 if substrate.has_memory else 0.0
        recurrent = usual if self.recurrent_probability is None else self.recurrent_probability
        return graph_config(
            vars(self) | {"recurrent": recurrent}, shape, functions, self.gene_rate, young_age=0
        )

    def create(self, size: int, rng: np.random.Generator) -> Genomes:
        genomes = super().create(size, rng)
        genomes["nodes"]["response"][:, self._inputs :] = self.substrate.response(self._inputs)
        return genomes

    def adopt(self, population: Any) -> Genomes:
        """Take a neat-python population of CPPNGenome or DefaultGenome."""
        genomes = genes_of(population)
        self._check(genomes)
        return genomes

    def _check(self, genomes: Genomes) -> None:
        found, needed = genomes["sizes"][0].item()[2:], (self._inputs, self.substrate.outputs)
        if found != needed:
            raise SettingError(f"The genomes' (inputs, outputs) are {found}; it takes {needed}.")

    def express(self, genomes: Genomes) -> Networks:
        self._check(genomes)
        return graph_networks(genomes, np.arange(self.substrate.outputs), self.substrate.bias)

    def near(
        self, genomes: Genomes, rows: Rows, others: Genomes, other: int, threshold: float
    ) -> NDArray[np.bool_]:
        """A larger population has more species, so large genomes must be told apart quickly."""
        links, one = genomes["links"], slice(other, other + 1)
        if links.shape[1] < _MANY_LINKS or not self.unmatched_coefficient:
            return super().near(genomes, rows, others, other, threshold)
        enough = float(min(threshold / self.unmatched_coefficient, links.shape[1]))  # in links
        words = 8 << int(enough / 64).bit_length()  # so many that few links cancel each other
        if self._sketched[0]() is not links or self._sketched[1].shape[1] != words:
            self._sketched = weakref.ref(links), sketches(links, genomes["sizes"], words)
        ours = self._sketched[1]
        [theirs] = sketches(others["links"][one], others["sizes"][one], words)

        def work(part: slice) -> NDArray[np.bool_]:
            known = differing_bits(ours, rows[part], theirs, enough)
            found = self.operators.distances(genomes, rows[part], others, other, threshold, known)
            return found < threshold

        return joined(work, len(rows), words + links.shape[1] / 10)

    def from_weights(self, weights: Floats) -> Genomes:
        """Return genomes for the same networks as these (individuals, links) substrate weights."""
        substrate, inputs, networks = self.substrate, self._inputs, self.substrate.networks(weights)
        graph = substrate.topology.graph()
        # In a genome the bias neuron is the last input, and the outputs come first among the nodes.
        slots = np.arange(graph.inputs + len(graph.nodes))
        order = np.r_[slots[:inputs], graph.outputs, np.setdiff1d(slots[inputs:], graph.outputs)]
        places, own = np.argsort(order), graph.nodes[order[inputs:] - graph.inputs]
        links = blank_links(len(weights), places[graph.source], places[graph.target])
        links["weight"], links["age"] = networks.genes[:, graph.gene], OLD
        nodes = blank_nodes(len(weights), inputs, len(own))
        codes = np.array([*map(function_code, substrate.function_names)])
        nodes["function"][:, inputs:], nodes["response"][:, inputs:] = (
            codes[own["function"]],
            own["response"],
        )
        return assemble(nodes, links, inputs, substrate.outputs, graph.delayed)
