"""A vector of eight float32 lanes for Numba kernels. LLVM lowers it to whatever the processor has.

Numba vectorises long loops by itself, but not the short ones over topics and factors. Positions are flat
offsets into a C-contiguous array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import do_boundscheck, get_or_insert_function, pack_array
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from poi_assets.kernels.arrays import Floats
from poi_assets.kernels.compiling import inline, unordered

LANES = 8
LINE = 16
"""The float32 values in a cache line."""
AHEAD = 12
"""How many rows before its turn a row is asked from memory."""

trailing_zeros: Any = numbers.trailing_zeros  # its Python signature is not the one that kernels call

_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


class Vector(types.Type):
    """The Numba type of eight float32 lanes."""


vector = Vector("float32x8")
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def padded_zeros(height: int, width: int) -> Floats:
    """Rows of zeros, widened to a whole number of vectors. The first begins on a cache line."""
    width = -(-width // LANES) * LANES
    room = np.zeros(height * width + LINE, np.float32)
    return room[-room.ctypes.data // room.itemsize % LINE :][: height * width].reshape(height, width)


def padded(rows: np.ndarray) -> Floats:
    """The rows, filled with zeros up to a whole number of vectors."""
    filled = padded_zeros(*rows.shape)
    filled[:, : rows.shape[1]] = rows
    return filled


def _operation(result: Any, *casts: Any, reach: int = 0) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of a function from an IR builder and arguments. An array arrives as its address.

    `reach` is how many values it touches from its position, which NUMBA_BOUNDSCHECK then checks.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def typed(_: Any, *given: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
                values = []
                for i, (kind, cast) in enumerate(zip(signature.args[0], casts, strict=True)):
                    value = builder.extract_value(packed[0], i)
                    if cast is types.Array:
                        array = context.make_array(kind)(context, builder, value)
                        values.append(array.data)
                    else:
                        values.append(context.cast(builder, value, kind, cast))
                if reach and context.enable_boundscheck:
                    for end in (values[1], builder.add(values[1], values[1].type(reach - 1))):
                        do_boundscheck(context, builder, end, array.nitems)
                return emit(builder, *values)

            return result(types.StarArgTuple.from_types(given)), generate

        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typed)

    return define


def _call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(get_or_insert_function(builder.module, signature, name), arguments, **flags)


def _shuffle(builder: Any, left: Any, right: Any, order: Any) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(order))(list(order)))


def _spread(builder: Any, value: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * lanes)


def _address(builder: Any, array: Any, at: Any, kind: Any = _FLOATS) -> Any:
    return builder.bitcast(builder.gep(array, [at]), kind.as_pointer())


def _read(builder: Any, array: Any, at: Any, kind: Any = _FLOATS) -> Any:
    return builder.load(_address(builder, array, at, kind), align=4, typ=kind)


def _scrambled(builder: Any, bits: Any) -> Any:
    """The 32-bit finaliser of MurmurHash3."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        bits = builder.mul(builder.xor(bits, builder.lshr(bits, _WORDS(shift))), _WORDS(factor))
    return bits


@_operation(vector, types.Array, types.intp, reach=LANES)
def load(builder: Any, array: Any, at: Any) -> Any:
    return _read(builder, array, at)


@_operation(types.none, types.Array, types.intp, vector, reach=LANES)
def store(builder: Any, array: Any, at: Any, value: Any) -> None:
    builder.store(value, _address(builder, array, at), align=4)


@_operation(vector, types.Array, types.intp, reach=LANES)
def non_negative(builder: Any, array: Any, at: Any) -> Any:
    """1 for each of eight int32 values that is not negative, else 0."""
    signs = builder.icmp_signed(">=", _read(builder, array, at, _WORDS), _WORDS(0))
    return builder.uitofp(signs, _FLOATS)


@_operation(types.none, types.Array, types.intp)
def prefetch(builder: Any, array: Any, at: Any) -> None:
    """Start reading a position into the cache."""
    options = map(ir.IntType(32), (0, 3, 1))  # for reading, into every level, as data
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), _address(builder, array, at, ir.IntType(8)), *options)


@inline
def prefetch_row(rows: np.ndarray, i: int) -> None:
    """Start reading one row of a matrix into the cache."""
    for first in range(0, rows.shape[1], LINE):
        prefetch(rows, i * rows.shape[1] + first)


@unordered
def dot(left: Floats, right: Floats) -> np.float32:
    """Numba vectorises this as well as the operations here do."""
    product = np.float32(0)
    for i in range(len(left)):
        product += left[i] * right[i]
    return product


