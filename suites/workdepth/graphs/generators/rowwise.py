"""A power-law graph of which any process can make any rows, with no need of the others.

The degrees are those of `powerlaw`. Each entry draws its column in proportion to that column's
degree, as in Chung and Lu's model, by hashing its own position.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator as Random

from workdepth.graphs.generators.base import RandomGenerator, require
from workdepth.graphs.generators.powerlaw import LONGEST_ROW_SHARE, pareto_degrees
from workdepth.graphs.generators.sampling import fill_rows, offsets_of
from workdepth.graphs.graph import Array, Matrix, check_size
from workdepth.graphs.hashing import hashed


@dataclass(frozen=True)
class ChungLu(RandomGenerator):
    """Degrees with P(d) ~ d^-alpha, which MPI ranks generate by parts."""

    alpha: float = 2.1

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1.5 <= self.alpha <= 100, "alpha must be from 1.5 to 100")
        require(self.degree < LONGEST_ROW_SHARE * self.n, "degree must be below n / 2")

    def build(self, random: Random) -> Matrix:
        return self.portion(0, 1)

    def portion(self, part: int, parts: int) -> Matrix:
        """The graph with only one run of its rows filled."""
        check_size(*self.shape, self.entries // parts)
        degrees = pareto_degrees(self.n, self.entries, self.alpha)
        tickets = np.cumsum(degrees)
        vertex_at = self.vertex_order(np.random.default_rng(self.seed))
        mine = vertex_at[run_of_rows(offsets_of(degrees[vertex_at]), part, parts)]
        filled = np.zeros_like(degrees)
        filled[mine] = degrees[mine]

        def draw(rows: Array) -> Array:
            """It is given whole rows."""
            position = np.arange(len(rows))
            starts = np.where(np.diff(rows, prepend=-1), position, 0)
            ticket = hashed(self.seed, rows, position - np.maximum.accumulate(starts))
            return np.searchsorted(tickets, (ticket % self.entries).astype(np.int64), "right")

        return fill_rows(filled, draw, vertex_at)


def run_of_rows(offsets: Array, part: int, parts: int) -> slice:
    """One of the runs of whole rows that share the entries evenly."""
    total = int(offsets[-1])
    return slice(*np.searchsorted(offsets, [total * part // parts, total * (part + 1) // parts]))
