"""Teach Numba a tile: a few SIMD vectors held in registers, with arithmetic on them.

LLVM's own vectoriser keeps a row's accumulators in memory. With tiles a kernel reads as plain
Python, `total = total + weight * x[column, part]`, and compiles to one instruction a vector.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .tiling import Tiling

# llvmlite has no annotations.
Builder = Any
Value = Any
FUSABLE = ("contract",)  # the only liberty taken with IEEE arithmetic: a * b + c rounds once


class Tile(types.Type):  # type: ignore[misc]
    def __init__(self, tiling: Tiling) -> None:
        self.tiling, self.item = tiling, getattr(types, tiling.dtype)
        super().__init__(f"Tile({tiling})")

    @property
    def vector(self) -> Value:
        item = ir.FloatType() if self.item == types.float32 else ir.DoubleType()
        return ir.VectorType(item, self.tiling.lanes)


@register_model(Tile)
class _TileModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, tile: Tile) -> None:
        super().__init__(manager, tile, ir.ArrayType(tile.vector, len(tile.tiling.vectors)))


def splat(builder: Builder, vector: Value, scalar: Value) -> Value:
    first = builder.insert_element(vector(ir.Undefined), scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, lane_numbers([0] * vector.count))


def lane_numbers(numbers: Sequence[int]) -> Value:
    return ir.VectorType(cgutils.int32_t, len(numbers))(list(numbers))


def _constant(like: Value, number: float) -> Value:
    return like.type([number] * like.type.count)


def elementwise(
    function: Callable[..., Any],
) -> Callable[[Callable[..., Value]], Callable[..., Any]]:
    """Define `function` on tiles and numbers from what it does to single vectors."""

    def define(emit: Callable[..., Value]) -> Callable[..., Any]:
        def typer(first: Any, second: Any = None, third: Any = None, fourth: Any = None) -> Any:
            return first if isinstance(first, Tile) else None

        def lower(context: Any, builder: Builder, signature: Any, arguments: Any) -> Value:
            tile = signature.return_type
            count = len(tile.tiling.vectors)
            operands = [
                cgutils.unpack_tuple(builder, value, count)
                if isinstance(kind, Tile)
                else [splat(builder, tile.vector, context.cast(builder, value, kind, tile.item))]
                * count
                for kind, value in zip(signature.args, arguments, strict=True)
            ]
            return cgutils.pack_array(
                builder, [emit(builder, *each) for each in zip(*operands, strict=True)]
            )

        type_callable(function)(lambda context: typer)
        lower_builtin(function, Tile, types.VarArg(types.Any))(lower)
        return function

    return define


def on_tiles(emit: Callable[..., Value]) -> Callable[..., Any]:
    """Turn the emitter of one vector's code into a function that kernels call on tiles."""
    return elementwise(emit)(emit)


elementwise(operator.add)(lambda builder, a, b: builder.fadd(a, b, flags=FUSABLE))
elementwise(operator.sub)(lambda builder, a, b: builder.fsub(a, b))
elementwise(operator.mul)(lambda builder, a, b: builder.fmul(a, b, flags=FUSABLE))
elementwise(operator.truediv)(lambda builder, a, b: builder.fdiv(a, b))


def _extreme(comparison: str) -> Callable[..., Value]:
    def emit(builder: Builder, kept: Value, new: Value) -> Value:
        """NaN wins from either side: a comparison keeps an old one, and the select a new one."""
        winner = builder.select(builder.fcmp_ordered(comparison, new, kept), new, kept)
        return builder.select(builder.fcmp_ordered("ord", new, new), winner, new)

    return emit


maximum, minimum = on_tiles(_extreme(">")), on_tiles(_extreme("<"))


@on_tiles
def larger(builder: Builder, kept: Value, new: Value) -> Value:
    """A maximum that passes over a NaN, and so is one instruction."""
    return builder.select(builder.fcmp_ordered(">", new, kept), new, kept)


@on_tiles
def leaky_relu(builder: Builder, x: Value, slope: Value) -> Value:
    return builder.select(builder.fcmp_ordered(">", x, _constant(x, 0)), x, builder.fmul(x, slope))


@on_tiles
def leaky_slope(builder: Builder, x: Value, slope: Value) -> Value:
    """The derivative of `leaky_relu`."""
    return builder.select(builder.fcmp_ordered(">", x, _constant(x, 0)), _constant(x, 1), slope)


def _displacing(comparison: str) -> Callable[..., Value]:
    def emit(builder: Builder, new: Value, kept: Value, then: Value, otherwise: Value) -> Value:
        """Only a better value displaces the kept one. The first NaN beats everything."""
        is_better = builder.fcmp_unordered(comparison, new, kept)
        wins = builder.and_(is_better, builder.fcmp_ordered("ord", kept, kept))
        return builder.select(wins, then, otherwise)

    return emit


if_above, if_below = on_tiles(_displacing(">")), on_tiles(_displacing("<"))


@on_tiles
def if_same(builder: Builder, a: Value, b: Value, then: Value, otherwise: Value) -> Value:
    """Compares bits, so the lanes may hold integers."""
    bits = ir.IntType(32 if isinstance(a.type.element, ir.FloatType) else 64)
    a, b = (builder.bitcast(each, ir.VectorType(bits, each.type.count)) for each in (a, b))
    return builder.select(builder.icmp_signed("==", a, b), then, otherwise)


@on_tiles
def exp(builder: Builder, x: Value) -> Value:
    """exp(x) for x <= 0, within 2 ulp, as 2**n * exp(r). A subnormal result is flushed to 0."""
    info: Any = np.finfo(np.float32 if isinstance(x.type.element, ir.FloatType) else np.float64)

    def multiply_add(a: Value, b: Value, c: Value) -> Value:
        return builder.fadd(builder.fmul(a, b, flags=FUSABLE), c, flags=FUSABLE)

    # Adding 1.5 * 2**mantissa rounds to an integer, left in the low bits with the exponent's bias.
    shifter = _constant(x, 1.5 * 2.0**info.nmant + info.maxexp - 1)
    shifted = multiply_add(x, _constant(x, 1 / math.log(2)), shifter)
    n, r = builder.fsub(shifted, shifter), x
    for ln2_part in (0.693359375, -2.1219444005469057e-4):  # the first times n is exact
        r = multiply_add(n, _constant(x, -ln2_part), r)
    degree = 7 if info.bits == 32 else 13
    series = _constant(x, 1 / math.factorial(degree))
    for power in reversed(range(degree)):
        series = multiply_add(series, r, _constant(x, 1 / math.factorial(power)))
    bits = builder.bitcast(shifted, ir.VectorType(ir.IntType(info.bits), x.type.count))
    two_to_n = builder.bitcast(builder.shl(bits, _constant(bits, info.nmant)), x.type)
    vanishes = builder.fcmp_ordered("<", x, _constant(x, math.log(info.tiny)))
    return builder.select(vanishes, _constant(x, 0), builder.fmul(series, two_to_n))
