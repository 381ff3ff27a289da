"""cuSPARSE's generic products, computed by SciPy from nothing but the descriptors.

It follows raw pointers as the library does, and refuses any that leave live device memory. A test
holds its signatures and enumerations to the real bindings'.
"""

import ctypes
import itertools
from dataclasses import dataclass
from enum import IntEnum

import ml_dtypes
import numpy as np
from cupy.cuda import memory, runtime
from scipy import sparse

IndexBase = IntEnum("IndexBase", {"ZERO": 0})
IndexType = IntEnum("IndexType", {"INDEX_32I": 2, "INDEX_64I": 3})
Operation = IntEnum("Operation", {"NON_TRANSPOSE": 0})
Order = IntEnum("Order", {"COL": 1, "ROW": 2})
SDDMMAlg = IntEnum("SDDMMAlg", {"DEFAULT": 0})
SpMMAlg = IntEnum(
    "SpMMAlg",
    {"DEFAULT": 0, "COO_ALG1": 1, "COO_ALG2": 2, "COO_ALG3": 3, "COO_ALG4": 5}
    | {"CSR_ALG1": 4, "CSR_ALG2": 6, "CSR_ALG3": 12},
)
Status = IntEnum("Status", {"INVALID_VALUE": 3, "NOT_SUPPORTED": 10})

_VALUES = {0: np.float32, 1: np.float64, 2: np.float16, 14: ml_dtypes.bfloat16}
_INDICES = {IndexType.INDEX_32I: np.int32, IndexType.INDEX_64I: np.int64}
_BUFFER_BYTES = 96
_HANDLE = 1
_pointers = itertools.count(2)
descriptors = {}


class cuSPARSEError(Exception):  # noqa: N801
    def __init__(self, status):
        self.status = status
        super().__init__(f"{Status(status).name} ({status})")


@dataclass
class _Matrix:
    layout: str
    shape: tuple
    arrays: object  # a function, since the memory must still be alive at each use
    buffer: int = 0  # the one that was preprocessed for it


def create():
    return _HANDLE


def create_dn_mat(rows, cols, ld, values, value_type, order):
    lines, length = (rows, cols) if Order(order) == Order.ROW else (cols, rows)
    _require(ld >= length)

    def arrays():
        flat = _at(values, (lines - 1) * ld + length, _VALUES[value_type])
        view = np.ndarray(
            (lines, length), flat.dtype, flat.view("u1"), 0, np.r_[ld, 1] * flat.itemsize
        )
        return [view if order == Order.ROW else view.T]

    return _register("dense", (rows, cols), arrays)


def create_csr(
    rows, cols, nnz, csr_row_offsets, csr_col_ind, csr_values,
    csr_row_offsets_type, csr_col_ind_type, idx_base, value_type,
):  # fmt: skip
    _require(idx_base == IndexBase.ZERO and csr_row_offsets_type == csr_col_ind_type)

    def arrays():
        offsets = _at(csr_row_offsets, rows + 1, _INDICES[csr_row_offsets_type])
        columns = _at(csr_col_ind, nnz, _INDICES[csr_col_ind_type])
        entry_rows = np.repeat(np.arange(rows), np.diff(offsets))
        return entry_rows, columns, _at(csr_values, nnz, _VALUES[value_type])

    return _register("csr", (rows, cols), arrays)


def create_coo(
    rows, cols, nnz, coo_row_ind, coo_col_ind, coo_values, coo_idx_type, idx_base, value_type
):
    _require(idx_base == IndexBase.ZERO)

    def arrays():
        indices = [_at(each, nnz, _INDICES[coo_idx_type]) for each in (coo_row_ind, coo_col_ind)]
        _require((np.diff(indices[0]) >= 0).all())
        return *indices, _at(coo_values, nnz, _VALUES[value_type])

    return _register("coo", (rows, cols), arrays)


def destroy_dn_mat(dn_mat_descr):
    _require(descriptors.pop(dn_mat_descr).layout == "dense")


def destroy_sp_mat(sp_mat_descr):
    _require(descriptors.pop(sp_mat_descr).layout != "dense")


