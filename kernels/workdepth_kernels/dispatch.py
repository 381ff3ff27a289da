"""Find the kernel for a call, binding it to the graph the first time."""

import numpy as np

from . import shortcut
from .checks import Call
from .cost.choice import choose
from .devices import Array, Device, Kernel
from .graph import PreparedGraph
from .problem import SCHEDULES, Config, Problem
from .tuning import tuning_kernel

Schedule = str | Config | None

# Where among its arguments a kernel has arrays with one item for each entry.
_PER_ENTRY = {"spmm": (2,), "sddmm": (0,), "gat": (), "segment": (1,), "softmax": (0, 1)}


def run(call: Call, schedule: Schedule, out: Array | None, numbers: tuple[float, ...]) -> Array:
    graph, problem, dense, shape, arrays = call
    inputs = *arrays, *numbers

    def fill(target: Array) -> None:
        kernel = bound_kernel(graph, problem, schedule, dense.device)
        kernel(target, *inputs)
        if type(dense.leader) is np.ndarray and not graph.borrowed:
            shortcut.note(graph, (problem.op, problem.reduce, schedule), kernel, target, *inputs)

    with dense.device.scope(dense.leader):
        return dense.produce(out, shape, fill)


def bound_kernel(
    graph: PreparedGraph, problem: Problem, schedule: Schedule, device: Device
) -> Kernel:
    key = problem, schedule, device.name
    kernel: Kernel | None = graph.derived.get(key)
    return kernel or graph.remember(key, lambda: _bind(graph, problem, schedule, device))


def resolve(graph: PreparedGraph, problem: Problem, schedule: Schedule, device: Device) -> Config:
    """The configuration that a call with this `schedule` argument runs."""
    _require_known(schedule, problem.op)
    if isinstance(schedule, Config):
        return schedule
    return choose(graph, problem, device.profile(), schedule)


def schedule_name(schedule: Schedule) -> str | None:
    return schedule.schedule if isinstance(schedule, Config) else schedule


def _require_known(schedule: Schedule, op: str) -> None:
    name = schedule_name(schedule)
    if name is not None and name not in SCHEDULES[op]:
        raise ValueError(f"schedule: {op} has {', '.join(SCHEDULES[op])}, or tune; got {name!r}")


def _bind(graph: PreparedGraph, problem: Problem, schedule: Schedule, device: Device) -> Kernel:
    if not graph.nnz or not problem.width:
        if schedule != "tune":
            _require_known(schedule, problem.op)
        return zeros(1)
    if schedule == "tune":
        kernel = tuning_kernel(graph, problem, device)
    else:
        kernel = device.bind(graph, problem, resolve(graph, problem, schedule, device))
    return in_stored_order(kernel, _PER_ENTRY[problem.op], graph, device)


def zeros(count: int) -> Kernel:
    """The kernel of any operation on no entries, which has this many results."""

    def fill(*arrays: Array) -> None:
        for array in arrays[:count]:
            if array is not None:
                array.fill(0)

    return fill


def in_stored_order(
    kernel: Kernel, per_entry: tuple[int, ...], graph: PreparedGraph, device: Device
) -> Kernel:
    """Adapt a kernel, which works in CSR order, to entries that the caller stored in another."""
    if (stored_at := graph.stored_at) is None or not per_entry:
        return kernel
    order = graph.remember((device.name, "stored at"), lambda: device.upload(stored_at))

    def permuted(out: Array, *inputs: Array) -> None:
        by_row = device.xp.empty_like(out) if 0 in per_entry else out
        ordered = (
            device.take(each, order) if place in per_entry and each is not None else each
            for place, each in enumerate(inputs, 1)
        )
        kernel(by_row, *ordered)
        if by_row is not out:
            out[order] = by_row

    return permuted
