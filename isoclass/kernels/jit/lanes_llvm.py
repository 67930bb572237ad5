"""Teach numba the vector type and the functions that `lanes` declares."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from isoclass.kernels.jit import lanes
from isoclass.kernels.jit.lanes import LANES

DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
BITS = ir.VectorType(ir.IntType(1), LANES)
INT32 = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, name: str, llvm_type: ir.VectorType) -> None:
        super().__init__(name)
        self.llvm_type = llvm_type


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm_type)


VALUES = VectorType("Lanes", DOUBLES)
NARROW = VectorType("NarrowLanes", ir.VectorType(ir.FloatType(), LANES))
FLAGS = VectorType("Flags", BITS)


def define(function: Any, result: Any, *accepted: Any) -> Callable[[Callable[..., Any]], None]:
    """Implement `function` for these types. VALUES is either precision, to which numbers are broadcast."""

    def fits(given: Any, wanted: Any) -> bool:
        if wanted is VALUES:
            return given in (VALUES, NARROW) or isinstance(given, types.Number)
        return given == FLAGS if wanted is FLAGS else isinstance(given, wanted)

    def precision(given: Any) -> VectorType:
        is_narrow_tile = function in (lanes.row, lanes.set_row) and given[0].dtype == types.float32
        return NARROW if is_narrow_tile or NARROW in given else VALUES

    def infer(*given: Any) -> Any:
        is_ours = function.__module__ == lanes.__name__ or any(isinstance(kind, VectorType) for kind in given)
        if is_ours and all(map(fits, given, accepted)) and not (VALUES in given and NARROW in given):
            return precision(given) if result is VALUES else result
        return None

    typers = {
        1: lambda a: infer(a),
        2: lambda a, b: infer(a, b),
        3: lambda a, b, c: infer(a, b, c),
        4: lambda a, b, c, d: infer(a, b, c, d),
    }
    type_callable(function)(lambda context: typers[len(accepted)])

    def register(emit: Callable[..., Any]) -> None:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            item_type = types.float32 if NARROW in (precision(signature.args), result) else types.float64
            prepared = [
                _prepare(context, builder, item_type, *item) for item in zip(arguments, signature.args, accepted)
            ]
            value = emit(builder, *prepared)
            return context.get_dummy_value() if result is types.none else value

        if function.__module__ == lanes.__name__:
            lower_builtin(function, types.VarArg(types.Any))(lower)
        elif len(accepted) == 1:
            lower_builtin(function, VectorType)(lower)
        else:
            for pair in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
                lower_builtin(function, *pair)(lower)

    return register


class Array:
    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self.data, self.size = array.data, array.nitems
        self.item = context.get_data_type(kind.dtype)
        self.item_bytes = context.get_abi_sizeof(self.item)
        self.is_float = isinstance(kind.dtype, types.Float)
        self.is_signed = getattr(kind.dtype, "signed", False)
        self.vector = ir.VectorType(self.item, LANES)

    def pointer(self, builder: Any, start: Any) -> Any:
        return builder.bitcast(builder.gep(self.data, [start]), self.vector.as_pointer())

    def overruns(self, builder: Any, start: Any) -> Any:
        return builder.icmp_signed("<", builder.sub(self.size, start), start.type(LANES))

    def load(self, builder: Any, start: Any) -> Any:
        source = self.pointer(builder, start)
        chosen = cgutils.alloca_once_value(builder, source)
        with builder.if_then(self.overruns(builder, start), likely=False):
            padded = cgutils.alloca_once_value(builder, self.vector(None))
            self.copy_rest(builder, padded, source, start)
            builder.store(padded, chosen)
        return builder.load(builder.load(chosen), align=1)

    def copy_rest(self, builder: Any, target: Any, source: Any, start: Any) -> None:
        cgutils.raw_memcpy(builder, target, source, builder.sub(self.size, start), self.item_bytes)


def _prepare(context: Any, builder: Any, item_type: Any, value: Any, given: Any, wanted: Any) -> Any:
    if wanted is types.Array:
        return Array(context, builder, given, value)
    if wanted is types.Integer:
        return context.cast(builder, value, given, types.intp)
    if wanted is VALUES and isinstance(given, types.Number):
        return _broadcast(builder, context.cast(builder, value, given, item_type))
    return value


def _broadcast(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, LANES)(None))


def _intrinsic(builder: Any, name: str, value: Any) -> Any:
    signature, name = (
        ir.FunctionType(value.type, [value.type]),
        f"llvm.{name}.v{LANES}f{64 if value.type == DOUBLES else 32}",
    )
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [value])


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        # "contract" allows fused multiply-adds, and none of fastmath's other liberties.
        define(_operator, VALUES, VALUES, VALUES)(
            lambda builder, a, b, name=_instruction: getattr(builder, name)(a, b, flags=("contract",))
        )
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    define(getattr(operator, _name), FLAGS, VALUES, VALUES)(
        lambda builder, a, b, symbol=_symbol: builder.fcmp_ordered(symbol, a, b)
    )
define(operator.and_, FLAGS, FLAGS, FLAGS)(lambda builder, a, b: builder.and_(a, b))
define(operator.or_, FLAGS, FLAGS, FLAGS)(lambda builder, a, b: builder.or_(a, b))
define(abs, VALUES, VALUES)(lambda builder, value: _intrinsic(builder, "fabs", value))
define(lanes.sqrt, VALUES, VALUES)(lambda builder, value: _intrinsic(builder, "sqrt", value))
define(lanes.splat, VALUES, VALUES)(lambda builder, value: value)
define(lanes.where, VALUES, FLAGS, VALUES, VALUES)(lambda builder, flags, a, b: builder.select(flags, a, b))


@define(lanes.narrow, NARROW, VALUES)
def _narrow(builder: Any, value: Any) -> Any:
    return builder.fptrunc(value, NARROW.llvm_type) if value.type == DOUBLES else value


@define(lanes.any_set, types.boolean, FLAGS)
def _any_set(builder: Any, flags: Any) -> Any:
    word = ir.IntType(LANES)
    return builder.icmp_unsigned("!=", builder.bitcast(flags, word), word(0))


@define(lanes.row, VALUES, types.Array, types.Integer)
def _row(builder: Any, tile: Array, index: Any) -> Any:
    return builder.load(tile.pointer(builder, builder.mul(index, index.type(LANES))), align=4)


@define(lanes.peek, NARROW, types.Array, types.Integer)
def _peek(builder: Any, array: Array, start: Any) -> Any:
    return builder.load(array.pointer(builder, start), align=4)


@define(lanes.set_row, types.none, types.Array, types.Integer, VALUES)
def _set_row(builder: Any, tile: Array, index: Any, value: Any) -> None:
    builder.store(value, tile.pointer(builder, builder.mul(index, index.type(LANES))), align=4)


@define(lanes.between, FLAGS, types.Array, types.Integer, types.Number, types.Number)
def _between(builder: Any, array: Array, start: Any, low: Any, high: Any) -> Any:
    value = array.load(builder, start)
    compare = (
        builder.fcmp_ordered if array.is_float else builder.icmp_signed if array.is_signed else builder.icmp_unsigned
    )
    return builder.and_(compare(">=", value, _broadcast(builder, low)), compare("<=", value, _broadcast(builder, high)))


@define(lanes.load, VALUES, types.Array, types.Integer)
def _load(builder: Any, array: Array, start: Any) -> Any:
    value = array.load(builder, start)
    if array.is_float:
        return value if array.vector == DOUBLES else builder.fpext(value, DOUBLES)
    return builder.sitofp(value, DOUBLES) if array.is_signed else builder.uitofp(value, DOUBLES)


@define(lanes.store, types.none, types.Array, types.Integer, VALUES)
def _store(builder: Any, array: Array, start: Any, value: Any) -> None:
    if not array.is_float:
        value = builder.trunc(builder.fptosi(value, ir.VectorType(INT32, LANES)), array.vector)
    elif array.vector != value.type:
        value = builder.fptrunc(value, array.vector)
    target = array.pointer(builder, start)
    with builder.if_else(array.overruns(builder, start), likely=False) as (partly, wholly):
        with partly:
            array.copy_rest(builder, target, cgutils.alloca_once_value(builder, value), start)
        with wholly:
            builder.store(value, target, align=1)
