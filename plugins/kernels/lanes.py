"""A number type for kernels that holds WIDTH float32 values and computes on all at once.

Arithmetic on lanes reads like scalar code and always becomes vector instructions, whatever numba's
loop vectoriser would have made of it. A lane's result never depends on its neighbours. Plain
numbers mix with lanes, and a comparison gives 1 where it holds and 0 elsewhere.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv.castgraph import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import (
    lower_builtin,
    lower_cast,
    models,
    register_model,
)

WIDTH = 16
type Lanes = Any
"""Annotates a value that has this module's type once compiled."""

Emit = Callable[..., Any]  # takes an IR builder and IR values, and returns an IR value
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)
_ZEROS = ir.Constant(_FLOATS, [0.0] * WIDTH)
_FUSED = ("contract",)
intrinsic: Any = extending.intrinsic  # callers leave out the first parameter, which its type denies


class _LanesType(types.Type):
    def __init__(self) -> None:
        self.name = "lanes"

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None


_LANES: Any = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _FLOATS)  # type: ignore[no-untyped-call]


@lower_cast(types.Number, _LanesType)
def _broadcast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    number = context.cast(builder, value, source, types.float32)
    first = builder.insert_element(_ZEROS, number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.Constant(_INTEGERS, [0] * WIDTH))


def _lowering(emit: Emit) -> Callable[..., Any]:
    return lambda context, builder, signature, values: emit(builder, *values)


class _Operator(AbstractTemplate):
    """Types an operator on lanes, or on a mix of lanes and numbers."""

    # numba tries a template for this target before its generic ones, which are slow to fail.
    metadata = {"target": "cpu"}  # noqa: RUF012

    def generic(self, operands: Any, named: Any) -> Any:
        numeric = all(isinstance(operand, _LanesType | types.Number) for operand in operands)
        return _LANES(*[_LANES] * len(operands)) if numeric and _LANES in operands else None


def _operator(functions: list[Any], emit: Emit, operands: int = 2) -> None:
    for function in functions:
        infer_global(function)(_Operator)
        lower_builtin(function, *[_LanesType] * operands)(_lowering(emit))


def _comparison(symbol: str) -> Emit:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(symbol, a, b), a.type)


def _llvm(name: str) -> Emit:
    def emit(builder: Any, value: Any) -> Any:
        signature = ir.FunctionType(value.type, [value.type])
        typed = f"llvm.{name}.v{WIDTH}f32"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, typed), [value]
        )

    return emit


_operator([operator.add, operator.iadd], lambda ir_, a, b: ir_.fadd(a, b, flags=_FUSED))
_operator([operator.sub, operator.isub], lambda ir_, a, b: ir_.fsub(a, b, flags=_FUSED))
_operator([operator.mul, operator.imul], lambda ir_, a, b: ir_.fmul(a, b, flags=_FUSED))
_operator([operator.truediv], lambda ir_, a, b: ir_.fdiv(a, b))
_operator([operator.lt], _comparison("<"))
_operator([operator.gt], _comparison(">"))
_operator([operator.neg], lambda ir_, a: ir_.fneg(a), 1)
_operator([abs], _llvm("fabs"), 1)


def _unary(emit: Emit) -> Any:
    return intrinsic(lambda _, value: (_LANES(_LANES), _lowering(emit)))


def _binary(emit: Emit) -> Any:
    return intrinsic(lambda _, a, b: (_LANES(_LANES, _LANES), _lowering(emit)))


def _is_set(builder: Any, mask: Any) -> Any:
    return builder.fcmp_unordered("!=", mask, _ZEROS)


def _on_bits(combine: str, shift: int) -> Emit:
    """Combine a value's bits with whole numbers shifted left."""

    def emit(builder: Any, value: Any, whole: Any) -> Any:
        shifts = ir.Constant(_INTEGERS, [shift] * WIDTH)
        # Adding 1.5 * 2**23 moves a whole number into the low bits of its float.
        low = builder.bitcast(
            builder.fadd(whole, ir.Constant(_FLOATS, [1.5 * 2**23] * WIDTH)), _INTEGERS
        )
        bits = getattr(builder, combine)(
            builder.bitcast(value, _INTEGERS), builder.shl(low, shifts)
        )
        return builder.bitcast(bits, value.type)

    return emit


