"""Uniform, planted-community and R-MAT graphs."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator as Random

from workdepth.graphs.generators.base import ClusteredGenerator, RandomGenerator, require
from workdepth.graphs.generators.sampling import draw_by_popularity, fill_rows, scatter_edges
from workdepth.graphs.graph import Array, Matrix


@dataclass(frozen=True)
class Uniform(RandomGenerator):
    """Every position equally likely: no skew and no locality."""

    def build(self, random: Random) -> Matrix:
        degrees = scatter_edges(random, self.entries, np.ones(self.n))
        order = self.vertex_order(random)
        return fill_rows(degrees, lambda rows: random.integers(self.n, size=len(rows)), order)


@dataclass(frozen=True)
class Communities(ClusteredGenerator):
    """Equal communities that keep a share `inside` of their edges: locality with no skew."""

    communities: int = 16

    def build(self, random: Random) -> Matrix:
        equal = np.ones(self.n, np.int64)
        draw = draw_by_popularity(random, equal, self.communities, self.inside)
        degrees = scatter_edges(random, self.entries, equal)
        return fill_rows(degrees, draw, self.vertex_order(random))


@dataclass(frozen=True)
class RMat(RandomGenerator):
    """Recursive quadrants with chances a, b, c and the rest; `scale` sets n to 2^scale."""

    scale: int = 0
    a: float = 0.57
    b: float = 0.19
    c: float = 0.19

    def __post_init__(self) -> None:
        require(0 <= self.scale <= 30, "scale must be from 0 to 30, the limit of 32-bit indices")
        require(not self.scale or self.n == RMat.n, "give n or scale, not both")
        require(min(self.a, self.b, self.c, self.d) > 0, "a, b, c must be positive, with sum < 1")
        super().__post_init__()

    @property
    def d(self) -> float:
        return 1 - self.a - self.b - self.c

    @property
    def vertices(self) -> int:
        return 2**self.scale if self.scale else self.n

    def build(self, random: Random) -> Matrix:
        n, (a, b, c, d) = self.vertices, (self.a, self.b, self.c, self.d)
        levels = (n - 1).bit_length()
        lower_halves = np.bitwise_count(np.arange(n))
        degrees = scatter_edges(random, self.entries, ((c + d) / (a + b)) ** lower_halves)
        right_if_upper, right_if_lower = b / (a + b), d / (c + d)

        def draw(rows: Array) -> Array:
            rows, columns = rows.astype(np.int32), np.zeros(len(rows), np.int32)
            for level in range(levels):
                luck = random.random(len(rows), np.float32)
                lower = (rows & (1 << level)) != 0
                right = (lower & (luck < right_if_lower)) | (~lower & (luck < right_if_upper))
                columns |= right.astype(np.int32) << level
            return columns % n

        return fill_rows(degrees, draw, self.vertex_order(random))
