"""A layer's two dense products on the CPU, where one side has a row for each vertex: X W and Gᵀ X.

General libraries pack their operands, which for a matrix this narrow takes as long as multiplying.
Here four rows of the result stay in registers, and both operands are read where they lie.

Work: 2 * rows * inner * width. Depth: the inner width for X W, and a task's rows for Gᵀ X.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from .cpu.device import aligned_empty
from .cpu.launch import Call, compile_kernel, stage
from .cpu.memory import constant_tile, dense, pointer, prefetch, tiled
from .cpu.tiling import tiling

Matrix = NDArray[Any]  # row-major, of one type
_HELD = 4
_TASKS = 32  # fixed, so that a sum has the same bits on any number of threads
_BLOCK = 32  # rows of Gᵀ X's operands, which stay in the first cache while each tile is summed
_AHEAD = 16  # rows
_NEAR_BYTES = 1 << 16  # of a square W that stays in a near cache


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _four_rows(a: Any, at: Any, step: int, b: Any, first: int, last: int, part: int) -> Any:
    """For each of four places in `a`, the sum over t of a[place + t * step] * b[t]."""
    s0 = s1 = s2 = s3 = constant_tile(b, 0)
    for t in range(first, last):
        row, shift = b[t, part], t * step
        s0, s1 = s0 + row * a[at[0] + shift], s1 + row * a[at[1] + shift]
        s2, s3 = s2 + row * a[at[2] + shift], s3 + row * a[at[3] + shift]
    return s0, s1, s2, s3


@cache
def _product_kernel(dtype: str, inner: int, width: int) -> Any:
    parts, inner_parts = tiling(dtype, width, 1, _HELD).parts, tiling(dtype, inner).parts

    def product(call: Call, first: int, last: int) -> None:
        x, x_rows = pointer(call.x, dtype), dense(call.x, dtype, inner, inner)
        w = tiled(dense(call.y, dtype, width, width), 1, _HELD)
        added = tiled(dense(call.z, dtype, width, width), 1, _HELD)
        out, step = tiled(dense(call.out, dtype, width, width), 1, _HELD), call.adds
        for i0 in range(first, last, 4):
            i1, i2, i3 = min(i0 + 1, last - 1), min(i0 + 2, last - 1), min(i0 + 3, last - 1)
            for i in range(i0 + _AHEAD, i0 + _AHEAD + 4):
                for part in range(inner_parts):
                    prefetch(x_rows, i, part, 1)
                for part in range(parts):
                    prefetch(out, i, part, 1)
                    prefetch(added, i * step, part, 1)
            at = i0 * inner, i1 * inner, i2 * inner, i3 * inner
            for part in range(parts):
                s0, s1, s2, s3 = _four_rows(x, at, 1, w, 0, inner, part)
                out[i0, part] = s0 + added[i0 * step, part]
                out[i1, part] = s1 + added[i1 * step, part]
                out[i2, part] = s2 + added[i2 * step, part]
                out[i3, part] = s3 + added[i3 * step, part]

    return compile_kernel(product, dtype, inner, width)


@cache
def _outer_kernel(dtype: str, height: int, width: int) -> Any:
    parts, g_parts = tiling(dtype, width, 1, _HELD).parts, tiling(dtype, height).parts
    share = -(-4 * _BLOCK // height)

    def outer_sum(call: Call, first: int, last: int) -> None:
        g, g_rows = pointer(call.x, dtype), dense(call.x, dtype, height, height)
        x = tiled(dense(call.y, dtype, width, width), 1, _HELD)
        sums = tiled(dense(call.out, dtype, width, width), 1, _HELD)
        base, top = first // call.chunk * height, height - 1
        for start in range(first, last, _BLOCK):
            end = min(start + _BLOCK, last)
            for f0 in range(0, height, 4):
                for i in range(end + f0 // 4 * share, end + min(_BLOCK, (f0 // 4 + 1) * share)):
                    for part in range(g_parts):
                        prefetch(g_rows, i, part, 2)
                    for part in range(parts):
                        prefetch(x, i, part, 2)
                f1, f2, f3 = min(f0 + 1, top), min(f0 + 2, top), min(f0 + 3, top)
                for part in range(parts):
                    s0, s1, s2, s3 = _four_rows(g, (f0, f1, f2, f3), height, x, start, end, part)
                    # All are read before any is written, since the last row may be repeated.
                    s0, s1 = s0 + sums[base + f0, part], s1 + sums[base + f1, part]
                    s2, s3 = s2 + sums[base + f2, part], s3 + sums[base + f3, part]
                    sums[base + f0, part], sums[base + f1, part] = s0, s1
                    sums[base + f2, part], sums[base + f3, part] = s2, s3

    return compile_kernel(outer_sum, dtype, height, width)


def is_narrow(shape: tuple[int, ...], item_bytes: int) -> bool:
    """Whether a W of this shape is for these kernels. With a wider one, a library is as fast."""
    return min(shape) > 0 and max(shape) ** 2 * item_bytes <= _NEAR_BYTES


def suits(dtype: str, width: int) -> bool:
    """Whether a row of the result divides into tiles that do not overlap."""
    tiles = tiling(dtype, width, 1, _HELD)
    return tiles.passes * tiles.span == width


def product(out: Matrix, x: Matrix, w: Matrix, added: Matrix) -> None:
    """out = x @ w + added, where `added` is one row or has the shape of `out`."""
    kernel = _product_kernel(x.dtype.name, *w.shape)
    stage(kernel, _bounds(len(x)), adds=int(added.ndim == 2))(out, x, w, added)


def outer_sum(g: Matrix, x: Matrix) -> Matrix:
    """g.T @ x."""
    assert suits(x.dtype.name, x.shape[1]), "an overlap would be summed twice"
    bounds, shape = _bounds(len(x)), (g.shape[1], x.shape[1])
    sums = aligned_empty((len(bounds) - 1, *shape), x.dtype)
    sums.fill(0)
    stage(_outer_kernel(x.dtype.name, *shape), bounds, chunk=int(bounds[1]))(sums, g, x)
    total: Matrix = sums.sum(0)
    return total


def _bounds(rows: int) -> NDArray[np.int64]:
    return np.append(np.arange(0, rows, -(-rows // _TASKS)), rows)
