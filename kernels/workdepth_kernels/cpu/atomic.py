"""The edge-parallel schedule, over COO: each tile of entries finds its own runs of equal rows.

The runs go to the aggregate kernel. A row that lies inside the tile is finished there. The first
and last run may belong to a row that other tiles share, and are added to it with atomics, in an
order that varies from call to call.

Work: 2 * entries * width, and an atomic update per tile and value. Depth: a tile, plus the updates
that queue on the longest row.
"""

from functools import cache
from typing import Any

import numpy as np

from .launch import Call, compile_kernel, invoke
from .memory import pointer, replace_if


def scratch_bytes(chunk: int, row_bytes: int) -> int:
    return row_bytes + 4 * (2 * chunk + 2)


@cache
def atomic_kernel(dtype: str, reduce: str) -> Any:
    item_bytes = np.dtype(dtype).itemsize
    adds, sign = reduce in ("sum", "mean"), -1 if reduce == "min" else 1

    def atomic(call: Call, first_tile: int, last_tile: int) -> None:
        entry_rows, row_offsets = (
            pointer(call.entry_rows, "int32"),
            pointer(call.row_offsets, "int32"),
        )
        chunk, width, shared_rows = call.chunk, call.width, call.partials
        shared, private = pointer(shared_rows, dtype), pointer(call.scratch, dtype)
        call.rows = call.scratch + width * item_bytes
        call.starts = call.origins = call.rows + 4 * chunk
        call.ends = call.starts + 4
        rows, bounds = pointer(call.rows, "int32"), pointer(call.starts, "int32")

        for tile in range(first_tile, last_tile):
            start, end = tile * chunk, min((tile + 1) * chunk, call.entries)
            runs, bounds[0] = 0, start
            for entry in range(start, end):  # with no branch to mispredict at each new row
                rows[runs], bounds[runs + 1] = entry_rows[entry], entry + 1
                runs += entry + 1 == end or entry_rows[entry + 1] != entry_rows[entry]
            shares_first = row_offsets[rows[0]] < start
            shares_last = row_offsets[rows[runs - 1] + 1] > end
            call.slots = 0
            invoke(call.inner_kernel, call, shares_first + 0, runs - shares_last)

            for run in range(0, runs, max(runs - 1, 1)):
                if (run == 0 and shares_first) or (run == runs - 1 and shares_last):
                    call.slots, call.partials = runs, call.scratch - run * width * item_bytes
                    invoke(call.inner_kernel, call, run, run + 1)
                    target = row_offsets[rows[run]] // chunk * width
                    for i in range(width):
                        while True:
                            old, new = shared[target + i], private[i]
                            if adds:
                                new += old
                            elif old != old or sign * old >= sign * new:
                                break
                            if replace_if(shared, target + i, old, new):
                                break
        call.partials = shared_rows

    return compile_kernel(atomic, dtype, reduce)
