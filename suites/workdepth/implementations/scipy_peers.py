"""SciPy and NumPy: the peers that every installation has. They use one thread."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from workdepth.axes import CHOICES
from workdepth.bench.case import Case

from .registry import implementation

Call = Callable[[], Any]
peer = partial(implementation, role="peer", pool="scipy")
_BLOCK_BYTES = 1 << 18  # gathered rows are used while they are still in cache


def as_product(case: Case) -> tuple[Any, NDArray[Any]]:
    """A sum or mean, of SpMM or of segments, as a matrix and what it multiplies."""
    if case.op == "segment":
        ones, positions = np.ones(case.nnz, case.dtype), np.arange(case.nnz, dtype=np.int32)
        a, x = sparse.csr_array((ones, positions, case.offsets), (case.rows, case.nnz)), case.values
    else:
        a, x = case.a, case.x
    if case.reduce == "mean":
        degrees, a = np.diff(case.offsets), a.copy()
        a.data /= np.repeat(degrees, degrees)
    return a, x


@peer("segment", name="scipy", reduce=["sum", "mean"])
@peer(
    "spmm",
    name="scipy",
    reduce=["sum", "mean"],
    layout=["csr", "coo"],
    dense_layout=CHOICES["dense_layout"],
)
def product(case: Case) -> Call:
    a, x = as_product(case)
    return lambda: a @ x


@peer("sddmm", name="numpy")
def gathered_dots(case: Case) -> Call:
    x, y, out, rows, columns = case.x, case.y, case.out, case.a.tocoo().row, case.columns
    step = max(1, _BLOCK_BYTES // (case.width * x.itemsize))
    blocks = [slice(start, start + step) for start in range(0, case.nnz, step)]

    def call() -> Any:
        for block in blocks:
            np.einsum("ek,ek->e", x.take(rows[block], 0), y.take(columns[block], 0), out=out[block])
        return out

    return call


@peer("segment", name="numpy", reduce=["max", "min"])
@peer("spmm", name="numpy", reduce=["max", "min"])
def extremes(case: Case) -> Call:
    extreme = np.maximum if case.reduce == "max" else np.minimum
    filled = np.flatnonzero(np.diff(case.offsets))
    starts, out = case.offsets[filled], case.out

    def call() -> Any:
        messages = case.values if case.op == "segment" else case.x.take(case.columns, 0)
        if case.weighted:
            messages *= case.weights[:, None]
        out.fill(0)
        out[filled] = extreme.reduceat(messages, starts)
        return out

    return call


def _softmax_over(offsets: NDArray[Any]) -> Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]:
    degrees = np.diff(offsets)
    starts, lengths = offsets[:-1][degrees > 0], degrees[degrees > 0]

    def softmax(scores: NDArray[Any], out: NDArray[Any]) -> NDArray[Any]:
        np.subtract(scores, np.maximum.reduceat(scores, starts).repeat(lengths, 0), out=out)
        np.exp(out, out=out)
        out /= np.add.reduceat(out, starts).repeat(lengths, 0)
        return out

    return softmax


@peer("softmax", name="numpy")
def segment_softmax(case: Case) -> Call:
    return partial(_softmax_over(case.offsets), case.values, case.out)


@peer("gat", name="scipy")
def staged_attention(case: Case) -> Call:
    softmax, degrees, a = _softmax_over(case.offsets), np.diff(case.offsets), case.a.copy()

    def call() -> Any:
        scores = case.score_dst.repeat(degrees, 0) + case.score_src.take(case.columns, 0)
        weights = softmax(np.maximum(scores, case.negative_slope * scores), scores)
        for head in range(case.heads):
            a.data[:] = weights[:, head]
            case.out[:, head] = a @ case.h[:, head]
        return case.out

    return call
