"""Writing a network as an ONNX model, in float32 and with standard operators only."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hybridneat.plugins.errors import SettingError, import_extra
from hybridneat.plugins.networks.network import Network

_OPSET, _IR_VERSION = 17, 8  # what runtimes since 2022 read
Value = str  # the name of a tensor of shape (rows, columns)


def _scaled(op: str, factor: float, limit: float = np.inf) -> Callable[[Model, Value], Value]:
    return lambda m, x: m.op(op, m.op("Clip", m.op("Mul", x, factor), -limit, limit))


def _bell(width: float) -> Callable[[Model, Value], Value]:
    return lambda m, x: m.op("Exp", m.op("Mul", m.op("Mul", x, x), -width))


_FUNCTIONS: dict[str, Callable[[Model, Value], Value]] = {
    "identity": lambda m, x: x,
    "sigmoid": _scaled("Tanh", 0.5),
    "tanh": _scaled("Tanh", 1),
    "sine": _scaled("Sin", 1),
    "gaussian": _bell(1),
    "linear": _scaled("Identity", 1 / 3, 1),
    "clamped": _scaled("Identity", 1, 1),
    "relu": _scaled("Relu", 1),
    "abs": _scaled("Abs", 1),
    "elu": _scaled("Elu", 1),
    "selu": _scaled("Selu", 1),
    "exp": _scaled("Exp", 1, 60),
    "lelu": lambda m, x: m.op("LeakyRelu", x, alpha=0.005),
    "hat": lambda m, x: m.op("Relu", m.op("Sub", 1.0, m.op("Abs", x))),
    "square": lambda m, x: m.op("Mul", x, x),
    "cube": lambda m, x: m.op("Mul", x, m.op("Mul", x, x)),
    "log": lambda m, x: m.op("Log", m.op("Max", x, 1e-7)),
    "neat-sigmoid": _scaled("Sigmoid", 5),
    "neat-tanh": _scaled("Tanh", 2.5),
    "neat-sin": _scaled("Sin", 5, 60),
    "neat-gauss": _bell(5),
    "neat-softplus": lambda m, x: m.op("Mul", _scaled("Softplus", 5, 60)(m, x), 0.2),
}


class Model:
    """An ONNX graph being built, whose `input` has so many columns."""

    def __init__(self, columns: int, name: str = "inputs") -> None:
        self.onnx, self.input = import_extra("onnx", "onnx"), name
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs, self._outputs = [self._rows(name, columns)], list[Any]()

    def _rows(self, name: str, columns: int) -> Any:
        helper, real = self.onnx.helper, self.onnx.TensorProto.FLOAT
        return helper.make_tensor_value_info(name, real, ["rows", columns])

    def op(self, kind: str, *operands: Value | ArrayLike, **attributes: Any) -> Value:
        """Add an operator. Numbers are float32 constants, and integer arrays are int64 ones."""
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                whole = isinstance(operand, np.ndarray) and operand.dtype.kind in "iu"
                constant = np.asarray(operand, np.int64 if whole else np.float32)
                operand = f"constant{len(self._constants)}"
                self._constants.append(self.onnx.numpy_helper.from_array(constant, operand))
            names.append(operand)
        result = f"value{len(self._nodes)}"
        self._nodes.append(self.onnx.helper.make_node(kind, names, [result], **attributes))
        return result

    def columns(self, value: Value, columns: ArrayLike) -> Value:
        return self.op("Gather", value, np.asarray(columns, np.int64), axis=1)

    def cast(self, value: Value, dtype: Any) -> Value:
        return self.op("Cast", value, to=self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def network(self, network: Network, inputs: Value) -> Value:
        """Add a network, and return its outputs. With memory, the model gains a `state`."""
        arrays = network.to_arrays()
        first, source, target, delayed = (
            int(arrays["inputs"]),
            *(arrays[n] for n in ("source", "target", "delayed")),
        )
        kept, cell = np.unique(source[delayed], return_inverse=True)
        values, width = inputs, first + len(kept)
        if len(kept):
            self._inputs.append(self._rows("state", len(kept)))
            values = self.op("Concat", inputs, "state", axis=1)
        column = np.arange(first + len(arrays["bias"]))  # of each slot, in `values`
        for nodes, function in _groups(arrays):
            read = column[source]
            read[delayed] = first + cell
            own = np.isin(target, first + nodes)
            sums = self._sums(
                values,
                read[own],
                np.searchsorted(nodes, target[own] - first),
                arrays["weight"][own],
                len(nodes),
            )
            scaled = self.op(
                "Add", self.op("Mul", sums, arrays["response"][nodes]), arrays["bias"][nodes]
            )
            values = self.op("Concat", values, _FUNCTIONS[function](self, scaled), axis=1)
            column[first + nodes], width = width + np.arange(len(nodes)), width + len(nodes)
        if len(kept):
            self._outputs.append((self.columns(values, column[kept]), "next_state"))
        return self.columns(values, column[arrays["outputs"]])

    def _sums(self, values: Value, sources: Any, targets: Any, weights: Any, nodes: int) -> Value:
        if np.array_equal(targets, np.arange(nodes)):  # a link each: a matrix would be nearly empty
            return self.op("Mul", self.columns(values, sources), weights)
        used, rows = np.unique(np.append(sources, 0), return_inverse=True)
        matrix = np.zeros((len(used), nodes))
        np.add.at(matrix, (rows[:-1], targets), weights)
        return self.op("MatMul", self.columns(values, used), matrix)

    def finished(self, output: Value, name: str) -> Any:
        """Return the ModelProto, whose first output is this value."""
        helper, named = self.onnx.helper, [(output, name), *self._outputs]
        nodes = self._nodes + [helper.make_node("Identity", [value], [n]) for value, n in named]
        graph = helper.make_graph(nodes, "champion", self._inputs, [], self._constants)
        opset = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(
            graph, opset_imports=opset, ir_version=_IR_VERSION, producer_name="hybridneat"
        )
        inferred = self.onnx.shape_inference.infer_shapes(model).graph.value_info
        model.graph.output.extend(next(v for v in inferred if v.name == n) for _, n in named)
        return model


def _groups(arrays: dict[str, Any]) -> list[tuple[Any, str]]:
    """Return the nodes in groups of one function, each of which reads only earlier groups."""
    first, functions = int(arrays["inputs"]), arrays["function"]
    if strange := {*functions.tolist()} - _FUNCTIONS.keys():
        raise SettingError(
            f"The function {min(strange)!r} has no ONNX form. Use one of {', '.join(_FUNCTIONS)}, "
            "or export plain arrays with `to_arrays`."
        )
    source, target = (arrays[name][~arrays["delayed"]] for name in ("source", "target"))
    depth = np.zeros(first + len(functions), int)
    bounds = np.searchsorted(target, np.arange(first, len(depth) + 1))
    for node in range(len(functions)):
        depth[first + node] = 1 + depth[source[bounds[node] : bounds[node + 1]]].max(initial=-1)
    keys = sorted({*zip(depth[first:].tolist(), functions.tolist(), strict=True)})
    return [(np.flatnonzero((depth[first:] == d) & (functions == f)), f) for d, f in keys]
