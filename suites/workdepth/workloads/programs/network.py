"""A directed graph as the engines walk it. Edges are numbered in order of their target."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from workdepth.graphs.graph import Array, Matrix
from workdepth_kernels import PreparedGraph, prepare
from workdepth_kernels.plan import offsets_of


@dataclass(frozen=True, eq=False)
class Network:
    inward: PreparedGraph  # row v lists the sources of the edges into v, which is how kernels read

    @staticmethod
    def of(a: Any) -> "Network":
        """The entry (u, v) of `a` is an edge from u to v. A prepared graph keeps its network."""
        graph = prepare(a)
        if graph.rows != graph.cols:
            raise ValueError(f"a: a vertex program needs a square matrix, got shape {graph.shape}")
        return graph.remember(Network, lambda: Network(graph.transposed))

    @property
    def size(self) -> int:
        return self.inward.rows

    @property
    def sources(self) -> Array:
        assert self.inward.column_indices is not None
        return self.inward.column_indices

    @cached_property
    def targets(self) -> Array:
        return self.inward.entry_rows()

    @cached_property
    def weights(self) -> Array:
        values = self.inward.values
        return np.ones(self.inward.nnz, np.float32) if values is None else values

    @cached_property
    def in_degrees(self) -> Array:
        return np.diff(self.inward.row_offsets)

    @cached_property
    def pattern(self) -> Matrix:
        """A one in row v and column u for each edge from u to v."""
        ones = np.ones(self.inward.nnz, np.float32)
        return csr_array((ones, self.sources, self.inward.row_offsets), self.inward.shape)

    @cached_property
    def unweighted(self) -> PreparedGraph:
        return self.inward if self.inward.values is None else prepare(self.pattern)

    @cached_property
    def by_source(self) -> Array:
        """Every edge, in order of source and then of target."""
        return np.argsort(self.sources, kind="stable")

    @cached_property
    def out_offsets(self) -> Array:
        """Where each vertex's edges start in `by_source`."""
        return offsets_of(np.bincount(self.sources, minlength=self.size))

    @cached_property
    def reverse(self) -> Array:
        """For each edge, the one that goes back."""
        back = self.by_source
        if (self.sources[back] != self.targets).any() or (self.targets[back] != self.sources).any():
            raise ValueError("a: edge.reply needs every edge to be stored in both directions")
        return back


def spans(offsets: Array, rows: Array) -> tuple[Array, Array]:
    """The entries of these rows, laid end to end, and how many each row has."""
    ends = offsets[rows + 1]
    lengths = ends - offsets[rows]
    shifts = (ends - lengths.cumsum()).repeat(lengths)
    return shifts + np.arange(len(shifts)), lengths
