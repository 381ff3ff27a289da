"""What each operation should give, in float64, by another route than any kernel takes.

These are the definitions written as plain loops that scatter entry by entry, with no plan and
no vectors. Each also sums the absolute terms, from which the error bound follows.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Indices = NDArray[np.integer]
_ENTRIES_PER_RUN = 1 << 16
F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


class Reference(NamedTuple):
    expected: Floats  # (results, width)
    magnitude: Floats  # the sum of the absolute terms of each value
    roundings: Floats  # per result, how many roundings a value may pass through
    divisors: (
        Floats  # per result: on exact inputs a lost entry moves it by 1 / this; 0 for whole sums
    )


def reduce_rows(
    rows: int, entry_rows: Indices, sources: Indices, weights: Floats, x: Floats, reduce: str
) -> Reference:
    """Reduce weights[e] * x[sources[e]] into row entry_rows[e]. `weights` is (entries, heads)."""
    degrees = np.bincount(entry_rows, minlength=rows).astype(np.float64)
    shape, none = (rows, x.shape[1]), np.zeros(rows)
    expected, magnitude = np.zeros(shape), np.zeros(shape, np.float32)
    if reduce in ("max", "min"):
        sign = 1.0 if reduce == "max" else -1.0
        expected[degrees > 0] = -sign * np.inf
        _by_rows(_scatter_extreme, (entry_rows, sources, weights), x, sign, expected)
        return Reference(expected, np.abs(expected, out=magnitude), none + 1, none)
    _by_rows(_scatter_sum, (entry_rows, sources, weights), x, expected, magnitude)
    if reduce == "sum":
        return Reference(expected, magnitude, degrees + 1, none)
    for totals in (expected, magnitude):
        totals /= np.maximum(degrees, 1)[:, None]
    return Reference(expected, magnitude, degrees + 3, degrees)


def dots(entry_rows: Indices, columns: Indices, x: Floats, y: Floats) -> Reference:
    expected, magnitude = np.zeros((len(columns), 1)), np.zeros((len(columns), 1), np.float32)
    _by_rows(_dots, (entry_rows, columns, expected, magnitude), x, y)
    roundings = np.full(len(columns), x.shape[1] + 1, np.float32)
    return Reference(expected, magnitude, roundings, np.zeros_like(roundings))


def softmax(rows: int, entry_rows: Indices, scores: Floats) -> Reference:
    weights = np.empty(scores.shape)
    peaks, totals = np.full((rows, scores.shape[1]), -np.inf), np.zeros((rows, scores.shape[1]))
    spread = max(_by_rows(_softmax, (entry_rows, scores, weights), peaks, totals))
    degrees = np.bincount(entry_rows, minlength=rows).astype(np.float64)[entry_rows]
    # A score's own rounding is magnified by exp, in proportion to its distance from the peak.
    roundings = degrees + 16 + 4 * min(spread, 100)
    return Reference(weights, weights.astype(np.float32), roundings, degrees**2)


def attention(
    rows: int,
    entry_rows: Indices,
    columns: Indices,
    h: Floats,
    dst: Floats,
    src: Floats,
    slope: float,
) -> Reference:
    with np.errstate(invalid="ignore"):
        scores = dst[entry_rows].astype(np.float64) + src[columns]
        scores = np.where(scores > 0, scores, slope * scores)
    largest = np.abs(scores).max(initial=0, where=np.isfinite(scores))
    weights = softmax(rows, entry_rows, scores).expected
    total = reduce_rows(rows, entry_rows, columns, weights, h, "sum")
    degrees = total.roundings - 1
    return total._replace(roundings=2 * degrees + 16 + 8 * largest, divisors=degrees)


def _by_rows(loop: Callable[..., Any], per_entry: tuple[Any, ...], *others: Any) -> list[Any]:
    """Run a loop over runs of whole rows on threads, or over all entries if they are unsorted."""
    rows = per_entry[0]
    if len(rows) < _ENTRIES_PER_RUN or (rows[1:] < rows[:-1]).any():
        return [loop(*per_entry, *others)]
    firsts = np.searchsorted(rows, rows[::_ENTRIES_PER_RUN])
    runs = zip(*(np.split(array, firsts[1:]) for array in per_entry), strict=True)
    with ThreadPoolExecutor(numba.config.NUMBA_DEFAULT_NUM_THREADS) as threads:
        return list(threads.map(lambda run: loop(*run, *others), runs))


@compiled
def _scatter_sum(
    rows: Indices, sources: Indices, weights: Floats, x: Floats, total: Floats, magnitude: Floats
) -> None:
    head_width = x.shape[1] // max(1, weights.shape[1])
    for entry in range(len(rows)):
        sums, sizes, features = total[rows[entry]], magnitude[rows[entry]], x[sources[entry]]
        for head in range(weights.shape[1]):
            weight, first = np.float64(weights[entry, head]), np.uint64(head * head_width)
            for i in range(first, first + np.uint64(head_width)):
                sums[i] += weight * features[i]
                sizes[i] += np.float32(abs(weight * features[i]))


@compiled
def _scatter_extreme(
    rows: Indices, sources: Indices, weights: Floats, x: Floats, sign: float, best: Floats
) -> None:
    for entry in range(len(rows)):
        kept, features, weight = best[rows[entry]], x[sources[entry]], np.float64(weights[entry, 0])
        for i in range(len(kept)):
            new = weight * features[i]
            kept[i] = new if (sign * new > sign * kept[i]) | np.isnan(new) else kept[i]


@compiled
def _dots(
    rows: Indices, columns: Indices, total: Floats, magnitude: Floats, x: Floats, y: Floats
) -> None:
    for entry in range(len(rows)):
        dot = size = 0.0
        for i in range(x.shape[1]):
            term = np.float64(x[rows[entry], i]) * y[columns[entry], i]
            dot, size = dot + term, size + abs(term)
        total[entry, 0], magnitude[entry, 0] = dot, size


@compiled
def _softmax(
    entry_rows: Indices, scores: Floats, weights: Floats, peaks: Floats, totals: Floats
) -> float:
    """Fill `weights`, and return the furthest that a finite score lies below its row's peak."""
    width, spread = scores.shape[1], 0.0
    for entry, row in enumerate(entry_rows):
        for i in range(width):
            peaks[row, i] = max(peaks[row, i], scores[entry, i])
    for entry, row in enumerate(entry_rows):
        for i in range(width):
            gap = peaks[row, i] - scores[entry, i]
            weights[entry, i] = 0.0 if scores[entry, i] == -np.inf else np.exp(-gap)
            totals[row, i] += weights[entry, i]
            spread = gap if spread < gap < np.inf else spread
    for entry, row in enumerate(entry_rows):
        for i in range(width):
            weights[entry, i] /= 1.0 if totals[row, i] == 0 else totals[row, i]
    return spread