@_operation(types.UniTuple(vector, LANES), types.Array, types.Array, types.intp)
def columns(builder: Any, array: Any, starts: Any, shift: Any) -> Any:
    """Eight vectors, where lane i of vector j is the array's value at starts[i] + shift + j."""
    long, half = ir.IntType(64), ir.VectorType(ir.FloatType(), LANES // 2)
    rows = [builder.add(_read(builder, starts, long(i), long), shift) for i in range(LANES)]
    result = ir.ArrayType(_FLOATS, LANES)(None)
    for first in (0, 4):
        halves = [_read(builder, array, builder.add(row, long(first)), half) for row in rows]
        a, b, c, d = (_shuffle(builder, halves[i], halves[i + 4], range(LANES)) for i in range(4))
        for j in (0, 2):
            order = [j, j + 8, j + 1, j + 9, j + 4, j + 12, j + 5, j + 13]
            ab, cd = _shuffle(builder, a, b, order), _shuffle(builder, c, d, order)
            for i in (0, 2):
                column = _shuffle(builder, ab, cd, [i, i + 1, i + 8, i + 9, i + 4, i + 5, i + 12, i + 13])
                result = builder.insert_value(result, column, first + j + i // 2)
    return result


@_operation(vector, types.float32)
def splat(builder: Any, value: Any) -> Any:
    return _spread(builder, value)


@_operation(types.float32, vector)
def total(builder: Any, value: Any) -> Any:
    for step in (4, 2, 1):
        value = builder.fadd(value, _shuffle(builder, value, value, [i ^ step for i in range(LANES)]))
    return builder.extract_element(value, ir.IntType(32)(0))


@_operation(types.float32, vector)
def greatest(builder: Any, value: Any) -> Any:
    return _call(builder, "llvm.vector.reduce.fmax.v8f32", ir.FloatType(), value, fastmath=["nnan"])


@_operation(vector, vector)
def sqrt(builder: Any, value: Any) -> Any:
    return _call(builder, "llvm.sqrt.v8f32", _FLOATS, value)


@_operation(vector, vector, vector)
def maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@_operation(vector, vector, vector)
def minimum(builder: Any, left: Any, right: Any) -> Any:
    """The right one where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


@_operation(vector, vector)
def rounded(builder: Any, value: Any) -> Any:
    return _call(builder, "llvm.rint.v8f32", _FLOATS, value)


@_operation(vector, types.Array, types.intp, vector, reach=LANES * LANES)
def count_below(builder: Any, array: Any, at: Any, limit: Any) -> Any:
    """In each lane, how many of eight consecutive vectors are less than the limit."""
    count = _WORDS(0)
    for j in range(LANES):
        value = _read(builder, array, builder.add(at, at.type(j * LANES)))
        count = builder.sub(count, builder.sext(builder.fcmp_ordered("<", value, limit), _WORDS))
    return builder.sitofp(count, _FLOATS)


@_operation(types.int64, types.Array, types.intp, types.float32, reach=64)
def at_least(builder: Any, array: Any, at: Any, floor: Any) -> Any:
    """A bit for each of 64 consecutive values, set where it is at least the floor."""
    values = _read(builder, array, at, ir.VectorType(floor.type, 64))
    return builder.bitcast(builder.fcmp_ordered(">=", values, _spread(builder, floor, 64)), ir.IntType(64))


def _log2(builder: Any, value: Any) -> Any:
    floats, words = value.type, ir.VectorType(ir.IntType(32), value.type.count)
    bits = builder.bitcast(value, words)
    exponent = builder.ashr(builder.sub(bits, words(0x3F3504F3)), words(23))  # leaves √½ ≤ mantissa < √2
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, words(23))), floats)
    x = builder.fsub(mantissa, floats(1.0))
    fit = np.polynomial.Chebyshev.interpolate(lambda x: np.log2(1 + x) / x, 7, [0.5**0.5 - 1, 2**0.5 - 1])
    *lower, result = (floats(float(c)) for c in fit.convert(kind=np.polynomial.Polynomial).coef)
    for term in [*reversed(lower), builder.sitofp(exponent, floats)]:
        result = _call(builder, f"llvm.fmuladd.v{floats.count}f32", floats, result, x, term)
    return result


@_operation(vector, vector)
def log2(builder: Any, value: Any) -> Any:
    """The logarithm to within 4e-7 and rounding. At 0 it is finite, so that 0·log 0 is 0."""
    return _log2(builder, value)


@_operation(types.UniTuple(vector, 2), vector, vector)
def log2_of_two(builder: Any, left: Any, right: Any) -> Any:
    """Each step of a logarithm waits for the one before, so two at once take little longer than one."""
    logs = _log2(builder, _shuffle(builder, left, right, range(2 * LANES)))
    halves = (_shuffle(builder, logs, logs, range(first, first + LANES)) for first in (0, LANES))
    return pack_array(builder, list(halves))


@_operation(vector, types.Array, types.uint32)
def uniform(builder: Any, keys: Any, counter: Any) -> Any:
    """A random number in (0, 1) for each of eight uint32 keys. It depends on the key and counter alone."""
    salt = _scrambled(builder, _spread(builder, counter))
    bits = _scrambled(builder, builder.add(_read(builder, keys, ir.IntType(64)(0), _WORDS), salt))
    odd = builder.or_(builder.lshr(bits, _WORDS(8)), _WORDS(1))
    return builder.fmul(builder.sitofp(odd, _FLOATS), _FLOATS(2.0**-24))


def _arithmetic(instruction: str, *symbols: Any) -> None:
    def typer(left: Any, right: Any) -> Any:
        return vector if left == right == vector else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values, flags=["contract"])

    for symbol in symbols:
        type_callable(symbol)(lambda context: typer)
        lower_builtin(symbol, vector, vector)(generate)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub, operator.isub)
_arithmetic("fmul", operator.mul)
_arithmetic("fdiv", operator.truediv)
