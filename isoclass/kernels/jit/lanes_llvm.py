"""Teach numba the vector type and the functions that `lanes` declares.

numba needs two things for each function: a "typer", which gives the type of the result, and a "lowering", which emits
LLVM instructions through a builder. `define` makes both from a signature and a function that emits.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from isoclass.kernels.jit import lanes
from isoclass.kernels.jit.lanes import LANES
from isoclass.kernels.jit.target import target_machine_options

DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
INT32 = ir.IntType(32)
ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}  # Python's names, and LLVM's
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}


class VectorType(types.Type):
    """The numba type of lanes or flags."""

    def __init__(self, name: str, llvm_type: ir.VectorType) -> None:
        super().__init__(name)
        self.llvm_type = llvm_type


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    """Tells numba to hold a VectorType as one LLVM vector."""

    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm_type)


VALUES = VectorType("Lanes", DOUBLES)
NARROW = VectorType("NarrowLanes", ir.VectorType(ir.FloatType(), LANES))
FLAGS = VectorType("Flags", ir.VectorType(ir.IntType(1), LANES))


class Array:
    """An array argument, with the instructions that read it as lanes."""

    def __init__(self, context: Any, builder: Any, array_type: Any, value: Any) -> None:
        array = context.make_array(array_type)(context, builder, value)
        self.data = array.data
        self.size = array.nitems
        self.row_length = cgutils.unpack_tuple(builder, array.shape)[-1]
        item_type = context.get_data_type(array_type.dtype)
        self.item_bytes = context.get_abi_sizeof(item_type)
        self.is_float = isinstance(array_type.dtype, types.Float)
        self.is_signed = getattr(array_type.dtype, "signed", False)
        self.vector = ir.VectorType(item_type, LANES)

    def pointer(self, builder: Any, start: Any) -> Any:
        """Return a pointer to the lanes that begin at `start`."""
        return builder.bitcast(builder.gep(self.data, [start]), self.vector.as_pointer())

    def pointer_in_row(self, builder: Any, index: Any, start: Any) -> Any:
        """Return a pointer to the lanes that begin at `start` in a row of a 2-D array."""
        return self.pointer(builder, builder.add(builder.mul(index, self.row_length), start))

    def row_pointer(self, builder: Any, index: Any) -> Any:
        """Return a pointer to a row of a tile."""
        return self.pointer(builder, builder.mul(index, index.type(LANES)))

    def overruns(self, builder: Any, start: Any) -> Any:
        """Return whether the lanes that begin at `start` would reach past the end."""
        remaining = builder.sub(self.size, start)
        return builder.icmp_signed("<", remaining, start.type(LANES))

    def load(self, builder: Any, start: Any) -> Any:
        """Return the lanes from `start` in the array's own type. Near the end they come from a copy, padded with 0."""
        source = self.pointer(builder, start)
        chosen = cgutils.alloca_once_value(builder, source)
        with builder.if_then(self.overruns(builder, start), likely=False):
            padded = cgutils.alloca_once_value(builder, self.vector(None))
            self.copy_rest(builder, padded, source, start)
            builder.store(padded, chosen)
        return builder.load(builder.load(chosen), align=1)

    def copy_rest(self, builder: Any, target: Any, source: Any, start: Any) -> None:
        """Copy as many values as the array has from `start` on."""
        cgutils.raw_memcpy(builder, target, source, builder.sub(self.size, start), self.item_bytes)


def define(function: Any, result: Any, *accepted: Any) -> Callable[[Callable[..., Any]], None]:
    """Return a decorator that makes its function emit the code of `function`, for these types of arguments.

    Here VALUES stands for lanes of either precision, and as an argument also for a number, which is broadcast.
    """
    _register_typer(function, result, accepted)

    def register(emit: Callable[..., Any]) -> None:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            item_type = types.float64
            if result is NARROW or _precision(function, signature.args) is NARROW:
                item_type = types.float32
            prepared = []
            for argument, given, wanted in zip(arguments, signature.args, accepted):
                prepared.append(_prepare(context, builder, item_type, argument, given, wanted))
            value = emit(builder, *prepared)
            if result is types.none:
                return context.get_dummy_value()
            return value

        for pattern in _lowering_patterns(function, len(accepted)):
            lower_builtin(function, *pattern)(lower)

    return register


