"""The two ends of balance: a grid, whose rows are all alike, and a star or one long row."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator as Random

from workdepth.graphs.generators.base import Generator, require
from workdepth.graphs.generators.sampling import offsets_of, unweighted
from workdepth.graphs.graph import Matrix, permuted


@dataclass(frozen=True)
class Grid(Generator):
    """An undirected square (dims=2) or cubic (dims=3) lattice, as near n vertices as it can be."""

    dims: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.dims in (2, 3), "dims must be 2 or 3")

    @property
    def side(self) -> int:
        return round(float(self.n ** (1 / self.dims)))

    @property
    def vertices(self) -> int:
        return int(self.side**self.dims)

    @property
    def entries(self) -> int:
        return 2 * self.dims * (self.side - 1) * self.vertices // self.side

    def build(self, random: Random) -> Matrix:
        vertex = np.arange(self.vertices, dtype=np.int32)[:, None]
        strides = self.side ** np.arange(self.dims, dtype=np.int32)
        coordinates = vertex // strides % self.side
        neighbours = np.hstack([vertex - strides[::-1], vertex + strides])
        exists = np.hstack([coordinates[:, ::-1] > 0, coordinates < self.side - 1])
        order = self.vertex_order(random)
        return permuted(unweighted(offsets_of(exists.sum(1)), neighbours[exists]), order, order)


@dataclass(frozen=True)
class Star(Generator):
    """One hub joined, in both directions, to n - 1 leaves."""

    @property
    def entries(self) -> int:
        return 2 * (self.n - 1)

    def build(self, random: Random) -> Matrix:
        hub, leaves = int(self.vertex_order(random)[0]), self.n - 1
        lengths = np.ones(self.n, np.int32)
        lengths[hub] = leaves
        columns = np.full(self.entries, hub, np.int32)
        columns[hub : hub + leaves] = np.delete(np.arange(self.n, dtype=np.int32), hub)
        return unweighted(offsets_of(lengths), columns)


@dataclass(frozen=True)
class Hub(Generator):
    """n columns dealt out to `rows` rows, with a `share` to the first: skew and nothing else."""

    rows: int = 100
    share: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        require(2 <= self.rows <= self.n, f"rows must be from 2 to n={self.n}")
        require(0 <= self.share <= 1, "share must be from 0 to 1")

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.n

    @property
    def entries(self) -> int:
        return self.n

    def build(self, random: Random) -> Matrix:
        offsets = np.r_[0, np.linspace(self.share * self.n, self.n, self.rows).round()]
        return unweighted(offsets, self.vertex_order(random), self.n).sorted_indices()
