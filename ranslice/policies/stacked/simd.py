"""A matrix product and a transpose for matrices of a few dozen rows, in vector registers.

At these sizes BLAS spends as long on packing and dispatch as on arithmetic. The two tiles below
are written with LLVM's vector types, which LLVM maps to whatever vectors the processor has.
Nothing here checks bounds: callers pass float32 matrices of matching shapes.
"""

from typing import Any

from llvmlite import ir
from llvmlite.binding import get_host_cpu_features
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from ranslice.arrays import Array
from ranslice.policies.stacked.network import PADDING

Matrix = types.float32[:, :]

LINEAR, RELU, GATED = range(3)
"""What `matmul` stores: the product, its positive part, or the product where `gate` > 0."""

# The largest tile whose sums stay in registers: 16 of AVX-512's 32, or 8 of AVX2's 16.
_ROWS, _COLUMNS = (8, 2 * PADDING) if get_host_cpu_features().get("avx512f") else (4, PADDING)


def _vector(values: Any) -> ir.Constant:
    """The lane numbers of a shuffle."""
    return ir.Constant(ir.VectorType(ir.IntType(32), len(values)), list(values))


class _View:
    """Emits loads and stores of a matrix argument, at offsets from `[row, column]`."""

    def __init__(self, context: Any, builder: Any, matrix: Any, row: Any, column: Any) -> None:
        array = context.make_array(Matrix)(context, builder, matrix)
        self._builder = builder
        self._strides = cgutils.unpack_tuple(builder, array.strides)
        self._origin = self._move(builder.bitcast(array.data, cgutils.voidptr_t), row, column)

    def _move(self, pointer: Any, row: Any, column: Any) -> Any:
        for index, stride in zip((row, column), self._strides, strict=True):
            index = stride.type(index) if isinstance(index, int) else index
            pointer = self._builder.gep(pointer, [self._builder.mul(index, stride)])
        return pointer

    def _address(self, row: Any, column: Any, kind: ir.Type) -> Any:
        return self._builder.bitcast(self._move(self._origin, row, column), kind.as_pointer())

    def load(self, row: Any, column: Any, lanes: int) -> Any:
        kind = ir.VectorType(ir.FloatType(), lanes)
        return self._builder.load(self._address(row, column, kind), align=4)

    def store(self, row: int, value: Any) -> None:
        self._builder.store(value, self._address(row, 0, value.type), align=4)


def _product_tile(rows: int, columns: int) -> Any:
    """The intrinsic that works out `rows` by `columns` entries of `matmul`, from `[i, j]` on."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        out, a, b, finish, gate, i, j = arguments
        depth = builder.extract_value(context.make_array(Matrix)(context, builder, a).shape, 1)
        a, b = _View(context, builder, a, i, 0), _View(context, builder, b, 0, j)
        out, gate = _View(context, builder, out, i, j), _View(context, builder, gate, i, j)
        zero = ir.Constant(ir.VectorType(ir.FloatType(), columns), None)

        sums = [cgutils.alloca_once_value(builder, zero) for _ in range(rows)]
        with cgutils.for_range(builder, depth) as loop:
            right = b.load(loop.index, 0, columns)
            for row, total in enumerate(sums):
                left = a.load(row, loop.index, 1)
                left = builder.shuffle_vector(left, left, _vector([0] * columns))
                product = builder.fmul(left, right, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)

        totals = [builder.load(total) for total in sums]
        for kind in (LINEAR, RELU, GATED):
            with builder.if_then(builder.icmp_signed("==", finish, finish.type(kind))):
                for row, value in enumerate(totals):
                    if kind != LINEAR:  # The comparison is ordered, so NaN stays NaN.
                        sign = value if kind == RELU else gate.load(row, 0, columns)
                        value = builder.select(builder.fcmp_ordered("<=", sign, zero), zero, value)
                    out.store(row, value)

    @intrinsic
    def tile(_: Any, out: Any, a: Any, b: Any, finish: Any, gate: Any, i: Any, j: Any) -> Any:
        index = types.intp
        return types.void(Matrix, Matrix, Matrix, index, Matrix, index, index), generate

    return tile


_wide_block, _wide_row = _product_tile(_ROWS, _COLUMNS), _product_tile(1, _COLUMNS)
_narrow_block, _narrow_row = _product_tile(_ROWS, PADDING), _product_tile(1, PADDING)


@njit(types.void(Matrix, Matrix, Matrix, types.intp, Matrix), cache=True)
def matmul(out: Array, a: Array, b: Array, finish: int, gate: Array) -> None:
    """`out = finish(a @ b)`. All but `a` need contiguous rows, padded to whole vectors."""
    rows, columns = out.shape
    blocked_rows, wide_columns = rows - rows % _ROWS, columns - columns % _COLUMNS
    for j in range(0, wide_columns, _COLUMNS):
        for i in range(0, blocked_rows, _ROWS):
            _wide_block(out, a, b, finish, gate, i, j)
        for i in range(blocked_rows, rows):
            _wide_row(out, a, b, finish, gate, i, j)
    for j in range(wide_columns, columns, PADDING):
        for i in range(0, blocked_rows, _ROWS):
            _narrow_block(out, a, b, finish, gate, i, j)
        for i in range(blocked_rows, rows):
            _narrow_row(out, a, b, finish, gate, i, j)


@intrinsic
def _transpose_tile(_: Any, out: Any, x: Any, i: Any, j: Any) -> Any:
    """Transpose the square of `x` at `[i, j]`, by interleaving its halves log2(size) times."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        out, x, i, j = arguments
        out, x = _View(context, builder, out, j, i), _View(context, builder, x, i, j)
        half = PADDING // 2
        zipped = [lane for first in range(PADDING) for lane in (first, first + PADDING)]
        rows = [x.load(row, 0, PADDING) for row in range(PADDING)]
        for _ in range(half.bit_length()):
            rows = [
                builder.shuffle_vector(upper, lower, _vector(lanes))
                for upper, lower in zip(rows[:half], rows[half:], strict=True)
                for lanes in (zipped[:PADDING], zipped[PADDING:])
            ]
        for row, value in enumerate(rows):
            out.store(row, value)

    return types.void(Matrix, Matrix, types.intp, types.intp), generate


@njit(types.void(Matrix, Matrix), cache=True)
def transpose(out: Array, x: Array) -> None:
    """Write `x.T` into the top left corner of `out`."""
    rows, columns = x.shape
    if min(rows, columns) >= PADDING and x.strides[1] == out.strides[1] == x.itemsize:
        for i in range(0, rows, PADDING):
            for j in range(0, columns, PADDING):  # A last tile overlaps the one before it.
                _transpose_tile(out, x, min(i, rows - PADDING), min(j, columns - PADDING))
    elif rows < columns:
        for i in range(rows):
            for j in range(columns):
                out[j, i] = x[i, j]
    else:
        for j in range(columns):
            for i in range(rows):
                out[j, i] = x[i, j]
