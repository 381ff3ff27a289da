"""Skip the checks for a call like one that has passed them: on a small graph they outlast it.

Two calls are alike when their NumPy operands have the same shapes, types and layouts.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .cpu.device import new_array
from .devices import Array, Kernel
from .graph import PreparedGraph

Options = tuple[Hashable, ...]


def _signature(key: tuple[Any, ...], operands: tuple[Any, ...]) -> tuple[Any, ...]:
    for each in operands:
        key += (
            (each.shape, each.dtype, each.flags.num) if type(each) is np.ndarray else (type(each),)
        )
    return key


def note(graph: PreparedGraph, options: Options, kernel: Kernel, out: Array, *inputs: Any) -> None:
    """Record that `kernel` took these arrays just as they are."""
    for given in (out, None):
        graph.derived[_signature(options, (given, *inputs))] = kernel, out.shape


def again(graph: Any, options: Options, out: Array | None, *inputs: Any) -> Array | None:
    """The result, or None if the call is not like one that was noted."""
    if type(graph) is not PreparedGraph or type(inputs[0]) is not np.ndarray:
        return None
    known = graph.derived.get(_signature(options, (out, *inputs)))
    if known is None:
        return None
    kernel, shape = known
    if out is None:
        out = new_array(shape, inputs[0].dtype)
    else:
        for each in inputs:
            if type(each) is np.ndarray and np.may_share_memory(out, each):
                return None
    kernel(out, *inputs)
    return out
