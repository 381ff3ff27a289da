"""GAT for training: the forward pass, and the two halves of the backward one.

`gradients.py` derives them. Both walks put a piece's weights w, and their products w l with the
slope of leaky_relu, in a thread's scratch. They then gather each wide row once, into two sums.
A row's `statistics` are its peak score, its sum of exponentials, and its sum of w l.

Work of a walk: entries * (4 * width + 20 * heads). Depth: three times the longest piece.
"""

import math
from functools import cache
from typing import Any

import numba
import numpy as np

from .dots import add_head_sums
from .launch import Call, compile_kernel
from .memory import constant_tile, dense, head_weights, pointer, prefetch, tiled, write
from .tiles import exp, if_same, larger, leaky_relu, leaky_slope, maximum
from .tiling import tiling

_AHEAD = 32  # entries, for the narrow gathers


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _two_sums(call: Call, x: Any, weights: Any, span: Any, part: int, level: int) -> Any:
    """Over a piece's columns j: the sums of w x[j] and of w l x[j]."""
    (start, end), columns = span, pointer(call.columns, "int32")
    ahead = call.ahead if end + call.ahead <= call.entries else 0
    plain = sloped = constant_tile(x, 0.0)
    for entry in range(start, end):
        prefetch(x, columns[entry + ahead], part, level)
        tile, at = x[columns[entry], part], 2 * (entry - start)
        plain = plain + tile * head_weights(x, weights, at, part)
        sloped = sloped + tile * head_weights(x, weights, at + 1, part)
    return plain, sloped


