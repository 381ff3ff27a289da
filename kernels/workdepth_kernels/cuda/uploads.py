"""A graph's arrays and plans on one device. Each is uploaded once, and kept by the graph."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ..devices import Array, Device
from ..graph import PreparedGraph
from ..plan import Indices, Packing, Plan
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
        variant, graph = self.variant, self.graph
        is_atomic, renumbers = variant.config.schedule == "atomic", variant.problem.op == "softmax"
        first = graph.tiles(variant.tile).merge if is_atomic else graph.plan(variant.config)
        return self._kept((first, self._packing, renumbers), lambda: self._levels(first, renumbers))

    def row_offsets(self) -> Array:
        return self._array("row offsets", lambda: self.graph.row_offsets)

    def entry_rows(self) -> Array:
        return self._array("entry rows", lambda: self.graph.tiles(self.variant.tile).entry_rows)

    def sources(self) -> Array | None:
        """The CSR entry at each position of sliced ELL; None for the other schedules."""
        packing = self._packing
        return self._array(("sources", packing), lambda: packing and packing.sources, packing)

    def columns(self) -> Array | None:
        columns, needed = self.graph.column_indices, self.variant.problem.gathers
        return self._array(("columns", self._packing), lambda: self._stored(columns), needed)

    def weights(self) -> Array | None:
        graph, dtype = self.graph, self.variant.problem.accumulator
        needed = self.variant.problem.weighted and graph.values is not None
        return self._array(
            (dtype, self._packing), lambda: self._stored(graph.weights(dtype)), needed
        )

    @property
    def _packing(self) -> Packing | None:
        """The order of the entries on the device; None for CSR's own."""
        config, graph = self.variant.config, self.graph
        is_packed = config.schedule == "ell"
        return graph.packing(graph.plan(config), self.variant.height) if is_packed else None

    def _stored(self, per_entry: Any) -> Any:
        return per_entry[self._packing.sources] if self._packing else per_entry

    def _levels(self, first: Plan, renumbers: bool) -> list[Level]:
        degrees = np.diff(self.graph.row_offsets)
        cut_rows = np.unique(first.piece_rows[: first.slots])

        def level(plan: Plan, starts: Indices) -> Level:
            rows = plan.piece_rows
            labels = np.searchsorted(cut_rows, rows) if renumbers else rows
            fields = np.stack([starts, plan.lengths, labels, degrees[rows]], axis=1, dtype=np.int32)
            return Level(self.device.upload(fields), len(plan), plan.slots)

        levels = [level(first, (self._packing or first).starts)]
        plan = first.merge
        while plan is not None:
            levels.append(level(plan, plan.starts))
            plan = plan.merge
        return levels

    def _array(self, key: Hashable, make: Callable[[], Any], needed: object = True) -> Array | None:
        return self._kept(key, lambda: self.device.upload(make())) if needed else None

    def _kept(self, key: Hashable, make: Callable[[], T]) -> T:
        return self.graph.remember((self.device.name, key), make)
