"""The size and skew of a graph."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workdepth.graphs.graph import Array, Graph

SHORTEST_TAIL_DEGREE = 6  # below this, a continuous law fits whole numbers badly
FEWEST_TAIL_ROWS = 50
NARROWEST_TAIL = 4  # its longest row over its shortest
WORST_FIT = 0.15  # Kolmogorov-Smirnov distance


def describe(graph: Graph) -> dict[str, Any]:
    """Return the graph's size, the skew of its rows and how it was read, ready for JSON."""
    matrix = graph.matrix
    (rows, cols), nnz = matrix.shape, int(matrix.nnz)
    degrees = np.diff(matrix.indptr)
    max_degree = int(degrees.max(initial=0))
    value_sum = float(matrix.data.sum(dtype=np.float64))
    return {
        "name": graph.name,
        "rows": int(rows),
        "cols": int(cols),
        "nnz": nnz,
        "max_degree": max_degree,
        "value_sum": value_sum if np.isfinite(value_sum) else None,
        "mean_degree": nnz / max(rows, 1),
        "empty_rows": int(np.count_nonzero(degrees == 0)),
        "alpha": tail_exponent(degrees),
        "gini": gini(degrees),
        "longest_row_share": max_degree / max(nnz, 1),
        "notes": list(graph.notes),
        "credit": graph.credit,
    }


def gini(degrees: Array) -> float:
    """Return 0 when all rows are equal, and nearly 1 when one row holds every entry."""
    n, total = len(degrees), float(degrees.sum())
    return float((2.0 * np.arange(n) - n + 1) @ np.sort(degrees) / (n * total)) if total else 0.0


def tail_exponent(degrees: ArrayLike) -> float | None:
    """Fit P(d) ~ d^-alpha to the tail, or return None where there is no such tail.

    The method is Clauset, Shalizi and Newman's (2009): maximum likelihood from each candidate
    start of the tail, keeping the start whose fit lies closest to the data.
    """
    values, counts = np.unique(np.asarray(degrees), return_counts=True)
    at_least = np.cumsum(counts[::-1])[::-1]
    starts = np.flatnonzero(
        (values >= SHORTEST_TAIL_DEGREE)
        & (at_least >= FEWEST_TAIL_ROWS)
        & (values <= values.max(initial=0) / NARROWEST_TAIL)
    )

    def fit(start: int) -> tuple[float, float]:
        tail, edge = values[start:], values[start] - 0.5
        alpha = 1 + at_least[start] / (counts[start:] @ np.log(tail / edge))
        expected = ((tail - 0.5) / edge) ** (1 - alpha)
        observed = at_least[start:] / at_least[start]
        return float(np.abs(observed - expected).max()), float(alpha)

    distance, alpha = min((fit(int(start)) for start in starts), default=(1.0, 0.0))
    return alpha if distance <= WORST_FIT else None
