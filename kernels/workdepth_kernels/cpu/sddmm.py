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

_PIECES_AHEAD = 4


@cache
def sddmm_kernel(dtype: str, width: int, pitch: int, level: int) -> Any:
    """`pitch` is x's full width. In a slice y is a copy, and all but the first `call.adds`."""
    parts = tiling(dtype, width).parts
    is_only_part = parts == 1 and width == pitch

    def sddmm(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        rows, origins = pointer(call.rows, "int32"), pointer(call.origins, "int32")
        columns, out = pointer(call.columns, "int32"), pointer(call.out, dtype)
        x, y = dense(call.x, dtype, width, pitch), dense(call.y, dtype, width, width)
        ahead = call.ahead if ends[last_piece - 1] + call.ahead <= call.entries else 0

        for piece in range(first_piece, last_piece):
            start, end = starts[piece], ends[piece]
            shift = origins[piece] - start
            for part in range(parts if start < end else 0):
                prefetch(x, rows[min(piece + _PIECES_AHEAD, last_piece - 1)], part, level)
                own, entry = x[rows[piece], part], start + 0
                adds = False if is_only_part else call.adds + part > 0
                while entry + 3 < end:
                    for step in range(4):
                        prefetch(y, columns[entry + step + ahead], part, level)
                    four = (
                        columns[entry],
                        columns[entry + 1],
                        columns[entry + 2],
                        columns[entry + 3],
                    )
                    store_dots(out, entry + shift, own, y, four, part, adds)
                    entry += 4
                for _ in range(3):
                    if entry >= end:
                        break
                    prefetch(y, columns[entry + ahead], part, level)
                    store_dots(out, entry + shift, own, y, (columns[entry],), part, adds)
                    entry += 1

    return compile_kernel(sddmm, dtype, width, pitch, level)
