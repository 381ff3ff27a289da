"""The five operations. Each checks its operands, finds the graph's kernel and calls it.

Dense operands are NumPy, CuPy or torch arrays, and the result is of the same kind, on the same
device and stream. An empty row gives 0, NaN propagates, and per-entry arrays are in the order in
which the caller stored the entries. `schedule` names one of `SCHEDULES` or gives a whole `Config`;
by default the cost model chooses, never one with atomics, and "tune" times its best few.
"""

from math import prod
from typing import Any

from .devices import Array, is_torch
from .dispatch import Schedule, run
from .graph import PreparedGraph
from .operands import Operands, require_no_gradient
from .problem import REDUCTIONS, Problem
from .shortcut import again
from .structures import as_graph, as_segments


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
    _require_reduction(reduce)
    if (result := again(a, ("spmm", reduce, schedule), out, x, values)) is not None:
        return result
    dense = Operands("x", x)
    graph = _graph(a, dense)
    if graph is not a and values is None:
        if is_torch(a):
            require_no_gradient("a", a)
        if dense.device.name == "cpu" and graph.values is not None:
            dense.inputs.append(("a", graph.values))
    tail = tuple(x.shape[1:])
    weighted = values is not None or graph.values is not None
    problem = Problem("spmm", prod(tail), dense.storage, reduce, weighted)
    with dense.device.scope(x):
        features = dense.take("x", x, (graph.cols, *tail))
        if values is not None:
            values = dense.take("values", values, (graph.nnz,), problem.accumulator)
        return run(graph, problem, schedule, dense, out, (graph.rows, *tail), features, values)


def sddmm(
    a: Any, x: Array, y: Array, out: Array | None = None, *, schedule: Schedule = None
) -> Array:
    """out[e] = x[i] . y[j] for each stored entry e = (i, j). a's values are not used.

    a: (rows, cols), x: (rows, width), y: (cols, width), out: (nnz,).
    """
    if (result := again(a, ("sddmm", "sum", schedule), out, x, y)) is not None:
        return result
    dense = Operands("x", x)
    graph = _graph(a, dense)
    if x.ndim != 2:
        raise ValueError(f"x: expected shape ({graph.rows}, width), got {tuple(x.shape)}")
    width = x.shape[1]
    problem = Problem("sddmm", width, dense.storage)
    with dense.device.scope(x):
        inputs = dense.take("x", x, (graph.rows, width)), dense.take("y", y, (graph.cols, width))
        return run(graph, problem, schedule, dense, out, (graph.nnz,), *inputs)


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
    dense = Operands("h", h)
    graph = _graph(a, dense)
    if h.ndim != 3:
        raise ValueError(f"h: expected shape ({graph.cols}, heads, k), got {tuple(h.shape)}")
    if not hasattr(negative_slope, "__float__"):
        raise TypeError(f"negative_slope: expected a number, got {negative_slope!r}")
    _, heads, k = h.shape
    problem = Problem("gat", heads * k, dense.storage, heads=heads)
    with dense.device.scope(h):
        inputs = (
            dense.take("h", h, (graph.cols, heads, k)),
            dense.take("score_dst", score_dst, (graph.rows, heads)),
            dense.take("score_src", score_src, (graph.cols, heads)),
            float(negative_slope),
        )
        return run(graph, problem, schedule, dense, out, (graph.rows, heads, k), *inputs)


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
    _require_reduction(reduce)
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
    dense = Operands("values", values)
    segments = as_segments(offsets)
    if segments is not offsets:
        dense.require_here("offsets", offsets)
    if values.ndim and len(values) != segments.nnz:
        raise ValueError(f"offsets: end at {segments.nnz}, but values has {len(values)} rows")
    tail = tuple(values.shape[1:])
    problem = Problem(op, prod(tail), dense.storage, reduce)
    shape = (segments.rows if op == "segment" else segments.nnz, *tail)
    with dense.device.scope(values):
        items = dense.take("values", values, (segments.nnz, *tail))
        return run(segments, problem, schedule, dense, out, shape, items)


def _graph(a: Any, dense: Operands) -> PreparedGraph:
    graph = as_graph(a)
    if graph is not a:
        dense.require_here("a", a)
    return graph


def _require_reduction(reduce: str) -> None:
    if reduce not in REDUCTIONS:
        raise ValueError(f"reduce: expected one of {', '.join(REDUCTIONS)}, got {reduce!r}")
