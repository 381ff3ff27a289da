"""All of a power iteration's vector passes, in one."""

from numba import njit

from workdepth.graphs.graph import Array


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def step(
    ranks: Array, shares: Array, totals: Array, per_link: Array, damping: float, jump: float
) -> tuple[float, float]:
    """Renew `ranks` and `shares`. Return the L1 change, and the rank of the dangling vertices."""
    number = ranks.dtype.type
    follows, jumps, change, dangling = number(damping), number(jump), 0.0, 0.0
    for v in range(len(ranks)):
        rank = jumps + follows * totals[v]
        change += abs(rank - ranks[v])
        dangling += rank if per_link[v] == 0 else number(0)
        ranks[v], shares[v] = rank, rank * per_link[v]
    return change, dangling
