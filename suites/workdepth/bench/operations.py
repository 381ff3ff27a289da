"""The operations that can be swept. Each owns its inputs, its reference and our way to call it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

import workdepth_kernels as kernels

from . import reference
from .checking import widened
from .reference import Reference

NEGATIVE_SLOPE = 0.2
Shape = tuple[int, ...]
Operands = Mapping[str, Any]


@dataclass(frozen=True)
class Entries:
    """A sparse matrix as its entries, in stored order."""

    shape: tuple[int, int]
    rows: NDArray[np.int32]
    columns: NDArray[np.int32]
    values: NDArray[Any]

    @classmethod
    def of(cls, matrix: Any) -> "Entries":
        coo = matrix.tocoo(copy=False)
        rows, columns = (np.asarray(each, np.int32) for each in coo.coords)
        return cls(coo.shape, rows, columns, coo.data)

    @cached_property
    def positions(self) -> NDArray[np.int32]:
        return np.arange(len(self.rows), dtype=np.int32)


@dataclass(frozen=True)
class Operation:
    formula: str
    axes: tuple[str, ...]  # those of reduce, weighted and heads that it has
    # From (rows, cols, nnz, width, heads), the shape of each dense operand and of "out".
    shapes: Callable[[int, int, int, int, int], dict[str, Shape]]
    reference: Callable[[Entries, Operands, str], Reference]
    function: Callable[..., Any]  # our kernel
    over_segments: bool = False
    scores: tuple[str, ...] = ()  # operands that go through exp, so cannot be exact unless equal

    def bound_call(
        self, structure: Any, operands: Operands, reduce: str, **options: Any
    ) -> Callable[[], Any]:
        """Our kernel with its arguments, as a user would call it."""
        function, dense = self.function, [operands[name] for name in operands]
        arguments = (*dense, structure) if self.over_segments else (structure, *dense)
        if "reduce" in self.axes:
            options["reduce"] = reduce
        return lambda: function(*arguments, **options)


def _rows_of(array: NDArray[Any]) -> NDArray[Any]:
    return widened(array).reshape(len(array), prod(array.shape[1:]))


def _spmm(a: Entries, dense: Operands, reduce: str) -> Reference:
    weights = a.values.astype(np.float64)[:, None]
    return reference.reduce_rows(
        a.shape[0], a.rows, a.columns, weights, _rows_of(dense["x"]), reduce
    )


def _sddmm(a: Entries, dense: Operands, reduce: str) -> Reference:
    return reference.dots(a.rows, a.columns, _rows_of(dense["x"]), _rows_of(dense["y"]))


def _gat(a: Entries, dense: Operands, reduce: str) -> Reference:
    h, dst, src = (_rows_of(dense[name]) for name in ("h", "score_dst", "score_src"))
    return reference.attention(a.shape[0], a.rows, a.columns, h, dst, src, NEGATIVE_SLOPE)


def _segment(a: Entries, dense: Operands, reduce: str) -> Reference:
    ones, values = np.ones((len(a.rows), 1)), _rows_of(dense["values"])
    return reference.reduce_rows(a.shape[0], a.rows, a.positions, ones, values, reduce)


def _softmax(a: Entries, dense: Operands, reduce: str) -> Reference:
    return reference.softmax(a.shape[0], a.rows, _rows_of(dense["values"]))


OPERATIONS = {
    "spmm": Operation(
        "out[i] = reduce over j of a[i, j] * x[j]",
        ("reduce", "weighted"),
        lambda rows, cols, nnz, width, heads: {"x": (cols, width), "out": (rows, width)},
        _spmm,
        kernels.spmm,
    ),
    "sddmm": Operation(
        "out[e] = x[i] . y[j] for each entry e = (i, j)",
        (),
        lambda rows, cols, nnz, width, heads: {
            "x": (rows, width),
            "y": (cols, width),
            "out": (nnz,),
        },
        _sddmm,
        kernels.sddmm,
    ),
    "gat": Operation(
        "out[i] = sum over j of softmax_j(leaky_relu(score_dst[i] + score_src[j])) * h[j]",
        ("heads",),
        lambda rows, cols, nnz, width, heads: {
            "h": (cols, heads, width // heads),
            "score_dst": (rows, heads),
            "score_src": (cols, heads),
            "out": (rows, heads, width // heads),
        },
        _gat,
        kernels.gat,
        scores=("score_dst", "score_src"),
    ),
    "segment": Operation(
        "out[i] = reduce over values[offsets[i]:offsets[i + 1]]",
        ("reduce",),
        lambda rows, cols, nnz, width, heads: {"values": (nnz, width), "out": (rows, width)},
        _segment,
        kernels.segment_reduce,
        over_segments=True,
    ),
    "softmax": Operation(
        "out[s] = softmax of values[s] over each segment s",
        (),
        lambda rows, cols, nnz, width, heads: {"values": (nnz, width), "out": (nnz, width)},
        _softmax,
        kernels.segment_softmax,
        over_segments=True,
        scores=("values",),
    ),
}


def draw(rng: np.random.Generator, shape: Shape, dtype: np.dtype[Any], exact: bool) -> NDArray[Any]:
    """Uniform values in [-1, 1), or with `exact` from {-2, -1, 1, 2}: none can vanish unseen."""
    if exact:
        return np.array([-2, -1, 1, 2], dtype)[rng.integers(4, size=shape, dtype=np.uint8)]
    values = rng.random(shape, np.float64 if dtype == np.float64 else np.float32)
    values *= 2
    values -= 1
    return values.astype(dtype, copy=False)


def draw_operands(
    op: str, shapes: dict[str, Shape], rng: np.random.Generator, dtype: np.dtype[Any], exact: bool
) -> dict[str, NDArray[Any]]:
    equal = OPERATIONS[op].scores if exact else ()
    return {
        name: np.zeros(shape, dtype) if name in equal else draw(rng, shape, dtype, exact)
        for name, shape in shapes.items()
        if name != "out"
    }
