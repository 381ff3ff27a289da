"""A call and its gradient, checked and bound once, for the many steps of training that repeat it.

A step takes NumPy, CuPy or torch arrays and gives the same kind. It knows nothing of autograd.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from . import gradients
from .checks import check
from .devices import Array, Device, Kernel, type_name
from .dispatch import Schedule, resolve, zeros
from .graph import PreparedGraph
from .operands import Shape

_NEITHER = None, None


class Form(NamedTuple):
    """An array that a step makes."""

    shape: Shape
    dtype: str
    written_as: str  # by the kernel


@dataclass(frozen=True, eq=False)
class Step:
    """For operands of the shapes, types and device that `bind_step` saw. It checks nothing."""

    device: Device
    results: list[Form]  # the result, then the notes for the backward pass
    gradients: list[Form | None]  # of each operand, where wanted
    read_as: list[str]  # the type in which kernels read each operand, the result and each note
    is_saved: tuple[bool, ...]  # which of those `backward` needs
    forward_kernel: Kernel
    backward_kernel: Kernel

    def forward(self, operands: Sequence[Array], numbers: Sequence[float]) -> list[Array]:
        """The result, then the notes."""
        return self._run(self.forward_kernel, self.results, operands, self.read_as, numbers)

    def saved(self, operands: Sequence[Array], results: Sequence[Array]) -> list[Array]:
        """What to keep for `backward`: these arrays, with None for each that it does not read."""
        pairs = zip((*operands, *results), self.is_saved, strict=True)
        return [array if is_saved else None for array, is_saved in pairs]

    def backward(
        self, upstream: Array, saved: Sequence[Array], numbers: Sequence[float]
    ) -> list[Array]:
        """Each operand's gradient or None, given the result's."""
        inputs, read_as = (upstream, *saved), (self.results[0].written_as, *self.read_as)
        return self._run(self.backward_kernel, self.gradients, inputs, read_as, numbers)

    def _run(
        self,
        kernel: Kernel,
        forms: Sequence[Form | None],
        inputs: Sequence[Array],
        read_as: Sequence[str],
        numbers: Sequence[float],
    ) -> list[Array]:
        device, like = self.device, inputs[0]
        with device.scope(like):
            made, arguments = [], []
            for form in forms:
                array, view = device.result(form.shape, like, form.written_as) if form else _NEITHER
                made.append(array)
                arguments.append(view)
            for each, dtype in zip(inputs, read_as, strict=False):
                arguments.append(
                    None if each is None else device.contiguous(device.view(each), dtype)
                )
            kernel(*arguments, *numbers)
            for place, form in enumerate(forms):
                if form and form.dtype != form.written_as:
                    made[place], rounded = device.result(form.shape, like, form.dtype)
                    device.copy(rounded, arguments[place])
        return made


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
        forward, backward = zeros(1 + len(notes)), zeros(len(operands))
    else:
        if schedule not in (None, "tune"):
            resolve(graph, problem, schedule, dense.device)  # refuses a name that it lacks
        rule = gradients.rule(problem, operands[-1] is not None)
        forward, backward = rule(bind, _snapshot(graph), problem, wanted)
    forms = [
        Form(tuple(each.shape), type_name(each.dtype), dense.storage) if is_wanted else None
        for each, is_wanted in zip(operands, wanted, strict=True)
    ]
    read_as = [dense.storage if each is None else type_name(each.dtype) for each in inputs]
    return Step(
        dense.device,
        [
            Form(shape, dense.dtype, dense.storage),
            *(Form(size, kind, kind) for size, kind in notes),
        ],
        forms,
        [*read_as, dense.storage, *(kind for _, kind in notes)],
        (*gradients.saved(op, wanted), *(True for _ in notes)),
        forward,
        backward,
    )


def _snapshot(graph: PreparedGraph) -> PreparedGraph:
    """A caller may change an unprepared matrix before the backward pass runs."""
    if not graph.borrowed:
        return graph
    arrays = {name: getattr(graph, name) for name in ("row_offsets", "column_indices", "values")}
    return replace(
        graph, **{name: each.copy() for name, each in arrays.items() if each is not None}
    )
