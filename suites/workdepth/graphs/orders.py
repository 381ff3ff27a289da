"""Vertex orders. Each relabels the same graph, so only locality and balance change."""

import numpy as np
from scipy.sparse import csr_array

from workdepth.graphs.graph import Array, Matrix, permuted
from workdepth.graphs.options import GraphError

ORDERS = ("given", "random", "degree", "rcm", "community")


def reorder(matrix: Matrix, order: str, seed: int = 0) -> Matrix:
    """Relabel the vertices: rows and columns alike if the matrix is square, else each apart."""
    if order not in ORDERS:
        raise GraphError(f"unknown order {order!r}; the orders are {', '.join(ORDERS)}")
    if order == "given" or not matrix.nnz:
        return matrix
    rows, cols = matrix.shape
    vertex_at = vertex_order(matrix, order, np.random.default_rng(seed))
    if rows == cols:
        return permuted(matrix, vertex_at, vertex_at)
    return permuted(matrix, vertex_at[vertex_at < rows], vertex_at[vertex_at >= rows] - rows)


def vertex_order(matrix: Matrix, order: str, random: np.random.Generator) -> Array:
    """Order the vertices. A rectangular matrix is a bipartite graph: its rows, then its columns."""
    rows, cols = matrix.shape
    if order == "random":
        return random.permutation(rows if rows == cols else rows + cols)
    if order == "degree":
        degrees = np.diff(matrix.indptr)
        if rows != cols:
            degrees = np.append(degrees, np.bincount(matrix.indices, minlength=cols))
        return np.argsort(-degrees, kind="stable")

    neighbours = _undirected_pattern(matrix)
    if order == "rcm":
        from workdepth.graphs.traversals import cuthill_mckee

        return cuthill_mckee(neighbours)[::-1]
    from workdepth.graphs.traversals import communities

    return np.argsort(communities(neighbours, random), kind="stable")


def _undirected_pattern(matrix: Matrix) -> Matrix:
    rows, cols = matrix.shape
    offsets, columns, n = matrix.indptr, matrix.indices, rows
    if rows != cols:
        offsets, columns, n = np.pad(offsets, (0, cols), "edge"), columns + rows, rows + cols
    pattern = csr_array((np.ones(len(columns), bool), columns, offsets), shape=(n, n))
    return csr_array(pattern + pattern.T)
