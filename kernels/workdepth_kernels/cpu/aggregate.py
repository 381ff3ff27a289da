"""Reduce each piece's messages into its row, or into its partial result if the row is cut.

This one traversal is SpMM (the message is a weighted row of x), segment reduce and each level of a
merge tree (the message is the entry's own row), and the second half of GAT (a weight per head).
A tile of the row stays in registers along the whole piece and is written once, while the rows
that later entries name are prefetched.

Work: 2 * entries * width. Depth: the longest piece.
"""

import math
import operator
from functools import cache
from typing import Any

from .launch import Call, compile_kernel
from .memory import constant_tile, dense, head_weights, pointer, prefetch, primitive, stream, tiled
from .tiles import Tile, maximum, minimum
from .tiling import tiling

IDENTITY = {"sum": 0.0, "max": -math.inf, "min": math.inf}


@primitive
def combine(typing: Any, reduce: Any, a: Tile, b: Tile) -> Any:
    function = {"sum": operator.add, "max": maximum, "min": minimum}[reduce.literal_value]
    return a, lambda context, builder, _, *tiles: context.get_function(function, a(a, b))(
        builder, tiles
    )


@cache
def aggregate_kernel(
    dtype: str,
    width: int,
    pitch: int,
    heads: int,
    reduce: str,
    gathers: bool,
    weighted: bool,
    stride: int,
) -> Any:
    """`pitch` is the output's full width, of which this may be a slice.

    `stride` is the distance between a piece's entries: 1, or the height of an ELL slice.
    """
    shape = tiling(dtype, width, heads)
    parts, identity = shape.parts, IDENTITY[reduce]
    unrolls = len(shape.vectors) <= 4  # too few accumulators to hide the latency of an addition
    can_stream = shape.head_width % shape.lanes == pitch % shape.lanes == 0

    def aggregate(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        rows, origins = pointer(call.rows, "int32"), pointer(call.origins, "int32")
        row_offsets, columns = pointer(call.row_offsets, "int32"), pointer(call.columns, "int32")
        weights = pointer(call.weights, dtype)
        x = tiled(dense(call.x, dtype, width, width), heads, 1)
        out = tiled(dense(call.out, dtype, width, pitch), heads, 1)
        partials = tiled(dense(call.partials, dtype, width, width), heads, 1)
        is_reordered, slots, entries = call.rows != 0, call.slots, call.entries
        averages, streams, lead = call.averages, call.streams, call.ahead * stride
        weights_at_origins = call.weights_at_origins

        def message(entry: int, shift: int, ahead: int, part: int) -> Any:
            if gathers:
                if ahead:
                    prefetch(x, columns[entry + ahead], part)
                tile = x[columns[entry], part]
            else:
                if ahead:
                    prefetch(x, entry + ahead, part)
                tile = x[entry, part]
            if weighted:
                tile = tile * head_weights(x, weights, entry + shift, part)
            return tile

        for piece in range(first_piece, last_piece):
            start, end = starts[piece] + 0, ends[piece] + 0
            row = rows[piece] + 0 if is_reordered else piece
            shift = origins[piece] - start if weights_at_origins else 0
            ahead = lead if end + lead <= entries else 0
            for part in range(parts):
                total, entry = constant_tile(x, identity), start
                if unrolls:
                    while entry + 3 * stride < end:
                        a = message(entry, shift, ahead, part)
                        a = combine(reduce, a, message(entry + stride, shift, ahead, part))
                        b = message(entry + 2 * stride, shift, ahead, part)
                        b = combine(reduce, b, message(entry + 3 * stride, shift, ahead, part))
                        total = combine(reduce, total, combine(reduce, a, b))
                        entry += 4 * stride
                while entry < end:
                    total = combine(reduce, total, message(entry, shift, ahead, part))
                    entry += stride
                if piece < slots:
                    partials[piece, part] = total
                    continue
                if start == end:
                    total = constant_tile(x, 0.0)
                elif averages:
                    total = total / (row_offsets[row + 1] - row_offsets[row])
                if can_stream and streams:
                    stream(out, row, part, total)
                else:
                    out[row, part] = total

    return compile_kernel(aggregate, dtype, width, pitch, heads, reduce, gathers, weighted, stride)
