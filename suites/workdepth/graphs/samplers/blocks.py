"""Samples of one graph. A layer of a model multiplies by one block in place of the whole matrix.

A batch's targets are the rows of its last block, and each block's columns are the rows of the one
before it. An epoch makes every vertex a target once.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator as Random
from scipy.sparse import csr_array

from workdepth.graphs.generators.base import require
from workdepth.graphs.generators.sampling import offsets_of
from workdepth.graphs.graph import Array, Graph, Matrix
from workdepth.graphs.orders import vertex_order

MOST_LAYERS, MOST_DRAWS = 1024, 10**8


class Block(NamedTuple):
    matrix: Matrix
    rows: Array  # the graph's vertex at each row
    cols: Array


Draw = Callable[[Array, Random], Block]
"""Given its rows, draw a block."""


@dataclass(frozen=True)
class Sampler(ABC):
    """Its fields are the keys of its spec."""

    batch: int = 512
    seed: int = 0

    @abstractmethod
    def drawing(self, graph: Matrix) -> Draw: ...

    def target_order(self, graph: Matrix, random: Random) -> Array:
        return random.permutation(graph.shape[0])

    @property
    def hops(self) -> int:
        """How many blocks are drawn to reach the one that the spec names."""
        return 1

    def epoch(self, graph: Matrix) -> Callable[[int, int], list[Block]]:
        """Preprocess, and return a function from a batch's number and depth to its blocks."""
        order, draw = (
            self.target_order(graph, np.random.default_rng(self.seed)),
            self.drawing(graph),
        )

        def blocks(number: int, layers: int) -> list[Block]:
            random = np.random.default_rng([self.seed, number + 1])
            drawn = [draw(np.sort(order[number * self.batch :][: self.batch]), random)]
            while len(drawn) < layers:
                drawn.append(draw(drawn[-1].cols, random))
            return drawn[::-1]

        return blocks

    def sample(self, graph: Graph) -> Graph:
        """The named block of an epoch's first batch."""
        ids, (n, cols) = graph.ids, graph.matrix.shape
        require(not isinstance(ids, tuple), f"needs one set of vertices, not {n:,} and {cols:,}")
        require(n > 0, "has no vertices to sample")
        block, ids = self.epoch(graph.matrix)(0, self.hops)[0], np.asarray(ids)
        settings = ", ".join(f"{key}={value}" for key, value in asdict(self).items())
        notes = *graph.notes, f"sampled from {n:,} vertices: {settings}"
        is_square = np.array_equal(block.rows, block.cols)
        block_ids = ids[block.rows] if is_square else (ids[block.rows], ids[block.cols])
        return Graph(block.matrix, block_ids, notes, credit=graph.credit)


@dataclass(frozen=True)
class _ByLayer(Sampler):
    fanout: int = 10
    layers: int = 2
    layer: int = 1  # 1 reads the input features, and the last gives the targets

    def __post_init__(self) -> None:
        require(self.layers <= MOST_LAYERS, f"layers must be at most {MOST_LAYERS:,}")
        require(self.layer <= self.layers, f"layer must be from 1 to layers={self.layers}")

    @property
    def hops(self) -> int:
        return self.layers - self.layer + 1


@dataclass(frozen=True)
class Neighbours(_ByLayer):
    """GraphSAGE: each row keeps `fanout` of its entries. The rows are also the first columns."""

    def drawing(self, graph: Matrix) -> Draw:
        return partial(_neighbours, graph, self.fanout)


def _neighbours(graph: Matrix, fanout: int, rows: Array, random: Random) -> Block:
    n, starts = graph.shape[0], graph.indptr[rows]
    degrees = graph.indptr[rows + 1] - starts
    counts, offsets = np.minimum(degrees, fanout), offsets_of(degrees)
    entries = _subsets(offsets, fanout, random) + np.repeat(starts - offsets[:-1], counts)
    sources, is_new, position_of = graph.indices[entries], np.zeros(n, bool), np.empty(n, np.int32)
    is_new[sources], is_new[rows] = True, False
    cols = np.concatenate([rows, np.flatnonzero(is_new)])
    position_of[cols] = np.arange(len(cols))
    structure = position_of[sources], offsets_of(counts).astype(np.int32)
    matrix = csr_array((graph.data[entries], *structure), shape=(len(rows), len(cols)))
    matrix.sort_indices()
    return Block(matrix, rows, cols)


def _subsets(offsets: Array, size: int, random: Random) -> Array:
    """The positions of a uniform subset of each run, by Floyd's algorithm on all runs at once."""
    lengths = np.diff(offsets)
    is_long = lengths > size
    is_taken, firsts, ends = (
        np.repeat(~is_long, lengths),
        offsets[:-1][is_long],
        offsets[1:][is_long],
    )
    for back in range(size if len(firsts) else 0, 0, -1):
        drawn = random.integers(firsts, ends - back, endpoint=True)
        is_taken[np.where(is_taken[drawn], ends - back, drawn)] = True
    return np.flatnonzero(is_taken)


@dataclass(frozen=True)
class Layerwise(_ByLayer):
    """FastGCN: t = fanout * batch draws of a column u, with chance q[u] ~ |a[:, u]|**2.

    Each draw weighs 1 / (t q[u]), so that a block's product is an unbiased estimate.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.fanout * self.batch <= MOST_DRAWS, f"fanout * batch is over {MOST_DRAWS:,}")

    def drawing(self, graph: Matrix) -> Draw:
        norms = np.bincount(graph.indices, np.square(graph.data, dtype=float), graph.shape[1])
        require(0 < norms.sum() < np.inf, "layerwise needs finite values that are not all 0")
        t, q = self.fanout * self.batch, norms / norms.sum()
        running = np.cumsum(q)

        def draw(rows: Array, random: Random) -> Block:
            drawn = running.searchsorted(np.sort(random.random(t)) * running[-1], "right")
            cols, times = np.unique(drawn, return_counts=True)
            matrix = _between(graph, rows, cols)
            matrix.data = matrix.data * (times / (t * q[cols]))[matrix.indices]
            return Block(matrix, rows, cols)

        return draw


@dataclass(frozen=True)
class Clusters(Sampler):
    """Cluster-GCN: the subgraph on `parts` clusters of equal size, the same in every layer."""

    parts: int = 4

    def __post_init__(self) -> None:
        require(self.batch % self.parts == 0, f"batch must be a multiple of parts={self.parts}")

    def target_order(self, graph: Matrix, random: Random) -> Array:
        """Clusters are runs of the order that keeps communities together."""
        n, size = graph.shape[0], self.batch // self.parts
        order = vertex_order(graph, "community", random) if graph.nnz else np.arange(n)
        whole = n - n % size
        return np.append(random.permutation(order[:whole].reshape(-1, size)), order[whole:])

    def drawing(self, graph: Matrix) -> Draw:
        return lambda rows, _: Block(_between(graph, rows, rows), rows, rows)


def _between(graph: Matrix, rows: Array, cols: Array) -> Matrix:
    matrix = graph[rows][:, cols]
    matrix.sort_indices()
    return matrix
