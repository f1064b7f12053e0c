"""Sixteen float32 values as one value inside a kernel, so that it works on 16 frames at once.

Numba vectorizes neither FFT butterflies nor scans along frequency. Here each lane is a frame, the
code reads as if it were scalar, and LLVM maps it to whatever vector registers the processor has.
Every operation rounds as IEEE 754 prescribes, so results do not depend on their width.

Lanes take ``+ - * /`` with each other and with numbers. Complex lanes are 16 real parts followed
by 16 imaginary parts, and take ``+ -`` with each other and ``*`` with a real number. Loads and
stores check bounds only under ``NUMBA_BOUNDSCHECK=1``. Cached kernels do not notice an edit to this
file: delete ``__pycache__`` after one.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 16

# Untyped, since a call does not pass the first parameter of an intrinsic's definition.
_intrinsic: Any = extending.intrinsic

Rows = NDArray[np.float32]
"""Lanes in memory: shaped ``(n, LANES)``, or ``(n, 2, LANES)`` if complex."""


def rows(*shape: int) -> Rows:
    """Zeros shaped ``(*shape, LANES)``, placed so that no row straddles two cache lines."""
    size = math.prod(shape) * LANES
    memory = np.zeros(size + LANES, np.float32)
    skip = -memory.ctypes.data // memory.itemsize % LANES
    return memory[skip : skip + size].reshape(*shape, LANES)


class _LanesType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"float32x{width}")

    @property
    def vector(self) -> ir.VectorType:
        return ir.VectorType(ir.FloatType(), self.width)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, kind.vector)


_REAL, _COMPLEX = _LanesType(LANES), _LanesType(2 * LANES)
_INDEX = ir.IntType(32)


def _shuffle(builder: Any, a: Any, b: Any, picks: Iterable[int]) -> Any:
    """The elements `picks` of `a` followed by `b`."""
    mask = list(picks)
    return builder.shuffle_vector(a, b, ir.VectorType(_INDEX, len(mask))(mask))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, kind: _LanesType) -> Any:
    """Lanes as they are, and a number in every lane."""
    if given == kind:
        return value
    number = context.cast(builder, value, given, types.float32)
    first = builder.insert_element(kind.vector(ir.Undefined), number, _INDEX(0))
    return _shuffle(builder, first, first, [0] * kind.width)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator that calls ``emit(builder, *lanes)``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(
            builder, *(_as_lanes(context, builder, *p, signature.return_type) for p in pairs)
        )

    return generate


def _define_operator(function: Any, emit: Callable[..., Any]) -> None:
    def result_type(a: Any, b: Any) -> Any:
        return next((kind for kind in (a, b) if isinstance(kind, _LanesType)), None)

    type_callable(function)(lambda context: result_type)
    for operands in (
        (_LanesType, _LanesType),
        (_LanesType, types.Number),
        (types.Number, _LanesType),
    ):
        lower_builtin(function, *operands)(_lanewise(emit))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        kind = ir.FunctionType(x.type, [x.type])
        full_name = f"llvm.{name}.v{LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [x])

    return _lanewise(emit)


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: _LanesType) -> Any:
    """Where ``array[index]`` starts, for the first two arguments of an intrinsic."""
    array, index = signature.args[:2]
    step = context.get_constant(types.intp, 1 if array.ndim == 1 else kind.width)
    offset = builder.mul(context.cast(builder, values[1], index, types.intp), step)
    memory = context.make_array(array)(context, builder, values[0])
    if context.enable_boundscheck:
        for element in offset, builder.add(offset, offset.type(kind.width - 1)):
            cgutils.do_boundscheck(context, builder, element, memory.nitems)
    return builder.bitcast(builder.gep(memory.data, [offset]), kind.vector.as_pointer())


def _held_by(array: Any) -> _LanesType:
    if array.dtype != types.float32 or array.layout != "C":
        raise TypeError(f"lanes live in C-contiguous float32 arrays, not in {array}")
    return _COMPLEX if array.ndim == 3 else _REAL


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Row `index` of `Rows`, or ``array[index : index + LANES]`` of a flat array."""
    kind = _held_by(array)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, kind), align=4)

    return kind(array, index), generate


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes, or a number in every lane, where `load` reads."""
    kind = _held_by(array)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lanes = _as_lanes(context, builder, values[2], value, kind)
        builder.store(lanes, _address(context, builder, signature, values, kind), align=4)

    return types.void(array, index, value), generate


@_intrinsic
def gather(_: Any, array: Any, indices: Any) -> Any:
    """The elements of a flat array at the whole numbers in the lanes `indices`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        whole = builder.fptosi(values[1], ir.VectorType(_INDEX, LANES))
        lanes = _REAL.vector(ir.Undefined)
        for lane in map(_INDEX, range(LANES)):
            element = builder.load(builder.gep(data, [builder.extract_element(whole, lane)]))
            lanes = builder.insert_element(lanes, element, lane)
        return lanes

    return _held_by(array)(array, indices), generate


@_intrinsic
def transpose(_: Any, array: Any, index: Any) -> Any:
    """Transpose, in place, the square of real rows that starts at row `index`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = _address(context, builder, signature, values, _held_by(array))
        addresses = [builder.gep(first, [_INDEX(row)]) for row in range(LANES)]
        square = [builder.load(address, align=4) for address in addresses]
        half = LANES // 2
        zipped = [lane + side for lane in range(LANES) for side in (0, LANES)]
        for _round in range(half.bit_length()):
            square = [
                _shuffle(builder, square[row], square[row + half], picks)
                for row in range(half)
                for picks in (zipped[:LANES], zipped[LANES:])
            ]
        for lanes, address in zip(square, addresses, strict=True):
            builder.store(lanes, address, align=4)

    return types.void(array, index), generate


@_intrinsic
def spread(_: Any, number: Any) -> Any:
    """`number` in every lane."""
    return _REAL(number), _lanewise(lambda builder, lanes: lanes)


@_intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """``then if a > b else otherwise``, lane by lane."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _REAL(a, b, then, otherwise), _lanewise(emit)


@_intrinsic
def absolute(_: Any, x: Any) -> Any:
    """Each lane without its sign."""
    return _REAL(x), _llvm_function("fabs")


@_intrinsic
def nearest(_: Any, x: Any) -> Any:
    """The whole number nearest to each lane."""
    return _REAL(x), _llvm_function("rint")


@_intrinsic
def delayed(_: Any, before: Any, x: Any) -> Any:
    """The number `before`, then every lane of `x` but the last."""
    picks = range(LANES - 1, 2 * LANES - 1)
    return _REAL(before, x), _lanewise(lambda builder, a, b: _shuffle(builder, a, b, picks))


@_intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = values[0]
        while half := lanes.type.count // 2:
            halves = (_shuffle(builder, lanes, lanes, range(at, at + half)) for at in (0, half))
            lanes = builder.fadd(*halves)
        return builder.extract_element(lanes, _INDEX(0))

    return types.float32(x), generate


@_intrinsic
def join(_: Any, real: Any, imaginary: Any) -> Any:
    """Complex lanes from their parts."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffle(builder, values[0], values[1], range(2 * LANES))

    return _COMPLEX(real, imaginary), generate


@_intrinsic
def parts(_: Any, z: Any) -> Any:
    """The real and the imaginary part of complex lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (both,) = values
        halves = [_shuffle(builder, both, both, range(at, at + LANES)) for at in (0, LANES)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(_REAL, 2)(z), generate
