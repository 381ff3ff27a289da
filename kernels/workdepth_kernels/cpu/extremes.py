"""Max and min with their gradients, which pass only through the entry that won each value.

The forward pass keeps, beside each best value so far, the number of the entry that gave it. Only
a better value displaces it, and a cut row's parts merge in order, so a tie goes to the first.

Work: 3 * entries * width for each kernel. Depth: the longest piece.
"""

from functools import cache
from typing import Any

from ..problem import IDENTITY, Problem
from .dots import add_head_sums
from .launch import Call, compile_kernel
from .memory import constant_tile, dense, label_tile, pointer, prefetch, tiled, write
from .tiles import if_above, if_below, if_same
from .tiling import tiling


@cache
def winners_kernel(problem: Problem, level: int, merges: bool = False) -> Any:
    """`out` gets the best values and `z` their entries. A merge reads earlier winners in `y`."""
    _, width, dtype, reduce, weighted, _ = problem
    gathers, is_max, identity = problem.gathers, reduce == "max", IDENTITY[reduce]
    parts = tiling(dtype, width, 1, 2).parts

    def winners(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        rows, origins = pointer(call.rows, "int32"), pointer(call.origins, "int32")
        columns, weights = pointer(call.columns, "int32"), pointer(call.weights, dtype)
        x = tiled(dense(call.x, dtype, width, width), 1, 2)
        earlier = tiled(dense(call.y, dtype, width, width), 1, 2)
        ahead = call.ahead if ends[last_piece - 1] + call.ahead <= call.entries else 0

        for piece in range(first_piece, last_piece):
            start, end, is_part = starts[piece], ends[piece], piece < call.slots
            shift, row = origins[piece] - start, piece if is_part else rows[piece]
            out = tiled(dense(call.partials if is_part else call.out, dtype, width, width), 1, 2)
            won = tiled(dense(call.statistics if is_part else call.z, dtype, width, width), 1, 2)
            for part in range(parts):
                best = constant_tile(x, identity if start < end else 0.0)
                winner = earlier[start, part] if merges else label_tile(x, start + shift)
                for entry in range(start, end):
                    prefetch(x, columns[entry + ahead] if gathers else entry + ahead, part, level)
                    message = x[columns[entry] if gathers else entry, part]
                    if weighted:
                        message = message * weights[entry + shift]
                    label = earlier[entry, part] if merges else label_tile(x, entry + shift)
                    if is_max:
                        winner = if_above(message, best, label, winner)
                        best = if_above(message, best, message, best)
                    else:
                        winner = if_below(message, best, label, winner)
                        best = if_below(message, best, message, best)
                write(out, row, part, best, call.streams and not is_part)
                write(won, row, part, winner, call.streams and not is_part)

    return compile_kernel(winners, gathers, *problem[1:], level, merges)


@cache
def routed_kernel(dtype: str, width: int, weighted: bool, level: int) -> Any:
    """Over the transpose: sum the gradients `x` where the winners `y` are the entry's label `z`."""
    parts = tiling(dtype, width).parts

    def routed(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        rows, origins = pointer(call.rows, "int32"), pointer(call.origins, "int32")
        columns, labels = pointer(call.columns, "int32"), pointer(call.z, "int32")
        upstream, winners = dense(call.x, dtype, width, width), dense(call.y, dtype, width, width)
        weights = pointer(call.weights, dtype)
        ahead = call.ahead if ends[last_piece - 1] + call.ahead <= call.entries else 0

        for piece in range(first_piece, last_piece):
            start, end, is_part = starts[piece], ends[piece], piece < call.slots
            shift, row = origins[piece] - start, piece if is_part else rows[piece]
            out = dense(call.partials if is_part else call.out, dtype, width, width)
            for part in range(parts):
                total = constant_tile(out, 0.0)
                for entry in range(start, end):
                    prefetch(upstream, columns[entry + ahead], part, level)
                    prefetch(winners, columns[entry + ahead], part, level)
                    term = upstream[columns[entry], part]
                    if weighted:
                        term = term * weights[entry + shift]
                    label = label_tile(out, labels[entry + shift])
                    total = if_same(winners[columns[entry], part], label, total + term, total)
                write(out, row, part, total, call.streams and not is_part)

    return compile_kernel(routed, dtype, width, weighted, level)


@cache
def winning_dots_kernel(dtype: str, width: int, level: int) -> Any:
    """SDDMM of the gradients `x` and the features `y`, over the values that each entry won."""
    parts = tiling(dtype, width, 1, 2).parts

    def winning_dots(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        rows, origins = pointer(call.rows, "int32"), pointer(call.origins, "int32")
        columns, out = pointer(call.columns, "int32"), pointer(call.out, dtype)
        upstream = tiled(dense(call.x, dtype, width, width), 1, 2)
        features = tiled(dense(call.y, dtype, width, width), 1, 2)
        winners = tiled(dense(call.z, dtype, width, width), 1, 2)
        ahead = call.ahead if ends[last_piece - 1] + call.ahead <= call.entries else 0

        for piece in range(first_piece, last_piece):
            start, end = starts[piece], ends[piece]
            shift = origins[piece] - start
            for part in range(parts):
                own, winner = upstream[rows[piece], part], winners[rows[piece], part]
                for entry in range(start, end):
                    prefetch(features, columns[entry + ahead], part, level)
                    if part == 0:
                        out[entry + shift] = 0
                    products = own * features[columns[entry], part]
                    won = if_same(winner, label_tile(winners, entry + shift), products, 0.0)
                    add_head_sums(out, entry + shift, features, won, part)

    return compile_kernel(winning_dots, dtype, width, level)
