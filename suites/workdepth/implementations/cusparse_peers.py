"""cuSPARSE at its best: each algorithm, with descriptors, buffers and preprocessing reused."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from workdepth.axes import CHOICES
from workdepth.bench.case import Case
from workdepth.bench.examples import DTYPES
from workdepth_kernels.cuda.launch import load
from workdepth_kernels.cuda.source import read

from .cusparse_calls import Array, Cusparse, Descriptor
from .registry import implementation

Call = Callable[[], Any]
EDGE_SOFTMAX = Path(__file__).with_name("edge_softmax.cu")
HUB_ENTRIES = 2048  # a longer row would keep its one warp busy after the others had finished
_UNWRITTEN = -777  # finite, and wrong wherever a call leaves it
# COO_ALG4 is the one for row-major operands, so it is worth a conversion during set-up.
FOR_CSR = {"alg": ["DEFAULT", "CSR_ALG1", "CSR_ALG2", "CSR_ALG3", "COO_ALG4"]}
FOR_COO = {"alg": ["COO_ALG1", "COO_ALG2", "COO_ALG3", "COO_ALG4"]}

peer = partial(
    implementation,
    device="cuda",
    name="cusparse",
    role="peer",
    pool="cupy",
    requires=["cupy", "nvmath.bindings.cusparse"],
    extra="cuda",
    sources=[Path(__file__).with_name("cusparse_calls.py"), EDGE_SOFTMAX],
    dtype=DTYPES["cuda"],
)
product = partial(peer, reduce=["sum", "mean"], dense_layout=CHOICES["dense_layout"])


@product("segment", params=FOR_CSR)
@product("spmm", params=FOR_CSR)
@product("spmm", params=FOR_COO, name="cusparse-coo", layout="coo")
def spmm(case: Case) -> Call:
    """A mean is a sum with scaled weights, and segments are rows whose columns count up."""
    library, out, (x,) = Cusparse(), case.out.copy("K"), case.operands.values()
    upload, weights, degrees = library.cupy.asarray, case.weights, np.diff(case.host.indptr)
    if case.reduce == "mean":
        weights = upload(case.host.data / np.repeat(degrees, degrees).astype(weights.dtype))
    columns = case.columns
    if case.op == "segment":
        columns = upload(np.arange(case.nnz, dtype=columns.dtype))
    a = _pattern(library, case, columns, len(x))(weights.astype(out.dtype, copy=False))
    return _in_turn(out, library.spmm(a, library.dense(x), library.dense(out), case.params["alg"]))


@peer("sddmm", dtype=["float32", "float64", "float16"], dense_layout=CHOICES["dense_layout"])
def sddmm(case: Case) -> Call:
    library, out = Cusparse(), case.out.copy("K")
    sampled = library.sparse("csr", case.host.shape, case.offsets, case.columns, out)
    return _in_turn(out, library.sddmm(library.dense(case.x), library.dense(case.y.T), sampled))


@peer("gat", params=FOR_CSR, name="cusparse-staged")
def staged_attention(case: Case) -> Call:
    """An edge softmax, then one product per head, on that head's columns where they lie."""
    library, out = Cusparse(), case.out.copy("K")
    pitch = case.nnz + -case.nnz % 64  # so that each head's weights are aligned
    weights = library.cupy.zeros((case.heads, pitch), out.dtype)
    code = read(EDGE_SOFTMAX, Item=case.dtype, Acc=case.problem.accumulator)
    is_hub = np.diff(case.host.indptr) > HUB_ENTRIES
    softmaxes = [
        partial(
            load(code, "edge_softmax"),
            *(-(-len(rows) * case.heads * 32 * warps // block), block),
            *(len(rows), library.cupy.asarray(rows.astype(np.int32)), warps, case.heads, pitch),
            *(case.negative_slope, case.offsets, case.columns),
            *(case.score_dst, case.score_src, weights),
        )
        for taken, warps, block in [(is_hub, 16, 512), (~is_hub, 1, 128)]
        if len(rows := np.flatnonzero(taken))
    ]
    with_values = _pattern(library, case, case.columns, case.cols)
    products = [
        library.spmm(
            with_values(weights[head, : case.nnz]),
            library.dense(case.h[:, head]),
            library.dense(out[:, head]),
            case.params["alg"],
        )
        for head in range(case.heads)
    ]
    return _in_turn(out, *softmaxes, *products)


def _pattern(
    library: Cusparse, case: Case, columns: Array, cols: int
) -> Callable[[Array], Descriptor]:
    """Gives the case's rows with any values, in the layout that its algorithm reads."""
    if not case.params["alg"].startswith("COO"):
        return partial(library.sparse, "csr", (case.rows, cols), case.offsets, columns)
    rows = np.repeat(np.arange(case.rows, dtype=columns.dtype), np.diff(case.host.indptr))
    return partial(library.sparse, "coo", (case.rows, cols), library.cupy.asarray(rows), columns)


def _in_turn(result: Array, *steps: Callable[[], None]) -> Call:
    """`result` is not `case.out`, whose NaN cuSPARSE does not promise to clear by a factor of 0."""
    result.fill(_UNWRITTEN)  # set-up has run each product once

    def call() -> Array:
        for step in steps:
            step()
        return result

    return call
