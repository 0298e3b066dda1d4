"""The CPPN as a neat-python genome. It is a DefaultGenome, whose genes may lie in our arrays."""

import random
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import groupby
from operator import itemgetter
from types import SimpleNamespace
from typing import Any

import cloudpickle
import neat
import numpy as np
from neat.activations import ActivationFunctionSet

from hybridneat.encodings.cppn import ini
from hybridneat.encodings.cppn.activations import activation_of, usual_functions
from hybridneat.encodings.cppn.config import GenomeConfig, Operators
from hybridneat.encodings.cppn.graph import paper_config
from hybridneat.encodings.cppn.objects import to_arrays, to_objects
from hybridneat.plugins.encoding import Genomes, Matings, count, individual, join, take
from hybridneat.plugins.errors import SettingError

_FIRST, _YES, _NO = np.array([0]), np.array([True]), np.array([False])
_OBJECTS = frozenset({"nodes", "connections"})
_STOCK = neat.DefaultGenome  # its methods are called so often that `super()` would show
_CHECKS_NO_CYCLES = SimpleNamespace(feed_forward=False)


class Brood:
    """The arrays that the genomes of one generation share.

    Attributes:
        drawn_by, networks: the encoding that last expressed them all, and what it gave.
    """

    def __init__(self, genes: Genomes) -> None:
        self.genes = genes
        self.drawn_by: Any = None
        self.networks: list[Any] = []


class _Origin:
    """What a pickled genome keeps of its config: enough to be expressed without it."""

    def __init__(self, config: Any, activations: set[str]) -> None:
        self.input_keys, self.output_keys = config.input_keys, config.output_keys
        functions = config.activation_defs.functions
        own = {
            n: functions[n]
            for n in activations & functions.keys()
            if functions[n] is not usual_functions().get(n)
        }
        try:  # as bytes, so that the genome still loads where its functions would not
            self.own = cloudpickle.dumps(own) if own else None
        except Exception:  # `express` will ask for the config
            self.own = None

    @cached_property
    def activation_defs(self) -> ActivationFunctionSet:
        definitions = ActivationFunctionSet()
        definitions.functions |= usual_functions() | (_loaded(self.own) if self.own else {})
        return definitions

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "activation_defs"}


_loaded = cache(cloudpickle.loads)  # the same function each time, so that it is compiled once


