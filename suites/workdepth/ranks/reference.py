"""The right answer, by another route than any division takes.

Each rank holds an even block of rows, in float64, and multiplies with SciPy. There are no mirrors:
the ranks take turns to broadcast all their rows, a piece at a time.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array

from workdepth.graphs.graph import Array

from .division import Entries
from .team import Team

_PIECE_ROWS = 1 << 14


class BlockMatrix:
    def __init__(self, team: Team, entries: Entries) -> None:
        rows, cols = entries.shape
        mine = entries.routed(team, team.block_of(entries.row, rows))
        self.team, self.cols = team, cols
        self.rows, self.columns = (own_block(team, length) for length in entries.shape)
        positions = mine.row - team.blocks(rows)[team.rank].start, mine.column
        block = coo_array((mine.value, positions), shape=(len(self.rows), cols)).tocsc()
        self.tiles = [block[:, columns] for _, columns in _pieces(team, cols)]

    def __matmul__(self, x: Array) -> Array:
        y = np.zeros((len(self.rows), x.shape[1]))
        for tile, (_, piece) in zip(self.tiles, in_turn(self.team, x, self.cols), strict=True):
            y += tile @ piece
        return y


def own_block(team: Team, length: int) -> Array:
    block = team.blocks(length)[team.rank]
    return np.arange(block.start, block.stop)


def _pieces(team: Team, length: int) -> Iterator[tuple[int, slice]]:
    for rank, block in enumerate(team.blocks(length)):
        for start in range(block.start, block.stop, _PIECE_ROWS):
            yield rank, slice(start, min(start + _PIECE_ROWS, block.stop))


def in_turn(team: Team, own: Array, length: int) -> Iterator[tuple[slice, Array]]:
    """Each piece of an array whose `length` rows lie in blocks."""
    first = team.blocks(length)[team.rank].start
    for rank, rows in _pieces(team, length):
        piece = np.empty((rows.stop - rows.start, own.shape[1]))
        if rank == team.rank:
            piece[...] = own[rows.start - first : rows.stop - first]
        team.wait([team.comm.Ibcast(piece, rank)])
        yield rows, piece


def pick(team: Team, own: Array, length: int, rows: Array, features: slice) -> Array:
    """Some values, in rising `rows`, of an array that lies in blocks."""
    picked = [own[:0, features]]
    for span, piece in in_turn(team, own, length):
        first, last = np.searchsorted(rows, [span.start, span.stop])
        picked.append(piece[rows[first:last] - span.start, features])
    return np.concatenate(picked)
