"""Measure the gaps between uses of each column, in two passes over the entries."""

import numba
import numpy as np

from ..plan import Indices
from .structure import GAPS, Numbers

_SAMPLES = 200_003  # a prime, so that the samples do not fall in step with the rows


def gap_shares(
    offsets: Indices, columns: Indices, order: Indices, cols: int, shift: int
) -> Numbers:
    last_use = np.zeros((cols >> shift) + 1, np.int32)
    gaps = _sampled_gaps(offsets, columns, order, last_use, shift, 1 + len(columns) // _SAMPLES)
    counts = np.bincount(np.searchsorted(GAPS, gaps, side="right") - 1, minlength=len(GAPS))
    return counts / max(1, len(gaps))


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _sampled_gaps(
    offsets: Indices, columns: Indices, order: Indices, last_use: Indices, shift: int, every: int
) -> Indices:
    gaps, taken = np.empty(-(-len(columns) // every), np.int32), 0
    now = -len(columns)  # the first pass is the call before
    for _ in range(2):
        for row in order:
            for entry in range(offsets[row], offsets[row + 1]):
                line = columns[entry] >> shift
                if now == taken * every:
                    gaps[taken], taken = now - last_use[line], taken + 1
                last_use[line], now = now, now + 1
    return gaps
