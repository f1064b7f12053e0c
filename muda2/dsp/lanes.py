"""Treat eight float32 values as one inside a kernel, so that it works on eight frames at once.

Numba vectorizes neither FFT butterflies nor scans along frequency. Here each lane is a frame, the
code reads as if it were scalar, and LLVM maps it to whatever vector registers the processor has.
Every operation rounds as IEEE 754 prescribes, so results do not depend on their width.

Lanes take ``+ - * /`` with each other and with numbers. Complex lanes are eight real parts followed
by eight imaginary parts, and take ``+ -`` with each other and ``*`` with a real number. Loads and
stores check bounds only under ``NUMBA_BOUNDSCHECK=1``.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce, wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 8  # with more, the rows of a butterfly no longer fit in the registers of AVX
_CACHE_LINE = 16  # in float32 values

# Untyped, since a call does not pass the first parameter of an intrinsic's definition.
_intrinsic: Any = extending.intrinsic

Rows = NDArray[np.float32]
"""Lanes in memory: shaped ``(n, LANES)``, or ``(n, 2, LANES)`` if complex."""


def rows(*shape: int) -> Rows:
    """Allocate zeros shaped ``(*shape, LANES)``, so that no row straddles two cache lines."""
    size = math.prod(shape) * LANES
    memory = np.zeros(size + _CACHE_LINE, np.float32)
    skip = -memory.__array_interface__["data"][0] // memory.itemsize % _CACHE_LINE
    return memory[skip : skip + size].reshape(*shape, LANES)


class _LanesType(types.Type):
    def __init__(self, width: int) -> None:
        self.width, self.vector = width, ir.VectorType(ir.FloatType(), width)
        super().__init__(f"float32x{width}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, kind.vector)


_REAL, _COMPLEX = _LanesType(LANES), _LanesType(2 * LANES)
_INDEX = ir.IntType(32)
# Each round of a transposition pairs the rows that lie a gap apart, and gives each of the two some
# elements of both. AVX has one instruction for each of these choices.
_ZIPS = (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)
_HALVES = (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)
_ROUNDS = (2, _ZIPS), (1, _ZIPS), (4, _HALVES)


def _shuffle(builder: Any, a: Any, b: Any, picks: Iterable[int]) -> Any:
    """Take the elements `picks` of `a` followed by `b`."""
    mask = list(picks)
    return builder.shuffle_vector(a, b, ir.VectorType(_INDEX, len(mask))(mask))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, kind: _LanesType) -> Any:
    """Put a number in every lane, and leave lanes as they are."""
    if isinstance(given, _LanesType):
        return value
    number = context.cast(builder, value, given, types.float32)
    first = builder.insert_element(kind.vector(ir.Undefined), number, _INDEX(0))
    return _shuffle(builder, first, first, [0] * kind.width)


def _on_lanes(emit: Any, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Generate code by ``emit(builder, *lanes)``, with numbers as wide as the other arguments."""
    kind = _COMPLEX if _COMPLEX in signature.args else _REAL
    pairs = zip(values, signature.args, strict=True)
    return emit(builder, *(_as_lanes(context, builder, *pair, kind) for pair in pairs))


