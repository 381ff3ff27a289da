"""Calls outside `torch.compile`. They bypass torch's dispatcher, which outlasts a small graph."""

from typing import Any

import torch
from torch.autograd import forward_ad

from ..checks import check
from ..devices import is_sparse, is_torch
from ..dispatch import Schedule, run
from ..gradients import Wanted
from ..graph import PreparedGraph
from ..steps import Step, bind_step
from ..torch_guards import records_gradient


def apply(
    op: str,
    a: Any,
    operands: tuple[Any, ...],
    reduce: str,
    out: Any,
    schedule: Schedule,
    numbers: tuple[float, ...],
) -> Any:
    if op == "spmm" and operands[1] is None and _is_sparse_parameter(a):
        a, values = _with_values(a, reduce)
        operands = operands[0], values.to(operands[0].device) if a.is_cpu else values
    wanted = wanted_of(operands)
    if out is not None:
        if any(wanted) or records_gradient(out):
            raise ValueError("out: cannot be used where a gradient is required")
        return run(check(op, a, operands, reduce), schedule, out, numbers)
    step = step_for(op, a, operands, reduce, schedule, wanted)
    if any(wanted) or forward_ad._current_level >= 0:  # there, torch refuses a tangent for us
        return _Differentiable.apply(step, numbers, *map(_as_tensor, operands))
    return step.forward(operands, numbers)[0]


def wanted_of(operands: tuple[Any, ...]) -> Wanted:
    records = torch.is_grad_enabled()
    return tuple([records and getattr(each, "requires_grad", False) for each in operands])


def step_for(
    op: str, a: Any, operands: tuple[Any, ...], reduce: str, schedule: Schedule, wanted: Wanted
) -> Step:
    """A prepared graph keeps its steps, so a call like an earlier one is not checked again."""

    def bind() -> Step:
        with torch.no_grad():
            return bind_step(op, a, operands, reduce, schedule, wanted)

    if type(a) is not PreparedGraph:
        return bind()
    try:
        forms = [None if x is None else (x.shape, x.dtype, x.device, x.layout) for x in operands]
    except AttributeError:  # not all are tensors
        return bind()
    step: Step | None = a.derived.get(key := (op, reduce, schedule, wanted, *forms))
    return step or a.remember(key, bind)


def refuse_second_derivative() -> None:
    """torch's `once_differentiable` would let some through, as if the gradient were constant."""
    if torch.is_grad_enabled():
        raise RuntimeError("create_graph: workdepth's operations have no second derivative")


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, step: Step, numbers: tuple[float, ...], *operands: Any) -> Any:
        results = step.forward(operands, numbers)
        context.step, context.numbers = step, numbers
        context.save_for_backward(*step.saved(operands, results))
        return results[0]

    @staticmethod
    def backward(context: Any, upstream: Any) -> Any:
        refuse_second_derivative()
        return None, None, *context.step.backward(upstream, context.saved_tensors, context.numbers)


def _as_tensor(operand: Any) -> Any:
    """A copy, since autograd cannot see a later change to another library's array."""
    return operand if operand is None or is_torch(operand) else torch.as_tensor(operand.copy())


def _is_sparse_parameter(a: Any) -> bool:
    return type(a) is not PreparedGraph and records_gradient(a) and is_sparse(a)


def _with_values(a: Any, reduce: str) -> tuple[Any, Any]:
    """A torch sparse matrix, and its values in stored order with their history."""
    if a.layout != torch.sparse_coo or a.is_coalesced():
        return a, a.values()
    merged = a.coalesce()  # torch differentiates only these values, in which duplicates are summed
    if reduce == "sum":
        return merged, merged.values()
    if merged._nnz() != a._nnz():
        raise ValueError(f"a: has duplicate entries, so for a gradient of {reduce} pass values=")
    rows, columns = a._indices()
    return a, merged.values()[(rows * a.shape[1] + columns).argsort().argsort()]
