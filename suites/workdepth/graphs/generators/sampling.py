"""Fill rows of given lengths with distinct random columns.

Every random generator is a degree sequence and a way to draw a column. A column drawn twice in
one row moves to the next free one instead of being dropped, so the degrees come out exactly.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.random import Generator as Random
from scipy.sparse import csr_array

from workdepth.graphs.graph import Array, Matrix

Draw: TypeAlias = Callable[[Array], Array]
"""Given the row of each entry, draw a column for each."""

BLOCK_ENTRIES = 1 << 17  # small enough for the temporaries to stay in cache


def fill_rows(degrees: Array, draw: Draw, vertex_at: Array) -> Matrix:
    """Build the graph in which vertex `v` has `degrees[v]` edges, stored in `vertex_at` order."""
    n = len(degrees)
    position_of = np.empty(n, np.int32)
    position_of[vertex_at] = np.arange(n)
    lengths = degrees[vertex_at]
    offsets = offsets_of(lengths)
    columns = np.empty(offsets[-1], np.int32)
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], BLOCK_ENTRIES))
    for first, last in pairwise(np.unique([*cuts, n])):
        row = np.repeat(np.arange(first, last), lengths[first:last])
        entries = slice(offsets[first], offsets[last])
        place = np.arange(entries.start, entries.stop) - offsets[row]
        # Adding a multiple of the row lets one sort, or one running maximum, serve all rows.
        floor = row << 32
        drawn = np.sort(floor + draw(vertex_at[row]))
        gaps_before = np.maximum.accumulate(drawn - place) - floor
        distinct = place + np.minimum(gaps_before, n - lengths[row])
        columns[entries] = np.sort(floor + position_of[distinct]) - floor
    return unweighted(offsets, columns)


def unweighted(offsets: Array, columns: Array, cols: int | None = None) -> Matrix:
    n = len(offsets) - 1
    structure = columns.astype(np.int32, copy=False), offsets.astype(np.int32)
    return csr_array((np.ones(len(columns), np.float32), *structure), shape=(n, cols or n))


def offsets_of(lengths: Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths)])


def scatter_edges(random: Random, edges: int, weights: Array) -> Array:
    """Deal `edges` to rows in proportion to `weights`, dealing again what overfills a row."""
    n = len(weights)
    degrees = np.zeros(n, np.int64)
    while left := edges - int(degrees.sum()):
        chances = weights * (degrees < n)
        degrees = np.minimum(degrees + random.multinomial(left, chances / chances.sum()), n)
    return degrees


def draw_by_popularity(random: Random, popularity: Array, communities: int, inside: float) -> Draw:
    """Draw columns in proportion to `popularity`; a share `inside` from the row's community."""
    n = len(popularity)
    tickets = np.repeat(np.arange(n, dtype=np.int32), popularity)
    first_vertices = -(-np.arange(communities + 1) * n // communities)
    first_tickets = offsets_of(popularity)[first_vertices]

    def draw(rows: Array) -> Array:
        if communities == 1:
            return tickets[random.integers(len(tickets), size=len(rows))]
        community = rows * communities // n
        low, high = first_tickets[community], first_tickets[community + 1]
        stays = (random.random(len(rows)) < inside) & (low < high)
        chosen: Array = random.integers(low * stays, np.where(stays, high, len(tickets)))
        return tickets[chosen]

    return draw
