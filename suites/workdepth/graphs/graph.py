"""A graph with its provenance, and the few ways in which one is assembled."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import psutil
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from workdepth.graphs.options import GraphError
from workdepth_kernels.structures import INDEX_LIMIT

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = csr_array
Ids: TypeAlias = Array | tuple[Array, Array]
"""The source's id of each vertex; of rows and of columns, where those are separate sets."""


@dataclass(frozen=True, eq=False)
class Graph:
    """A canonical CSR matrix: sorted columns, no duplicates, 32-bit indices."""

    matrix: Matrix
    ids: Ids
    notes: tuple[str, ...] = ()
    name: str = ""
    credit: str = ""
    alpha: float | None = None

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))


def counted_from(base: int, matrix: Matrix, *notes: str) -> Graph:
    """Wrap a matrix whose source numbers its vertices consecutively from `base`."""
    rows, cols = (np.arange(base, base + size) for size in matrix.shape)
    return Graph(matrix, rows if len(rows) == len(cols) else (rows, cols), notes)


def check_indexable(rows: int, cols: int, entries: int) -> None:
    for count, noun in ((rows, "rows"), (cols, "columns"), (entries, "entries")):
        if not 0 <= count <= INDEX_LIMIT:
            raise GraphError(f"{count:,} {noun} is outside the limit of 0 to {INDEX_LIMIT:,}")


def check_size(rows: int, cols: int, entries: int) -> None:
    """Refuse a size before anything of that size is allocated."""
    check_indexable(rows, cols, entries)
    needed, installed = 16 * (max(rows, cols) + entries), psutil.virtual_memory().total
    if needed > installed:
        raise GraphError(
            f"{rows:,} x {cols:,} with {entries:,} entries needs about {needed / 1e9:.0f} GB; "
            f"this machine has {installed / 1e9:.0f} GB of memory"
        )


def from_entries(rows: Array, cols: Array, values: Array | None, shape: tuple[int, int]) -> Matrix:
    """Sum entries into canonical CSR. An entry with no value counts 1."""
    if values is not None and np.iscomplexobj(values):
        raise GraphError("complex values are not supported")
    check_size(*shape, len(rows))
    data = np.ones(len(rows)) if values is None else values.astype(np.float64, copy=False)
    positions = rows.astype(np.int32, copy=False), cols.astype(np.int32, copy=False)
    return coo_array((data, positions), shape=shape).tocsr()


def mirrored(matrix: Matrix) -> Matrix:
    """Store every edge in both directions. Where the two disagree, the larger value stands."""
    rows, cols = matrix.shape
    if rows != cols:
        raise GraphError(f"--symmetric (symmetric=True) needs a square matrix, not {rows} x {cols}")
    # Positive ranks stand in for the values, because a zero or a negative would lose to a gap.
    values = np.unique(matrix.data)
    ranks = np.searchsorted(values, matrix.data).astype(np.int32) + 1
    ranked = csr_array((ranks, matrix.indices, matrix.indptr), shape=matrix.shape)
    both = csr_array(ranked.maximum(ranked.T))
    return csr_array((values[both.data - 1], both.indices, both.indptr), shape=matrix.shape)


def permuted(matrix: Matrix, row_at: Array, column_at: Array) -> Matrix:
    """Return `matrix[row_at][:, column_at]`, with the columns of each row sorted."""
    position_of = np.empty(len(column_at), matrix.indices.dtype)
    position_of[column_at] = np.arange(len(column_at))
    moved = matrix[row_at]
    result = csr_array((moved.data, position_of[moved.indices], moved.indptr), shape=matrix.shape)
    result.sort_indices()
    return result
