"""Networks, one at a time and a population at once."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hybridneat.plugins.errors import SettingError
from hybridneat.plugins.kernels.compiled import bound
from hybridneat.plugins.kernels.lanes import WIDTH
from hybridneat.plugins.kernels.threads import in_parts
from hybridneat.plugins.kernels.tiles import Patterns
from hybridneat.plugins.kernels.wiring import NODE, Floats, step_one, step_rows
from hybridneat.plugins.networks.layers import MOST_NEURONS, Layers
from hybridneat.plugins.networks.topology import Graph, Normaliser, Topology
from hybridneat.plugins.registry import register

_FLOAT, _LARGE = np.dtype(np.float32), 100_000
_NO_STATE, _contiguous, _empty = np.zeros(0, _FLOAT), np.ascontiguousarray, np.empty


class Networks(Sequence["Network"]):
    """A population's networks. Index it for one Network, or activate them all at once.

    Attributes:
        substrate: their substrate, or None if they grew their own topologies.
        genes: the (networks, most links) weights that the topology's links index.
    """

    def __init__(self, topology: Topology, genes: Floats, substrate: Layers | None) -> None:
        self.topology = topology
        self.genes = genes
        self.substrate = substrate

    @property
    def weights(self) -> Floats:
        """Read-only float32 weights, (networks, links), in the substrate's order."""
        if self.substrate is None:
            raise SettingError(
                "A network that grew its own topology (as under 'neat') has no weights on the "
                "substrate's links. Use only `activate`, or an algorithm with a fixed substrate."
            )
        links = self.substrate.link_count
        view = self.genes.view() if self.genes.shape[1] == links else self.genes[:, :links].copy()
        view.setflags(write=False)
        return view

    def activate(self, inputs: ArrayLike) -> Floats:
        """Run every network on inputs of shape (..., inputs). Returns (networks, ..., outputs)."""
        topology, inputs = self.topology, np.asarray(inputs)
        if topology.memory:
            raise SettingError(
                "This network has memory, so use `outputs, state = network.step(inputs, state)`, "
                "with state=None at the start of an episode."
            )
        if inputs.shape[-1:] != (topology.inputs,):
            raise SettingError(
                f"The network has {topology.inputs} inputs, so activate needs an array of shape "
                f"({topology.inputs},) or (patterns, {topology.inputs}), not {inputs.shape}."
            )
        patterns = np.array(inputs.reshape(-1, topology.inputs).T, np.float32, order="C")
        out = self.run(patterns)
        return out.transpose(0, 2, 1).reshape(len(out), *inputs.shape[:-1], out.shape[1])

    def step(self, inputs: ArrayLike, state: Floats | None = None) -> tuple[Floats, Floats]:
        """Run each network on its own inputs, (networks, ..., inputs), for one step.

        Returns the outputs, (networks, ..., outputs), and the state to pass with the next inputs.
        A state of None, or a row of zeros, starts an episode. The given state is left unchanged.
        """
        topology, inputs = self.topology, np.asarray(inputs)
        batch, size = inputs.shape[:-1], len(self.genes)
        if batch[:1] != (size,) or inputs.shape[-1] != topology.inputs:
            raise SettingError(
                f"step needs {topology.inputs} inputs for each of {size} network(s): the shape "
                f"(networks, ..., inputs), or (..., inputs) for one Network. It got {inputs.shape}."
            )
        shape = *batch, topology.memory
        state = (
            np.zeros(shape, np.float32) if state is None else np.array(state, np.float32, order="C")
        )
        if state.shape != shape:
            raise SettingError(
                f"The state has the shape {state.shape}, and this step needs {shape}. "
                "Pass what `step` returned for them, or None."
            )
        rows = np.array(inputs, np.float32, order="C").reshape(-1, topology.inputs)
        owners = np.arange(size).repeat(len(rows) // max(size, 1))
        outputs = self.step_rows(owners, rows, state.reshape(len(rows), topology.memory))
        return outputs.reshape(*batch, topology.outputs), state

    def step_rows(self, owners: NDArray[np.int64], inputs: Floats, state: Floats) -> Floats:
        """As `step`, unchecked, on contiguous rows of networks `owners`. It changes the state."""
        topology = self.topology
        return step_rows(*topology.wiring, self.genes, topology.opcodes, owners, inputs, state)

    def normalised(self, normaliser: Normaliser | None) -> Networks:
        """Return networks that first shift and scale their inputs by these statistics."""
        if normaliser is None:
            return self
        genes = np.hstack([self.genes, np.ones((len(self), 1), np.float32)])
        return Networks(
            self.topology.normalised(normaliser, self.genes.shape[1]), genes, self.substrate
        )

    def run(self, patterns: Floats) -> Floats:
        """As `activate`, unchecked, from contiguous (inputs, n) to (networks, outputs, n)."""
        shape = len(self), self.topology.outputs, patterns.shape[1]
        out = np.empty(shape, np.float32)  # numpy asks for huge pages, and numba does not
        links_and_lanes = self.genes.shape[1] * -(-patterns.shape[1] // WIDTH)
        work = partial(self.topology.run, self.genes, Patterns(patterns), out)
        in_parts(work, len(self), links_and_lanes * (0.25 if self.substrate else 1.0))
        return out

    def __len__(self) -> int:
        return len(self.genes)

    @overload
    def __getitem__(self, index: int) -> Network: ...
    @overload
    def __getitem__(self, index: slice | NDArray[np.integer]) -> Networks: ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            row = range(len(self.genes))[index]
            return Network(self._part(slice(row, row + 1)))
        if isinstance(index, slice) and index.step is not None:
            index = np.arange(len(self))[index]  # the kernels need contiguous rows
        return self._part(index)

    def _part(self, rows: Any) -> Networks:
        return Networks(self.topology.rows(rows), self.genes[rows], self.substrate)

    def __iter__(self) -> Iterator[Network]:
        if not self.topology.is_shared:
            return (Network(self._part(slice(row, row + 1))) for row in range(len(self)))
        return (
            Network(Networks(self.topology, row, self.substrate)) for row in self.genes[:, None]
        )


class Network:
    """One network. It keeps no state: one with memory is handed its own at each `step`.

    Attributes:
        batch: the same network as a Networks of one.
    """

    def __init__(self, batch: Networks) -> None:
        self.batch = batch

    @property
    def substrate(self) -> Layers | None:
        """Its substrate, or None if it grew its own topology."""
        return self.batch.substrate

    @property
    def weights(self) -> Floats:
        """Read-only flat float32 weights, in the substrate's order."""
        return self.batch.weights[0]

    @cached_property
    def _alone(self) -> tuple[Any, int, int, int]:
        """What runs one pattern with the least ado, and the sizes of its inputs, state and outputs.

        A large network would gain nothing, so no pattern has its size.
        """
        topology, genes = self.batch.topology, self.batch.genes
        if genes.size > _LARGE:
            return None, -1, 0, 0
        fixed = *topology.wiring, genes, topology.opcodes
        sizes = topology.inputs, topology.memory, topology.outputs
        return bound(step_one, fixed, [_NO_STATE] * 3), *sizes

    def __getstate__(self) -> dict[str, Any]:
        # The bound kernel holds addresses, which are good for this process only.
        return {name: value for name, value in vars(self).items() if name != "_alone"}

    def activate(self, inputs: ArrayLike) -> Floats:
        """Return the outputs (..., outputs) for one pattern or many, of shape (..., inputs)."""
        row = _contiguous(inputs, _FLOAT)
        if row.ndim == 1:
            alone, size, memory, outputs = self._alone
            if len(row) == size and not memory:
                alone(row, _NO_STATE, out := _empty(outputs, _FLOAT))
                return out
        return self.batch.activate(row)[0]

    def step(self, inputs: ArrayLike, state: Floats | None = None) -> tuple[Floats, Floats]:
        """Return the outputs for inputs (..., inputs), and the state to pass at the next step.

        A state of None starts an episode. It works with and without memory.
        """
        row = _contiguous(inputs, _FLOAT)
        if row.ndim == 1:
            alone, size, memory, outputs = self._alone
            own = _NO_STATE
            if memory or not (state is None or state is _NO_STATE):
                own = np.zeros(memory, _FLOAT) if state is None else np.array(state, _FLOAT)
            if len(row) == size and own.ndim == 1 and len(own) == memory:
                alone(row, own, out := _empty(outputs, _FLOAT))
                return out, own
        batched = None if state is None else np.asarray(state)[None]
        out, state = self.batch.step(row[None], batched)
        return out[0], state[0]

    def copy(self) -> Network:
        """Return the network in arrays of its own, which do not keep its population alive."""
        return Network(self.batch[np.zeros(1, int)])

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the network as plain arrays, which numpy alone can run.

        Slots hold the `inputs` values, then the nodes, in an order in which they can be computed.
        Node i gives `function[i](bias[i] + response[i] * sum)`, where the sum of `weight` times
        the value in slot `source` is over the links whose `target` is its slot.
        `outputs` are slots too. A link that is `delayed` reads its source's value of the step
        before, which is 0 at first. Any normalising of the inputs is among the nodes.
        """
        topology = self.batch.topology
        graph = topology.graph()
        return {
            "inputs": np.array(graph.inputs),
            "outputs": graph.outputs,
            "function": np.array(topology.function_names)[graph.nodes["function"]],
            "bias": graph.nodes["bias"].astype(float),
            "response": graph.nodes["response"].astype(float),
            "source": graph.source,
            "target": graph.target,
            "weight": self.batch.genes[0, graph.gene].astype(float),
            "delayed": graph.delayed,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Network:
        """Return the network that `to_arrays` described, without a substrate, or SettingError."""
        arrays = _checked(arrays)
        names, functions = np.unique(arrays["function"], return_inverse=True)
        nodes, genes = np.zeros(len(functions), NODE), arrays["weight"].astype(np.float32)
        nodes["function"], nodes["bias"], nodes["response"] = (
            functions,
            arrays["bias"],
            arrays["response"],
        )
        source, target, outputs = (arrays[n].astype(int) for n in ("source", "target", "outputs"))
        links = source, target, np.arange(len(genes)), arrays["delayed"].astype(bool)
        graph = Graph(int(arrays["inputs"]), nodes, *links, outputs)
        return cls(Networks(Topology.of(graph, tuple(names.tolist())), genes[None], None))

    def to_neat(self) -> Any:
        """Return the same network as a `neat.nn.FeedForwardNetwork`, which `neat.export` takes."""
        from neat.aggregations import sum_aggregation
        from neat.nn import FeedForwardNetwork

        if self.batch.topology.memory:
            raise SettingError(
                "neat-python's networks cannot mix links with and without a delay. For a network "
                "with memory, use `to_arrays` or `result.export`."
            )
        arrays = {name: array.tolist() for name, array in self.to_arrays().items()}
        inputs, outputs = arrays["inputs"], arrays["outputs"]
        slots = range(inputs, inputs + len(arrays["bias"]))
        keys = {slot: len(outputs) + slot for slot in slots}
        keys |= {slot: -slot - 1 for slot in range(inputs)}
        keys |= {slot: key for key, slot in enumerate(outputs)}
        incoming: dict[int, list[tuple[int, float]]] = {slot: [] for slot in slots}
        for source, target, weight in zip(
            arrays["source"], arrays["target"], arrays["weight"], strict=True
        ):
            incoming[target].append((keys[source], weight))
        evaluations = [
            (keys[slot], register.function.get(name), sum_aggregation, bias, gain, incoming[slot])
            for slot, name, bias, gain in zip(
                slots, arrays["function"], arrays["bias"], arrays["response"], strict=True
            )
        ]
        input_keys = [keys[slot] for slot in range(inputs)]
        return FeedForwardNetwork(input_keys, list(range(len(outputs))), evaluations)

    def __repr__(self) -> str:
        return f"Network({self.substrate or 'with its own topology'})"


def _checked(given: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
    """Return the arrays of `to_arrays`, once it is sure that no kernel reads out of bounds."""

    def require(holds: Any, rule: str) -> None:
        if not holds:
            raise SettingError(
                f"These arrays do not describe a network, as `to_arrays` does: {rule}."
            )

    kinds = dict.fromkeys(("inputs", "outputs", "source", "target"), "iu") | {"function": "U"}
    kinds |= dict.fromkeys(("bias", "response", "weight"), "iuf") | {"delayed": "b"}
    given = {"delayed": np.zeros(np.shape(given.get("source", ())), bool), **given}
    arrays = {name: np.asarray(given[name]) for name in kinds if name in given}
    for name, kind in kinds.items():
        require(name in arrays, f"{name!r} is missing")
        typed = arrays[name].dtype.kind in kind or not arrays[name].size
        require(typed and arrays[name].ndim == (name != "inputs"), f"{name!r} has another form")
    for together in (("function", "bias", "response"), ("source", "target", "weight", "delayed")):
        require(len({len(arrays[name]) for name in together}) == 1, f"{together} differ in length")
    inputs = int(arrays["inputs"])
    outputs, source, target = (arrays[n].astype(np.int64) for n in ("outputs", "source", "target"))
    slots = inputs + len(arrays["bias"])
    require(0 < inputs <= MOST_NEURONS, f"there must be 1 to {MOST_NEURONS:,} inputs")
    require(len(outputs) and ((outputs >= 0) & (outputs < slots)).all(), "an output is no slot")
    require(((target >= inputs) & (target < slots)).all(), "a link's target is no node")
    low, high = (np.where(arrays["delayed"], *bounds) for bounds in ((inputs, 0), (slots, target)))
    rule = "a link's source must come before its target, or be a node if the link is delayed"
    require(((source >= low) & (source < high)).all(), rule)
    require((np.diff(target) >= 0).all(), "the links must be in the order of their targets")
    return arrays
