"""A Numba type for a run of floats that live in vector registers and are computed together.

Numba vectorises a loop only when its sums go through memory, and has no vector `exp` or `tanh`.
With this type a kernel's formula is written once, as for one number and for either precision, and
LLVM picks the machine's vector instructions.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    register_model,
    type_callable,
)

from svmopt.base.compiling import inner_njit
from svmopt.base.errors import SvmoptError

if config.DISABLE_JIT:
    raise SvmoptError(
        "NUMBA_DISABLE_JIT is set, but Gaussian and other kernels are written in vector "
        "instructions, which exist only in compiled code; unset it"
    )

WIDEST = 128  # eight AVX-512 registers: enough independent sums to keep the multipliers busy
# The features that Numba compiles for, which need not be this processor's. They are in the key of
# its cache, so cached code has the widths for which Python makes its arrays.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_AVX512 = "+avx512f" in _FEATURES
# Lanes by the float's bits. Without AVX-512, 64 of them spill to memory, at up to 4 times the cost.
_WIDTHS = {32: WIDEST, 64: 64} if _AVX512 else {32: 32, 64: 16}

Lanes = Any  # in annotations


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype = dtype
        self.vector = ir.VectorType(
            ir.DoubleType() if dtype.bitwidth == 64 else ir.FloatType(), _WIDTHS[dtype.bitwidth]
        )


register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _binary(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Make `function` work lane by lane. A plain number is copied to every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, index = signature.return_type, ir.IntType(32)

        def spread(value: Any, kind: Any) -> Any:
            if kind == lanes:
                return value
            number = context.cast(builder, value, kind, lanes.dtype)
            first = builder.insert_element(lanes.vector(ir.Undefined), number, index(0))
            return builder.shuffle_vector(
                first, first, ir.VectorType(index, lanes.vector.count)(None)
            )

        return emit(builder, *map(spread, args, signature.args))

    @type_callable(function)
    def result(_: Any) -> Any:
        return lambda a, b: next((x for x in (a, b) if isinstance(x, _LanesType)), None)

    for pair in [(_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)]:
        lower_builtin(function, *pair)(generate)


_FUSE = ("contract",)  # a·b + c may round once; sums are never reordered
_binary(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_binary(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_binary(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_binary(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_binary(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_binary(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))


def _copysign(builder: Any, a: Any, b: Any) -> Any:
    name = f"llvm.copysign.v{a.type.count}{a.type.element.intrinsic_name}"
    signature = ir.FunctionType(a.type, [a.type] * 2)
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [a, b])


_binary(math.copysign, _copysign)


@overload(abs, jit_options={"forceinline": True})
def _compiled_abs(x):  # type: ignore[no-untyped-def]
    return (lambda x: math.copysign(x, 1.0)) if isinstance(x, _LanesType) else None


def lanes_for(array: Any) -> int:
    """Return `width_of`, outside compiled code."""
    return _WIDTHS[8 * array.itemsize]


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Return the opaque pointer to array[start]."""
    array, start = signature.args[:2]
    data = context.make_array(array)(context, builder, args[0]).data
    # llvmlite skips a plain cast from Numba's typed pointer. LLVM folds this pair of casts away.
    data = builder.inttoptr(builder.ptrtoint(data, ir.IntType(64)), ir.PointerType())
    offset = context.cast(builder, args[1], start, types.intp)
    return builder.gep(data, [offset], source_etype=context.get_data_type(array.dtype))


@intrinsic
def width_of(_: Any, array: Any) -> Any:
    """Return the number of lanes at the array's precision, as a constant of the compiled code."""

    def generate(context: Any, *_: Any) -> Any:
        return context.get_constant(types.intp, _WIDTHS[array.dtype.bitwidth])

    return types.intp(array), generate


@intrinsic
def is_double(_: Any, array: Any) -> Any:
    """Say whether the array holds float64, as a constant of the compiled code."""

    def generate(context: Any, *_: Any) -> Any:
        return context.get_constant(types.boolean, array.dtype.bitwidth == 64)

    return types.boolean(array), generate


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """Read array[start : start + width_of(array)]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.load(address, align=4, typ=signature.return_type.vector)

    return _LanesType(array.dtype)(array, start), generate


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """Write array[start : start + width_of(array)]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, start, value), generate


@intrinsic
def _low_bits_to_exponent(_: Any, lanes: Any) -> Any:
    integers = ir.VectorType(ir.IntType(lanes.dtype.bitwidth), lanes.vector.count)
    shift = integers([np.finfo(lanes.dtype.name).nmant] * integers.count)

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.bitcast(builder.shl(builder.bitcast(args[0], integers), shift), lanes.vector)

    return lanes(lanes), generate


_LN2_HIGH = 355 / 512  # so few bits that k·_LN2_HIGH is exact
_LN2_LOW = -2.121944400546905827679e-4
_TAYLOR_DEGREE = {"float64": 13, "float32": 7}  # the next terms are 4e-18 and 5e-9


def _reduced(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return 2ᵏ, r and (eʳ − 1)/r, where x = k·ln 2 + r ≤ 0 and |r| ≤ ½ ln 2."""
    raise NotImplementedError("it exists only in compiled code")


@overload(_reduced, jit_options={"forceinline": True})
def _compiled_reduced(x):  # type: ignore[no-untyped-def]
    kind = np.finfo(x.dtype.name)
    bias = kind.maxexp - 1
    rounder = 1.5 * 2.0**kind.nmant + bias  # adding it leaves a whole k + bias in the low bits
    top, *taylor = (1 / math.factorial(k) for k in range(_TAYLOR_DEGREE[x.dtype.name], 0, -1))
    second, rest = taylor[0], tuple(taylor[1:])

    def evaluate(x):  # type: ignore[no-untyped-def]
        x = max(x, -bias * math.log(2))  # here the bits of 2ᵏ are those of 0
        rounded = x * (1 / math.log(2)) + rounder
        k = rounded - rounder
        r = x - k * _LN2_HIGH - k * _LN2_LOW
        series = r * top + second
        for coefficient in rest:
            series = series * r + coefficient
        return _low_bits_to_exponent(rounded), r, series

    return evaluate


@inner_njit(forceinline=True)
def exp(x: Lanes) -> Lanes:
    """Return eˣ for x ≤ 0, to one unit in the last place."""
    scale, r, series = _reduced(x)
    return (series * r + 1.0) * scale


@inner_njit(forceinline=True)
def tanh(x: Lanes) -> Lanes:
    """Return tanh x from m = exp(−2|x|) − 1, which is summed so that a small x keeps its digits."""
    scale, r, series = _reduced(abs(x) * -2.0)
    m = (series * r) * scale + (scale - 1.0)
    return math.copysign(m / (m + 2.0), x)
