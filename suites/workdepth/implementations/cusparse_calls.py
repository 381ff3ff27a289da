"""cuSPARSE's generic API over CuPy arrays, with all that it allows done ahead of the call."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np

from .registry import Unsupported

Array = Any
DATA_TYPES = {"float32": 0, "float64": 1, "float16": 2, "bfloat16": 14}  # cudaDataType


class Descriptor:
    """cuSPARSE's view of some arrays, which it keeps alive."""

    def __init__(self, pointer: int, destroy: Callable[[int], None], *arrays: Array) -> None:
        self.pointer, self.arrays = pointer, arrays
        weakref.finalize(self, destroy, pointer).atexit = False


class Cusparse:
    """Works on the default stream."""

    def __init__(self) -> None:
        import cupy
        from nvmath.bindings import cusparse

        self.cupy, self.api = cupy, cusparse
        try:
            self.handle = _handle(cusparse)
        except RuntimeError as error:
            raise Unsupported(f"cuSPARSE cannot be loaded: {error}") from error

    def dense(self, array: Array) -> Descriptor:
        """A matrix whose rows, or else whose columns, are contiguous. They may lie apart."""
        api, (rows, cols) = self.api, array.shape
        down, across = (stride // array.itemsize for stride in array.strides)
        by_rows = across == 1 or cols == 1
        order, pitch = (api.Order.ROW, max(down, cols)) if by_rows else (api.Order.COL, across)
        kind = DATA_TYPES[array.dtype.name]
        pointer = api.create_dn_mat(rows, cols, pitch, array.data.ptr, kind, order)
        return Descriptor(pointer, api.destroy_dn_mat, array)

    def sparse(self, layout: str, shape: tuple[int, int], *arrays: Array) -> Descriptor:
        """`arrays` are offsets for csr or each entry's row for coo, then columns, then values."""
        api, (_, columns, values) = self.api, arrays
        index = api.IndexType[f"INDEX_{8 * columns.itemsize}I"]
        create, indices = {
            "csr": (api.create_csr, (index, index)),
            "coo": (api.create_coo, (index,)),
        }[layout]
        pointers, kind = (array.data.ptr for array in arrays), DATA_TYPES[values.dtype.name]
        pointer = create(*shape, columns.size, *pointers, *indices, api.IndexBase.ZERO, kind)
        return Descriptor(pointer, api.destroy_sp_mat, *arrays)

    def spmm(self, a: Descriptor, x: Descriptor, out: Descriptor, alg: str) -> Callable[[], None]:
        api = self.api
        steps = api.sp_mm_buffer_size, api.sp_mm_preprocess, api.sp_mm
        return self._product(*steps, (a, x, out), api.SpMMAlg[alg])

    def sddmm(self, x: Descriptor, y: Descriptor, out: Descriptor) -> Callable[[], None]:
        """Fill the stored entries of `out` from the matrix product of `x` and `y`."""
        api = self.api

        def buffer_size(*arguments: int) -> int:
            size = np.zeros(1, np.uintp)  # unlike SpMM's, this binding answers through a pointer
            api.sddmm_buffer_size(*arguments, size.ctypes.data)
            return int(size[0])

        steps = buffer_size, api.sddmm_preprocess, api.sddmm
        return self._product(*steps, (x, y, out), api.SDDMMAlg.DEFAULT)

    def _product(
        self,
        buffer_size: Callable[..., int],
        preprocess: Callable[..., None],
        multiply: Callable[..., None],
        matrices: tuple[Descriptor, Descriptor, Descriptor],
        alg: int,
    ) -> Callable[[], None]:
        """The call that computes c = 1 * a * b + 0 * c, in fp32 unless the data are fp64."""
        (a, b, c), as_it_is = matrices, self.api.Operation.NON_TRANSPOSE
        factors = np.array([1, 0], "float64" if c.arrays[-1].itemsize == 8 else "float32")
        one, zero = factors.ctypes.data, factors[1:].ctypes.data
        arguments = (
            *(self.handle, as_it_is, as_it_is, one, a.pointer, b.pointer, zero, c.pointer),
            *(DATA_TYPES[factors.dtype.name], alg),
        )
        with self._refusals():
            buffer = self.cupy.empty(max(buffer_size(*arguments), 1), "uint8")
            preprocess(*arguments, buffer.data.ptr)
            call = partial(multiply, *map(int, arguments), buffer.data.ptr)
            call()  # it may refuse only now
        vars(call)["pointed_to"] = matrices, factors, buffer
        return call

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        try:
            yield
        except self.api.cuSPARSEError as error:
            if error.status != self.api.Status.NOT_SUPPORTED:
                raise
            raise Unsupported(f"cuSPARSE answers {error}") from error


@cache
def _handle(api: Any) -> int:
    return int(api.create())
