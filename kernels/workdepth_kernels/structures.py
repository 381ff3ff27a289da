"""Check a SciPy, CuPy or torch sparse matrix and hold it as CSR, keeping duplicates apart."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .devices import host_array, is_sparse
from .graph import PreparedGraph
from .plan import Indices, offsets_of
from .torch_guards import require_no_gradient, untraced

INDEX_LIMIT = 2**31 - 1


@untraced
def prepare(a: Any) -> PreparedGraph:
    """Check a sparse matrix once, and keep a snapshot of it for many calls.

    The result keeps the device copies, plans and compiled kernels that calls on it need. Later
    changes to `a` do not reach it.
    """
    require_no_gradient("a", a)
    return as_graph(a, borrow=False)


@untraced
def prepare_segments(offsets: Any) -> PreparedGraph:
    """Check segment offsets once, for many calls of `segment_reduce` or `segment_softmax`."""
    return as_segments(offsets, borrow=False)


def as_graph(a: Any, borrow: bool = True) -> PreparedGraph:
    if isinstance(a, PreparedGraph):
        if a.column_indices is None:
            raise TypeError("a: expected a sparse matrix, got prepared segments")
        return a
    (rows, cols), form, row_part, column_part, values = _parts(a)
    if values.dtype.kind not in "biuf" and values.dtype.name != "bfloat16":
        raise TypeError(f"a: values must be real, got {values.dtype}")
    if max(rows, cols, len(values)) > INDEX_LIMIT:
        raise ValueError(f"a: the limit is 2**31 - 1 rows, columns or entries; got {a.shape}")
    stored_at = None
    if form == "csr":
        offsets = _offsets("a: row offsets", row_part, borrow, rows)
        columns = _indices("a: column", column_part, cols, len(values))
    else:
        if form == "csc":
            lengths = np.diff(_offsets("a: column offsets", column_part, True, cols))
            column_part = np.repeat(np.arange(cols, dtype=np.int32), lengths)
        entry_rows = _indices("a: row", row_part, rows, len(values))
        columns = _indices("a: column", column_part, cols, len(values))
        offsets = offsets_of(np.bincount(entry_rows, minlength=rows))
        if (entry_rows[1:] < entry_rows[:-1]).any():
            stored_at = np.argsort(entry_rows, kind="stable").astype(np.int32)
            columns, values = columns[stored_at], values[stored_at]
    if offsets[-1] != len(columns):
        raise ValueError(f"a: row offsets end at {offsets[-1]}, but it has {len(columns)} entries")
    if borrow:
        return PreparedGraph(offsets, columns, values, cols, stored_at, borrowed=True)
    weights = None if (values == 1).all() else values.copy()
    return PreparedGraph(offsets, columns.copy(), weights, cols, stored_at)


def as_segments(offsets: Any, borrow: bool = True) -> PreparedGraph:
    if isinstance(offsets, PreparedGraph):
        return offsets
    if is_sparse(offsets):
        return as_graph(offsets, borrow)
    checked = _offsets("offsets", host_array(offsets), borrow)
    return PreparedGraph(checked, None, None, int(checked[-1]), borrowed=borrow)


def _parts(a: Any) -> tuple[tuple[int, int], str, NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The shape, the format, and the host arrays that hold rows, columns and values."""
    form = str(getattr(a, "layout", "")).removeprefix("torch.sparse_")
    if form == "csr":
        arrays = a.crow_indices(), a.col_indices(), a.values()
    elif form == "csc":
        arrays = a.row_indices(), a.ccol_indices(), a.values()
    elif form == "coo":
        arrays = a._indices()[0], a._indices()[-1], a._values()  # indices() needs coalescing
    elif not hasattr(a, "tocoo"):
        raise TypeError(f"a: expected a SciPy, CuPy or torch sparse matrix, got {type(a).__name__}")
    elif (form := a.format) == "csr":
        arrays = a.indptr, a.indices, a.data
    elif form == "csc":
        arrays = a.indices, a.indptr, a.data
    else:
        entries = a if form == "coo" else a.tocoo()
        arrays = entries.row, entries.col, entries.data
    if len(a.shape) != 2 or arrays[2].ndim != 1:
        raise ValueError(f"a: expected a matrix of scalars, got shape {tuple(a.shape)}")
    row_part, column_part, values = map(host_array, arrays)
    return (int(a.shape[0]), int(a.shape[1])), form, row_part, column_part, values


def _offsets(name: str, offsets: NDArray[Any], borrow: bool, count: int | None = None) -> Indices:
    if offsets.dtype.kind not in "iu" or offsets.ndim != 1 or not len(offsets):
        got = f"{offsets.dtype} of shape {offsets.shape}"
        raise ValueError(f"{name} must be a vector of at least one integer, got {got}")
    if count is not None and len(offsets) != count + 1:
        raise ValueError(f"{name} must number {count + 1}, got {len(offsets)}")
    if max(len(offsets) - 1, int(offsets[-1])) > INDEX_LIMIT:
        raise ValueError(f"{name} pass the limit of 2**31 - 1 segments or entries")
    if offsets[0] != 0:
        raise ValueError(f"{name} must start at 0, got {offsets[0]}")
    if (falls := offsets[1:] < offsets[:-1]).any():
        at = int(falls.argmax()) + 1
        raise ValueError(f"{name} fall from {offsets[at - 1]} to {offsets[at]} at position {at}")
    return _as_int32(offsets) if borrow else offsets.astype(np.int32)


def _indices(name: str, indices: NDArray[Any], size: int, count: int) -> Indices:
    if indices.dtype.kind not in "iu" or indices.shape != (count,):
        raise ValueError(f"{name} indices must be {count} integers, one for each value")
    # Read as unsigned, a negative index is a huge one, so one pass finds both faults.
    unsigned, is_signed = (
        indices.view(indices.dtype.str.replace("i", "u")),
        indices.dtype.kind == "i",
    )
    if count and int(unsigned.max()) >= min(size, 1 << 8 * indices.itemsize - is_signed):
        raise ValueError(f"{name} index {indices[unsigned.argmax()]} is outside 0 to {size - 1}")
    return _as_int32(indices)


def _as_int32(array: NDArray[Any]) -> Indices:
    return array.astype(np.int32, order="C", copy=not array.flags.aligned)
