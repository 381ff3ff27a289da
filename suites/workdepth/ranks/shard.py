"""A product over a graph partition.

Masters send their rows of x to the mirrors that read them, each rank multiplies its entries, and
in a vertex cut the mirrors send their partial sums back. A rank numbers its own vertices first,
then its mirrors by owner, so that each message is one run of rows.

none    exchange, then multiply
micro   multiply the entries in its own columns while the others' rows are on their way
macro   as micro, but after the first product use the rows that came for the product before
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Array

from .division import Division, Entries
from .exchange import Exchange
from .team import Team


@dataclass(frozen=True)
class Numbering:
    """Of one side of a rank's entries: their rows, or their columns."""

    own: Array  # the vertices that it masters
    local: Array  # the number here of each entry's vertex
    mirrors: list[int]  # how many it has of each rank's vertices
    mirrored: list[Array]  # the numbers here of the vertices that each rank mirrors

    @classmethod
    def of(cls, team: Team, vertices: Array, owner: Array) -> "Numbering":
        own, is_used = np.flatnonzero(owner == team.rank), np.zeros(len(owner), bool)
        is_used[vertices], is_used[own] = True, False
        others = np.flatnonzero(is_used)
        by_owner = [others[lines] for lines in team.lines_for_each(owner[others])]
        mirrored = [np.searchsorted(own, asked) for asked in team.swap(by_owner)]
        held, number = np.concatenate([own, *by_owner]), np.empty(len(owner), np.int32)
        number[held] = np.arange(len(held))
        return cls(own, number[vertices], list(map(len, by_owner)), mirrored)

    @property
    def held(self) -> int:
        return len(self.own) + sum(self.mirrors)


class Shard(Division):
    def __init__(
        self, team: Team, spec: Spec, entries: Entries, owners: tuple[Array, Array], pipeline: str
    ) -> None:
        super().__init__(team, spec)
        rows = Numbering.of(team, entries.row, owners[0])
        columns = Numbering.of(team, entries.column, owners[1])
        self.rows, self.columns, self.features = rows.own, columns.own, slice(0, spec.width)
        self.pipeline, self.entries, self.has_mirrors = pipeline, len(entries.row), False

        self.read = self.empty(columns.held, spec.width)
        self.x, self.mirrors = self.read[: len(columns.own)], self.read[len(columns.own) :]
        self._bind_values(columns)
        self._bind_sums(rows)
        self._bind_products(rows.local, columns.local, entries.value)

    def _bind_values(self, columns: Numbering) -> None:
        """`pack` lines up the rows of x that others mirror, and `values` sends them."""
        sent = np.concatenate(columns.mirrored)
        packed = self.empty(len(sent), self.spec.width)
        self.pack = self.product(np.arange(len(sent)), sent, None, self.x, packed)
        outgoing = _runs(packed, list(map(len, columns.mirrored)))
        incoming = _runs(self.mirrors, columns.mirrors)
        self.values = Exchange(self.team, self.xp, outgoing, incoming, self.pipeline == "macro")

    def _bind_sums(self, rows: Numbering) -> None:
        """`sums` sends the mirrors' partial sums to their masters, and `fold` adds those to y."""
        own, owed = np.arange(len(rows.own)), np.concatenate(rows.mirrored)
        terms = self.empty(rows.held + len(owed), self.spec.width)  # own, mirrors', received
        self.y, self.partial = terms[: len(own)], terms[: rows.held]
        outgoing = _runs(self.partial[len(own) :], rows.mirrors)
        incoming = _runs(terms[rows.held :], list(map(len, rows.mirrored)))
        self.sums, self.fold = Exchange(self.team, self.xp, outgoing, incoming), None
        if len(owed):
            self.y = self.empty(len(own), self.spec.width)
            places = np.append(own, rows.held + np.arange(len(owed)))
            self.fold = self.product(np.append(own, owed), places, None, terms, self.y)

    def _bind_products(self, i: Array, j: Array, value: Array) -> None:
        """In a pipeline, `far` has the entries that read a mirror. `near` has the rest."""
        is_far = (j >= len(self.columns)) & (self.pipeline != "none")
        source = self.read if self.pipeline == "none" else self.x
        self.near = self.product(i[~is_far], j[~is_far], value[~is_far], source, self.partial)
        self.far = None
        if is_far.any():
            j, out = j[is_far] - len(self.columns), self.empty(len(self.partial), self.spec.width)
            self.far = self.product(i[is_far], j, value[is_far], self.mirrors, out)

    def multiply(self) -> Any:
        self.values.finish()  # a macro-pipeline's, from the product before
        self.pack()
        self.values.start()
        if self.pipeline == "none":
            self.values.finish()
        self.near()
        if not (self.pipeline == "macro" and self.has_mirrors):
            self.values.finish()
        if self.far:
            self.xp.add(self.partial, self.far(), out=self.partial)
        self.sums.run()
        self.products, self.has_mirrors = self.products + 1, True
        return self.fold() if self.fold else self.y

    def transform(self, y: Any, weights: Any) -> None:
        self.dense_product(y, weights, self.x)

    def drain(self) -> None:
        self.values.finish()
        self.has_mirrors = False


def _runs(array: Any, lengths: list[int]) -> list[Any]:
    ends = np.cumsum(lengths).tolist()
    return [array[end - length : end] for end, length in zip(ends, lengths, strict=True)]
