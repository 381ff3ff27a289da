"""The gradients of segment reduce and segment softmax. Each writes every entry's row once.

Work: entries * width, and four times that for softmax. Depth: the longest piece, twice for softmax.
"""

from functools import cache
from typing import Any

from .launch import Call, compile_kernel
from .memory import constant_tile, dense, label_tile, pointer, tiled
from .tiles import if_same
from .tiling import tiling


@cache
def spread_kernel(dtype: str, width: int, reduce: str) -> Any:
    """Give each entry its row of `x`: over the degree for a mean, or where `y` says that it won."""
    parts, averages, selects = (
        tiling(dtype, width, 1, 2).parts,
        reduce == "mean",
        reduce in ("max", "min"),
    )

    def spread(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        rows, row_offsets = pointer(call.rows, "int32"), pointer(call.row_offsets, "int32")
        upstream = tiled(dense(call.x, dtype, width, width), 1, 2)
        winners = tiled(dense(call.y, dtype, width, width), 1, 2)
        out = tiled(dense(call.out, dtype, width, width), 1, 2)

        for piece in range(first_piece, last_piece):
            row = rows[piece]
            for part in range(parts):
                own = upstream[row, part]
                if averages:
                    own = own / (row_offsets[row + 1] - row_offsets[row])
                if selects:
                    winner = winners[row, part]
                    for entry in range(starts[piece], ends[piece]):
                        out[entry, part] = if_same(winner, label_tile(out, entry), own, 0.0)
                else:
                    for entry in range(starts[piece], ends[piece]):
                        out[entry, part] = own

    return compile_kernel(spread, dtype, width, reduce)


@cache
def softmax_gradient_kernel(dtype: str, width: int, finishes_parts: bool) -> Any:
    """out = y (x - sum(y x)), for weights `y` and their gradients `x`.

    A part of a cut row leaves only its sum. When those are merged into `statistics`, a second
    launch `finishes_parts`.
    """
    parts = tiling(dtype, width, 1, 2).parts

    def softmax_gradient(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        rows = pointer(call.rows, "int32")
        upstream = tiled(dense(call.x, dtype, width, width), 1, 2)
        weights = tiled(dense(call.y, dtype, width, width), 1, 2)
        out = tiled(dense(call.out, dtype, width, width), 1, 2)
        partials = tiled(dense(call.partials, dtype, width, width), 1, 2)
        totals = tiled(dense(call.statistics, dtype, width, width), 1, 2)

        for piece in range(first_piece, last_piece):
            start, end = starts[piece], ends[piece]
            for part in range(parts):
                if finishes_parts:
                    mean = totals[rows[piece], part]
                else:
                    mean = constant_tile(out, 0.0)
                    for entry in range(start, end):
                        mean = mean + weights[entry, part] * upstream[entry, part]
                    if piece < call.slots:
                        partials[piece, part] = mean
                        continue
                for entry in range(start, end):
                    out[entry, part] = weights[entry, part] * (upstream[entry, part] - mean)

    return compile_kernel(softmax_gradient, dtype, width, finishes_parts)
