"""What makes numba compile sooner.

Left alone, numba optimises each helper, turns it into machine code, and then does both again within
every function that calls it. Here that happens once, in the kernel that Python calls.
"""

from itertools import accumulate
from types import SimpleNamespace
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NopythonRewrites
from numba.core.typing.npydecl import parse_dtype, parse_shape
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import intrinsic
from numba.np.arrayobj import _parse_empty_args, populate_array

_CACHE_LINE = 64  # bytes
_UNNEEDED = InlineClosureLikes, NopythonRewrites  # kernels have no closures or sums of whole arrays


class _KernelCode(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """numba's own sets up an optimiser for each function that is merely declared, too."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _HelperCode(_KernelCode):
    """It only waits to be linked into kernels, and never has an address of its own."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()  # type: ignore[no-untyped-call]
        return 0


class KernelCompiler(Compiler):
    code: Any = _KernelCode

    def define_pipelines(self) -> Any:
        [steps] = super().define_pipelines()  # type: ignore[no-untyped-call]
        steps.passes = [step for step in steps.passes if step[0] not in _UNNEEDED]
        steps.finalize()
        return [steps]

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.code(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)  # type: ignore[no-untyped-call]


class HelperCompiler(KernelCompiler):
    code = _HelperCode


def _allocation(zeroed: bool) -> Any:
    def lowering(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, shape = _parse_empty_args(context, builder, signature, values)
        array = context.make_array(kind)(context, builder)
        itemsize = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
        size, *strides = [*accumulate(reversed(shape), builder.mul, initial=itemsize)][::-1]
        memory = context.nrt.meminfo_alloc_aligned(builder, size, _CACHE_LINE)
        data = builder.bitcast(context.nrt.meminfo_data(builder, memory), array.data.type)
        if zeroed:
            cgutils.memset(builder, data, size, 0)
        return populate_array(array, data, shape, strides, itemsize, memory)._getvalue()

    def typing(_: Any, shape: Any, dtype: Any) -> Any:
        return types.Array(parse_dtype(dtype), parse_shape(shape), "C")(shape, dtype), lowering

    return intrinsic(typing)


empty, zeros = _allocation(zeroed=False), _allocation(zeroed=True)
"""For kernels, in place of numpy's, which numba compiles anew for each dtype and kind of shape.

The arrays start on a line of the cache, so that no row of lanes straddles two.
"""
