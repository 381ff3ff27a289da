"""The five operations. Each checks its operands, finds the graph's kernel and calls it.

Dense operands are NumPy, CuPy or torch arrays, and the result is of the same kind, on the same
device and stream. An empty row gives 0, NaN propagates, and per-entry arrays are in the order in
which the caller stored the entries. `schedule` names one of `SCHEDULES` or gives a whole `Config`;
by default the cost model chooses, never one with atomics, and "tune" times its best few.
On torch tensors, all five are differentiable.
"""

from typing import Any

from .checks import check
from .devices import Array, is_torch
from .dispatch import Schedule, run
from .problem import REDUCTIONS
from .shortcut import again
from .torch_guards import require_no_gradient


def spmm(
    a: Any,
    x: Array,
    reduce: str = "sum",
    values: Array | None = None,
    out: Array | None = None,
    *,
    schedule: Schedule = None,
) -> Array:
    """out[i] = reduce over the stored j of a[i, j] * x[j].

    a: (rows, cols), x: (cols, ...), out: (rows, ...). `values`, one per stored entry, replace a's
    own for this call. `mean` divides by the number of stored entries.
    """
    require_reduction(reduce)
    if (result := again(a, ("spmm", reduce, schedule), out, x, values)) is not None:
        return result
    return _apply("spmm", a, (x, values), reduce, out, schedule)


def sddmm(
    a: Any, x: Array, y: Array, out: Array | None = None, *, schedule: Schedule = None
) -> Array:
    """out[e] = x[i] . y[j] for each stored entry e = (i, j). a's values are not used.

    a: (rows, cols), x: (rows, width), y: (cols, width), out: (nnz,).
    """
    if (result := again(a, ("sddmm", "sum", schedule), out, x, y)) is not None:
        return result
    return _apply("sddmm", a, (x, y), "sum", out, schedule)


def gat(
    a: Any,
    h: Array,
    score_dst: Array,
    score_src: Array,
    negative_slope: float = 0.2,
    out: Array | None = None,
    *,
    schedule: Schedule = None,
) -> Array:
    """out[i] = sum over the stored j of softmax_j(leaky_relu(dst[i] + src[j])) * h[j], per head.

    a: (rows, cols), h: (cols, heads, k), score_dst: (rows, heads), score_src: (cols, heads),
    out: (rows, heads, k). a's values are not used, and no self-loops are added.
    """
    operands = h, score_dst, score_src, negative_slope
    if (result := again(a, ("gat", "sum", schedule), out, *operands)) is not None:
        return result
    require_no_gradient("negative_slope", negative_slope)
    if not isinstance(negative_slope, float) and not hasattr(negative_slope, "__float__"):
        raise TypeError(f"negative_slope: expected a number, got {negative_slope!r}")
    return _apply("gat", a, operands[:3], "sum", out, schedule, float(negative_slope))


def segment_reduce(
    values: Array,
    offsets: Any,
    reduce: str = "sum",
    out: Array | None = None,
    *,
    schedule: Schedule = None,
) -> Array:
    """out[i] = reduce over values[offsets[i]:offsets[i + 1]].

    values: (n, ...), out: (segments, ...). `offsets` rise from 0 to n. They may be prepared, or be
    a sparse matrix, whose rows are then the segments of its stored entries.
    """
    require_reduction(reduce)
    return _over_segments("segment", values, offsets, reduce, out, schedule)


def segment_softmax(
    values: Array, offsets: Any, out: Array | None = None, *, schedule: Schedule = None
) -> Array:
    """out[s] = softmax of values[s] along the first axis, for each segment s.

    values and out: (n, ...). `offsets` are as in `segment_reduce`. A segment that is all -inf
    gives zeros.
    """
    return _over_segments("softmax", values, offsets, "sum", out, schedule)


def _over_segments(
    op: str, values: Array, offsets: Any, reduce: str, out: Array | None, schedule: Schedule
) -> Array:
    if (result := again(offsets, (op, reduce, schedule), out, values)) is not None:
        return result
    return _apply(op, offsets, (values,), reduce, out, schedule)


def _apply(
    op: str,
    a: Any,
    operands: tuple[Array, ...],
    reduce: str,
    out: Array | None,
    schedule: Schedule,
    *numbers: float,
) -> Array:
    if is_torch(operands[0]):
        import workdepth_kernels.autograd as autograd  # the quickest form of a repeated import

        return autograd.apply(op, a, operands, reduce, out, schedule, numbers)
    return run(check(op, a, operands, reduce), schedule, out, numbers)


def require_reduction(reduce: str) -> None:
    if reduce not in REDUCTIONS:
        raise ValueError(f"reduce: expected one of {', '.join(REDUCTIONS)}, got {reduce!r}")
