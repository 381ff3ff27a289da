"""Calls under `torch.compile`: two custom operators, each with a fake form that gives only shapes.

An operator takes tensors and numbers, so a graph goes by its handle. The forward one hands the
backward one a ticket: a tensor that names their step, and keeps it alive if the graph is dropped.
"""

from dataclasses import astuple
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from .. import gradients
from ..devices import torch_dtype, type_name
from ..dispatch import Schedule
from ..graph import BY_HANDLE, PreparedGraph
from ..problem import Config, Problem
from ..steps import Step
from .eager import refuse_second_derivative, step_for, wanted_of

_STEPS: WeakValueDictionary[int, Step] = WeakValueDictionary()


class _Ticket(np.ndarray[Any, Any]):
    step: Step


def apply(
    op: str,
    graph: PreparedGraph,
    operands: tuple[Any, ...],
    reduce: str,
    schedule: Schedule,
    numbers: tuple[float, ...],
) -> Any:
    name, *sizes = astuple(schedule) if isinstance(schedule, Config) else (schedule,)
    length = graph.nnz if op in ("sddmm", "softmax") else graph.rows
    options = op, reduce, name, list(map(int, sizes)), list(numbers), list(wanted_of(operands))
    given = [each for each in operands if each is not None]
    return _forward(given, graph.handle, length, *options)[0]


@torch.library.custom_op("workdepth::forward", mutates_args=())
def _forward(
    given: list[Tensor],
    handle: int,
    length: int,
    op: str,
    reduce: str,
    name: str | None,
    sizes: list[int],
    numbers: list[float],
    wanted: list[bool],
) -> list[Tensor]:
    """The result, its notes and a ticket."""
    operands = _padded(given, wanted)
    schedule = Config(name, *sizes) if sizes else name  # type: ignore[arg-type]
    step = step_for(op, BY_HANDLE[handle], operands, reduce, schedule, tuple(wanted))
    ticket = np.array([id(step), 0]).view(_Ticket)
    ticket.step = _STEPS[id(step)] = step
    return [*step.forward(operands, numbers), torch.from_numpy(ticket)]


@_forward.register_fake
def _(given: list[Tensor], handle: int, length: int, op: str, reduce: str, *options: Any) -> Any:
    like, wanted = given[0], options[-1]
    shape = (length,) if op == "sddmm" else (length, *like.shape[1:])
    problem = Problem(op, 0, type_name(like.dtype), reduce)
    notes = gradients.notes(problem, shape) if any(wanted) else []
    return [
        like.new_empty(shape),
        *(like.new_empty(form, dtype=torch_dtype(kind)) for form, kind in notes),
        torch.empty(2, dtype=torch.int64, device="cpu"),
    ]


@torch.library.custom_op("workdepth::backward", mutates_args=())
def _backward(
    ticket: Tensor,
    upstream: Tensor,
    saved: list[Tensor | None],
    numbers: list[float],
    likes: list[Tensor],
) -> list[Tensor]:
    """The wanted gradients. `likes` have their shapes and types, and take no room."""
    found = _STEPS[ticket.tolist()[0]].backward(upstream, saved, numbers)
    return [each for each in found if each is not None]


@_backward.register_fake
def _(ticket: Tensor, upstream: Tensor, saved: Any, numbers: Any, likes: list[Tensor]) -> Any:
    return [like.new_empty(like.shape) for like in likes]


def _save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    given, _, _, op, *_, ctx.numbers, wanted = inputs
    out, *notes, ticket = output
    pairs = zip((*_padded(given, wanted), out), gradients.saved(op, wanted), strict=True)
    ctx.save_for_backward(ticket, *(each if is_saved else None for each, is_saved in pairs), *notes)
    ctx.mark_non_differentiable(*notes)
    ctx.wanted = wanted[: len(given)]
    ctx.forms = [(each.shape, each.dtype) for i, each in enumerate(given) if wanted[i]]


def _differentiate(context: Any, upstreams: list[Tensor]) -> tuple[Any, ...]:
    refuse_second_derivative()
    (ticket, *saved), upstream = context.saved_tensors, upstreams[0]
    likes = [upstream.new_empty((), dtype=dtype).expand(shape) for shape, dtype in context.forms]
    found = iter(_backward(ticket, upstream, saved, context.numbers, likes))
    nothing: list[Any] = [[] if needs == [] else None for needs in context.needs_input_grad[1:]]
    return [next(found) if is_wanted else None for is_wanted in context.wanted], *nothing


def _padded(given: list[Tensor], wanted: list[bool]) -> tuple[Any, ...]:
    """With None for SpMM's values, where it has its own."""
    return *given, *[None] * (len(wanted) - len(given))


_forward.register_autograd(_differentiate, setup_context=_save)
