"""A product over feature slices.

Each rank holds every entry, and some of the values of every vertex, so the sparse product sends
nothing. A dense one needs whole rows: the ranks trade slices for blocks of rows, and back.
"""

from functools import cached_property
from typing import Any

import numpy as np

from workdepth.bench.spec import Spec

from .division import Division, Entries
from .exchange import Exchange
from .team import Team


class Slices(Division):
    def __init__(self, team: Team, spec: Spec, portion: Entries) -> None:
        super().__init__(team, spec)
        row, column, value = (
            np.concatenate(team.swap([each] * team.size))
            for each in (portion.row, portion.column, portion.value)
        )
        self.rows, self.columns = (np.arange(length) for length in portion.shape)
        self.features, self.entries = team.blocks(spec.width)[team.rank], len(row)
        width = self.features.stop - self.features.start
        self.x, self.y = self.empty(len(self.columns), width), self.empty(len(self.rows), width)
        self.whole = self.product(row, column, value, self.x, self.y)

    def multiply(self) -> Any:
        self.products += 1
        return self.whole()

    def transform(self, y: Any, weights: Any) -> None:
        there, before, after, back = self._trades
        there.run()
        self.dense_product(before, weights, after)
        back.run()

    @cached_property
    def _trades(self) -> tuple[Exchange, Any, Any, Exchange]:
        team, width = self.team, self.spec.width
        blocks, slices = team.blocks(len(self.rows)), team.blocks(width)
        before, after = (self.empty(len(self.rows[blocks[team.rank]]), width) for _ in range(2))
        there = [self.y[block] for block in blocks], [before[:, each] for each in slices]
        back = [after[:, each] for each in slices], [self.x[block] for block in blocks]
        return Exchange(team, self.xp, *there), before, after, Exchange(team, self.xp, *back)


def traded_values(team: Team, rows: int, width: int) -> int:
    """What one dense product should send: twice, all but the values that stay where they are."""
    shares = zip(team.blocks(rows), team.blocks(width), strict=True)
    return 2 * (rows * width - sum((a.stop - a.start) * (b.stop - b.start) for a, b in shares))
