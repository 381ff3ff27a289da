"""A sparse structure that has been checked once, with all that is derived from it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .locality import clustered_order
from .plan import Indices, Packing, Plan, Tiles, cut_rows, edge_tiles, pack, whole_rows
from .problem import Config

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class PreparedGraph:
    """CSR arrays on the host. Made by `prepare`, or with no columns by `prepare_segments`."""

    row_offsets: Indices
    column_indices: Indices | None
    values: NDArray[Any] | None
    cols: int
    stored_at: Indices | None = None  # the caller's position of each entry, if not CSR order
    borrowed: bool = False  # the caller's own arrays, for one call: costly set-up cannot repay
    derived: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @cached_property
    def rows(self) -> int:
        return len(self.row_offsets) - 1

    @cached_property
    def nnz(self) -> int:
        return int(self.row_offsets[-1])

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.cols

    def __repr__(self) -> str:
        return f"PreparedGraph(rows={self.rows}, cols={self.cols}, nnz={self.nnz})"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"derived": {}}  # addresses mean nothing in another process

    @property
    def transposed(self) -> "PreparedGraph":
        """The same entries, gathered by column. Per-entry arrays keep the caller's order."""
        return self.remember("transposed", self._transpose)

    def _transpose(self) -> "PreparedGraph":
        from scipy.sparse import csr_array

        assert self.column_indices is not None
        positions = np.arange(self.nnz, dtype=np.int32)
        by_column = csr_array(
            (positions, self.column_indices, self.row_offsets), self.shape
        ).tocsc()
        origins = by_column.data
        return PreparedGraph(
            by_column.indptr.astype(np.int32, copy=False),
            by_column.indices.astype(np.int32, copy=False),
            None if self.values is None else self.values[origins],
            self.rows,
            origins if self.stored_at is None else self.stored_at[origins],
            self.borrowed,
        )

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return what `make` gives, calling it only the first time that `key` is asked for."""
        if key not in self.derived:
            self.derived.setdefault(key, make())
        kept: T = self.derived[key]
        return kept

    def plan(self, config: Config) -> Plan:
        """The pieces of every schedule but the atomic one."""
        divide = whole_rows if config.schedule == "rows" else cut_rows
        sizes = min(config.chunk, max(1, self.nnz)), config.window
        order = self.visiting_order(config.clustered)
        key = divide, sizes, order is None
        return self.remember(key, lambda: divide(self.row_offsets, *sizes, order))

    def packing(self, plan: Plan, height: int) -> Packing:
        return self.remember((pack, plan, height), lambda: pack(plan, height))

    def tiles(self, chunk: int) -> Tiles:
        return self.remember((edge_tiles, chunk), lambda: edge_tiles(self.row_offsets, chunk))

    def visiting_order(self, clustered: bool) -> Indices | None:
        """None where rows are taken as they come."""
        if not clustered or self.column_indices is None or self.rows != self.cols:
            return None
        return self.remember("clustered", lambda: clustered_order(self))

    def weights(self, dtype: str) -> NDArray[np.floating]:
        return self.remember(("weights", dtype), lambda: np.require(self.values, dtype, ["C", "A"]))
