"""What the simulator's kernels share: how they are compiled, and fetching memory ahead."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

Plain = tuple[Any, ...]
"""A named tuple's values. Numba takes a microsecond in each call to tell a named one's type."""

kernel = partial(njit, cache=True, nogil=True, error_model="numpy", _nrt=False)
"""Compiles a function that allocates nothing, and that threads can run at once.

It counts no references to its arrays. Each count is an atomic operation, which is slow in an
inner loop, and far slower when two cores count for the same array.
"""
subkernel = partial(kernel, no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""The same for one that only compiled code calls. It takes less time to compile."""


@intrinsic
def prefetch(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Start loading `array[row, column]` into the processor's cache, and do not wait for it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        pointer = cgutils.get_item_pointer(context, builder, array, view, values[1:])
        form = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], form)
        to_read, keep, data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t), to_read, keep, data])
        return context.get_dummy_value()

    return types.none(array, types.intp, types.intp), generate
