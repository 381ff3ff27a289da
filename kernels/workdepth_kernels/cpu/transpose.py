"""Copy between row-major and column-major on all threads, in blocks that stay in cache."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .launch import Call, Stage, compile_kernel, stage
from .memory import pointer

_BLOCK = 16
_VALUES_PER_TASK = 1 << 15


def copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    is_plain = source.ndim == 2 and source.dtype == target.dtype and source.itemsize >= 4
    if (
        is_plain
        and source.size > _VALUES_PER_TASK
        and source.flags.aligned
        and target.flags.aligned
    ):
        if source.flags.c_contiguous and target.flags.f_contiguous:
            return _transposer(source.dtype.name, *source.shape)(target, source)
        if source.flags.f_contiguous and target.flags.c_contiguous:
            return _transposer(source.dtype.name, *source.T.shape)(target, source)
    with np.errstate(over="ignore"):  # a sum past half precision's range rounds to infinity
        target[...] = source
    return None


@lru_cache(maxsize=64)
def _transposer(dtype: str, rows: int, cols: int) -> Stage:
    """Tasks are runs of the longer side."""
    long, short = max(rows, cols), min(rows, cols)
    step = _BLOCK * -(-_VALUES_PER_TASK // (short * _BLOCK))
    return stage(_kernel(dtype, rows >= cols), np.r_[0:long:step, long], entries=long, width=short)


@cache
def _kernel(dtype: str, is_tall: bool) -> Any:
    def transpose(call: Call, first: int, last: int) -> None:
        source, target = pointer(call.x, dtype), pointer(call.out, dtype)
        long, short = call.entries, call.width
        for block in range(first, last, _BLOCK):
            for j in range(short):
                for i in range(block, min(block + _BLOCK, last)):
                    if is_tall:
                        target[j * long + i] = source[i * short + j]
                    else:
                        target[i * short + j] = source[j * long + i]

    return compile_kernel(transpose, dtype, is_tall)
