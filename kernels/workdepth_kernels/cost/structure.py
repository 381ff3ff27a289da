"""What the model knows of a graph: its row lengths, and how soon each column is used again."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..graph import PreparedGraph
from ..problem import Config

Numbers = NDArray[Any]

BINS_PER_OCTAVE = 4
# Gaps between two uses of a column, in entries, are counted in bins with these lower edges.
GAPS = 2.0 ** (np.arange(40 * BINS_PER_OCTAVE) / BINS_PER_OCTAVE)


@dataclass(frozen=True, eq=False)
class Structure:
    rows: int
    cols: int
    nnz: int
    degrees: Numbers  # the distinct row lengths, rising
    counts: Numbers  # the rows of each
    # From (shift, clustered): the share of the entries in each bin of GAPS, when 2**shift columns
    # share a cache line, in the given or the clustered order. A first use follows the last use of
    # the call before.
    gaps: Callable[[int, bool], Numbers]
    # The gathers that are left for each entry when a configuration's pieces are bundled.
    bundled_share: Callable[[Config], float] = lambda config: 1.0

    @cached_property
    def max_degree(self) -> int:
        return int(self.degrees.max(initial=0))

    def distances(self, shift: int, clustered: bool) -> tuple[Numbers, Numbers]:
        """For each bin of gaps: its share of the entries, and the distinct columns used in it.

        An entry inside a gap names a column new to it exactly when its own gap reaches further
        back, so the distinct columns are the integral of P(gap > t) (Eklov and Hagersten's
        StatStack).
        """
        shares = self.gaps(shift, clustered)
        longer = 1 - np.cumsum(shares) + shares / 2
        steps = longer * GAPS * (2 ** (1 / BINS_PER_OCTAVE) - 1)
        return shares, 1 + np.cumsum(steps) - steps / 2


def structure_of(graph: PreparedGraph) -> Structure:
    """Gaps and bundles are found only when they are asked for."""

    def histogram() -> tuple[Numbers, Numbers]:
        counts = np.bincount(np.diff(graph.row_offsets))
        return np.flatnonzero(counts) * 1.0, counts[counts > 0] * 1.0

    def measure(shift: int, clustered: bool) -> Numbers:
        from .reuse import gap_shares  # Numba is slow to import

        assert graph.column_indices is not None
        order = graph.visiting_order(clustered)
        order = np.arange(graph.rows, dtype=np.int32) if order is None else order
        return gap_shares(graph.row_offsets, graph.column_indices, order, graph.cols, shift)

    def gaps(*key: Any) -> Numbers:
        return graph.remember(("gaps", *key), lambda: measure(*key))

    def bundled_share(config: Config) -> float:
        return len(graph.bundles(config).columns) / graph.nnz

    degrees = graph.remember("degrees", histogram)
    return Structure(*graph.shape, graph.nnz, *degrees, gaps, bundled_share)


def shuffled(rows: int, cols: int, nnz: int, degrees: Numbers, counts: Numbers) -> Structure:
    """A graph with no locality, whose columns are as skewed as its rows."""

    @cache
    def gaps(shift: int, clustered: bool) -> Numbers:
        uses = degrees * rows / cols + (2**shift - 1) * nnz / cols
        # Among n uses scattered round a circle, P(gap > t) = (1 - t / circumference)**(n - 1).
        longer = np.maximum(0, 1 - GAPS[1:, None] / nnz) ** np.maximum(uses - 1, 1e-9)
        weights = degrees * counts
        shares: Numbers = -np.diff(longer @ weights / weights.sum(), prepend=1, append=0)
        return shares

    return Structure(rows, cols, nnz, degrees, counts, gaps)


def power_law(rows: int, nnz: int, alpha: float | None) -> Structure:
    """Degrees with P(d) ~ d**-alpha, capped at the number of columns; with no exponent, equal."""
    edges = np.unique(np.round(np.geomspace(1, rows + 1, 400)))
    counts, ranks = np.diff(edges), np.sqrt(edges[:-1] * (edges[1:] - 1))
    shape = ranks ** (-1 / (alpha - 1)) if alpha else np.ones_like(ranks)
    degrees = shape * nnz / (shape @ counts)
    for _ in range(50):  # what the cap takes from the hubs goes to the others
        degrees = np.minimum(degrees * nnz / (degrees @ counts), rows)
    return shuffled(rows, rows, nnz, degrees[::-1], counts[::-1])
