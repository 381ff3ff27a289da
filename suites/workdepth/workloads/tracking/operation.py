"""The network as an operation. Any square graph will do: coordinates and weights are drawn."""

import numpy as np

from workdepth.bench.dataset import Dataset
from workdepth.bench.operation import Operation, Results, Verdict, compare
from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Array, Matrix
from workdepth.implementations.registry import Unsupported
from workdepth_kernels.devices import numpy_dtype

from . import costs
from .network import COORDINATES, random_weights
from .reference import dense_scores

_TOLERANCES = {"float64": 1e-12, "float32": 1e-5}
_COARSE_TOLERANCE = 3e-2


def events_of(matrix: Matrix) -> Array:
    """The event of each hit: a batch's events are its connected components."""
    from scipy.sparse.csgraph import connected_components  # slow to import

    return connected_components(matrix, connection="weak")[1]


def _pose(spec: Spec, graph: Matrix, random: np.random.Generator) -> Dataset:
    hits, cols = graph.shape
    if hits != cols:
        raise Unsupported(f"tracking needs a square matrix of hits, not {hits} x {cols}")
    degree = max(np.diff(graph.indptr).max(initial=0), np.bincount(graph.indices).max(initial=0))
    drawn = {"x": random.uniform(-1, 1, (hits, COORDINATES))} | random_weights(random, degree)
    operands = {name: array.astype(numpy_dtype(spec.dtype)) for name, array in drawn.items()}
    exactly = {name: array.astype(np.float64) for name, array in operands.items()}
    answers = {"out": dense_scores(graph, exactly["x"], exactly), "events": events_of(graph)}
    return Dataset(graph, operands, answers, (graph.nnz,))


def _judge(results: Results, dataset: Dataset, spec: Spec, precision: str) -> Verdict:
    tolerance = _TOLERANCES.get(precision, _COARSE_TOLERANCE)
    verdict = compare(results, {"out": dataset.answers["out"]}, tolerance)
    events = int(dataset.answers["events"].max(initial=0)) + 1
    return Verdict(verdict.max_error, verdict.fault, {"events": events})


TRACKING = Operation(
    "out[e] = the HEP.TrkX network's score of each segment e, from the hits' coordinates x",
    (),
    _pose,
    _judge,
    lambda spec, graph: costs.least(graph.rows, graph.nnz, graph.max_degree),
    lambda spec, rows, cols, nnz: 128 * rows + 64 * nnz,
)
