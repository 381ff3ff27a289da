"""Reduce each piece's messages into its row, or into its partial result if the row is cut.

This one traversal is SpMM (the message is a weighted row of x), segment reduce and each level of a
merge tree (the message is the entry's own row), and the second half of GAT (a weight per head).
A tile of the row stays in registers along the whole piece and is written once, while the rows
that later entries name are prefetched.

Work: 2 * entries * width. Depth: the longest piece.
"""

import operator
from functools import cache
from typing import Any

from ..problem import IDENTITY, Problem
from .launch import Call, compile_kernel
from .memory import (
    constant_tile,
    dense,
    head_weights,
    is_streamable,
    pointer,
    prefetch,
    primitive,
    tiled,
    write,
)
from .tiles import Tile, maximum, minimum
from .tiling import tiling


@primitive
def combine(typing: Any, reduce: Any, a: Tile, b: Tile) -> Any:
    function = {"max": maximum, "min": minimum}.get(reduce.literal_value, operator.add)

    def emit(context: Any, builder: Any, _: Any, *tiles: Any) -> Any:
        return context.get_function(function, a(a, b))(builder, tiles)

    return a, emit


@cache
def aggregate_kernel(
    problem: Problem, pitch: int, level: int, stride: int = 1, in_line: bool = False
) -> Any:
    """`pitch` is the output's full width, of which the problem may be a slice.

    `level` is the cache to prefetch into. `stride` is the distance between a piece's entries: 1, or
    the height of an ELL slice. With `in_line`, each piece starts where the last one ended, and its
    weights lie as its columns do. On short rows, the loads that this saves are a tenth of the time.
    """
    _, width, dtype, reduce, weighted, heads = problem
    gathers, shape, identity = problem.gathers, tiling(dtype, width, heads), IDENTITY[reduce]
    parts, averages, adds = shape.parts, reduce == "mean", reduce in ("sum", "mean")
    unrolls = len(shape.vectors) <= 4  # too few accumulators to hide the latency of an addition
    can_stream = is_streamable(shape, pitch)

    def aggregate(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        rows, origins = pointer(call.rows, "int32"), pointer(call.origins, "int32")
        row_offsets, columns = pointer(call.row_offsets, "int32"), pointer(call.columns, "int32")
        weights = pointer(call.weights, dtype)
        x = tiled(dense(call.x, dtype, width, width), heads, 1)
        out = tiled(dense(call.out, dtype, width, pitch), heads, 1)
        partials = tiled(dense(call.partials, dtype, width, width), heads, 1)
        slots, streams, ahead = call.slots, call.streams, call.ahead * stride
        if gathers and ends[last_piece - 1] + ahead > call.entries:
            ahead = 0

        def message(entry: int, shift: int, part: int) -> Any:
            prefetch(x, columns[entry + ahead] if gathers else entry + ahead, part, level)
            tile = x[columns[entry] if gathers else entry, part]
            return tile * head_weights(x, weights, entry + shift, part) if weighted else tile

        end = starts[first_piece]
        for piece in range(first_piece, last_piece):
            start, end, row = end if in_line else starts[piece], ends[piece], rows[piece]
            shift = 0 if in_line else origins[piece] - start
            for part in range(parts):
                total, entry = constant_tile(x, 0.0 if adds else identity), start + 0
                if unrolls:
                    while entry + 3 * stride < end:
                        four = constant_tile(x, identity)
                        for step in range(4):
                            four = combine(
                                reduce, four, message(entry + step * stride, shift, part)
                            )
                        total, entry = combine(reduce, total, four), entry + 4 * stride
                for _ in range(3 if unrolls else end - start):
                    if entry >= end:
                        break
                    total, entry = (
                        combine(reduce, total, message(entry, shift, part)),
                        entry + stride,
                    )
                if piece < slots:
                    partials[piece, part] = total
                    continue
                if averages:
                    length = end - start if in_line else row_offsets[row + 1] - row_offsets[row]
                    total = total / max(1, length)
                elif not adds and start == end:
                    total = constant_tile(x, 0.0)
                write(out, row, part, total, can_stream and streams)

    return compile_kernel(aggregate, gathers, *problem[1:], pitch, level, stride, in_line)
