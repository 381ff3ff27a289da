"""Where every vertex and every entry of a graph lives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array

from workdepth.graphs.graph import Array, Matrix


@dataclass(frozen=True, eq=False)
class Ends:
    """The two vertices of each entry. A rectangular matrix is bipartite: rows, then columns."""

    vertices: int
    row: Array
    column: Array

    @classmethod
    def of(cls, matrix: Matrix) -> "Ends":
        rows, cols = matrix.shape
        first_column = 0 if rows == cols else rows
        row = np.repeat(np.arange(rows), np.diff(matrix.indptr))
        return cls(first_column + cols, row, matrix.indices.astype(np.int64) + first_column)

    def ordered(self) -> tuple[Array, Array]:
        return np.minimum(self.row, self.column), np.maximum(self.row, self.column)

    def edges(self) -> tuple[Array, Array, Array]:
        """Each edge's two ends, and each entry's edge. An entry and its reverse are one edge."""
        low, high = self.ordered()
        pairs, edge_of = np.unique(low << 32 | high, return_inverse=True)
        return pairs >> 32, pairs & 0xFFFFFFFF, edge_of

    def count(self, vertices: Array) -> Array:
        return np.bincount(vertices, minlength=self.vertices)


@dataclass(frozen=True, eq=False)
class Partition:
    """A part holds its entries, and a replica of each vertex that they touch.

    One replica of a vertex is its master, and the others are mirrors.
    """

    ends: Ends
    parts: int
    cuts_edges: bool
    """Whether each row stays whole with its vertex. If not, a vertex's edges are dealt out."""
    vertex_part: Array
    """The part that owns each vertex, or holds its master."""
    entry_part: Array
    """The part of each entry, in CSR order."""

    @cached_property
    def readers(self) -> Matrix:
        """Vertices by parts: the mirrors that need the vertex's value before a product."""
        return self._mirrors(self.ends.column)

    @cached_property
    def writers(self) -> Matrix:
        """Vertices by parts: the mirrors that owe the master a partial sum after a product."""
        return self._mirrors(self.ends.row)

    @cached_property
    def replicas(self) -> Array:
        """How many parts hold each vertex, its master's among them: 1 for an isolated vertex."""
        mirrors: Array = np.diff((self.readers + self.writers).indptr)
        return 1 + mirrors

    def _mirrors(self, end: Array) -> Matrix:
        away = self.entry_part != self.vertex_part[end]
        held = np.ones(away.sum(), bool), (end[away], self.entry_part[away])
        return coo_array(held, shape=(self.ends.vertices, self.parts)).tocsr()
