"""What each gradient should be, in float64: the chain rule, entry by entry.

The kernels walk a transpose, and for GAT never form a score's gradient. These scatter, and do.
"""

import numpy as np

from .reference import Floats, Indices, Reference, compiled, dots, reduce_rows, softmax


def of_sum(
    sources: int,
    entry_rows: Indices,
    columns: Indices,
    weights: Floats,
    upstream: Floats,
    reduce: str,
) -> Reference:
    if reduce == "mean":
        weights = weights / np.bincount(entry_rows)[entry_rows, None]
    total = reduce_rows(sources, columns, entry_rows, weights, upstream, "sum")
    return total._replace(roundings=total.roundings + 2)


def contested(
    entry_rows: Indices, columns: Indices, weights: Floats, x: Floats, best: Floats, margin: float
) -> Floats:
    """Where more than one entry comes within a relative `margin` of its row's max or min."""
    rivals = np.zeros(best.shape, np.int32)
    _count_rivals(entry_rows, columns, weights, x, best, margin, rivals)
    return rivals > 1


def of_extreme(
    entry_rows: Indices,
    columns: Indices,
    weights: Floats,
    x: Floats,
    best: Floats,
    upstream: Floats,
) -> Reference:
    """`upstream` must be 0 wherever entries tie."""
    expected, magnitude = np.zeros(x.shape), np.zeros(x.shape, np.float32)
    _scatter_won(entry_rows, columns, weights, x, best, upstream, expected, magnitude)
    return Reference(
        expected, magnitude, np.bincount(columns, minlength=len(x)) + 1.0, np.zeros(len(x))
    )


def of_softmax(
    rows: int, entry_rows: Indices, weights: Reference, upstream: Floats, size: Floats
) -> Reference:
    """`size` bounds the terms from which `upstream` was summed."""
    w, every = weights.expected, np.arange(len(entry_rows), dtype=np.int32)
    mean, mean_size = (
        reduce_rows(rows, entry_rows, every, w, each, "sum").expected[entry_rows]
        for each in (upstream, size)
    )
    # Doubled, as a backward pass reads a result that has already been rounded.
    magnitude = (2 * w * (size + mean_size)).astype(np.float32)
    return Reference(w * (upstream - mean), magnitude, 2 * weights.roundings, 0 * weights.divisors)


def of_attention(
    entry_rows: Indices,
    columns: Indices,
    h: Floats,
    dst: Floats,
    src: Floats,
    upstream: Floats,
    slope: float,
) -> list[Reference]:
    """The gradients of h, dst and src."""
    (rows, heads), cols = dst.shape, len(src)
    scores = dst[entry_rows].astype(np.float64) + src[columns]
    slopes = np.where(scores > 0, 1, slope)
    weights = softmax(rows, entry_rows, scores * slopes)
    by_head = zip(np.split(upstream, heads, axis=1), np.split(h, heads, axis=1), strict=True)
    products = [dots(entry_rows, columns, g.copy(), features.copy()) for g, features in by_head]
    d_weights, sizes = (np.hstack([each[field] for each in products]) for field in (0, 1))
    d_scores = of_softmax(rows, entry_rows, weights, d_weights, sizes)
    every = np.arange(len(columns), dtype=np.int32)

    def inexact(total: Reference, targets: Indices) -> Reference:
        """A sum whose terms have been rounded as often as the worst of them."""
        worst = np.zeros(len(total.roundings))
        np.maximum.at(worst, targets, d_scores.roundings + h.shape[1] // heads)
        return total._replace(roundings=total.roundings + worst)

    def summed(count: int, targets: Indices) -> Reference:
        total, size = (
            reduce_rows(count, targets, every, slopes, each, "sum") for each in d_scores[:2]
        )
        return inexact(total._replace(magnitude=size.magnitude), targets)

    d_h = reduce_rows(cols, columns, entry_rows, weights.expected, upstream, "sum")
    return [inexact(d_h, columns), summed(rows, entry_rows), summed(cols, columns)]


@compiled
def _count_rivals(
    rows: Indices,
    columns: Indices,
    weights: Floats,
    x: Floats,
    best: Floats,
    margin: float,
    rivals: Indices,
) -> None:
    for entry, row in enumerate(rows):
        for i in range(x.shape[1]):
            gap = weights[entry, 0] * x[columns[entry], i] - best[row, i]
            rivals[row, i] += abs(gap) <= margin * abs(best[row, i])


@compiled
def _scatter_won(
    rows: Indices,
    columns: Indices,
    weights: Floats,
    x: Floats,
    best: Floats,
    upstream: Floats,
    total: Floats,
    magnitude: Floats,
) -> None:
    for entry, row in enumerate(rows):
        column, weight = columns[entry], weights[entry, 0]
        for i in range(x.shape[1]):
            if weight * x[column, i] == best[row, i]:
                total[column, i] += weight * upstream[row, i]
                magnitude[column, i] += abs(weight * upstream[row, i])