class CPPNGenome(neat.DefaultGenome):
    """Use it in place of `neat.DefaultGenome`, with the config's section renamed [CPPNGenome].

    With DefaultGenome's keys and stock reproduction, neat-python's own code varies it. Where our
    kernels do, its genes lie in arrays until `nodes` or `connections` is used, and can be edited
    all the same. It remembers its config, so `express` needs none.
    """

    _brood: Brood | None = None
    _row = 0
    _origin: Any = None

    @classmethod
    def in_arrays(cls, key: int, brood: Brood, row: int = 0, config: Any = None) -> CPPNGenome:
        """Return a genome that stands for one row of a brood."""
        genome = cls.__new__(cls)
        genome.key, genome.fitness = key, None
        genome._brood, genome._row, genome._origin = brood, row, config
        return genome

    @classmethod
    def parse_config(cls, section: Mapping[str, str]) -> Any:
        """Read DefaultGenome's keys or, if there are none, hybridneat's settings."""
        if ini.is_default_section(section):
            return ini.stock_config(section, cls.__name__)
        return paper_config(section)

    @cached_property
    def nodes(self) -> dict[int, Any]:
        return self._unpacked("nodes")

    @cached_property
    def connections(self) -> dict[tuple[int, int], Any]:
        return self._unpacked("connections")

    def _unpacked(self, wanted: str) -> Any:
        assert self._brood is not None
        nodes, connections = to_objects(self._brood.genes, self._row)
        self._brood = None
        self.__dict__.setdefault("nodes", nodes)
        self.__dict__.setdefault("connections", connections)
        return self.__dict__[wanted]

    @property
    def brood(self) -> Brood | None:
        """Where its genes lie, unless they have become objects, which may have been edited."""
        own = self.__dict__
        return None if "nodes" in own or "connections" in own else self._brood

    def _adopt(self, genes: Genomes, config: Any) -> None:
        for name in _OBJECTS:
            self.__dict__.pop(name, None)
        self._brood, self._row, self._origin = Brood(genes), 0, config

    def _located(self, config: Any) -> tuple[Genomes, Any]:
        if brood := self.brood:
            return brood.genes, np.array([self._row]) if self._row else _FIRST
        return to_arrays([self], config, to_breed=True), _FIRST

    def configure_new(self, config: Any) -> None:
        if type(config) is GenomeConfig:
            self._adopt(config.create(1, np.random.default_rng(random.getrandbits(63))), config)
        else:
            self._origin = config
            super().configure_new(config)

    def configure_crossover(
        self, genome1: Any, genome2: Any, config: Any, fitness_criterion: str | None = None
    ) -> None:
        if type(config) is GenomeConfig:
            first_is_higher = genome1.fitness > genome2.fitness
            if first_is_higher == (fitness_criterion == "min"):
                genome1, genome2 = genome2, genome1
            (mothers, mother), (fathers, father) = (
                genome1._located(config),
                genome2._located(config),
            )
            matings, seed = Matings(mother, father, _NO), random.getrandbits(63)
            self._adopt(Operators.of(config).vary(mothers, matings, seed, fathers), config)
        else:
            self._origin = config
            # A child has only links of one parent, so neat-python's slow search for cycles is idle.
            if fitness_criterion is None:  # as before neat-python 2.1
                _STOCK.configure_crossover(self, genome1, genome2, _CHECKS_NO_CYCLES)
            else:
                _STOCK.configure_crossover(
                    self, genome1, genome2, _CHECKS_NO_CYCLES, fitness_criterion
                )

    def mutate(self, config: Any) -> None:
        if type(config) is GenomeConfig:
            genes, row = self._located(config)
            seed = random.getrandbits(63)
            self._adopt(Operators.of(config).vary(genes, Matings(row, row, _YES), seed), config)
        else:
            self._origin = config
            _STOCK.mutate(self, config)

    def distance(self, other: Any, config: Any) -> float:
        if type(config) is not GenomeConfig:
            return _STOCK.distance(self, other, config)
        theirs, row = other._located(config)
        operators = Operators(config.rules, _FIRST, config.compatibility)
        return operators.distances(*self._located(config), theirs, row.item()).item()

    def add_connection(self, config: Any, *arguments: Any, **options: Any) -> None:
        self._origin = config
        super().add_connection(config, *arguments, **options)

    def size(self) -> tuple[int, int]:
        if not (brood := self.brood):
            return super().size()
        nodes, links, inputs, _ = brood.genes["sizes"].item(self._row)
        return nodes - inputs, int(brood.genes["links"]["enabled"][self._row, :links].sum())

    def get_pruned_copy(self, genome_config: Any) -> CPPNGenome:
        pruned = CPPNGenome(None)
        pruned.__dict__.update(vars(super().get_pruned_copy(genome_config)), _origin=genome_config)
        return pruned

    def __getstate__(self) -> dict[str, Any]:
        """A copy must carry neither the whole population along, nor the whole config."""
        state, origin = dict(self.__dict__), self._origin
        if self._brood:
            genes = individual(self._brood.genes, self._row)
            inputs, nodes = genes["sizes"]["inputs"][0], genes["sizes"]["nodes"][0]
            used = {*map(activation_of, genes["nodes"]["function"][0, inputs:nodes].tolist())}
            state |= {"_brood": Brood(genes), "_row": 0}
        else:
            used = {getattr(node, "activation", "") for node in self.nodes.values()}
        if origin is not None and not isinstance(origin, _Origin):
            origin = state["_origin"] = _Origin(origin, used)
        if self._brood and origin and origin.own:  # the codes of those hold in this process only
            unpacked = dict(zip(("nodes", "connections"), to_objects(genes, 0), strict=True))
            state = unpacked | state | {"_brood": None}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "row" in state and "genes" in state and "nodes" not in state:  # from version 0.1
            genes, state["_row"] = state.pop("genes"), state.pop("row")
            state["_brood"] = genes and Brood(genes)
            state |= {} if genes else {name: {} for name in _OBJECTS}
        self.__dict__.update(state)


def as_genomes(
    genes: Genomes, first_key: int, config: Any, kind: type[CPPNGenome] = CPPNGenome
) -> dict[int, CPPNGenome]:
    """Return a neat-python population whose genes lie in these arrays."""
    brood, make = Brood(genes), kind.in_arrays
    return {
        key: make(key, brood, row, config)
        for row, key in enumerate(range(first_key, first_key + count(genes)))
    }


def gather(genomes: Sequence[Any], config: Any = None, *, to_breed: bool = False) -> Genomes:
    """Return the genes of DefaultGenomes, ours among them, as one population's arrays.

    `config` is a `genome_config`. Without it, each of ours uses the one that it remembers.
    """
    broods = [getattr(genome, "brood", None) for genome in genomes]
    if (first := broods[0]) and broods.count(first) == len(broods):
        rows = [genome._row for genome in genomes]
        return first.genes if rows == list(range(count(first.genes))) else take(first.genes, rows)
    sources = [
        brood or config or getattr(g, "_origin", None)
        for g, brood in zip(genomes, broods, strict=True)
    ]
    parts = []
    for source, pairs in groupby(zip(sources, genomes, strict=True), key=itemgetter(0)):
        members = [genome for _, genome in pairs]
        if source is None:
            raise SettingError(
                f"Genome {members[0].key} cannot be read without its neat.Config: pass config=."
            )
        if isinstance(source, Brood):
            parts.append(take(source.genes, [genome._row for genome in members]))
        else:
            parts.append(to_arrays(members, source, to_breed=to_breed))
    return parts[0] if len(parts) == 1 else join(*parts)