def sp_mm_buffer_size(handle, op_a, op_b, alpha, mat_a, mat_b, beta, mat_c, compute_type, alg):
    a, b, c = _operands(handle, op_a, op_b, mat_a, mat_b, mat_c, compute_type)
    _require(a.layout != "dense" == b.layout == c.layout)
    _require(SpMMAlg(alg).name.lower()[:3] in ("def", a.layout), Status.NOT_SUPPORTED)
    return _BUFFER_BYTES


def sp_mm_preprocess(
    handle, op_a, op_b, alpha, mat_a, mat_b, beta, mat_c, compute_type, alg, external_buffer
):
    sp_mm_buffer_size(handle, op_a, op_b, alpha, mat_a, mat_b, beta, mat_c, compute_type, alg)
    descriptors[mat_a].buffer = external_buffer


def sp_mm(handle, op_a, op_b, alpha, mat_a, mat_b, beta, mat_c, compute_type, alg, external_buffer):
    sp_mm_buffer_size(handle, op_a, op_b, alpha, mat_a, mat_b, beta, mat_c, compute_type, alg)
    a, b, c = (descriptors[each] for each in (mat_a, mat_b, mat_c))
    (*indices, values), (x,) = a.arrays(), b.arrays()
    product = sparse.coo_array((values.astype(float), indices), a.shape) @ x.astype(float)
    _finish(a, c, product, alpha, beta, compute_type, external_buffer)


def sddmm_buffer_size(
    handle, op_a, op_b, alpha, mat_a, mat_b, beta, mat_c, compute_type, alg, buffer_size
):
    a, b, c = _operands(handle, op_a, op_b, mat_a, mat_b, mat_c, compute_type)
    _require(a.layout == b.layout == "dense" and c.layout == "csr" and alg == SDDMMAlg.DEFAULT)
    _require(c.arrays()[-1].dtype != ml_dtypes.bfloat16, Status.NOT_SUPPORTED)
    ctypes.c_size_t.from_address(buffer_size).value = _BUFFER_BYTES


def sddmm_preprocess(
    handle, op_a, op_b, alpha, mat_a, mat_b, beta, mat_c, compute_type, alg, external_buffer
):
    _operands(handle, op_a, op_b, mat_a, mat_b, mat_c, compute_type)
    descriptors[mat_c].buffer = external_buffer


def sddmm(handle, op_a, op_b, alpha, mat_a, mat_b, beta, mat_c, compute_type, alg, external_buffer):
    a, b, c = _operands(handle, op_a, op_b, mat_a, mat_b, mat_c, compute_type)
    (x,), (y,), (rows, columns, _) = a.arrays(), b.arrays(), c.arrays()
    dots = np.einsum("ek,ke->e", x[rows].astype(float), y[:, columns].astype(float))
    _finish(c, c, dots, alpha, beta, compute_type, external_buffer)


def _operands(handle, op_a, op_b, mat_a, mat_b, mat_c, compute_type):
    a, b, c = matrices = [descriptors[each] for each in (mat_a, mat_b, mat_c)]
    _require(handle == _HANDLE and op_a == op_b == Operation.NON_TRANSPOSE)
    _require(a.shape[1] == b.shape[0] and c.shape == (a.shape[0], b.shape[1]))
    (dtype,) = {each.arrays()[-1].dtype for each in matrices}
    _require(_VALUES[compute_type] == (np.float64 if dtype == np.float64 else np.float32))
    return matrices


def _finish(pattern, c, product, alpha, beta, compute_type, buffer):
    """Stricter than the library: the call must have been preprocessed, and `c` is always read."""
    _require(buffer == pattern.buffer and len(_at(buffer, _BUFFER_BYTES, np.uint8)))
    scalar, out = np.ctypeslib.as_ctypes_type(_VALUES[compute_type]), c.arrays()[-1]
    alpha, beta = (scalar.from_address(each).value for each in (alpha, beta))
    out[...] = alpha * product + beta * out.astype(float)
    runtime.made_up_clock.advance()


def _register(layout, shape, arrays):
    pointer = next(_pointers)
    descriptors[pointer] = _Matrix(layout, shape, arrays)
    return pointer


def _at(pointer, count, dtype):
    size = count * np.dtype(dtype).itemsize
    _require(pointer % np.dtype(dtype).itemsize == 0 and memory.is_allocated(pointer, size))
    return np.frombuffer((ctypes.c_char * size).from_address(pointer), dtype)


def _require(condition, status=Status.INVALID_VALUE):
    if not condition:
        raise cuSPARSEError(status)
