"""PageRank as an operation: every contestant is held to one L1 error."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy.sparse import csr_array

from workdepth.bench.dataset import Dataset
from workdepth.bench.operation import Operation, Results, Verdict, misshapen
from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Array, Matrix
from workdepth.implementations.registry import Unsupported

from .posing import one_pass, pattern_of, value_bytes
from .ranking import DAMPING

# The GAP suite's tolerance; and in double precision, about what igraph gives whatever it is asked.
ERRORS = {"float32": 1e-4, "float64": 1e-9}
_FOR_ROUNDING = 0.9  # of the error may come from stopping, and the rest from rounding


def power_steps(links: Matrix, dangling: Array) -> Iterator[tuple[Array, float]]:
    """Each iterate and its L1 change, with SciPy alone. The arguments are from `scaled_links`."""
    n = links.shape[0]
    ranks = np.full(n, 1 / n, links.dtype)
    for step in count(1):
        new = links @ ranks
        new += (1 - DAMPING + DAMPING * float(ranks[dangling].sum())) / n
        ranks -= new
        change, ranks = float(np.abs(ranks, out=ranks).sum()), new
        yield ranks, min(change, 2 * DAMPING**step)  # any more is rounding


def scaled_links(matrix: Matrix) -> tuple[Matrix, Array]:
    """The transposed pattern times damping over out-degree, and the dangling vertices."""
    degrees = np.diff(matrix.indptr)
    values = (DAMPING / degrees.repeat(degrees)).astype(matrix.dtype)
    links = csr_array((values, matrix.indices, matrix.indptr), matrix.shape).T.tocsr()
    return links, np.flatnonzero(degrees == 0)


def l1_error(results: Results, dataset: Dataset) -> float:
    return float(np.abs(results["out"] - dataset.answers["ranks"]).sum())


def _pose(spec: Spec, graph: Matrix, rng: np.random.Generator) -> Dataset:
    """`least_change` stops a power iteration at the very first iterate that is good enough."""
    if graph.shape[0] != graph.shape[1] or not graph.shape[0]:
        raise Unsupported("pagerank needs a square matrix with at least one vertex")
    matrix, allowed = pattern_of(graph, spec), ERRORS[spec.dtype]
    scaled = scaled_links(matrix.astype(np.float64))
    truth = next(ranks for ranks, change in power_steps(*scaled) if change < allowed * 1e-4)
    enough = next(
        change
        for ranks, change in power_steps(*scaled)
        if np.abs(ranks - truth).sum() <= _FOR_ROUNDING * allowed
    )
    # The step before was larger by 1 / DAMPING at least. Stop between the two.
    least_change = np.array([max(enough / DAMPING**0.5, allowed * (1 - DAMPING))])
    return Dataset(matrix, {"least_change": least_change}, {"ranks": truth}, truth.shape)


def _judge(results: Results, dataset: Dataset, spec: Spec, precision: str) -> Verdict:
    if fault := misshapen(results, "out", dataset.out_shape):
        return Verdict(np.nan, fault)
    error, allowed = l1_error(results, dataset), ERRORS[spec.dtype]
    fault = "" if error <= allowed else f"the ranks are off by {error:.3g} in L1, past {allowed:g}"
    return Verdict(error, fault, {"error": error})


PAGERANK = Operation(
    "rank[v] = 0.15 / n + 0.85 * (sum over u -> v of rank[u] / degree[u] + dangling rank / n)",
    ("parts",),
    _pose,
    _judge,
    lambda spec, graph: one_pass(spec, graph, work_per_entry=1),
    lambda spec, rows, cols, nnz: (8 * rows + 2 * nnz) * (4 + value_bytes(spec)),
)
