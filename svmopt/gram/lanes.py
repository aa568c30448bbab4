"""A Numba type for WIDTH floats that live in vector registers and are computed together.

Numba vectorises a loop only when its sums go through memory, and has no vector `exp`. With this
type a kernel's formula is written once, as for one number, and LLVM picks the machine's vector
instructions.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 64  # eight AVX-512 registers: enough independent sums to keep the multipliers busy
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)

Lanes = Any  # in annotations


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _spread(builder: Any, value: Any) -> Any:
    """Copy a single float to every lane."""
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(_FLOATS(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _unary(emit: Callable[..., Any]) -> Any:
    def define(_: Any, a: Any) -> Any:
        return _lanes(a), lambda _, builder, __, args: emit(builder, _spread(builder, args[0]))

    return intrinsic(define)


def _binary(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Make `function` work lane by lane, on lanes and floats."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return emit(builder, *(_spread(builder, value) for value in args))

    lanewise = intrinsic(lambda _, a, b: (_lanes(a, b), generate))
    overload(function)(lambda a, b: (lambda a, b: lanewise(a, b)) if _lanes in (a, b) else None)


_FUSE = ("contract",)  # a·b + c may round once; sums are never reordered
_binary(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_binary(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_binary(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_binary(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))

fill = _unary(lambda builder, a: a)
_low_bits_to_exponent = _unary(
    lambda builder, a: builder.bitcast(
        builder.shl(builder.bitcast(a, _INTEGERS), _INTEGERS([52] * WIDTH)), _FLOATS
    )
)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(cgutils.gep(builder, data, offset), _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """Read array[start : start + WIDTH]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return _lanes(array, start), generate


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """Write array[start : start + WIDTH]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(array, start, value), generate


_LN2_HIGH = 0.693147180369123816490  # ends in zero bits, so that k·_LN2_HIGH is exact
_LN2_LOW = 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to a whole k, with k + 1023 in the low bits
_TAYLOR = tuple(1 / math.factorial(k) for k in range(13, -1, -1))  # next term: 4e-18


@njit(forceinline=True)
def exp(x: Lanes) -> Lanes:
    """Return eˣ for x ≤ 0 as 2ᵏ·eʳ with |r| ≤ ½ ln 2, to one unit in the last place."""
    x = max(x, -1023 * math.log(2))  # here the bits of 2ᵏ are those of 0
    rounded = x * (1 / math.log(2)) + _ROUNDER
    k = rounded - _ROUNDER
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    series = fill(0.0)
    for coefficient in _TAYLOR:
        series = series * r + coefficient
    return series * _low_bits_to_exponent(rounded)
