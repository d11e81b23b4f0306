"""Eight float32 lanes as one Numba value.

Left alone, Numba guards each short loop with alias checks and a scalar tail, which cost more
than the arithmetic on a word vector. Rows must be padded to a multiple of `LANES`, and nothing
here checks bounds. LLVM maps the lanes to whatever vector unit the processor has.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from corpusvec.pipeline.kernels import inlined
from corpusvec.pipeline.ragged import Array

LANES = 8
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


class _LanesType(types.Type):
    pass


@extending.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)  # type: ignore[no-untyped-call]


_lanes = _LanesType("float32x8")
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic  # callers omit `typing`


def padded(rows: Array) -> Array:
    """A float32 copy, widened with zeros to whole lanes, that starts on a cache line."""
    shape = len(rows), -(-rows.shape[1] // LANES) * LANES
    memory = np.zeros(shape[0] * shape[1] + 16, np.float32)
    first = -memory.ctypes.data % 64 // memory.itemsize
    copy = memory[first : first + shape[0] * shape[1]].reshape(shape)
    copy[:, : rows.shape[1]] = rows
    return copy


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """Of `matrix[row, column]`, the first three arguments."""
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, arguments[1:3])
    return builder.bitcast(pointer, pointee.as_pointer())


def _shuffle(builder: Any, value: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(_INT, LANES), order))


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _FLOATS)
        return builder.load(address, align=4, typ=_FLOATS)

    return _lanes(matrix, types.intp, types.intp), emit


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments, _FLOATS), 4)

    return types.void(matrix, types.intp, types.intp, _lanes), emit


@intrinsic
def prefetch(typing: Any, array: Any, place: Any) -> Any:
    """Ask ahead for the cache line of `array.flat[place]`. A place beyond it does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(2), _INT(1)])  # to read, soon, as data

    return types.void(array, types.intp), emit


@inlined
def prefetch_row(matrix: Array, row: int) -> None:
    """For rows that come in an order which the processor cannot foresee."""
    for column in range(0, matrix.shape[1], 16):
        prefetch(matrix, row * matrix.shape[1] + column)


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(ir.Constant(_FLOATS, None), arguments[0], _INT(0))
        return _shuffle(builder, first, [0] * LANES)

    return _lanes(types.float32), emit


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[:2], flags=["contract"])
        return builder.fadd(product, arguments[2], flags=["contract"])

    return _lanes(_lanes, _lanes, _lanes), emit


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for distance in (4, 2, 1):
            partners = _shuffle(builder, sums, [lane ^ distance for lane in range(LANES)])
            sums = builder.fadd(sums, partners)
        return builder.extract_element(sums, _INT(0))

    return types.float32(_lanes), emit
