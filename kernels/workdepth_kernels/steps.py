"""A call and its gradient, checked and bound once, for the many steps of training that repeat it.

A step takes NumPy, CuPy or torch arrays and gives the same kind. It knows nothing of autograd.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from . import gradients
from .checks import check
from .devices import Array, Device, Kernel, type_name
from .dispatch import Schedule, resolve
from .graph import PreparedGraph
from .operands import Shape

Form = tuple[Shape, str]  # an array's shape and type


@dataclass(frozen=True, eq=False)
class Step:
    """For operands of the shapes, types and device that `bind_step` saw. It checks nothing."""

    device: Device
    storage: str  # the type in which kernels write the result and the gradients
    results: list[Form]  # the result, then the notes for the backward pass
    gradients: list[Form | None]  # of each operand, where wanted
    read_as: list[str]  # the type in which kernels read each operand, the result and each note
    is_saved: tuple[bool, ...]  # which of those `backward` needs
    forward_kernel: Kernel
    backward_kernel: Kernel

    def forward(self, operands: Sequence[Array], numbers: Sequence[float]) -> list[Array]:
        """The result, then the notes."""
        device, like = self.device, operands[0]
        (shape, dtype), *notes = self.results
        with device.scope(like):
            results = [device.empty(shape, like, self.storage)]
            results += [device.empty(shape, like, kind) for shape, kind in notes]
            self.forward_kernel(*map(device.view, results), *self._read(operands), *numbers)
            results[0] = self._rounded(results[0], dtype)
        return results

    def saved(self, operands: Sequence[Array], results: Sequence[Array]) -> list[Array]:
        """What to keep for `backward`: these arrays, with None for each that it does not read."""
        pairs = zip((*operands, *results), self.is_saved, strict=True)
        return [array if is_saved else None for array, is_saved in pairs]

    def backward(
        self, upstream: Array, saved: Sequence[Array], numbers: Sequence[float]
    ) -> list[Array]:
        """Each operand's gradient or None, given the result's."""
        device, storage = self.device, self.storage
        with device.scope(upstream):
            made = [form and device.empty(form[0], upstream, storage) for form in self.gradients]
            targets = [None if each is None else device.view(each) for each in made]
            given = device.contiguous(device.view(upstream), storage)
            self.backward_kernel(*targets, given, *self._read(saved), *numbers)
            pairs = zip(made, self.gradients, strict=True)
            return [form and self._rounded(each, form[1]) for each, form in pairs]

    def _read(self, arrays: Sequence[Array]) -> list[Array]:
        device = self.device
        return [
            None if each is None else device.contiguous(device.view(each), dtype)
            for each, dtype in zip(arrays, self.read_as, strict=False)
        ]

    def _rounded(self, array: Array, dtype: str) -> Array:
        if dtype == self.storage:
            return array
        device = self.device
        rounded = device.empty(array.shape, array, dtype)
        device.copy(device.view(rounded), device.view(array))
        return rounded


def bind_step(
    op: str,
    a: Any,
    operands: tuple[Array, ...],
    reduce: str,
    schedule: Schedule,
    wanted: gradients.Wanted,
) -> Step:
    """`operands` are an operation's dense arguments in order, with None for SpMM's own values."""
    graph, problem, dense, shape, inputs = check(op, a, operands, reduce)
    bind = gradients.Binder(dense.device, schedule)
    notes = gradients.notes(problem, shape) if any(wanted) else []
    if not any(wanted):
        forward = backward = bind.usual(graph, problem)
    elif not graph.nnz or not problem.width:
        forward, backward = _zeros(1 + len(notes)), _zeros(len(operands))
    else:
        if schedule not in (None, "tune"):
            resolve(graph, problem, schedule, dense.device)  # refuses a name that it lacks
        rule = gradients.rule(problem, operands[-1] is not None)
        forward, backward = rule(bind, _snapshot(graph), problem, wanted)
    forms = [
        (tuple(each.shape), type_name(each.dtype)) if is_wanted else None
        for each, is_wanted in zip(operands, wanted, strict=True)
    ]
    read_as = [dense.storage if each is None else type_name(each.dtype) for each in inputs]
    return Step(
        dense.device,
        dense.storage,
        [(shape, dense.dtype), *notes],
        forms,
        [*read_as, dense.storage, *(kind for _, kind in notes)],
        (*gradients.saved(op, wanted), *(True for _ in notes)),
        forward,
        backward,
    )


def _zeros(count: int) -> Kernel:
    def fill(*arrays: Array) -> None:
        for array in arrays[:count]:
            if array is not None:
                array.fill(0)

    return fill


def _snapshot(graph: PreparedGraph) -> PreparedGraph:
    """A caller may change an unprepared matrix before the backward pass runs."""
    if not graph.borrowed:
        return graph
    arrays = {name: getattr(graph, name) for name in ("row_offsets", "column_indices", "values")}
    return replace(
        graph, **{name: each.copy() for name, each in arrays.items() if each is not None}
    )
