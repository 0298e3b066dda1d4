"""NEAT, the second direct control: the genome is the network, and grows its own topology."""

from typing import Any, ClassVar

import numpy as np

from hybridneat.encodings.cppn.config import GenomeConfig
from hybridneat.encodings.cppn.graph import GraphGenes, graph_config
from hybridneat.encodings.cppn.kernels.phenotype import graph_networks
from hybridneat.encodings.cppn.layout import OLD, assemble, blank_links, blank_nodes, function_code
from hybridneat.encodings.cppn.stock import genes_of
from hybridneat.encodings.direct.genes import DirectRate
from hybridneat.plugins.encoding import Genomes
from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.wiring import NODE, Floats
from hybridneat.plugins.networks.network import Networks
from hybridneat.plugins.networks.topology import Topology


class NEATEncoding(GraphGenes, DirectRate):
    """A network that starts with its inputs linked to its outputs, and grows (NEAT).

    Of the substrate it keeps the inputs, the outputs and the functions. A bias neuron is the
    genome's last input.
    """

    fixed_substrate: ClassVar[bool] = False
    bytes_per_link: ClassVar[int] = 36

    @property
    def _inputs(self) -> int:
        return self.substrate.inputs + (self.substrate.bias is not None)

    def _configure(self) -> GenomeConfig:
        substrate = self.substrate
        shape = self._inputs, substrate.outputs
        functions = substrate.output_activation, substrate.activation
        return graph_config(vars(self), shape, functions, self.gene_rate, young_age=0)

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
        networks = graph_networks(genomes, np.arange(self.substrate.outputs))
        if self.substrate.bias is None:
            return networks
        # The last input's slot becomes that of a first node, which gives a constant.
        wiring, names = networks.topology.wiring, networks.topology.function_names
        constant = np.zeros((len(networks), 1), NODE)
        constant["function"], constant["bias"] = len(names), self.substrate.bias
        wiring = wiring._replace(nodes=np.hstack([constant, wiring.nodes]), sizes=wiring.sizes + 1)
        topology = Topology(wiring, self.substrate.inputs, (*names, "identity"))
        return Networks(topology, networks.genes, None)

    def from_weights(self, weights: Floats) -> Genomes:
        """Return genomes for the same networks as these (individuals, links) substrate weights."""
        substrate, inputs = self.substrate, self._inputs
        end = sum(substrate.sizes[: substrate.output_layer + 1])
        hidden = end - substrate.inputs - substrate.outputs
        places = np.r_[  # of each neuron in the genome, with the bias neuron last
            : substrate.inputs,
            inputs + substrate.outputs : inputs + substrate.outputs + hidden,
            inputs : inputs + substrate.outputs,
            substrate.inputs,
        ]
        source, target, _ = substrate.links
        used = target < end
        links = blank_links(len(weights), places[source[used]], places[target[used]])
        links["weight"], links["age"] = weights[:, used], OLD
        nodes = blank_nodes(len(weights), inputs, substrate.outputs + hidden)
        functions = nodes["function"][:, inputs:]
        functions[:] = function_code(substrate.activation)
        functions[:, : substrate.outputs] = function_code(substrate.output_activation)
        return assemble(nodes, links, inputs, substrate.outputs)