def _register_typer(function: Any, result: Any, accepted: tuple[Any, ...]) -> None:
    def infer(*given: Any) -> Any:
        has_lanes = any(isinstance(kind, VectorType) for kind in given)
        if not has_lanes and function.__module__ != lanes.__name__:
            return None  # Operators on plain numbers stay numba's own.
        mixes_precisions = VALUES in given and NARROW in given
        if mixes_precisions or not all(map(_fits, given, accepted)):
            return None
        if result is VALUES:
            return _precision(function, given)
        return result

    # numba reads a typer's parameters, so they must be as many as the function's.
    typers = {
        0: lambda: infer(),
        1: lambda a: infer(a),
        2: lambda a, b: infer(a, b),
        3: lambda a, b, c: infer(a, b, c),
        4: lambda a, b, c, d: infer(a, b, c, d),
    }
    type_callable(function)(lambda context: typers[len(accepted)])


def _fits(given: Any, wanted: Any) -> bool:
    if wanted is VALUES:
        return given in (VALUES, NARROW) or isinstance(given, types.Number)
    if wanted is FLAGS:
        return given == FLAGS
    return isinstance(given, wanted)


def _precision(function: Any, given: Any) -> VectorType:
    """Return the type of lanes in which a call with these types of arguments works."""
    is_narrow_tile = function in (lanes.row, lanes.set_row) and given[0].dtype == types.float32
    if is_narrow_tile or NARROW in given:
        return NARROW
    return VALUES


def _lowering_patterns(function: Any, argument_count: int) -> list[tuple[Any, ...]]:
    """Return the types of arguments for which numba is to use our code. Operators need lanes on some side."""
    if function.__module__ == lanes.__name__:
        return [(types.VarArg(types.Any),)]
    if argument_count == 1:
        return [(VectorType,)]
    return [(VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)]


def _prepare(context: Any, builder: Any, item_type: Any, value: Any, given: Any, wanted: Any) -> Any:
    """Convert an argument from the type that was given to the form that the emitting function takes."""
    if wanted is types.Array:
        return Array(context, builder, given, value)
    if wanted is types.Integer:
        return context.cast(builder, value, given, types.intp)
    if wanted is VALUES and isinstance(given, types.Number):
        return _broadcast(builder, context.cast(builder, value, given, item_type))
    return value


def _broadcast(builder: Any, value: Any) -> Any:
    zeros = ir.VectorType(value.type, LANES)(None)
    in_first_lane = builder.insert_element(zeros, value, INT32(0))
    all_from_first_lane = ir.VectorType(INT32, LANES)(None)
    return builder.shuffle_vector(in_first_lane, in_first_lane, all_from_first_lane)


def _call_intrinsic(builder: Any, name: str, value: Any) -> Any:
    bits = 32
    if value.type == DOUBLES:
        bits = 64
    signature = ir.FunctionType(value.type, [value.type])
    intrinsic = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f{bits}")
    return builder.call(intrinsic, [value])


def _define_arithmetic(name: str, instruction: str) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        # "contract" allows fused multiply-adds, and none of fastmath's other liberties.
        return getattr(builder, instruction)(left, right, flags=("contract",))

    define(getattr(operator, name), VALUES, VALUES, VALUES)(emit)
    define(getattr(operator, f"i{name}"), VALUES, VALUES, VALUES)(emit)  # as in +=


def _define_comparison(name: str, symbol: str) -> None:
    @define(getattr(operator, name), FLAGS, VALUES, VALUES)
    def emit(builder: Any, left: Any, right: Any) -> Any:
        return builder.fcmp_ordered(symbol, left, right)


for _name, _instruction in ARITHMETIC.items():
    _define_arithmetic(_name, _instruction)
for _name, _symbol in COMPARISONS.items():
    _define_comparison(_name, _symbol)


@define(operator.and_, FLAGS, FLAGS, FLAGS)
def _and(builder: Any, left: Any, right: Any) -> Any:
    return builder.and_(left, right)


@define(operator.or_, FLAGS, FLAGS, FLAGS)
def _or(builder: Any, left: Any, right: Any) -> Any:
    return builder.or_(left, right)


@define(abs, VALUES, VALUES)
def _abs(builder: Any, value: Any) -> Any:
    return _call_intrinsic(builder, "fabs", value)


@define(lanes.sqrt, VALUES, VALUES)
def _sqrt(builder: Any, value: Any) -> Any:
    return _call_intrinsic(builder, "sqrt", value)


