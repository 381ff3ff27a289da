"""Softmax within each piece: of given values, or of GAT's scores, which are then aggregated.

Three passes while the piece is in cache: its maximum, the exponentials and their sum, the
division. For GAT the weights go to a thread's scratch, which holds one task's entries times the
heads, and the aggregate kernel reads them there at once.

A piece of a cut row is normalised as if it were whole, and leaves its maximum and sum in
`statistics`. From those, `rescale` scales it by its share of the whole row.

Work: about 20 * entries * heads. Depth: three times the longest piece.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from .launch import Call, compile_kernel, invoke
from .memory import constant_tile, dense, pointer, prefetch, tiled
from .tiles import exp, larger, leaky_relu, maximum
from .tiling import tiling

_AHEAD = 32  # entries, for the sources' scores


@cache
def softmax_kernel(dtype: str, width: int, attends: bool) -> Any:
    parts = tiling(dtype, width, 1, 4).parts
    row_bytes = width * np.dtype(dtype).itemsize
    lowest = float(np.finfo(dtype).min)  # finite, so that -inf minus the maximum is never NaN

    def softmax(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        rows, columns = pointer(call.rows, "int32"), pointer(call.columns, "int32")
        statistics = tiled(dense(call.statistics, dtype, width, width), 1, 4)
        slots = call.slots
        if attends:
            call.weights = call.scratch - starts[first_piece] * row_bytes
            scores = weights = tiled(dense(call.weights, dtype, width, width), 1, 4)
            score_dst = tiled(dense(call.y, dtype, width, width), 1, 4)
            score_src = tiled(dense(call.z, dtype, width, width), 1, 4)
            slope = call.slope
            ahead = _AHEAD if ends[last_piece - 1] + _AHEAD <= call.entries else 0
        else:
            scores = tiled(dense(call.x, dtype, width, width), 1, 4)
            weights = tiled(dense(call.out, dtype, width, width), 1, 4)

        for piece in range(first_piece, last_piece):
            start, end = starts[piece], ends[piece]
            for part in range(parts):
                peak = constant_tile(scores, lowest)
                if attends:
                    own = score_dst[rows[piece], part]
                    for entry in range(start, end):
                        prefetch(score_src, columns[entry + ahead], part, 1)
                        score = leaky_relu(own + score_src[columns[entry], part], slope)
                        scores[entry, part] = score
                        peak = larger(peak, score)
                else:
                    for entry in range(start, end):
                        peak = larger(peak, scores[entry, part])
                total = constant_tile(scores, 0.0)
                for entry in range(start, end):
                    if not attends:
                        prefetch(scores, entry + end - start, part, 1)
                    weight = exp(scores[entry, part] - peak)
                    weights[entry, part] = weight
                    total = total + weight
                if piece < slots:
                    statistics[2 * piece, part], statistics[2 * piece + 1, part] = peak, total
                # The largest score adds 1, so a smaller total means that all were -inf.
                scale = constant_tile(scores, 1.0) / maximum(total, 1.0)
                for entry in range(start, end):
                    weights[entry, part] = weights[entry, part] * scale
        if attends:
            invoke(call.inner_kernel, call, first_piece, last_piece)

    return compile_kernel(softmax, dtype, width, attends)


@cache
def shares_kernel(dtype: str, heads: int) -> Any:
    """Here a piece is a cut row's run of slots. Turn each slot's sum into its share of the row."""

    def shares(call: Call, first_row: int, last_row: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        statistics = pointer(call.statistics, dtype)
        for row in range(first_row, last_row):
            for head in range(heads):
                peaks = range(2 * starts[row] * heads + head, 2 * ends[row] * heads, 2 * heads)
                peak, total = -math.inf, 0.0
                for at in peaks:
                    peak = max(peak, statistics[at])
                for at in peaks:
                    statistics[at + heads] *= math.exp(statistics[at] - peak)
                    total += statistics[at + heads]
                for at in peaks:
                    statistics[at + heads] /= 1.0 if total < 1 else total

    return compile_kernel(shares, dtype, heads)


@cache
def rescale_kernel(dtype: str, heads: int, head_width: int) -> Any:
    """Scale the rows `starts[slot]:ends[slot]` of `out` by each head's share."""

    def rescale(call: Call, first_slot: int, last_slot: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        statistics, out = pointer(call.statistics, dtype), pointer(call.out, dtype)
        for slot in range(first_slot, last_slot):
            for row in range(starts[slot], ends[slot]):
                for head in range(heads):
                    share = statistics[(2 * slot + 1) * heads + head]
                    for value in range(head_width):
                        out[(row * heads + head) * head_width + value] *= share

    return compile_kernel(rescale, dtype, heads, head_width)
