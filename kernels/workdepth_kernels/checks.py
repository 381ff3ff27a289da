"""What each operation asks of its operands."""

from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

from .devices import Array
from .graph import PreparedGraph
from .operands import Operands, Shape
from .problem import Problem
from .structures import as_graph, as_segments
from .torch_guards import require_no_gradient


class Call(NamedTuple):
    """A call that has passed its checks."""

    graph: PreparedGraph
    problem: Problem
    dense: Operands
    shape: Shape  # of the result
    inputs: tuple[Array, ...]  # as the kernel reads them


def check(op: str, a: Any, operands: tuple[Array, ...], reduce: str) -> Call:
    return _CHECKS[op](op, reduce, a, *operands)


def _spmm(op: str, reduce: str, a: Any, x: Array, values: Array | None) -> Call:
    dense = Operands("x", x)
    graph, tail = weighted_graph(a, values, dense), tuple(x.shape[1:])
    weighted = values is not None or graph.values is not None
    problem = Problem(op, prod(tail), dense.storage, reduce, weighted)
    with dense.device.scope(x):
        features = dense.take("x", x, (graph.cols, *tail))
        if values is not None:
            values = dense.take("values", values, (graph.nnz,), problem.accumulator)
    return Call(graph, problem, dense, (graph.rows, *tail), (features, values))


def _sddmm(op: str, reduce: str, a: Any, x: Array, y: Array) -> Call:
    dense = Operands("x", x)
    graph = _graph(a, dense)
    if x.ndim != 2:
        raise ValueError(f"x: expected shape ({graph.rows}, width), got {tuple(x.shape)}")
    width = x.shape[1]
    with dense.device.scope(x):
        inputs = dense.take("x", x, (graph.rows, width)), dense.take("y", y, (graph.cols, width))
    return Call(graph, Problem(op, width, dense.storage), dense, (graph.nnz,), inputs)


def _gat(op: str, reduce: str, a: Any, h: Array, score_dst: Array, score_src: Array) -> Call:
    dense = Operands("h", h)
    graph = _graph(a, dense)
    if h.ndim != 3:
        raise ValueError(f"h: expected shape ({graph.cols}, heads, k), got {tuple(h.shape)}")
    _, heads, k = h.shape
    problem = Problem(op, heads * k, dense.storage, heads=heads)
    with dense.device.scope(h):
        inputs = (
            dense.take("h", h, (graph.cols, heads, k)),
            dense.take("score_dst", score_dst, (graph.rows, heads)),
            dense.take("score_src", score_src, (graph.cols, heads)),
        )
    return Call(graph, problem, dense, (graph.rows, heads, k), inputs)


def _segments(op: str, reduce: str, offsets: Any, values: Array) -> Call:
    dense = Operands("values", values)
    segments = as_segments(offsets)
    if segments is not offsets:
        dense.require_here("offsets", offsets)
    if values.ndim and len(values) != segments.nnz:
        raise ValueError(f"offsets: end at {segments.nnz}, but values has {len(values)} rows")
    tail = tuple(values.shape[1:])
    shape = (segments.rows if op == "segment" else segments.nnz, *tail)
    with dense.device.scope(values):
        items = dense.take("values", values, (segments.nnz, *tail))
    return Call(segments, Problem(op, prod(tail), dense.storage, reduce), dense, shape, (items,))


def weighted_graph(a: Any, values: Array | None, dense: Operands) -> PreparedGraph:
    """Without `values`, an unprepared matrix's own are one more input of the call."""
    graph = _graph(a, dense)
    if graph is not a and values is None:
        require_no_gradient("a", a)
        if dense.device.name == "cpu" and graph.values is not None:
            dense.inputs.append(("a", graph.values))
    return graph


def _graph(a: Any, dense: Operands) -> PreparedGraph:
    graph = as_graph(a)
    if graph is not a:
        dense.require_here("a", a)
    return graph


_CHECKS: dict[str, Callable[..., Call]] = {
    "spmm": _spmm,
    "sddmm": _sddmm,
    "gat": _gat,
    "segment": _segments,
    "softmax": _segments,
}
