"""`aggregate`: SpMM with a message of the caller's own."""

from functools import partial
from math import prod
from typing import Any

from ..checks import weighted_graph
from ..devices import Array, Device, Kernel
from ..dispatch import Schedule, in_stored_order, resolve, schedule_name, zeros
from ..graph import PreparedGraph
from ..operands import Operands
from ..operations import require_reduction
from ..problem import Problem
from ..torch_guards import require_no_gradient, require_no_tangent, untraced
from .formula import Formula
from .tracing import Message, trace

Features = Array | tuple[Array, ...]
_SCHEDULES = ("rows", "cut")
_ADVICE = "aggregate is not differentiable, so detach it, or use a torch.autograd.Function"


@untraced
def aggregate(
    a: Any,
    message: Message,
    x_dst: Features,
    x_src: Features,
    reduce: str = "sum",
    values: Array | None = None,
    out: Array | None = None,
    *,
    schedule: Schedule = None,
) -> Array:
    """out[i, f] = reduce over the stored j of message(x_dst[i, f], x_src[j, f], a[i, j]).

    a: (rows, cols), x_dst and out: (rows, ...), x_src: (cols, ...). Either may be a tuple of such
    arrays, and `message` then gets a tuple of numbers. The rest is as in `spmm`.
    """
    require_reduction(reduce)
    name = schedule_name(schedule)
    if name is not None and name not in _SCHEDULES:
        raise ValueError(f"schedule: aggregate has {' and '.join(_SCHEDULES)}; got {name!r}")
    (dst_names, dsts), (src_names, srcs) = _named("dst", x_dst), _named("src", x_src)
    if not srcs:
        raise ValueError("x_src: expected at least one array, got an empty tuple")
    for label, operand in (*dsts.values(), *srcs.values(), ("values", values), ("a", a)):
        require_no_gradient(label, operand, _ADVICE)
        require_no_tangent(label, operand)
    label, leader = srcs["src0"]
    dense = Operands(label, leader)
    graph, tail = weighted_graph(a, values, dense), tuple(leader.shape[1:])
    problem = Problem("spmm", prod(tail), dense.storage, reduce)

    with dense.device.scope(leader):
        arrays = {name: dense.take(*each, (graph.cols, *tail)) for name, each in srcs.items()}
        arrays |= {name: dense.take(*each, (graph.rows, *tail)) for name, each in dsts.items()}
        if values is not None:
            values = dense.take("values", values, (graph.nnz,), problem.accumulator)
        formula, numbers = trace(message, dst_names, src_names)
        if formula.reads("weight") and (values is not None or graph.values is not None):
            problem = problem._replace(weighted=True)

        def fill(target: Array) -> None:
            key = formula, problem, schedule, dense.device.name
            bind = partial(_bind, graph, problem, schedule, dense.device, formula)
            kernel = graph.remember(key, bind)
            kernel(
                target,
                [arrays[name] for name in formula.reads("dst") + formula.reads("src")],
                [numbers[name] for name in formula.reads("number")],
                values if problem.weighted else None,
            )

        return dense.produce(out, (graph.rows, *tail), fill)


def _named(side: str, features: Features) -> tuple[Any, dict[str, tuple[str, Array]]]:
    """What the message gets, as names; and by name, each array with what errors call it."""
    if not isinstance(features, tuple):
        return f"{side}0", {f"{side}0": (f"x_{side}", features)}
    arrays = {f"{side}{k}": (f"x_{side}[{k}]", array) for k, array in enumerate(features)}
    return tuple(arrays), arrays


def _bind(
    graph: PreparedGraph, problem: Problem, schedule: Schedule, device: Device, formula: Formula
) -> Kernel:
    if not graph.nnz:
        return zeros(1)
    if device.name == "cpu":
        from .cpu import bind
    else:
        from .cuda import bind

    # The schedule is that of an SpMM's max, which has no bundles either, over as many bytes.
    width = problem.width * max(1, len(formula.reads("src")))
    gathered = problem._replace(width=width, reduce="max")
    kernel = bind(graph, problem, resolve(graph, gathered, schedule, device), device, formula)
    return in_stored_order(kernel, (3,) if problem.weighted else (), graph, device)
