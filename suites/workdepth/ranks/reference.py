"""The right answer, by another route than any division takes.

Each rank holds an even block of rows, in float64, and multiplies with SciPy. There are no mirrors:
the ranks take turns to broadcast their whole block, so none holds more than two.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array

from workdepth.graphs.graph import Array

from .division import Entries
from .team import Team


class BlockMatrix:
    def __init__(self, team: Team, entries: Entries) -> None:
        rows, cols = entries.shape
        mine = entries.routed(team, team.block_of(entries.row, rows))
        self.team, self.cols = team, cols
        self.rows, self.columns = (own_block(team, length) for length in entries.shape)
        positions = mine.row - team.blocks(rows)[team.rank].start, mine.column
        block = coo_array((mine.value, positions), shape=(len(self.rows), cols)).tocsc()
        self.tiles = [block[:, columns] for columns in team.blocks(cols)]

    def __matmul__(self, x: Array) -> Array:
        y = np.zeros((len(self.rows), x.shape[1]))
        for tile, (_, block) in zip(self.tiles, in_turn(self.team, x, self.cols), strict=True):
            y += tile @ block
        return y


def own_block(team: Team, length: int) -> Array:
    block = team.blocks(length)[team.rank]
    return np.arange(block.start, block.stop)


def in_turn(team: Team, own: Array, length: int) -> Iterator[tuple[slice, Array]]:
    """Each rank's block of an array with `length` rows."""
    for rank, rows in enumerate(team.blocks(length)):
        block = own if rank == team.rank else np.empty((rows.stop - rows.start, own.shape[1]))
        team.wait([team.comm.Ibcast(block, rank)])
        yield rows, block


def pick(team: Team, own: Array, length: int, rows: Array, features: slice) -> Array:
    """Some values, in rising `rows`, of an array that lies in blocks."""
    picked = []
    for span, block in in_turn(team, own, length):
        first, last = np.searchsorted(rows, [span.start, span.stop])
        picked.append(block[rows[first:last] - span.start, features])
    return np.concatenate(picked)
