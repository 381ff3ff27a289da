"""A greedy vertex cut, after PowerGraph (Gonzalez et al., 2012). Work m p, depth m.

Each edge in turn goes to the least loaded of the parts that hold both its ends. Failing that, of
those that hold the end with fewer edges still to place; then the other end; then of all parts.
PowerGraph follows the end with more, which copies the many leaves to spare the few hubs.
A full part takes no more, or the whole of a star would follow its hub.
"""

import numpy as np
from numba import njit

from workdepth.graphs.graph import Array

FULL = 1.05
"""The most edges in a part, over the mean."""


@njit(cache=True)  # type: ignore[untyped-decorator]
def place_greedily(us: Array, vs: Array, vertices: int, parts: int) -> Array:
    holds = np.zeros((vertices, (parts + 7) // 8), np.uint8)  # a bit for each part
    unplaced = np.bincount(us, minlength=vertices) + np.bincount(vs, minlength=vertices)
    load, capacity = np.zeros(parts, np.int64), int(np.ceil(FULL * len(us) / parts))
    placed = np.empty(len(us), np.int32)
    for edge, (u, v) in enumerate(zip(us, vs)):  # noqa: B905 (Numba's zip has no `strict`)
        lesser, other = (u, v) if unplaced[u] <= unplaced[v] else (v, u)
        best, best_score = 0, -1
        for part in range(parts):
            byte, bit = part >> 3, part & 7
            liking = 2 * (holds[lesser, byte] >> bit & 1) + (holds[other, byte] >> bit & 1)
            room = capacity - load[part]
            score = liking * capacity + room if room else -1
            if score > best_score:
                best, best_score = part, score
        placed[edge] = best
        load[best] += 1
        for end in (u, v):
            holds[end, best >> 3] |= 1 << (best & 7)
            unplaced[end] -= 1
    return placed
