"""Inputs of the kinds that have broken sparse libraries, for every kernel on every device.

`AWKWARD` maps a label to a function that yields examples. `examples.faults` runs one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from workdepth_kernels.problem import REDUCTIONS

from .examples import Example
from .kernels import KERNELS

Examples = Iterator[Example]
AWKWARD: dict[str, Callable[[], Examples]] = {}
HEAVY: set[str] = set()  # a million entries or more: too slow for an emulator or a sanitizer
MEMORY_NEEDED = {"rows_times_width_past_32_bits": 12e9}
INF, NAN = np.inf, np.nan


def awkward(heavy: bool = False) -> Callable[[Callable[[], Examples]], None]:
    def register(examples: Callable[[], Examples]) -> None:
        AWKWARD[examples.__name__] = examples
        if heavy:
            HEAVY.add(examples.__name__)

    return register


def with_degrees(degrees: Sequence[int], cols: int) -> Any:
    """Columns come unsorted and repeated, and values are small integers."""
    rng, nnz = np.random.default_rng(len(degrees)), sum(degrees)
    arrays = (
        rng.integers(1, 3, nnz) * 1.0,
        rng.integers(max(cols, 1), size=nnz),
        np.cumsum([0, *degrees]),
    )
    return sparse.csr_array(arrays, shape=(len(degrees), cols))


def every_operation(a: Any, width: int = 8, reductions: Sequence[str] = REDUCTIONS) -> Examples:
    for op, operation in KERNELS.items():
        for reduce in reductions if "reduce" in operation.axes else ["sum"]:
            yield Example(op, a, width, reduce, heads=2 if width == 8 else 1)


def _in_rows(rows: Sequence[Sequence[float]]) -> tuple[Any, Any]:
    """A matrix of ones whose rows gather these values, and the values as a column."""
    nnz, offsets = sum(map(len, rows)), np.cumsum([0, *map(len, rows)])
    a = sparse.csr_array((np.ones(nnz), np.arange(nnz), offsets), shape=(len(rows), nnz))
    return a, np.concatenate(rows)[:, None]


def reduces(rows: Sequence[Sequence[float]], reduce: str, to: Sequence[float]) -> Examples:
    a, column = _in_rows(rows)
    for op, name in (("spmm", "x"), ("segment", "values")):
        yield Example(op, a, 1, reduce, given={name: column}, expected=to)


def normalises(rows: Sequence[Sequence[float]], to: Sequence[float]) -> Examples:
    a, column = _in_rows(rows)
    yield Example("softmax", a, 1, given={"values": column}, expected=to)
    yield Example("gat", a, 1, given={"score_src": column, "score_dst": np.zeros((len(rows), 1))})


@awkward()
def nothing_to_do() -> Examples:
    yield from every_operation(with_degrees([0, 0, 0], 4))
    yield from every_operation(with_degrees([], 4))
    yield from every_operation(with_degrees([0, 0], 0))
    yield from every_operation(with_degrees([2, 1], 4), width=0)


@awkward()
def empty_first_middle_and_last_rows() -> Examples:
    yield from every_operation(with_degrees([0, 0, 3, 0, 9, 1, 0, 0], 8))


@awkward()
def rectangular() -> Examples:
    for degrees, cols in (([2, 5, 1], 40), ([1, 2] * 20, 3), ([11], 30), ([1, 0, 1, 1], 1)):
        yield from every_operation(with_degrees(degrees, cols), reductions=["sum"])


@awkward()
def awkward_widths() -> Examples:
    for width in (1, 3, 31, 33, 143, 602):
        x = np.arange(5 * width).reshape(5, width) % 101
        yield Example("spmm", sparse.eye_array(5, format="csr"), width, given={"x": x}, expected=x)
        yield from every_operation(with_degrees([1, 0, 6, 2], 5), width, ["sum"])


@awkward()
def rows_around_each_chunk_size() -> Examples:
    degrees = [2**power + step for power in range(2, 13) for step in (-1, 0, 1)]
    yield from every_operation(with_degrees(degrees, 50), reductions=["sum"])


@awkward()
def negative_extremes() -> Examples:
    yield from reduces([[-0.1, -0.3]], "max", [-0.1])
    yield from reduces([[0.1, 0.3]], "min", [0.1])
    yield from reduces([[-INF] * 9, [1, INF]], "max", [-INF, INF])


@awkward()
def nan_propagates() -> Examples:
    rows = [[NAN, 1, 3], [1, NAN, 3], [1, 3, NAN], [1.0] * 9 + [NAN] + [3.0] * 9, [2.0]]
    for reduce in REDUCTIONS:
        yield from reduces(rows, reduce, [NAN, NAN, NAN, NAN, 2])
    yield from normalises([[0, NAN], [-INF] * 8 + [NAN], [3]], [NAN] * 11 + [1])


@awkward()
def unreferenced_infinity() -> Examples:
    a = with_degrees([1, 7, 0, 2], 5)
    a = sparse.csr_array((a.data, a.indices + 1, a.indptr), shape=(4, 7))
    x = np.ones((7, 8))
    x[[0, 6]] = INF
    for op, name, values in (("spmm", "x", x), ("sddmm", "y", x), ("gat", "h", x.reshape(7, 2, 4))):
        yield Example(op, a, heads=2, given={name: values})


@awkward()
def large_scores() -> Examples:
    low = 1 / (1 + np.e)
    given = normalises([[1000, 1001]], [low, 1 - low])
    yield from (replace(each, dtypes=("float16", "float32", "float64")) for each in given)
    yield from normalises([[0, 0], [1000, 1000]], [0.5] * 4)


@awkward()
def masked_scores() -> Examples:
    rows = [[-INF, 0], [-INF, -INF], [-INF] * 9, [-INF] * 8 + [5]]
    yield from normalises(rows, [0, 1] + [0] * 19 + [1])


@awkward()
def half_precision_accumulates_in_single() -> Examples:
    yield from reduces([[1] * 4096], "sum", [4096])
    yield from reduces([[1] * 70_000], "mean", [1])


@awkward()
def parallel_edges() -> Examples:
    a = sparse.coo_array((np.ones(5), ([0] * 5, [1] * 5)), shape=(2, 2))
    yield Example("spmm", a, 1, given={"x": np.ones((2, 1))}, expected=[5, 0])


@awkward()
def other_storage() -> Examples:
    a = with_degrees([3, 0, 7, 1, 2], 6)
    coo = a.tocoo()
    order = np.argsort(coo.col, kind="stable")
    by_column = sparse.coo_array((coo.data[order], (coo.row[order], coo.col[order])), a.shape)
    wide = a.copy()
    wide.indices, wide.indptr = a.indices.astype(np.int64), a.indptr.astype(np.int64)
    for matrix in (by_column, a.tocsc(), wide, a.astype(np.int8), a.astype(bool)):
        yield from every_operation(matrix, reductions=["sum"])
        yield Example("spmm", matrix, edge_values=True)


def _strided(xp: Any, array: Any) -> Any:
    view = xp.zeros((*array.shape[:-1], 2 * array.shape[-1]), array.dtype)[..., ::2]
    view[...] = array
    return view


def _off_by_one_item(xp: Any, array: Any) -> Any:
    view = xp.zeros(array.size + 1, array.dtype)[1:].reshape(array.shape)
    view[...] = array
    return view


@awkward()
def strided_transposed_and_misaligned_operands() -> Examples:
    for lay_out in (_strided, _off_by_one_item, lambda xp, array: xp.asfortranarray(array)):
        for example in every_operation(with_degrees([3, 0, 7], 6), reductions=["sum"]):
            yield replace(example, lay_out=lay_out)


@awkward()
def same_bits_on_every_call() -> Examples:
    a, column = _in_rows([[1e8, 1, -1e8] * 1500])
    yield Example("segment", a, 1, given={"values": column}, repeats=20, dtypes=("float32",))


@awkward(heavy=True)
def star_with_a_million_leaves() -> Examples:
    yield from every_operation(with_degrees([1_000_000, 1, 1], 1_000_001), 3, ["sum", "max"])


@awkward(heavy=True)
def entries_times_width_past_32_bits() -> Examples:
    ones = sparse.csr_array(np.ones((4096, 4096), np.float32))
    given, expected = {"x": np.ones((4096, 129))}, np.full((4096, 129), 4096)
    yield Example("spmm", ones, 129, given=given, expected=expected, dtypes=("float32",))


@awkward(heavy=True)
def rows_times_width_past_32_bits() -> Examples:
    rows, x = 2**31 // 602 + 2, np.arange(602.0)[None]
    a = sparse.csr_array(([1.0], ([rows - 1], [0])), shape=(rows, 1))
    yield Example("spmm", a, 602, given={"x": x}, expected=[0 * x, x], dtypes=("float32",))
