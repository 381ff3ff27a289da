"""Dot products of tiles, several at a time so that they share the shuffles that sum their lanes."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .memory import Dense, Emit, primitive
from .tiles import FUSABLE, Builder, Value, lane_numbers, splat

_BLOCK = 4  # lanes between which a shuffle is cheap on every machine


@primitive
def store_dots(
    typing: Any, out: Any, at: Any, own: Any, y: Dense, rows: Any, part: Any, adds: Any
) -> Any:
    """out[at + i] = own . y[rows[i], part], on top of what is there if `adds`."""

    def emit(context: Any, builder: Builder, *arguments: Value) -> None:
        results, first, tile, base, row_tuple, part, adding = arguments
        products = [
            _products(builder, y, tile, base, builder.sext(row, part.type), part)
            for row in cgutils.unpack_tuple(builder, row_tuple)
        ]
        sums = _sum_lanes(builder, products)
        target = builder.bitcast(builder.gep(results, [first]), sums.type.as_pointer())
        sums = builder.select(adding, builder.fadd(sums, builder.load(target, align=1)), sums)
        builder.store(sums, target, align=1)

    result: tuple[Any, Emit] = types.void, emit
    return result


@primitive
def add_head_sums(typing: Any, out: Any, at: Any, x: Dense, tile: Any, part: Any) -> Any:
    """out[at + head] += the sum of that head's values in `tile`, which is a part of a row of x."""

    def emit(context: Any, builder: Builder, *arguments: Value) -> None:
        results, at, _, tile, part = arguments
        heads = _by_head(builder, x, cgutils.unpack_tuple(builder, tile), part)
        first = builder.add(at, x.locate(builder, part)[0])
        step = 1 if len(heads) % _BLOCK else _BLOCK
        for head in range(0, len(heads), step):
            sums = _sum_lanes(builder, heads[head : head + step])
            place = builder.gep(results, [builder.add(first, at.type(head))])
            target = builder.bitcast(place, sums.type.as_pointer())
            builder.store(builder.fadd(sums, builder.load(target, align=1)), target, align=1)

    result: tuple[Any, Emit] = types.void, emit
    return result


def _products(builder: Builder, y: Dense, own: Value, *where: Value) -> Value:
    """One vector whose lanes sum to the dot product."""
    terms = [
        builder.fmul(builder.extract_value(own, i), builder.load(pointer, align=1), flags=FUSABLE)
        for i, pointer in enumerate(y.pointers(builder, *where))
    ]
    return _by_head(builder, y, terms, where[-1])[0]


def _by_head(builder: Builder, y: Dense, vectors: list[Value], part: Value) -> list[Value]:
    """For each head of a tile the sum of its vectors, counting no overlapped value twice."""
    shape = y.tiling
    positions = ir.VectorType(cgutils.int32_t, shape.lanes)
    covered = builder.trunc(y.locate(builder, part)[2], cgutils.int32_t)
    heads: list[list[Value]] = [[] for _ in range(shape.group)]
    for term, (head, offset, repeated) in zip(vectors, shape.vectors, strict=True):
        most_covered = shape.passes * shape.span - shape.head_width
        if repeated or offset < most_covered:
            lanes = [offset + lane if lane >= repeated else -1 for lane in range(shape.lanes)]
            is_new = builder.icmp_signed(
                ">=", lane_numbers(lanes), splat(builder, positions, covered)
            )
            term = builder.select(is_new, term, term.type(None))
        heads[head].append(term)
    return [reduce(lambda a, b: builder.fadd(a, b, flags=FUSABLE), terms) for terms in heads]


def _sum_lanes(builder: Builder, vectors: list[Value]) -> Value:
    """A vector with one lane for each of 1 or 4 vectors, holding the sum of its lanes."""

    def add_picks(a: Value, b: Value, first: list[int], second: list[int]) -> Value:
        picks = (builder.shuffle_vector(a, b, lane_numbers(lanes)) for lanes in (first, second))
        return builder.fadd(*picks)

    def fold(vector: Value, lanes: int) -> Value:
        while (count := vector.type.count) > lanes:
            vector = add_picks(vector, vector, [*range(count // 2)], [*range(count // 2, count)])
        return vector

    def pair(a: Value, b: Value) -> Value:
        count = a.type.count
        if count == 1 or (count == 2 and len(vectors) == 2):
            return builder.shuffle_vector(a, b, lane_numbers(range(2 * count)))
        block = min(count, _BLOCK)
        evens = [
            side + start + lane
            for start in range(0, count, block)
            for side in (0, count)
            for lane in range(0, block, 2)
        ]
        return add_picks(a, b, evens, [lane + 1 for lane in evens])

    wanted = len(vectors)
    vectors = [fold(vector, 2 * _BLOCK) for vector in vectors]
    while len(vectors) > 1:
        vectors = [pair(a, b) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
    return fold(vectors[0], wanted)
