"""A model as an operation: its inputs, its answers and their judge.

A network is `layers` layers of one width with ReLU between. `forward` gives `out`, and
`forward-backward` adds the gradient of sum(upstream * out) for each parameter, under its name.
"""

from functools import partial
from importlib import util
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from workdepth.bench.dataset import Dataset
from workdepth.bench.operation import Operation, Results, Verdict, misshapen
from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Matrix
from workdepth.implementations.registry import Unsupported
from workdepth_kernels.cost.counts import INDEX_BYTES, Cost
from workdepth_kernels.cost.structure import Structure

from .model import Model, Size, log

_TOLERANCE = {"float64": 1e-8, "float32": 1e-4}  # ten times the solves', at the least
_COARSE_TOLERANCE = 3e-2
_DOUBT, _DOUBTS_ALLOWED = "doubt of ", 5
# A gradient may be small just by cancellation: often if it is one number, and for GAT's a_dst.
_FEW, _FLOOR = 30, 0.02


def operation(model: Model) -> Operation:
    return Operation(
        model.text,
        model.axes,
        partial(_pose, model),
        partial(_judge, model),
        partial(_least, model),
        partial(_footprint, model),
    )


def _size(spec: Spec, a: Matrix) -> Size:
    longest = int(np.diff(a.indptr).max())
    return Size(a.shape[0], a.nnz, spec.width, longest, spec.layers, spec.heads)


def _pose(model: Model, spec: Spec, graph: Matrix, rng: np.random.Generator) -> Dataset:
    if graph.shape[0] != graph.shape[1] or not graph.nnz:
        raise Unsupported(f"a model needs a square graph with an entry; the shape is {graph.shape}")
    if spec.dtype not in _TOLERANCE:
        raise Unsupported("models are measured in float32 and float64")
    if not util.find_spec("torch"):
        raise Unsupported("a model's reference needs torch")
    from .reference import answers

    a = sparse.csr_array((np.ones(graph.nnz, spec.dtype), graph.indices, graph.indptr), graph.shape)
    size = _size(spec, a)
    forms = {
        f"{place}.{name}": draw(size)
        for place in range(model.count(spec))
        for name, draw in model.parameters.items()
    }
    dense = ["x", "upstream"] if spec.phase == "forward-backward" else ["x"]
    operands = {
        name: (deviation * rng.standard_normal(shape, np.float32)).astype(spec.dtype)
        for name, (shape, deviation) in (
            forms | dict.fromkeys(dense, ((size.n, size.k), 1))
        ).items()
    }
    expected = answers(model, spec, a, operands, doubting=False)
    if "upstream" in operands and not model.is_global:
        doubted = answers(model, spec, a, operands, doubting=True)
        expected |= {_DOUBT + name: doubted[name] - expected[name] for name in forms}
    return Dataset(a, operands, expected)


def _judge(model: Model, results: Results, dataset: Dataset, spec: Spec, precision: str) -> Verdict:
    """Row by row, so that a hub's large values hide nothing.

    `out` is continuous in its inputs, but a gradient jumps where rounding moves a value across
    ReLU's kink or changes the winner of a maximum. So the reference is run again with every close
    decision split evenly, and only the rows of a gradient that this moves are allowed more.
    """
    tolerance, worst = _TOLERANCE.get(precision, _COARSE_TOLERANCE), 0.0
    for name, wanted in dataset.answers.items():
        if name.startswith(_DOUBT):
            continue
        if fault := misshapen(results, name, wanted.shape):
            return Verdict(np.nan, fault)
        errors, scale = _row_sizes(results[name] - wanted), _row_sizes(wanted)
        scale += scale.mean() + _FLOOR * _largest(dataset.answers, name) or 1.0
        doubts = _row_sizes(dataset.answers.get(_DOUBT + name, np.zeros(1)))
        allowed = (tolerance * scale + _DOUBTS_ALLOWED * doubts) * (1 + _FEW / wanted.size**2)
        worst = max(float((errors / scale).max()), worst)
        if (wrong := ~(errors <= allowed)).any():  # so that a NaN fails
            row, what = wrong.argmax(), name if name == "out" else f"the gradient of {name}"
            share = errors[row] / scale[row]
            return Verdict(worst, f"{what} is off in {wrong.sum():,} rows: by {share:.3g} in {row}")
    size = _size(spec, dataset.matrix)
    published = {"published_work": model.work(size), "published_depth": model.depth(size)}
    return Verdict(worst, metrics=published)


def _largest(answers: Results, name: str) -> float:
    """The size of the largest gradient in the same layer."""
    layer = name.partition(".")[0]
    peers = (array for each, array in answers.items() if each.partition(".")[0] == layer)
    return float(max(_row_sizes(array).mean() for array in peers))


def _row_sizes(array: NDArray[Any]) -> NDArray[np.float64]:
    """Root mean squares. Any array but a matrix is one row."""
    rows = array if array.ndim == 2 else array.reshape(1, -1)
    sizes: NDArray[np.float64] = np.sqrt(np.einsum("ij,ij->i", rows, rows) / rows.shape[1])
    return sizes


def _least(model: Model, spec: Spec, graph: Structure) -> Cost:
    """Each layer adds once for each entry and feature, and has one dense product for each pass."""
    n, m, k, layers = graph.rows, graph.nnz, spec.width, model.count(spec)
    passes = 2 if spec.phase == "forward-backward" else 1
    moved = INDEX_BYTES * (m + n) + (1 + passes) * n * k * spec.problem.item_bytes
    depth = layers * (log(graph.max_degree) + log(k))
    return Cost(layers * (m * k + passes * 2 * n * k**2), depth, moved)


def _footprint(model: Model, spec: Spec, rows: int, cols: int, nnz: int) -> int:
    """With the few activations that each layer keeps for training."""
    kept = 3 + 4 * model.count(spec) * (spec.phase == "forward-backward")
    weights = model.count(spec) * len(model.parameters) * spec.width
    return (kept * rows + weights) * spec.width * spec.problem.item_bytes + 24 * nnz
