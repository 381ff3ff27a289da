"""The operations on torch tensors: differentiable, and whole under `torch.compile`.

Only a call that is given a tensor imports this package, and with it torch.
"""

from typing import Any

import torch

from ..dispatch import Schedule
from ..graph import PreparedGraph
from . import compiled, eager


def apply(
    op: str,
    a: Any,
    operands: tuple[Any, ...],
    reduce: str,
    out: Any,
    schedule: Schedule,
    numbers: tuple[float, ...],
) -> Any:
    if not torch.compiler.is_compiling():
        return eager.apply(op, a, operands, reduce, out, schedule, numbers)
    if out is None and type(a) is PreparedGraph:
        return compiled.apply(op, a, operands, reduce, schedule, numbers)
    untraced = torch.compiler.disable(eager.apply, reason="only a prepared graph, with no out=")
    return untraced(op, a, operands, reduce, out, schedule, numbers)
