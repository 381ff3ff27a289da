"""The five kernels as operations: each one's operands, its reference and our way to call it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

import workdepth_kernels as kernels
from workdepth.graphs.graph import Matrix
from workdepth_kernels.cost import counts, training
from workdepth_kernels.devices import numpy_dtype

from . import backward, reference
from .checking import check
from .dataset import Dataset
from .entries import NEGATIVE_SLOPE, Entries, rows_of
from .operation import Operation, Results, Verdict
from .reference import Reference
from .spec import Spec

Shape = tuple[int, ...]
Operands = Mapping[str, Any]


@dataclass(frozen=True)
class Kernel:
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

    @property
    def operation(self) -> Operation:
        return Operation(
            self.formula,
            ("width", "phase", *self.axes),
            partial(self._pose, exact=False),
            _judge,
            lambda spec, graph: (counts if spec.phase == "forward" else training).least(
                spec.problem, graph
            ),
            self._footprint,
            partial(self._pose, exact=True),
        )

    def _pose(self, spec: Spec, graph: Matrix, rng: np.random.Generator, exact: bool) -> Dataset:
        """Only the graph's structure is used: values from a file could overflow half precision."""
        dtype, accumulator = numpy_dtype(spec.dtype), spec.problem.accumulator
        values = (
            draw(rng, (graph.nnz,), dtype, exact) if spec.weighted else np.ones(graph.nnz, dtype)
        )
        matrix = sparse.csr_array(
            (values.astype(accumulator), graph.indices, graph.indptr), graph.shape
        )
        shapes = self.shapes(*graph.shape, graph.nnz, spec.width, spec.heads)
        operands = draw_operands(spec.op, shapes, rng, dtype, exact)
        entries = Entries.of(matrix)
        results = {"out": self.reference(entries, operands, spec.reduce)}
        if spec.phase != "forward":
            operands["upstream"] = draw(rng, shapes["out"], dtype, exact)
            results |= backward.gradients(spec, entries, operands, results["out"])
        answers = {
            _answer(name, field): array
            for name, result in results.items()
            for field, array in result._asdict().items()
        }
        return Dataset(matrix, operands, answers, shapes["out"], exact)

    def _footprint(self, spec: Spec, rows: int, cols: int, nnz: int) -> int:
        values = sum(map(prod, self.shapes(rows, cols, nnz, spec.width, spec.heads).values()))
        values *= 1 if spec.phase == "forward" else 2  # each has a gradient
        item_bytes = spec.problem.item_bytes
        return values * item_bytes + 4 * rows + nnz * (4 + max(4, item_bytes))


def _answer(result: str, field: str) -> str:
    return field if result == "out" else f"{result} {field}"


def _judge(results: Results, dataset: Dataset, spec: Spec, precision: str) -> Verdict:
    shapes, worst = {"out": dataset.out_shape}, 0.0
    if spec.phase != "forward":
        shapes |= {
            f"d_{name}": x.shape for name, x in dataset.operands.items() if name != "upstream"
        }
    for name, shape in shapes.items():
        if name not in results:
            return Verdict(np.nan, f"the call returned no {name}")
        answer = Reference(*(dataset.answers[_answer(name, field)] for field in Reference._fields))
        exact = dataset.exact and (name == "out" or backward.are_exact(spec))
        verdict = check(results[name], shape, answer, spec.dtype, precision, exact)
        if verdict.fault:
            return Verdict(verdict.max_error, f"in {name}, " * (name != "out") + verdict.fault)
        worst = max(worst, verdict.max_error)
    return Verdict(worst)


def _spmm(a: Entries, dense: Operands, reduce: str) -> Reference:
    weights = a.values.astype(np.float64)[:, None]
    return reference.reduce_rows(
        a.shape[0], a.rows, a.columns, weights, rows_of(dense["x"]), reduce
    )


def _sddmm(a: Entries, dense: Operands, reduce: str) -> Reference:
    return reference.dots(a.rows, a.columns, rows_of(dense["x"]), rows_of(dense["y"]))


def _gat(a: Entries, dense: Operands, reduce: str) -> Reference:
    h, dst, src = (rows_of(dense[name]) for name in ("h", "score_dst", "score_src"))
    return reference.attention(a.shape[0], a.rows, a.columns, h, dst, src, NEGATIVE_SLOPE)


def _segment(a: Entries, dense: Operands, reduce: str) -> Reference:
    ones, values = np.ones((len(a.rows), 1)), rows_of(dense["values"])
    return reference.reduce_rows(a.shape[0], a.rows, a.positions, ones, values, reduce)


def _softmax(a: Entries, dense: Operands, reduce: str) -> Reference:
    return reference.softmax(a.shape[0], a.rows, rows_of(dense["values"]))


KERNELS = {
    "spmm": Kernel(
        "out[i] = reduce over j of a[i, j] * x[j]",
        ("reduce", "weighted"),
        lambda rows, cols, nnz, width, heads: {"x": (cols, width), "out": (rows, width)},
        _spmm,
        kernels.spmm,
    ),
    "sddmm": Kernel(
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
    "gat": Kernel(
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
    "segment": Kernel(
        "out[i] = reduce over values[offsets[i]:offsets[i + 1]]",
        ("reduce",),
        lambda rows, cols, nnz, width, heads: {"values": (nnz, width), "out": (rows, width)},
        _segment,
        kernels.segment_reduce,
        over_segments=True,
    ),
    "softmax": Kernel(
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
    equal = KERNELS[op].scores if exact else ()
    return {
        name: np.zeros(shape, dtype) if name in equal else draw(rng, shape, dtype, exact)
        for name, shape in shapes.items()
        if name != "out"
    }
