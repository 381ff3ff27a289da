"""Reduce a formula's messages over each piece of a plan, on CUDA.

A thread takes one feature of one piece, so a warp reads a gathered row coalesced. Numba compiles
the formula into that loop, and SpMM's own kernel merges the parts of cut rows.

Work: (steps + 1) * entries * width. Depth: the longest piece, then the merge tree's levels.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numba import cuda

from ..cuda.calls import merge_levels
from ..cuda.uploads import Uploads
from ..cuda.variants import BLOCK, Variant
from ..devices import Array, Device, Kernel
from ..graph import PreparedGraph
from ..problem import IDENTITY, Config, Problem
from .formula import ARITHMETIC, COMPARISONS, Formula

_EXPRESSIONS = {
    **{name: f"{{0}} {sign} {{1}}" for name, sign in ARITHMETIC.items()},
    **{name: f"real({{0}} {sign} {{1}})" for name, sign in COMPARISONS.items()},
    "maximum": "{0} if {0} > {1} or {0} != {0} else {1}",
    "minimum": "{0} if {0} < {1} or {0} != {0} else {1}",
    "where": "{1} if {0} else {2}",
}


def bind(
    graph: PreparedGraph, problem: Problem, config: Config, device: Device, formula: Formula
) -> Kernel:
    """Half precision is widened first, and the result rounded once."""
    xp, width, dtype = device.xp, problem.width, problem.accumulator
    uploads = Uploads(device, graph, Variant(problem._replace(dtype=dtype), config))
    first, *levels = uploads.levels()
    merge = merge_levels(uploads, levels) if levels else None
    columns, own_weights = uploads.columns(), uploads.weights()
    kernel = message_kernel(formula, dtype, problem.reduce, problem.weighted)
    blocks, real = -(-first.count * width // BLOCK), np.dtype(dtype).type

    def run(out: Array, arrays: list[Array], numbers: list[float], values: Array) -> None:
        # The merge stores whole vectors, so it needs a result that starts on one.
        is_direct = problem.dtype == dtype and out.data.ptr % 16 == 0
        result = out if is_direct else xp.empty(out.shape, dtype)
        partials = xp.empty((first.slots, width), dtype) if merge else result
        weights: Array = (own_weights if values is None else values) if problem.weighted else result
        widened = [array.astype(dtype, copy=False) for array in (weights, *arrays)]
        kernel[blocks, BLOCK, cuda.external_stream(xp.cuda.get_current_stream().ptr)](
            *map(_flat, (first.pieces, columns, partials, result)),
            first.slots,
            width,
            tuple(map(_flat, widened)),
            tuple(map(real, (IDENTITY[problem.reduce], *numbers))),
        )
        if merge:
            merge(result, partials)
        if not is_direct:
            device.copy(out, result)

    return run


def _flat(array: Array) -> Any:
    """Given CuPy's arrays as they are, Numba would synchronise on each of them."""
    return cuda.as_cuda_array(array.reshape(-1), sync=False)


@cache
def message_kernel(formula: Formula, dtype: str, reduce: str, weighted: bool) -> Any:
    """Compiled once, for any graph.

    `arrays` start with the weights, and `numbers` with the reduction's identity.
    """
    real, averages = np.dtype(dtype).type, reduce == "mean"
    scope: dict[str, Any] = {"math": math, "real": real, "__name__": __name__}
    exec(_source(formula, reduce, weighted), scope)
    add_message = cuda.jit(scope["add_message"], device=True)

    def messages(pieces: Any, columns: Any, partials: Any, out: Any, slots: int, width: int,
                 arrays: Any, numbers: Any) -> None:  # fmt: skip
        piece, feature = cuda.grid(1) // width, cuda.grid(1) % width
        if 4 * piece >= len(pieces):
            return
        start, length = pieces[4 * piece], pieces[4 * piece + 1]
        row, degree = pieces[4 * piece + 2], pieces[4 * piece + 3]
        total, i = numbers[0], row * width + feature
        for entry in range(start, start + length):
            total = add_message(total, arrays, numbers, entry, i, columns[entry] * width + feature)
        if piece < slots:
            partials[piece * width + feature] = total
        elif degree == 0:
            out[i] = 0
        else:
            out[i] = total / real(degree) if averages else total

    return cuda.jit(messages)


def _source(formula: Formula, reduce: str, weighted: bool) -> str:
    """The formula as Python, in which every value keeps the operands' precision."""
    lines = [f"weight = {'arrays[0][entry]' if weighted else 'real(1)'}"]
    for k, name in enumerate(formula.reads("dst") + formula.reads("src"), 1):
        lines.append(f"{name} = arrays[{k}][{'i' if name.startswith('dst') else 'j'}]")
    lines += [f"{name} = numbers[{k}]" for k, name in enumerate(formula.reads("number"), 1)]
    lines += [f"value{k} = {_expression(*step)}" for k, step in enumerate(formula.steps)]
    combine = {"max": "maximum", "min": "minimum"}.get(reduce, "add")
    lines.append(f"return {_expression(combine, 'total', formula.result)}")
    return "\n    ".join(["def add_message(total, arrays, numbers, entry, i, j):", *lines])


def _expression(operation: str, *names: str) -> str:
    if operation in _EXPRESSIONS:
        return _EXPRESSIONS[operation].format(*names)
    return f"real(math.{operation}({', '.join(names)}))"
