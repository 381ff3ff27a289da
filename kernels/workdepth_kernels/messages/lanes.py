"""Each operation of a formula on one of the CPU's vectors, as LLVM instructions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from ..cpu import tiles
from ..cpu.tiles import FUSABLE, Builder, Value
from .formula import COMPARISONS

_INSTRUCTIONS = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_INTRINSICS = ("sqrt", "fabs", "floor", "ceil", "copysign")


def emit(builder: Builder, operation: str, *values: Value) -> Value:
    x = values[0]
    if operation in _INSTRUCTIONS:
        return getattr(builder, _INSTRUCTIONS[operation])(*values, flags=FUSABLE)
    if operation in COMPARISONS:
        return builder.uitofp(builder.fcmp_ordered(COMPARISONS[operation], *values), x.type)
    if operation in _INTRINSICS:
        return _call(builder, f"llvm.{operation}.v{x.type.count}f{_limits(x).bits}", *values)
    if operation in _WRITTEN_OUT:
        return _WRITTEN_OUT[operation](builder, *values)
    return _lane_by_lane(builder, operation, *values)


def _limits(x: Value) -> Any:
    return np.finfo(np.float32 if isinstance(x.type.element, ir.FloatType) else np.float64)


def _like(x: Value, number: float) -> Value:
    return x.type([number] * x.type.count)


def _call(builder: Builder, name: str, *values: Value) -> Value:
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _lane_by_lane(builder: Builder, operation: str, *values: Value) -> Value:
    """Through the C library."""
    result = values[0]
    name = operation + ("f" if _limits(result).bits == 32 else "")
    for lane in map(cgutils.int32_t, range(result.type.count)):
        scalar = _call(builder, name, *(builder.extract_element(each, lane) for each in values))
        result = builder.insert_element(result, scalar, lane)
    return result


def _series(builder: Builder, x: Value, coefficients: list[float]) -> Value:
    """Horner's rule, from the constant term up."""
    total = _like(x, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = emit(builder, "add", emit(builder, "multiply", total, x), _like(x, coefficient))
    return total


def _where(builder: Builder, condition: Value, yes: Value, no: Value) -> Value:
    return builder.select(builder.fcmp_unordered("!=", condition, _like(condition, 0)), yes, no)


def _exp(builder: Builder, x: Value) -> Value:
    """The tiles' 2**n overflows a little before the result does, so there take e * exp(x - 1)."""
    top = math.log(_limits(x).max)
    is_high, cap = builder.fcmp_ordered(">", x, _like(x, top - 1)), _like(x, top + 1)
    x = builder.select(builder.fcmp_ordered(">", x, cap), cap, x)
    power = tiles.exp(builder, builder.select(is_high, builder.fsub(x, _like(x, 1)), x))
    return builder.select(is_high, builder.fmul(power, _like(x, math.e)), power)


def _expm1(builder: Builder, x: Value, exp: Callable[..., Value] = _exp) -> Value:
    """Near 0, where the subtraction would cancel, by Taylor's series."""
    terms = range(1, 8 if _limits(x).bits == 32 else 14)
    near = builder.fmul(x, _series(builder, x, [1 / math.factorial(k) for k in terms]))
    is_near = builder.fcmp_ordered("<", emit(builder, "fabs", x), _like(x, 0.35))
    return builder.select(is_near, near, builder.fsub(exp(builder, x), _like(x, 1)))


def _tanh(builder: Builder, x: Value) -> Value:
    """|tanh(x)| = -m / (m + 2), with m = exp(-2|x|) - 1."""
    m = _expm1(builder, builder.fmul(emit(builder, "fabs", x), _like(x, -2)), tiles.exp)
    return emit(builder, "copysign", builder.fdiv(m, builder.fadd(m, _like(x, 2))), x)


_WRITTEN_OUT: dict[str, Callable[..., Value]] = {
    "maximum": tiles.maximum,
    "minimum": tiles.minimum,
    "where": _where,
    "exp": _exp,
    "expm1": _expm1,
    "tanh": _tanh,
}
