"""Put per-entry values in another order, on all threads. NumPy would first widen the indices."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..plan import Indices
from .launch import Call, Stage, compile_kernel, stage
from .memory import pointer

_VALUES_PER_TASK = 1 << 14


def permuted(array: NDArray[Any], order: Indices) -> NDArray[Any]:
    if array.size <= _VALUES_PER_TASK:
        return array.take(order, axis=0)
    out = np.empty_like(array)
    _permuter(array.dtype.name, len(array), array.size // len(array))(out, array, order)
    return out


@lru_cache(maxsize=64)
def _permuter(dtype: str, rows: int, width: int) -> Stage:
    return stage(_kernel(dtype, width), np.r_[0 : rows : -(-_VALUES_PER_TASK // width), rows])


@cache
def _kernel(dtype: str, width: int) -> Any:
    def permute(call: Call, first: int, last: int) -> None:
        source, target = pointer(call.x, dtype), pointer(call.out, dtype)
        order = pointer(call.y, "int32")
        for row in range(first, last):
            for i in range(width):
                target[row * width + i] = source[order[row] * width + i]

    return compile_kernel(permute, dtype, width)