def _on_memory(emit: Any, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Generate code by ``emit(builder, address, *lanes)``, for ``(array, index, *lanes)``."""
    array, index = signature.args[:2]
    kind = _held_by(array)
    step = context.get_constant(types.intp, 1 if array.ndim == 1 else kind.width)
    offset = builder.mul(context.cast(builder, values[1], index, types.intp), step)
    memory = context.make_array(array)(context, builder, values[0])
    if context.enable_boundscheck:
        for element in offset, builder.add(offset, offset.type(kind.width - 1)):
            cgutils.do_boundscheck(context, builder, element, memory.nitems)
    address = builder.bitcast(builder.gep(memory.data, [offset]), kind.vector.as_pointer())
    pairs = zip(values[2:], signature.args[2:], strict=True)
    return emit(builder, address, *(_as_lanes(context, builder, *pair, kind) for pair in pairs))


def _held_by(array: Any) -> _LanesType:
    if array.dtype != types.float32 or array.layout != "C":
        raise TypeError(f"lanes live in C-contiguous float32 arrays, not in {array}")
    return _COMPLEX if array.ndim == 3 else _REAL


def _operation(result: Any) -> Callable[[Any], Any]:
    """Turn ``emit(builder, *lanes)`` into a function for kernels, which returns a `result`."""

    def define(emit: Any) -> Any:
        return _intrinsic(wraps(emit)(lambda _, *args: (result(*args), partial(_on_lanes, emit))))

    return define


def _define_operator(function: Any, emit: Any) -> None:
    def result_type(a: Any, b: Any) -> Any:
        return next((kind for kind in (a, b) if isinstance(kind, _LanesType)), None)

    type_callable(function)(lambda context: result_type)
    for operands in (_LanesType, types.Any), (types.Number, _LanesType):
        lower_builtin(function, *operands)(lambda *call: _on_lanes(emit, *call))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


def _call_llvm(builder: Any, name: str, x: Any) -> Any:
    kind = ir.FunctionType(x.type, [x.type])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, [x])


def _load_transposed(builder: Any, address: Any) -> list[Any]:
    square = [builder.load(builder.gep(address, [_INDEX(row)]), align=4) for row in range(LANES)]
    for gap, choices in _ROUNDS:
        for row in range(LANES):
            if not row & gap:
                pair = square[row], square[row + gap]
                square[row], square[row + gap] = (_shuffle(builder, *pair, c) for c in choices)
    return square


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read row `index` of `Rows`, or ``array[index : index + LANES]`` of a flat array."""

    def emit(builder: Any, address: Any) -> Any:
        return builder.load(address, align=4)

    return _held_by(array)(array, index), partial(_on_memory, emit)


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes, or a number in every lane, where `load` reads."""

    def emit(builder: Any, address: Any, lanes: Any) -> None:
        builder.store(lanes, address, align=4)

    return types.void(array, index, value), partial(_on_memory, emit)


@_intrinsic
def transpose(_: Any, array: Any, index: Any) -> Any:
    """Transpose, in place, the square of real rows that starts at row `index`."""

    def emit(builder: Any, address: Any) -> None:
        for row, lanes in enumerate(_load_transposed(builder, address)):
            builder.store(lanes, builder.gep(address, [_INDEX(row)]), align=4)

    return types.void(array, index), partial(_on_memory, emit)


@_intrinsic
def totals(_: Any, array: Any, index: Any) -> Any:
    """Sum each row of the square that starts at row `index` into one lane."""

    def emit(builder: Any, address: Any) -> Any:
        return reduce(builder.fadd, _load_transposed(builder, address))

    return _REAL(array, index), partial(_on_memory, emit)


@_operation(types.float32)
def total(builder: Any, x: Any) -> Any:
    """Sum the lanes."""
    return reduce(builder.fadd, (builder.extract_element(x, _INDEX(i)) for i in range(LANES)))


@_operation(_REAL)
def spread(builder: Any, number: Any) -> Any:
    """Put `number` in every lane."""
    return number


@_operation(_REAL)
def if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Choose ``then if a > b else otherwise``, lane by lane."""
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_operation(_REAL)
def absolute(builder: Any, x: Any) -> Any:
    """Drop the sign of each lane."""
    return _call_llvm(builder, "fabs", x)


@_operation(_REAL)
def nearest(builder: Any, x: Any) -> Any:
    """Round each lane to a whole number."""
    return _call_llvm(builder, "rint", x)


@_operation(_REAL)
def delayed(builder: Any, before: Any, x: Any) -> Any:
    """Move `x` up by one lane, and put the number `before` in the first."""
    return _shuffle(builder, before, x, range(LANES - 1, 2 * LANES - 1))


@_operation(_REAL)
def filtered(builder: Any, taps: Any, before: Any, x: Any) -> Any:
    """Convolve the lanes `x`, which follow the lanes `before`, with the lanes `taps`."""
    lagged = [_shuffle(builder, before, x, range(LANES - i, 2 * LANES - i)) for i in range(LANES)]
    weights = [_shuffle(builder, taps, taps, [i] * LANES) for i in range(LANES)]
    return reduce(builder.fadd, map(builder.fmul, lagged, weights, strict=True))


@_operation(_COMPLEX)
def interleaved(builder: Any, a: Any, b: Any) -> Any:
    """Take the lanes of `a` and `b` in turn, to fill a row of twice the width."""
    return _shuffle(builder, a, b, (i + side for i in range(LANES) for side in (0, LANES)))


@_operation(_COMPLEX)
def join(builder: Any, real: Any, imaginary: Any) -> Any:
    """Make complex lanes from their parts."""
    return _shuffle(builder, real, imaginary, range(2 * LANES))


@_operation(types.UniTuple(_REAL, 2))
def parts(builder: Any, z: Any) -> Any:
    """Split complex lanes into their real and imaginary parts."""
    halves = [_shuffle(builder, z, z, range(at, at + LANES)) for at in (0, LANES)]
    return cgutils.pack_array(builder, halves)
