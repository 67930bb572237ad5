"""Turn a kernel into an object file with numba. Imported only when the cache lacks one."""

from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from isoclass.kernels.jit import lanes_llvm  # noqa: F401
from isoclass.kernels.jit.target import ENTRY, Variant, target_machine

# No reference counting and no exceptions: both would call into numba's runtime.
OPTIONS = {"_nrt": False, "error_model": "numpy"}
C_LIBRARY = {"erfc", "exp", "log", "sqrt", "memcpy", "memset"}


def compile_kernel(function: Callable[..., Any], variant: Variant, new_helpers: list[Callable[..., Any]]) -> bytes:
    while new_helpers:
        register_jitable(forceinline=True, **OPTIONS)(new_helpers.pop())
    entry = _entry_point(function, variant)
    module = llvm.parse_assembly(entry.inspect_llvm())
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name == entry.native_name:
            symbol.name = ENTRY
        elif not symbol.is_declaration:
            symbol.linkage = "internal"

    # With one public function left, LLVM drops numba's unreachable error handling.
    machine = target_machine()
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    needed = {symbol.name for symbol in (*module.functions, *module.global_variables) if symbol.is_declaration}
    if foreign := {name for name in needed - C_LIBRARY if not name.startswith("llvm.")}:
        raise RuntimeError(f"kernel {function.__name__} allocates or raises: it needs {sorted(foreign)}")
    return machine.emit_object(module)


@intrinsic
def _as_array(typing_context: Any, pointer: Any, shape: Any) -> Any:
    """numba.carray, which cannot be used without reference counting."""
    kind = numba.types.Array(pointer.dtype, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sizes = cgutils.unpack_tuple(builder, arguments[1])
        strides = [context.get_constant(numba.intp, context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
        for size in sizes[:0:-1]:
            strides.insert(0, builder.mul(strides[0], size))
        array = context.make_array(kind)(context, builder)
        context.populate_array(
            array, data=arguments[0], shape=sizes, strides=strides, itemsize=strides[-1], meminfo=None
        )
        return array._getvalue()

    return kind(pointer, shape), emit


def _entry_point(function: Callable[..., Any], variant: Variant) -> Any:
    """A C function that rebuilds the kernel's arrays from pointers and sizes, and calls it."""
    parameters: dict[str, Any] = {}
    arguments = []
    for position, (kind, *details) in enumerate(variant):
        name = f"a{position}"
        if kind == "array":
            sizes = [f"{name}_{axis}" for axis in range(details[1])]
            parameters[name] = numba.types.CPointer(numba.from_dtype(details[0]))
            parameters |= dict.fromkeys(sizes, numba.int64)
            arguments.append(f"as_array({name}, ({', '.join(sizes)},))")
        elif kind == "fixed":
            arguments.append(str(details[0]))
        else:
            parameters[name] = numba.float64 if kind == "float" else numba.int64
            arguments.append(name)
    call = f"body({', '.join(arguments)})"
    result = call if function.__annotations__["return"] is int else f"({call}, 0)[1]"
    scope = {"as_array": _as_array, "body": numba.njit(inline="always", **OPTIONS)(function)}
    entry = eval(f"lambda {', '.join(parameters)}: {result}", scope)
    return numba.cfunc(numba.int64(*parameters.values()), **OPTIONS)(entry)
