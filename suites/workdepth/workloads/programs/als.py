"""Alternating least squares: rating[u, i] = bias[u, i] + users[u] . items[i].

Each side in turn solves a ridge regression for each of its vertices, with a penalty that grows with
the vertex's ratings (Zhou et al., 2008). A tenth of the ratings are held out. The biases are fitted
first, and contestants are given what those leave, at unit variance. The width is the rank.
"""

import numpy as np
from scipy.sparse import block_array, csr_array

from workdepth.bench.dataset import Dataset
from workdepth.bench.operation import Operation, Results, Verdict, misshapen
from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Array, Matrix
from workdepth.implementations.registry import Unsupported

from .posing import one_pass, value_bytes, value_type
from .program import Edge, Vertex, VertexProgram

PENALTY = 0.25  # for each rating
TOLERANCE = 0.03  # in the length of a factor's change
_HELD_OUT = 0.1
_BIAS_PENALTY, _BIAS_ROUNDS = 5.0, 10
PLAIN_ROUNDS = 15


def bipartite(ratings: Matrix) -> Matrix:
    """Users, then items, with each rating as an edge both ways."""
    return csr_array(block_array([[None, ratings], [ratings.T, None]], format="csr"))


def als_program(graph: Matrix, rank: int) -> VertexProgram:
    """Start it with one side active. The sides then take turns on every engine."""
    penalties = (PENALTY * np.maximum(1, np.diff(graph.indptr))).astype(graph.dtype)
    identity = np.eye(rank, dtype=graph.dtype)

    def gather(edge: Edge) -> Array:
        """x [x, r]: the edge's term of the normal equations, both sides in one matrix."""
        terms: Array = np.einsum("ei,ej->eij", edge.source, np.hstack([edge.source, edge.weight]))
        return terms

    def apply(vertex: Vertex, total: Array) -> Array:
        gram = total[..., :-1] + penalties[vertex.id, None, None] * identity
        return np.linalg.solve(gram, total[..., -1:])[..., 0]

    return VertexProgram(
        gather=gather,
        apply=apply,
        scatter=lambda old, new: np.linalg.norm(new - old, axis=1),
        tolerance=TOLERANCE,
    )


def plain_als(ratings: Matrix, start: Array) -> Array:
    """ALS by NumPy alone, for fixed rounds. Vertices of equal degree are solved together."""
    graph, users, factors = bipartite(ratings), ratings.shape[0], start.copy()
    degrees, identity = np.diff(graph.indptr), np.eye(start.shape[1], dtype=start.dtype)
    sides = np.split(np.arange(len(start)), [users])
    groups = [[side[degrees[side] == d] for d in np.unique(degrees[side])] for side in sides]
    for side in groups * PLAIN_ROUNDS:
        for group in side:
            degree = int(degrees[group[0]])
            entries = graph.indptr[group, None] + np.arange(degree)
            x, r = factors[graph.indices[entries]], graph.data[entries, None]
            gram = x.mT @ x + PENALTY * max(1, degree) * identity
            factors[group] = np.linalg.solve(gram, x.mT @ r)[..., 0]
    return factors


def held_out_error(results: Results, dataset: Dataset) -> float:
    """The root mean square, in the ratings' own units."""
    return _error(results["out"], dataset.answers)


def _error(factors: Array, held: dict[str, Array]) -> float:
    predicted = (factors[held["users"]] * factors[held["items"]]).sum(axis=1, dtype=np.float64)
    return float(np.sqrt(np.mean((held["left"] - held["scale"] * predicted) ** 2)))


def _biases(users: Array, items: Array, ratings: Array, vertices: int) -> Array:
    """One for each vertex, shrunk towards 0. Each includes half of the mean."""
    mean, biases = ratings.mean(), np.zeros(vertices)
    for own, other in [(items, users), (users, items)] * _BIAS_ROUNDS:
        sums = np.bincount(own, ratings - mean - biases[other], vertices)
        biases[own] = (sums / (np.bincount(own, minlength=vertices) + _BIAS_PENALTY))[own]
    biases += mean / 2
    return biases


def _pose(spec: Spec, graph: Matrix, rng: np.random.Generator) -> Dataset:
    entries, vertices, dtype = graph.tocoo(), sum(graph.shape), value_type(spec)
    users, items, ratings = entries.row, entries.col + graph.shape[0], entries.data.astype(float)
    is_held = rng.permutation(graph.nnz) < _HELD_OUT * graph.nnz
    known = ~is_held
    if graph.nnz < 10 or not 0 < np.ptp(ratings[known]) < np.inf:
        raise Unsupported("als needs ratings: ten or more entries, with finite values that differ")
    biases = _biases(users[known], items[known], ratings[known], vertices)
    left = ratings - biases[users] - biases[items]
    scale = left[known].std()
    positions = entries.row[known], entries.col[known]
    matrix = csr_array(((left[known] / scale).astype(dtype), positions), graph.shape)
    start = rng.normal(0, spec.width**-0.5, (vertices, spec.width)).astype(dtype)
    start[np.diff(bipartite(matrix).indptr) == 0] = 0  # with no ratings, only its bias speaks
    held = {"users": users[is_held], "items": items[is_held], "left": left[is_held], "scale": scale}
    errors = [_error(factors, held) for factors in (plain_als(matrix, start), 0 * start)]
    return Dataset(matrix, {"start": start}, held | {"errors": np.array(errors)}, start.shape)


def _judge(results: Results, dataset: Dataset, spec: Spec, precision: str) -> Verdict:
    """Factors are not unique, so they must instead keep two thirds of NumPy's gain over biases."""
    if fault := misshapen(results, "out", dataset.out_shape):
        return Verdict(np.nan, fault)
    error, (plain, bias_only) = held_out_error(results, dataset), dataset.answers["errors"]
    if not error <= plain + max((bias_only - plain) / 3, 0.002 * plain):
        fault = f"held-out error {error:.4g}; NumPy's is {plain:.4g}, and biases' {bias_only:.4g}"
    metrics = {"error": error, "numpy_error": plain, "bias_only_error": bias_only}
    return Verdict(max(error / plain - 1, 0), fault, metrics)


ALS = Operation(
    "factors, users' then items', that minimise |rating - user . item|^2 + a ridge penalty",
    ("width", "parts"),
    _pose,
    _judge,
    lambda spec, graph: one_pass(spec, graph, work_per_entry=2 * spec.width),
    lambda spec, rows, cols, nnz: (rows + cols + nnz) * (spec.width + 1) ** 2 * value_bytes(spec),
)