@define(lanes.splat, VALUES, VALUES)
def _splat(builder: Any, value: Any) -> Any:
    return value  # `_prepare` has broadcast it.


@define(lanes.where, VALUES, FLAGS, VALUES, VALUES)
def _where(builder: Any, flags: Any, if_set: Any, otherwise: Any) -> Any:
    return builder.select(flags, if_set, otherwise)


@define(lanes.narrow, NARROW, VALUES)
def _narrow(builder: Any, value: Any) -> Any:
    if value.type == DOUBLES:
        return builder.fptrunc(value, NARROW.llvm_type)
    return value


@define(lanes.any_set, types.boolean, FLAGS)
def _any_set(builder: Any, flags: Any) -> Any:
    word = ir.IntType(LANES)
    return builder.icmp_unsigned("!=", builder.bitcast(flags, word), word(0))


@define(lanes.row, VALUES, types.Array, types.Integer)
def _row(builder: Any, tile: Array, index: Any) -> Any:
    return builder.load(tile.row_pointer(builder, index), align=4)


@define(lanes.has_wide_registers, types.boolean)
def _has_wide_registers(builder: Any) -> Any:
    _, _, features = target_machine_options()
    return ir.IntType(1)("+avx512f" in features)


@define(lanes.peek, NARROW, types.Array, types.Integer, types.Integer)
def _peek(builder: Any, array: Array, index: Any, start: Any) -> Any:
    return builder.load(array.pointer_in_row(builder, index, start), align=4)


@define(lanes.poke, types.none, types.Array, types.Integer, types.Integer, VALUES)
def _poke(builder: Any, array: Array, index: Any, start: Any, value: Any) -> None:
    builder.store(value, array.pointer_in_row(builder, index, start), align=4)


@define(lanes.copy_lanes, types.none, types.Array, types.Integer, types.Array, types.Integer)
def _copy_lanes(builder: Any, source: Array, origin: Any, target: Array, start: Any) -> None:
    values = builder.load(source.pointer(builder, origin), align=1)
    builder.store(values, target.pointer(builder, start), align=1)


@define(lanes.set_row, types.none, types.Array, types.Integer, VALUES)
def _set_row(builder: Any, tile: Array, index: Any, value: Any) -> None:
    builder.store(value, tile.row_pointer(builder, index), align=4)


@define(lanes.load_row, types.none, types.Array, types.Integer, types.Array, types.Integer)
def _load_row(builder: Any, tile: Array, index: Any, array: Array, start: Any) -> None:
    builder.store(array.load(builder, start), tile.row_pointer(builder, index), align=1)


@define(lanes.between, FLAGS, types.Array, types.Integer, types.Number, types.Number)
def _between(builder: Any, tile: Array, index: Any, low: Any, high: Any) -> Any:
    value = builder.load(tile.row_pointer(builder, index), align=1)
    if tile.is_float:
        compare = builder.fcmp_ordered
    elif tile.is_signed:
        compare = builder.icmp_signed
    else:
        compare = builder.icmp_unsigned
    from_low = compare(">=", value, _broadcast(builder, low))
    up_to_high = compare("<=", value, _broadcast(builder, high))
    return builder.and_(from_low, up_to_high)


@define(lanes.load, VALUES, types.Array, types.Integer)
def _load(builder: Any, array: Array, start: Any) -> Any:
    value = array.load(builder, start)
    if array.vector == DOUBLES:
        return value
    if array.is_float:
        return builder.fpext(value, DOUBLES)
    if array.is_signed:
        return builder.sitofp(value, DOUBLES)
    return builder.uitofp(value, DOUBLES)


@define(lanes.store, types.none, types.Array, types.Integer, VALUES)
def _store(builder: Any, array: Array, start: Any, value: Any) -> None:
    if not array.is_float:
        integers = builder.fptosi(value, ir.VectorType(INT32, LANES))
        value = builder.trunc(integers, array.vector)
    elif array.vector != value.type:
        value = builder.fptrunc(value, array.vector)
    target = array.pointer(builder, start)
    with builder.if_else(array.overruns(builder, start), likely=False) as (partly, wholly):
        with partly:
            array.copy_rest(builder, target, cgutils.alloca_once_value(builder, value), start)
        with wholly:
            builder.store(value, target, align=1)
