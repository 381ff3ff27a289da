"""`aggregate`: SpMM with a message of the caller's own."""

import sys
from math import prod
from typing import Any

from ..devices import Array, Device, Kernel, is_torch
from ..dispatch import Schedule, in_stored_order, resolve
from ..graph import PreparedGraph
from ..operands import Operands
from ..operations import require_reduction
from ..problem import Config, Problem
from ..structures import as_graph
from .formula import Formula
from .tracing import Message, trace

Features = Array | tuple[Array, ...]
_SCHEDULES = ("rows", "cut")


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
    if (torch := sys.modules.get("torch")) and torch.compiler.is_compiling():
        eager = torch.compiler.disable(aggregate)
        return eager(a, message, x_dst, x_src, reduce, values, out, schedule=schedule)
    require_reduction(reduce)
    name = schedule.schedule if isinstance(schedule, Config) else schedule
    if name is not None and name not in _SCHEDULES:
        raise ValueError(f"schedule: aggregate has {' and '.join(_SCHEDULES)}; got {name!r}")
    (dst_names, dsts), (src_names, srcs) = _named("dst", x_dst), _named("src", x_src)
    if not srcs:
        raise ValueError("x_src: expected at least one array, got an empty tuple")
    _refuse_gradients([*dsts.values(), *srcs.values(), ("values", values), ("a", a)])
    label, leader = srcs["src0"]
    dense = Operands(label, leader)
    graph, tail = as_graph(a), tuple(leader.shape[1:])
    if graph is not a:
        dense.require_here("a", a)
        if values is None and dense.device.name == "cpu" and graph.values is not None:
            dense.inputs.append(("a", graph.values))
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
            graph.remember(key, lambda: _bind(graph, problem, schedule, dense.device, formula))(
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


def _refuse_gradients(operands: list[tuple[str, Any]]) -> None:
    for label, operand in operands:
        if is_torch(operand) and operand.requires_grad:
            import torch

            if torch.is_grad_enabled():
                raise ValueError(
                    f"{label}: requires a gradient, but aggregate is not differentiable; "
                    "detach it, or call aggregate inside a torch.autograd.Function"
                )


def _bind(
    graph: PreparedGraph, problem: Problem, schedule: Schedule, device: Device, formula: Formula
) -> Kernel:
    if not graph.nnz:
        return lambda out, *inputs: out.fill(0)
    if device.name == "cpu":
        from .cpu import bind
    else:
        from .cuda import bind

    # The schedule is that of an SpMM which gathers as many bytes.
    gathered = problem._replace(width=problem.width * max(1, len(formula.reads("src"))))
    kernel = bind(graph, problem, resolve(graph, gathered, schedule, device), device, formula)
    return in_stored_order(kernel, (3,) if problem.weighted else (), graph, device)
