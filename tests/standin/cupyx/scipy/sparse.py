"""Sparse matrices over the stand-in's arrays. As CuPy's, they have no half precision."""

import cupy
from scipy import sparse


class csr_matrix:  # noqa: N801
    format = "csr"

    def __init__(self, arrays, shape):
        self.data, self.indices, self.indptr = arrays
        self.shape, self.dtype = shape, self.data.dtype
        if self.dtype.name not in ("float32", "float64"):
            raise ValueError(f"{self.dtype} is not supported")

    def get(self):
        return sparse.csr_array(
            (self.data.get(), self.indices.get(), self.indptr.get()), self.shape
        )

    def __matmul__(self, dense):
        return cupy.asarray(self.get() @ dense.get(), order="F")
