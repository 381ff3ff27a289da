"""Teach Numba a block: the four values of each of 16 hits or segments, as one tile.

A row alone would fill a quarter of a wide vector. LLVM splits a block into the host's own vectors.
"""

from functools import reduce
from typing import Any

from numba.core import cgutils

from workdepth_kernels.cpu.memory import Dense, Emit, primitive
from workdepth_kernels.cpu.tiles import FUSABLE, Builder, Tile, Value, exp, lane_numbers, on_tiles
from workdepth_kernels.cpu.tiling import Tiling

from .network import FEATURES, HIDDEN

ROWS = 16
BLOCK = ROWS * HIDDEN
_LARGEST_EXPONENT = 80.0  # below where the tiles' exp overflows


def _tile(lanes: int) -> Tile:
    return Tile(Tiling("float32", 1, lanes, lanes, 1, 1, lanes))


def _shuffled(builder: Builder, vector: Value, lanes: Any) -> Value:
    return builder.shuffle_vector(vector, vector, lane_numbers(lanes))


def _row(builder: Builder, table: Dense, base: Value, index: Value) -> Value:
    return builder.load(table.pointers(builder, base, index, index.type(0))[0], align=1)


def _in_every_row(builder: Builder, row: Value) -> Value:
    return _shuffled(builder, row, [*range(HIDDEN)] * ROWS)


@primitive
def runs(typing: Any, address: Any, length: Any) -> tuple[Any, Emit]:
    """The floats at an address, in runs of `length`. `x[k, 0]` is run k, as a tile."""
    kind = Dense(_tile(length.literal_value), length.literal_value)
    return kind, lambda context, builder, at, _: builder.inttoptr(at, context.get_value_type(kind))


@primitive
def repeated(typing: Any, row: Tile) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Builder, tile: Value) -> Value:
        return cgutils.pack_array(builder, [_in_every_row(builder, builder.extract_value(tile, 0))])

    return _tile(BLOCK), emit


@primitive
def gather(typing: Any, table: Dense, indices: Any, block: Any) -> tuple[Any, Emit]:
    """The rows of `table` that one block of `indices` names."""

    def emit(context: Any, builder: Builder, base: Value, names: Value, at: Value) -> Value:
        first = builder.gep(names, [builder.mul(at, at.type(ROWS))])
        wanted = (builder.load(builder.gep(first, [at.type(k)])) for k in range(ROWS))
        parts = [_row(builder, table, base, builder.zext(each, at.type)) for each in wanted]
        while len(parts) > 1:
            both = lane_numbers(range(2 * parts[0].type.count))
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [builder.shuffle_vector(*pair, both) for pair in pairs]
        return cgutils.pack_array(builder, parts)

    return _tile(BLOCK), emit


@primitive
def project(typing: Any, maps: Dense, which: Any, hidden: Tile, x: Tile) -> tuple[Any, Emit]:
    """[hidden, x, 1] @ maps[which], for each row."""

    def emit(context: Any, builder: Builder, base: Value, number: Value, *tiles: Value) -> Value:
        first = builder.mul(number, number.type(FEATURES + 1))

        def weights(k: int) -> Value:
            at = builder.add(first, number.type(k))
            return _in_every_row(builder, _row(builder, maps, base, at))

        def add_term(total: Value, k: int) -> Value:
            lanes = [lane - lane % HIDDEN + k % HIDDEN for lane in range(BLOCK)]
            feature = _shuffled(builder, builder.extract_value(tiles[k // HIDDEN], 0), lanes)
            term = builder.fmul(feature, weights(k), flags=FUSABLE)
            return builder.fadd(total, term, flags=FUSABLE)

        return cgutils.pack_array(builder, [reduce(add_term, range(FEATURES), weights(FEATURES))])

    return _tile(BLOCK), emit


@primitive
def row_sums(typing: Any, block: Tile) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Builder, tile: Value) -> Value:
        sums = builder.extract_value(tile, 0)
        while (count := sums.type.count) > ROWS:
            sums = builder.fadd(*(_shuffled(builder, sums, range(k, count, 2)) for k in (0, 1)))
        return cgutils.pack_array(builder, [sums])

    return _tile(ROWS), emit


def _logistic(builder: Builder, x: Value, steepness: float, height: float) -> Value:
    """height / (1 + exp(-steepness x)). A NaN passes through."""
    rate, cap, one, top = (
        x.type([number] * x.type.count) for number in (-steepness, _LARGEST_EXPONENT, 1, height)
    )
    power = builder.fmul(x, rate)
    power = builder.select(builder.fcmp_ordered(">", power, cap), cap, power)
    return builder.fdiv(top, builder.fadd(one, exp(builder, power)))


@on_tiles
def sigmoid(builder: Builder, x: Value) -> Value:
    return _logistic(builder, x, 1, 1)


@on_tiles
def tanh(builder: Builder, x: Value) -> Value:
    """Within 3e-7 absolutely, which is all that the next layer's sum can use."""
    return builder.fsub(_logistic(builder, x, 2, 2), x.type([1] * x.type.count))
