"""Measure the gaps between uses of each column, in one pass over the entries."""

import numba
import numpy as np
from numpy.typing import NDArray

from .structure import GAPS, Numbers


def gap_shares(columns: NDArray[np.int32], cols: int, shift: int) -> Numbers:
    last_use = np.zeros((cols >> shift) + 1, np.int32)
    gaps = _gaps(columns, last_use, shift)
    sample = gaps[:: max(1, len(gaps) // 200_003)]
    counts = np.bincount(np.searchsorted(GAPS, sample, side="right") - 1, minlength=len(GAPS))
    return counts / max(1, len(sample))


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _gaps(columns: NDArray[np.int32], last_use: NDArray[np.int32], shift: int) -> NDArray[np.int32]:
    gaps = np.empty(len(columns), np.int32)
    for entry, column in enumerate(columns):  # the call before this one
        last_use[column >> shift] = entry - len(columns)
    for entry, column in enumerate(columns):
        gaps[entry] = entry - last_use[column >> shift]
        last_use[column >> shift] = entry
    return gaps