spread = _unary(lambda builder, value: value)
"""spread(number): the same number in every lane."""
sqrt = _unary(_llvm("sqrt"))
nearest_whole = _unary(_llvm("rint"))
times_power_of_two = _binary(_on_bits("add", 23))
"""times_power_of_two(value, n): value * 2**n, for whole n and a result in the normal range."""
negated_if_odd = _binary(_on_bits("xor", 31))
"""negated_if_odd(value, n): value * (-1)**n, for whole n below 2**22."""
at_most = _binary(lambda ir_, a, limit: ir_.select(ir_.fcmp_ordered("<", limit, a), limit, a))
"""at_most(value, limit): the smaller. A NaN value stays NaN, as in `at_least`."""
at_least = _binary(lambda ir_, a, limit: ir_.select(ir_.fcmp_ordered(">", limit, a), limit, a))


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Return `chosen` in the lanes where `mask` is not 0, and `otherwise` in the rest."""
    lowering = _lowering(lambda ir_, mask, a, b: ir_.select(_is_set(ir_, mask), a, b))
    return _LANES(_LANES, _LANES, _LANES), lowering


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    """Return whether any lane is not 0."""

    def emit(builder: Any, mask: Any) -> Any:
        bits = builder.bitcast(_is_set(builder, mask), ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_LANES), _lowering(emit)


@intrinsic
def from_bits(_: Any, bits: Any) -> Any:
    """Return 1 or 0 in each lane, from the WIDTH bits of a uint16."""
    flags = ir.VectorType(ir.IntType(1), WIDTH)
    lowering = _lowering(lambda ir_, bits: ir_.uitofp(ir_.bitcast(bits, flags), _FLOATS))
    return _LANES(types.uint16), lowering


@intrinsic
def sum_lanes(_: Any, value: Any) -> Any:
    """Return the sum of the lanes, added pairwise."""

    def emit(builder: Any, value: Any) -> Any:
        step = WIDTH // 2
        while step:
            partners = ir.Constant(_INTEGERS, [lane ^ step for lane in range(WIDTH)])
            value = builder.fadd(value, builder.shuffle_vector(value, value, partners))
            step //= 2
        return builder.extract_element(value, cgutils.int32_t(0))

    return types.float32(_LANES), _lowering(emit)


@intrinsic
def call_on_lanes(_: Any, address: Any, value: Any) -> Any:
    """Apply the C function `double f(double)` at `address` to each lane in turn."""

    def emit(builder: Any, address: Any, value: Any) -> Any:
        double = ir.DoubleType()
        function = builder.inttoptr(address, ir.FunctionType(double, [double]).as_pointer())
        memory = cgutils.alloca_once_value(builder, value)
        numbers = builder.bitcast(memory, ir.FloatType().as_pointer())
        with cgutils.for_range(builder, cgutils.intp_t(WIDTH)) as loop:
            lane = builder.gep(numbers, [loop.index])
            result = builder.call(function, [builder.fpext(builder.load(lane), double)])
            builder.store(builder.fptrunc(result, ir.FloatType()), lane)
        return builder.load(memory)

    return _LANES(types.int64, _LANES), _lowering(emit)


def _pointer(context: Any, builder: Any, signature: Any, values: Any, stride: int) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    start = builder.gep(data, [builder.mul(values[1], values[1].type(stride))])
    return builder.bitcast(start, _FLOATS.as_pointer())


def _holds_lanes(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Return row `row` of a contiguous float32 array, seen as rows of WIDTH. No bounds check."""

    def lowering(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values, WIDTH), align=4)

    return (_LANES(array, types.intp), lowering) if _holds_lanes(array) else None


def _storing(stride: int) -> Any:
    def lowering(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, signature, values, stride), align=4)

    def typing(_: Any, array: Any, place: Any, value: Any) -> Any:
        return (types.void(array, types.intp, _LANES), lowering) if _holds_lanes(array) else None

    return intrinsic(typing)


store = _storing(WIDTH)
"""store(array, row, value): write the row that `load` reads."""
store_at = _storing(1)
"""store_at(array, index, value): write the lanes from any flat index on."""


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Have the cache fetch a flat index of an array. One past its end does no harm."""

    def lowering(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = builder.bitcast(_pointer(context, builder, signature, values, 1), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, *[cgutils.int32_t] * 3])
        to_read_soon = map(cgutils.int32_t, (0, 2, 1))
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [place, *to_read_soon])

    return (types.void(array, types.intp), lowering) if _holds_lanes(array) else None
