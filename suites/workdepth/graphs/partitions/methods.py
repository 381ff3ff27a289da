"""Two ways to cut edges and three to cut vertices."""

import ctypes
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import util
from math import isqrt

import numpy as np
from scipy.sparse import coo_array

from workdepth.extras import install_line
from workdepth.graphs.graph import Array, Matrix
from workdepth.graphs.hashing import hashed, hashed_below
from workdepth.graphs.options import GraphError
from workdepth.graphs.partitions.placement import Ends, Partition

MOST_PARTS = 4096


def hashed_owners(vertices: Array, parts: int, seed: int) -> Array:
    return hashed_below(parts, seed, vertices)


def _hash_vertices(ends: Ends, parts: int, seed: int) -> Array:
    return hashed_owners(np.arange(ends.vertices), parts, seed)


def _metis(ends: Ends, parts: int, seed: int) -> Array:
    """Few cut edges, with each vertex weighing what its row costs: one, and its entries."""
    if not util.find_spec("pymetis"):
        raise GraphError(f"metis needs PyMetis. Install it with: {install_line('metis')}")
    import pymetis

    if parts >= ends.vertices:
        return np.arange(ends.vertices, dtype=np.int32)
    apart = ends.row != ends.column
    entries = np.ones(apart.sum(), bool), (ends.row[apart], ends.column[apart])
    pattern = coo_array(entries, shape=(ends.vertices, ends.vertices))
    both = (pattern + pattern.T).tocsr()
    with _printing_to_stderr():
        found = pymetis.part_graph(
            parts,
            pymetis.CSRAdjacency(both.indptr, both.indices),
            vweights=1 + ends.count(ends.row),
            options=pymetis.Options(seed=seed % 2**31),
        )
    return np.asarray(found.vertex_part, np.int32)


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """METIS warns of an empty part with C's printf, which would land in a command's JSON."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(stdout, 1)
        os.close(stdout)


def _hash_edges(u: Array, v: Array, vertices: int, parts: int, seed: int) -> Array:
    return hashed_below(parts, seed, u, v)


def _grid(u: Array, v: Array, vertices: int, parts: int, seed: int) -> Array:
    """Hash vertices onto a grid of parts, and put an edge where one's row meets the other's column.

    A vertex then has at most rows + columns - 1 replicas (Jain et al., GraphBuilder).
    """
    columns = max(side for side in range(1, isqrt(parts) + 1) if parts % side == 0)
    cell = hashed_owners(np.arange(vertices), parts, seed)
    first, second = np.where(hashed_below(2, seed, u, v), (cell[u], cell[v]), (cell[v], cell[u]))
    placed: Array = first // columns * columns + second % columns
    return placed


def _greedy(u: Array, v: Array, vertices: int, parts: int, seed: int) -> Array:
    from workdepth.graphs.partitions.greedy import place_greedily

    placed: Array = place_greedily(u, v, vertices, parts)
    return placed


EDGE_CUTS: Mapping[str, Callable[[Ends, int, int], Array]] = {
    "random-edge-cut": _hash_vertices,
    "metis": _metis,
}
"""Each places the vertices, and a row's entries follow its vertex."""

VERTEX_CUTS: Mapping[str, Callable[[Array, Array, int, int, int], Array]] = {
    "random-vertex-cut": _hash_edges,
    "grid": _grid,
    "greedy": _greedy,
}
"""Each places the edges, and a vertex's master lies with one of its edges, taken at random."""

METHODS = (*EDGE_CUTS, *VERTEX_CUTS)
HASHED = ("random-edge-cut", "random-vertex-cut", "grid")
"""Those that place an entry without seeing any other."""


def check_request(parts: int, method: str, seed: int) -> None:
    if method not in METHODS:
        raise GraphError(f"unknown method {method!r}; the methods are {', '.join(METHODS)}")
    if not 1 <= parts <= MOST_PARTS:
        raise GraphError(f"parts must be from 1 to {MOST_PARTS:,}, not {parts:,}")
    if not 0 <= seed < 2**63:
        raise GraphError(f"seed must be from 0 to 2**63 - 1, not {seed:,}")


def partition(matrix: Matrix, parts: int, method: str, seed: int = 0) -> Partition:
    """Share a CSR matrix among `parts`, by one of `METHODS`."""
    check_request(parts, method, seed)
    ends = Ends.of(matrix)
    if method in EDGE_CUTS:
        owners = EDGE_CUTS[method](ends, parts, seed)
        return Partition(ends, parts, True, owners, owners[ends.row])

    u, v, edge_of = ends.edges()
    order = np.random.default_rng(seed).permutation(len(u))
    edge_part = np.empty(len(u), np.int32)
    edge_part[order] = VERTEX_CUTS[method](u[order], v[order], ends.vertices, parts, seed)
    owners = masters(master_bids(ends, edge_part[edge_of], seed), parts, seed)
    return Partition(ends, parts, False, owners, edge_part[edge_of])


def master_bids(ends: Ends, entry_part: Array, seed: int) -> Array:
    """Each edge bids a random number, with its part in the low bits. A vertex's highest, or -1."""
    luck = (hashed(seed, *ends.ordered(), 0) >> 16).astype(np.int64)
    bids, highest = luck * MOST_PARTS + entry_part, np.full(ends.vertices, -1)
    for end in (ends.row, ends.column):
        np.maximum.at(highest, end, bids)
    return highest


def masters(bids: Array, parts: int, seed: int) -> Array:
    isolated = hashed_owners(np.arange(len(bids)), parts, seed)
    return np.where(bids < 0, isolated, bids % MOST_PARTS).astype(np.int32)
