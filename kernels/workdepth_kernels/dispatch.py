"""Find the kernel for a call, binding it to the graph the first time."""

import numpy as np

from . import shortcut
from .cost.choice import choose
from .devices import Array, Device, Kernel
from .graph import PreparedGraph
from .operands import Operands, Shape
from .plan import Indices
from .problem import SCHEDULES, Config, Problem
from .tuning import tuning_kernel

Schedule = str | Config | None


def run(
    graph: PreparedGraph,
    problem: Problem,
    schedule: Schedule,
    dense: Operands,
    out: Array | None,
    shape: Shape,
    *inputs: Array,
) -> Array:
    def fill(target: Array) -> None:
        kernel = bound_kernel(graph, problem, schedule, dense.device)
        kernel(target, *inputs)
        if type(dense.leader) is np.ndarray and not graph.borrowed:
            shortcut.note(graph, (problem.op, problem.reduce, schedule), kernel, target, *inputs)

    return dense.produce(out, shape, fill)


def bound_kernel(
    graph: PreparedGraph, problem: Problem, schedule: Schedule, device: Device
) -> Kernel:
    key = problem, schedule, device.name
    kernel: Kernel | None = graph.derived.get(key)
    return kernel or graph.remember(key, lambda: _bind(graph, problem, schedule, device))


def resolve(graph: PreparedGraph, problem: Problem, schedule: Schedule, device: Device) -> Config:
    """The configuration that a call with this `schedule` argument runs."""
    name = schedule.schedule if isinstance(schedule, Config) else schedule
    if name is not None and name not in SCHEDULES[problem.op]:
        known = ", ".join(SCHEDULES[problem.op])
        raise ValueError(f"schedule: {problem.op} has {known}, or tune; got {name!r}")
    return (
        schedule if isinstance(schedule, Config) else choose(graph, problem, device.profile(), name)
    )


def _bind(graph: PreparedGraph, problem: Problem, schedule: Schedule, device: Device) -> Kernel:
    if not graph.nnz or not problem.width:
        return lambda out, *inputs: out.fill(0)
    if schedule == "tune":
        kernel = tuning_kernel(graph, problem, device)
    else:
        kernel = device.bind(graph, problem, resolve(graph, problem, schedule, device))
    if graph.stored_at is None:
        return kernel
    return _in_stored_order(kernel, problem.op, graph.stored_at, device)


def _in_stored_order(kernel: Kernel, op: str, stored_at: Indices, device: Device) -> Kernel:
    """Adapt a kernel, which works in CSR order, to entries that the caller stored in another."""
    order = device.upload(stored_at)

    def permuted(out: Array, *inputs: Array) -> None:
        if op != "sddmm" and op != "gat" and inputs[-1] is not None:
            inputs = (*inputs[:-1], inputs[-1][order])
        if op in ("sddmm", "softmax"):
            by_row = device.xp.empty_like(out)
            kernel(by_row, *inputs)
            out[order] = by_row
        else:
            kernel(out, *inputs)

    return permuted
