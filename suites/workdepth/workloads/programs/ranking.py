"""PageRank, twice: as a vertex program for any engine, and as a fused power iteration.

The entry (u, v) is a link from u to v. A surfer follows a link with probability `damping`, in
proportion to its weight, and otherwise jumps anywhere, as one at a dangling vertex always does.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from workdepth.graphs.graph import Array
from workdepth_kernels import prepare, spmm
from workdepth_kernels.cpu.device import new_array

from .network import Network
from .program import NotConvergedError, VertexProgram

DAMPING = 0.85


def pagerank(
    a: Any,
    damping: float = DAMPING,
    error: float = 1e-9,
    dtype: DTypeLike = np.float64,
    most_iterations: int = 10_000,
) -> Array:
    """Each vertex's rank, within `error` of the truth in the L1 norm, rounding aside."""
    if not error > 0:
        raise ValueError(f"error: expected a positive number, got {error!r}")
    surfer = Surfer.of(a, damping, dtype)
    # A step shrinks the error by `damping`, so what is left is a geometric series in the last one.
    return surfer.iterate(error * (1 - damping) / max(damping, error), most_iterations)[0]


@dataclass(frozen=True)
class Surfer:
    network: Network
    damping: float
    per_link: Array  # one over the weight that leaves each vertex; 0 where none does

    @staticmethod
    def of(a: Any, damping: float = DAMPING, dtype: DTypeLike = np.float64) -> "Surfer":
        if not 0 <= damping < 1:
            raise ValueError(f"damping: expected 0 or more and below 1, got {damping!r}")
        if np.dtype(dtype) not in (np.float32, np.float64):
            raise ValueError(f"dtype: expected float32 or float64, got {np.dtype(dtype)}")
        graph = prepare(a)
        network = Network.of(graph)
        weights = network.inward.values
        if weights is not None and not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError("a: the weights of links must be finite and not negative")
        leaving = np.bincount(network.sources, weights, network.size)
        per_link = np.divide(1, leaving, out=np.zeros(network.size), where=leaving > 0)
        return Surfer(network, damping, per_link.astype(dtype))

    def iterate(self, least_change: float, most_iterations: int = 10_000) -> tuple[Array, int]:
        """Step until one moves the ranks by `least_change` or less. Also returns the steps.

        A step is one SpMM and one pass over the vertices. Shares are divided at their source, so
        an unweighted graph needs no weights. Work: entries + 7n. Depth: that of the SpMM, and n.
        """
        from .surfing import step  # Numba is slow to import

        n, per_link, change = self.network.size, self.per_link, np.inf
        ranks, shares, totals = (new_array((n,), per_link.dtype) for _ in range(3))
        if not n:
            return ranks, 0
        ranks[:] = totals[:] = 0
        _, dangling = step(ranks, shares, totals, per_link, 0.0, 1 / n)
        for iteration in range(1, most_iterations + 1):
            # A hub's whole row, summed in one run, would round by more than float32's error.
            spmm(self.network.inward, shares, out=totals, schedule="cut")
            jump = (1 - self.damping + self.damping * dangling) / n
            change, dangling = step(ranks, shares, totals, per_link, self.damping, jump)
            # Any change beyond the second term is rounding, which may never die down.
            if min(change, 2 * self.damping**iteration) <= least_change:
                return ranks, iteration
        raise NotConvergedError(
            f"pagerank still moves by {change:.3g} after {most_iterations:,} iterations;"
            " allow a larger error, or more iterations"
        )

    def program(self, error: float) -> VertexProgram:
        """A vertex holds what it passes along each link: its rank times `share`.

        Dangling vertices pass on nothing, so no vertex needs a global sum. Their rank would have
        been spread as the jumps are, so scaling the result to 1 gives the same vector.
        """
        damping, share = self.damping, self.share
        return VertexProgram(
            gather=lambda edge: edge.weight * edge.source,
            apply=lambda vertex, total: (1 - damping + damping * total) * share[vertex.id],
            scatter=lambda old, new: abs(new - old) / new,
            tolerance=error * (1 - damping) / 2,  # scaling can double an error
        )

    @property
    def share(self) -> Array:
        """Also the program's initial values, which stand for equal ranks."""
        return np.where(self.per_link > 0, self.per_link, 1)

    def ranks(self, values: Array) -> Array:
        """From the program's values."""
        ranks: Array = values / self.share
        return ranks / float(ranks.sum(dtype=np.float64))
