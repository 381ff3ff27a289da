"""Power-law graphs in which the exponent moves and the number of entries does not.

The degrees are the quantiles of a truncated Pareto law rather than draws from it: below
alpha = 3 a sample's mean and maximum swing too much to compare one exponent with the next.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator as Random

from workdepth.graphs.generators.base import ClusteredGenerator, require
from workdepth.graphs.generators.sampling import draw_by_popularity, fill_rows
from workdepth.graphs.graph import Array, Matrix

LONGEST_ROW_SHARE = 0.5


@dataclass(frozen=True)
class PowerLaw(ClusteredGenerator):
    """Degrees with P(d) ~ d^-alpha, in the rows, the columns or both."""

    alpha: float = 2.1
    skew: str = "both"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1.5 <= self.alpha <= 100, "alpha must be from 1.5 to 100")
        require(self.skew in ("both", "rows", "columns"), "skew must be both, rows or columns")
        require(self.degree < LONGEST_ROW_SHARE * self.n, "degree must be below n / 2")

    def build(self, random: Random) -> Matrix:
        by_rank = pareto_degrees(self.n, self.entries, self.alpha)
        # Dealt out like cards, so that every community has its hubs.
        degrees = by_rank[np.argsort(np.arange(self.n) % self.communities, kind="stable")]
        popularity = degrees if self.skew == "both" else np.ones_like(degrees)
        draw = draw_by_popularity(random, popularity, self.communities, self.inside)
        matrix = fill_rows(degrees, draw, self.vertex_order(random))
        return matrix.T.tocsr() if self.skew == "columns" else matrix


def pareto_degrees(n: int, entries: int, alpha: float) -> Array:
    """Return `n` degrees, largest first, that sum to `entries` and fall off with `alpha`."""
    shortest, longest = int(entries >= 2 * n), int(np.ceil(LONGEST_ROW_SHARE * n))
    share_above = (np.arange(n) + 0.5) / n

    def quantiles(scale: float) -> Array:
        truncation = (scale / longest) ** (alpha - 1)
        degrees: Array = scale * (share_above * (1 - truncation) + truncation) ** (-1 / (alpha - 1))
        return np.maximum(degrees, shortest)

    low, high = 0.0, entries / n
    for _ in range(30 if entries else 0):
        middle = (low + high) / 2
        low, high = (middle, high) if quantiles(middle).sum() < entries else (low, middle)
    # Rounding the running total, not each degree, keeps the sum exact.
    totals = np.minimum(np.rint(np.cumsum(quantiles(high))), entries) if entries else np.zeros(n)
    return np.diff(totals.astype(np.int64), prepend=0)
