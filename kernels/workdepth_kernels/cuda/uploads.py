"""A graph's arrays and plans on one device. Each is uploaded once, and kept by the graph."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ..devices import Array, Device
from ..graph import PreparedGraph
from ..plan import Indices, Packing, Plan, Tiles, edge_tiles, pack
from .variants import Variant

T = TypeVar("T")


@dataclass(frozen=True)
class Level:
    """One level of a plan. A piece is one int4: its start, length, row and that row's degree."""

    pieces: Array
    count: int
    slots: int


@dataclass(frozen=True)
class Uploads:
    """What a variant's kernels read. Bound kernels hold its arrays, never this or the graph."""

    device: Device
    graph: PreparedGraph
    variant: Variant

    def levels(self) -> list[Level]:
        """The level that reads the inputs, where the schedule has one, then those that merge."""
        config, renumbers = self.variant.config, self.variant.problem.op == "softmax"
        sizes = config.chunk, config.window, self.variant.tile, self.variant.height
        return self._kept((config.schedule, sizes, renumbers), lambda: self._levels(renumbers))

    def row_offsets(self) -> Array:
        return self._array("row offsets", lambda: self.graph.row_offsets)

    def entry_rows(self) -> Array:
        return self._array("entry rows", lambda: self._tiles().entry_rows)

    def sources(self) -> Array | None:
        """The CSR entry at each position of sliced ELL; None for the other schedules."""
        return self._array(("sources", self._order), lambda: self._packing().sources, self._order)

    def columns(self) -> Array | None:
        columns, needed = self.graph.column_indices, self.variant.problem.gathers
        return self._array(("columns", self._order), lambda: self._stored(columns), needed)

    def weights(self) -> Array | None:
        graph, dtype = self.graph, self.variant.problem.accumulator
        needed = self.variant.problem.weighted and graph.values is not None
        return self._array((dtype, self._order), lambda: self._stored(graph.weights(dtype)), needed)

    @property
    def _order(self) -> tuple[int, int, int] | None:
        """What decides the order of the entries on the device; None for CSR's own."""
        config = self.variant.config
        is_packed = config.schedule == "ell"
        return (config.chunk, config.window, self.variant.height) if is_packed else None

    def _stored(self, per_entry: Any) -> Any:
        return per_entry[self._packing().sources] if self._order else per_entry

    def _packing(self) -> Packing:
        plan, height = self.graph.plan(self.variant.config), self.variant.height
        return self.graph.remember((pack, self._order), lambda: pack(plan, height))

    def _tiles(self) -> Tiles:
        offsets, tile = self.graph.row_offsets, self.variant.tile
        return self.graph.remember((edge_tiles, tile), lambda: edge_tiles(offsets, tile))

    def _levels(self, renumbers: bool) -> list[Level]:
        config = self.variant.config
        first = self._tiles().merge if config.schedule == "atomic" else self.graph.plan(config)
        degrees = np.diff(self.graph.row_offsets)
        cut_rows = np.unique(_rows(first)[: first.slots])

        def level(plan: Plan, starts: Indices) -> Level:
            rows = _rows(plan)
            labels = np.searchsorted(cut_rows, rows) if renumbers else rows
            fields = np.stack([starts, plan.lengths, labels, degrees[rows]], axis=1, dtype=np.int32)
            return Level(self.device.upload(fields), len(plan), plan.slots)

        levels = [level(first, self._packing().starts if self._order else first.starts)]
        plan = first.merge
        while plan is not None:
            levels.append(level(plan, plan.starts))
            plan = plan.merge
        return levels

    def _array(self, key: Hashable, make: Callable[[], Any], needed: object = True) -> Array | None:
        return self._kept(key, lambda: self.device.upload(make())) if needed else None

    def _kept(self, key: Hashable, make: Callable[[], T]) -> T:
        return self.graph.remember((self.device.name, key), make)


def _rows(plan: Plan) -> Indices:
    return np.arange(len(plan), dtype=np.int32) if plan.rows is None else plan.rows
