"""The five kernels in the phase `forward-backward`.

A case gains the operand `upstream`, the gradient of `out`. A call returns `out` and, for each other
dense operand NAME, its gradient `d_NAME`. SpMM's weights are constants.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import reference_gradients as chain
from .checking import ROUNDOFF
from .entries import NEGATIVE_SLOPE, Entries, rows_of
from .reference import Floats, Reference, reduce_rows
from .spec import Spec


def gradient_names(operands: Mapping[str, Any]) -> list[str]:
    return [f"d_{name}" for name in operands if name != "upstream"]


def gradients(
    spec: Spec, a: Entries, operands: Mapping[str, Any], out: Reference
) -> dict[str, Reference]:
    """Libraries settle ties in different ways, so this sets `upstream` to 0 wherever one may be."""
    (rows, cols), upstream = a.shape, operands["upstream"]
    *dense, g = map(rows_of, operands.values())
    if spec.op == "sddmm":
        x, y = dense
        found = [
            reduce_rows(rows, a.rows, a.columns, g, y, "sum"),
            reduce_rows(cols, a.columns, a.rows, g, x, "sum"),
        ]
    elif spec.op == "gat":
        h, dst, src = dense
        found = chain.of_attention(a.rows, a.columns, h, dst, src, g, NEGATIVE_SLOPE)
    elif spec.op == "softmax":
        found = [chain.of_softmax(rows, a.rows, out, g, np.abs(g))]
    else:
        found = [_of_reduction(spec, a, dense[0], upstream, out.expected)]
    return dict(zip(gradient_names(operands), found, strict=True))


def are_exact(spec: Spec) -> bool:
    """Whether small integers give gradients that are whole numbers too."""
    return spec.op not in ("gat", "softmax") and spec.reduce != "mean"


def _of_reduction(spec: Spec, a: Entries, x: Floats, upstream: Floats, best: Floats) -> Reference:
    sources = a.columns if spec.op == "spmm" else a.positions
    entries = a.rows, sources, a.values.astype(np.float64)[:, None]
    if spec.reduce in ("sum", "mean"):
        return chain.of_sum(len(x), *entries, rows_of(upstream), spec.reduce)
    upstream[chain.contested(*entries, x, best, 4 * ROUNDOFF[spec.dtype])] = 0
    return chain.of_extreme(*entries, x, best, rows_of(upstream))
