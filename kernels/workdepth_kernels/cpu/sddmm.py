"""SDDMM: the dot product of x[row] with y[column] for each entry of each piece.

The row's tile stays in registers, and four entries at a time share the shuffles that sum lanes.
Pieces are independent, so a cut row needs no merge.

Work: 2 * entries * width. Depth: the longest piece.
"""

from functools import cache
from typing import Any

from .dots import store_dots
from .launch import Call, compile_kernel
from .memory import dense, pointer, prefetch
from .tiling import tiling


@cache
def sddmm_kernel(dtype: str, width: int, pitch: int) -> Any:
    """`pitch` is x's full width. In a slice y is a copy, and all but the first `call.adds`."""
    parts, is_only_part = (
        tiling(dtype, width).parts,
        tiling(dtype, width).parts == 1 and width == pitch,
    )

    def sddmm(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        rows, origins = pointer(call.rows, "int32"), pointer(call.origins, "int32")
        columns, out = pointer(call.columns, "int32"), pointer(call.out, dtype)
        x, y = dense(call.x, dtype, width, pitch), dense(call.y, dtype, width, width)
        is_reordered, entries, lead = call.rows != 0, call.entries, call.ahead

        for piece in range(first_piece, last_piece):
            start, end = starts[piece] + 0, ends[piece] + 0
            row = rows[piece] + 0 if is_reordered else piece
            shift = origins[piece] - start
            ahead = lead if end + lead <= entries else 0
            for part in range(parts if start < end else 0):
                if is_reordered and ahead:
                    prefetch(x, rows[min(piece + 4, last_piece - 1)], part)
                own, entry = x[row, part], start
                adds = False if is_only_part else call.adds + part > 0
                while entry + 3 < end:
                    if ahead:
                        for later in range(entry + ahead, entry + ahead + 4):
                            prefetch(y, columns[later], part)
                    four = (
                        columns[entry],
                        columns[entry + 1],
                        columns[entry + 2],
                        columns[entry + 3],
                    )
                    store_dots(out, entry + shift, own, y, four, part, adds)
                    entry += 4
                while entry < end:
                    if ahead:
                        prefetch(y, columns[entry + ahead], part)
                    store_dots(out, entry + shift, own, y, (columns[entry],), part, adds)
                    entry += 1

    return compile_kernel(sddmm, dtype, width, pitch)