@cache
def attention_kernel(dtype: str, width: int, heads: int, level: int) -> Any:
    """`weights` gets the sums of w l h[j]. A part is normalised as if it were a whole row, and
    leaves its three results in three blocks of `partials`."""
    parts, head_parts = tiling(dtype, width, heads, 2).parts, tiling(dtype, heads, 1, 4).parts
    row_bytes, lowest = width * np.dtype(dtype).itemsize, float(np.finfo(dtype).min)

    def attention(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        rows, columns = pointer(call.rows, "int32"), pointer(call.columns, "int32")
        h = tiled(dense(call.x, dtype, width, width), heads, 2)
        score_dst = tiled(dense(call.y, dtype, heads, heads), 1, 4)
        score_src = tiled(dense(call.z, dtype, heads, heads), 1, 4)
        held = tiled(dense(call.scratch, dtype, heads, heads), 1, 4)
        weights, slope, block = pointer(call.scratch, dtype), call.slope, call.slots * row_bytes
        ahead = _AHEAD if ends[last_piece - 1] + _AHEAD <= call.entries else 0

        for piece in range(first_piece, last_piece):
            start, end = starts[piece], ends[piece]
            row, places = rows[piece], (call.out, call.weights, call.statistics)
            if piece < call.slots:
                row, places = (
                    piece,
                    (call.partials, call.partials + block, call.partials + 2 * block),
                )
            out = tiled(dense(places[0], dtype, width, width), heads, 2)
            sloped = tiled(dense(places[1], dtype, width, width), heads, 2)
            statistics = tiled(dense(places[2], dtype, heads, heads), 1, 4)
            last, streams = 2 * (end - start), call.streams and piece >= call.slots
            for part in range(head_parts):
                own, peak = score_dst[rows[piece], part], constant_tile(held, lowest)
                for entry in range(start, end):
                    prefetch(score_src, columns[entry + ahead], part, 1)
                    score = own + score_src[columns[entry], part]
                    held[2 * (entry - start), part] = score
                    peak = larger(peak, leaky_relu(score, slope))
                total = sloped_total = constant_tile(held, 0.0)
                for at in range(0, last, 2):
                    score = held[at, part]
                    weight = exp(leaky_relu(score, slope) - peak)
                    steep = weight * leaky_slope(score, slope)
                    held[at, part], held[at + 1, part] = weight, steep
                    total, sloped_total = total + weight, sloped_total + steep
                scale = held[last, part] = constant_tile(held, 1.0) / maximum(total, 1.0)
                statistics[3 * row, part], statistics[3 * row + 1, part] = peak, total
                statistics[3 * row + 2, part] = sloped_total * scale
            for part in range(parts):
                sums = _two_sums(call, h, weights, (start, end), part, level)
                scales = head_weights(h, weights, last, part)
                write(out, row, part, sums[0] * scales, streams)
                write(sloped, row, part, sums[1] * scales, streams)

    return compile_kernel(attention, dtype, width, heads, level)


@cache
def attention_merge_kernel(dtype: str, width: int, heads: int) -> Any:
    """Here a piece is a cut row's run of slots, and each counts by its share of the row's sum."""
    k = width // heads

    def attention_merge(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        out, sloped = pointer(call.out, dtype), pointer(call.weights, dtype)
        statistics, parts = pointer(call.statistics, dtype), pointer(call.partials, dtype)
        block = call.slots * width
        for piece in range(first_piece, last_piece):
            row, slots = pointer(call.rows, "int32")[piece], range(starts[piece], ends[piece])
            for head in range(heads):
                peaks, own = 2 * block + head, row * width + head * k
                peak, total, sloped_total = -math.inf, 0.0, 0.0
                for slot in slots:
                    peak = max(peak, parts[peaks + 3 * heads * slot])
                for slot in slots:
                    at = peaks + 3 * heads * slot
                    parts[at + heads] *= math.exp(parts[at] - peak)
                    total += parts[at + heads]
                for value in range(k):
                    out[own + value] = sloped[own + value] = 0
                for slot in slots:
                    at, first = peaks + 3 * heads * slot, slot * width + head * k
                    share = parts[at + heads] / (1.0 if total < 1 else total)
                    sloped_total += share * parts[at + 2 * heads]
                    for value in range(k):
                        out[own + value] += share * parts[first + value]
                        sloped[own + value] += share * parts[block + first + value]
                at = 3 * heads * row + head
                statistics[at], statistics[at + heads] = peak, total
                statistics[at + 2 * heads] = sloped_total

    return compile_kernel(attention_merge, dtype, width, heads)


@cache
def attention_rows_kernel(dtype: str, width: int, heads: int) -> Any:
    """Write d_dst, and in `partials` a record of all that the walk of the transpose needs to know
    of each row: its score, its peak, 1 over its sum of exponentials, and upstream . out."""
    parts, head_parts = tiling(dtype, width, heads, 2).parts, tiling(dtype, heads, 1, 4).parts

    def attention_rows(call: Call, first_row: int, last_row: int) -> None:
        upstream = tiled(dense(call.x, dtype, width, width), heads, 2)
        out = tiled(dense(call.y, dtype, width, width), heads, 2)
        sloped = tiled(dense(call.z, dtype, width, width), heads, 2)
        score_dst = tiled(dense(call.weights, dtype, heads, heads), 1, 4)
        statistics = tiled(dense(call.statistics, dtype, heads, heads), 1, 4)
        records = tiled(dense(call.partials, dtype, heads, heads), 1, 4)
        d_dst = tiled(dense(call.out, dtype, heads, heads), 1, 4)
        dots, record_items = pointer(call.scratch, dtype), 2 * heads
        summed = tiled(dense(call.scratch, dtype, heads, heads), 1, 4)

        for at in range((last_row - first_row) * record_items):
            dots[at] = 0
        for row in range(first_row, last_row):
            at = (row - first_row) * record_items
            for part in range(parts):
                own = upstream[row, part]
                add_head_sums(dots, at, out, own * out[row, part], part)
                add_head_sums(dots, at + heads, out, own * sloped[row, part], part)
        for row in range(first_row, last_row):
            at = 2 * (row - first_row)
            for part in range(head_parts):
                total, mean = statistics[3 * row + 1, part], summed[at, part]
                change = summed[at + 1, part] - mean * statistics[3 * row + 2, part]
                d_dst[row, part] = if_same(total, 0.0, 0.0, change)
                records[4 * row, part] = score_dst[row, part]
                records[4 * row + 1, part] = statistics[3 * row, part]
                records[4 * row + 2, part] = constant_tile(records, 1.0) / maximum(total, 1.0)
                records[4 * row + 3, part] = mean

    return compile_kernel(attention_rows, dtype, width, heads)


@cache
def attention_columns_kernel(dtype: str, width: int, heads: int, level: int) -> Any:
    """Over the transpose, with the records in `statistics`. `out` gets d_h and `weights` d_src, or
    for a part the two blocks of `partials` do, to be summed."""
    parts, head_parts = tiling(dtype, width, heads, 2).parts, tiling(dtype, heads, 1, 4).parts
    row_bytes, record = width * np.dtype(dtype).itemsize, 4 * heads

    def attention_columns(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        rows, columns = pointer(call.rows, "int32"), pointer(call.columns, "int32")
        upstream = tiled(dense(call.x, dtype, width, width), heads, 2)
        h = tiled(dense(call.y, dtype, width, width), heads, 2)
        score_src = tiled(dense(call.z, dtype, heads, heads), 1, 4)
        records = tiled(dense(call.statistics, dtype, heads, heads), 1, 4)
        whole_records = dense(call.statistics, dtype, record, record)
        held = tiled(dense(call.scratch, dtype, heads, heads), 1, 4)
        weights, slope = pointer(call.scratch, dtype), call.slope
        ahead = _AHEAD if ends[last_piece - 1] + _AHEAD <= call.entries else 0

        for piece in range(first_piece, last_piece):
            start, end = starts[piece], ends[piece]
            row, places = rows[piece], (call.out, call.weights)
            if piece < call.slots:
                row, places = piece, (call.partials, call.partials + call.slots * row_bytes)
            d_h = tiled(dense(places[0], dtype, width, width), heads, 2)
            d_src = tiled(dense(places[1], dtype, heads, heads), 1, 4)
            prefetch(h, rows[piece], 0, level)
            for part in range(head_parts):
                own, drift = score_src[rows[piece], part], constant_tile(held, 0.0)
                for entry in range(start, end):
                    prefetch(whole_records, columns[entry + ahead], 0, 1)
                    i, at = 4 * columns[entry], 2 * (entry - start)
                    score = records[i, part] + own
                    weight = exp(leaky_relu(score, slope) - records[i + 1, part])
                    weight = weight * records[i + 2, part]
                    steep = weight * leaky_slope(score, slope)
                    held[at, part], held[at + 1, part] = weight, steep
                    drift = drift - steep * records[i + 3, part]
                d_src[row, part] = drift
            for part in range(parts):
                sums = _two_sums(call, upstream, weights, (start, end), part, level)
                write(d_h, row, part, sums[0], call.streams and piece >= call.slots)
                if start < end:  # an infinite feature that nothing gathers must not give NaN
                    products = sums[1] * h[rows[piece], part]
                    add_head_sums(pointer(places[1], dtype), row * heads, h, products, part)

    return compile_kernel(attention_columns, dtype, width, heads, level)
