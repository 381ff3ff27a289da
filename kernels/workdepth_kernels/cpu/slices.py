"""Feature slices: when the gathered matrix is too large for the cache, take a few columns a time.

A slice is first copied together. Left in place, its rows would fall on only a few cache sets.
"""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..devices import Array
from ..problem import Problem
from .device import aligned_empty
from .launch import Call, compile_kernel, stage
from .memory import dense, prefetch
from .tiling import tiling

_ROWS_PER_TASK = 4096
_ROWS_AHEAD = 48
_kept = threading.local()

# Runs an operation on one slice, from the slice's columns and its copy of the gathered matrix.
Pass = Callable[..., None]


def sliced(problem: Problem, features: int, rows: int, bind_pass: Callable[[slice], Pass]) -> Pass:
    """Return a function of (gathered, *others) that runs each slice's pass on (copy, *others)."""
    firsts = range(0, problem.width - features + 1, features)  # the last takes what is left over
    parts = [slice(*span) for span in zip(firsts, [*firsts[1:], problem.width], strict=True)]
    bounds, widest = np.r_[0:rows:_ROWS_PER_TASK, rows], problem.width - firsts[-1]
    passes = [
        (
            part,
            stage(_copy_kernel(problem.dtype, part.stop - part.start, problem.width), bounds),
            bind_pass(part),
        )
        for part in parts
    ]

    def run(gathered: Array, *others: Array) -> None:
        together, by_row = _room(rows * widest * problem.item_bytes), gathered.reshape(rows, -1)
        for part, copy, run_pass in passes:
            copy(together, by_row[:, part])
            run_pass(together, *others)

    return run


def _room(size: int) -> Array:
    """This thread's buffer for a slice. A fresh one would take a page fault every 4 kB."""
    if len(getattr(_kept, "buffer", ())) < size:
        _kept.buffer = aligned_empty((size,), np.dtype(np.uint8))
    return _kept.buffer


@cache
def _copy_kernel(dtype: str, width: int, pitch: int) -> Any:
    parts = tiling(dtype, width).parts

    def copy(call: Call, first_row: int, last_row: int) -> None:
        x, out = dense(call.x, dtype, width, pitch), dense(call.out, dtype, width, width)
        for row in range(first_row, last_row):
            for part in range(parts):
                prefetch(x, row + _ROWS_AHEAD, part, 2)
                out[row, part] = x[row, part]

    return compile_kernel(copy, dtype, width, pitch)
