"""The wiring of some networks, with the functions that it names."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from hybridneat.plugins.functions import Function
from hybridneat.plugins.kernels.opcodes import opcodes
from hybridneat.plugins.kernels.wiring import Wiring
from hybridneat.plugins.registry import register


@dataclass(frozen=True, eq=False)
class Topology:
    """Everything about some networks but their weights."""

    wiring: Wiring
    inputs: int
    function_names: tuple[str, ...]

    @cached_property
    def functions(self) -> tuple[Function, ...]:
        return tuple(map(register.function.get, self.function_names))

    @cached_property
    def opcodes(self) -> NDArray[Any]:
        return opcodes(*self.functions)

    def rows(self, rows: Any) -> "Topology":
        """Return the topology of the networks that a slice or an index array picks."""
        if len(self.wiring.sizes) == 1:
            return self
        part = Topology(Wiring(*(a[rows] for a in self.wiring)), self.inputs, self.function_names)
        vars(part).update(functions=self.functions, opcodes=self.opcodes)
        return part

    def __getstate__(self) -> dict[str, Any]:
        # The functions travel, since a worker may lack the registration. Opcodes are addresses.
        state = {**vars(self), "functions": self.functions}
        state.pop("opcodes", None)
        return state
