"""CSR SpMM as a first course writes it in Numba: out[i] = sum over j of a[i, j] * x[j].

One thread makes one output element by walking its whole row, with one scalar load at a time.
Work: 2 * nnz * width. Depth: the largest degree.
"""

from collections.abc import Callable
from typing import Any

from numba import cuda

from ..devices import Array

BLOCK = 256


def spmm_thread(row_offsets: Any, column_indices: Any, values: Any, x: Any, out: Any) -> None:
    width = out.shape[1]
    element = cuda.grid(1)
    if element < out.size:
        row, feature = element // width, element % width
        total = values.dtype.type(0)
        for entry in range(row_offsets[row], row_offsets[row + 1]):
            total += values[entry] * x[column_indices[entry], feature]
        out[row, feature] = total


_kernel = cuda.jit(spmm_thread)


def bind_spmm(
    row_offsets: Array, column_indices: Array, values: Array, x: Array, out: Array
) -> Callable[[], None]:
    """Return a call that fills `out` on the default stream. All are CuPy or Numba device arrays.

    x: (cols, width), out: (rows, width); both have the type of `values`, float32 or float64.
    """
    if not out.size:
        return lambda: None
    # Given CuPy's arrays as they are, Numba would synchronise on each of them at every launch.
    arrays = [
        cuda.as_cuda_array(array, sync=False) if hasattr(array, "get") else array
        for array in (row_offsets, column_indices, values, x, out)
    ]
    launch = _kernel[-(-out.size // BLOCK), BLOCK]

    def call() -> None:
        launch(*arrays)

    return call
