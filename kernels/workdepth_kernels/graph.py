"""A sparse structure that has been checked once, with all that is derived from it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from .locality import clustered_order
from .plan import Indices, Packing, Plan, Tiles, cut_rows, edge_tiles, pack, whole_rows
from .problem import Config
from .torch_guards import untraced

if TYPE_CHECKING:
    from .bundles import Bundles

T = TypeVar("T")
BY_HANDLE: "WeakValueDictionary[int, PreparedGraph]" = WeakValueDictionary()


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
    rows: int = field(init=False)
    nnz: int = field(init=False)
    handle: int = field(init=False)  # its name in a program of `torch.compile`'s

    def __post_init__(self) -> None:
        offsets = self.row_offsets
        self.__dict__.update(rows=len(offsets) - 1, nnz=int(offsets[-1]), handle=id(self))
        if not self.borrowed:
            BY_HANDLE[self.handle] = self

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.cols

    def __repr__(self) -> str:
        return f"PreparedGraph(rows={self.rows}, cols={self.cols}, nnz={self.nnz})"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"derived": {}}  # addresses mean nothing in another process

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()

    @property
    def transposed(self) -> "PreparedGraph":
        """The same entries, gathered by column. Per-entry arrays keep the caller's order."""
        return self.remember("transposed", self._transpose)

    def adjoint(self, averages: bool, dtype: str) -> "PreparedGraph":
        """The graph whose sum is the gradient of this one's sum, or of its mean.

        It takes no per-entry arrays, so a symmetric graph serves as its own.
        """
        return (
            self.remember(("adjoint", averages, dtype), lambda: self._adjoint(averages, dtype))
            or self
        )

    def _adjoint(self, averages: bool, dtype: str) -> "PreparedGraph | None":
        flipped = self._transpose()
        values = flipped.values
        if averages:
            degrees = np.diff(self.row_offsets).astype(dtype)[flipped.column_indices]
            values = np.divide(1 if values is None else values.astype(dtype), degrees, out=degrees)
        parts = flipped.row_offsets, flipped.column_indices, values
        own: tuple[Any, ...] = self.row_offsets, self.column_indices, self.values
        if all(map(np.array_equal, own, parts)):  # type: ignore[arg-type]
            return None
        return PreparedGraph(*parts, self.rows, borrowed=self.borrowed)

    @untraced
    def _transpose(self) -> "PreparedGraph":
        """A counting sort by column, which leaves each column's entries in the caller's order."""
        from scipy.sparse import csr_array

        assert self.column_indices is not None
        positions = np.arange(self.nnz, dtype=np.int32)
        if self.stored_at is None:
            listed = csr_array((positions, self.column_indices, self.row_offsets), self.shape)
            by_column = listed.tocsc()
            origins = stored_at = by_column.data
            columns = by_column.indices
        else:
            places, one_each = self.csr_positions(), np.arange(self.nnz + 1, dtype=np.int32)
            listed = csr_array(
                (places, self.column_indices[places], one_each), (self.nnz, self.cols)
            )
            by_column = listed.tocsc()
            origins, stored_at = by_column.data, by_column.indices
            columns = self.entry_rows()[origins]
        return PreparedGraph(
            by_column.indptr.astype(np.int32, copy=False),
            columns.astype(np.int32, copy=False),
            None if self.values is None else self.values[origins],
            self.rows,
            stored_at.astype(np.int32, copy=False),
            self.borrowed,
        )

    def entry_rows(self) -> Indices:
        """The row of each entry, in CSR order."""
        return np.repeat(np.arange(self.rows, dtype=np.int32), np.diff(self.row_offsets))

    def csr_positions(self) -> Indices:
        """Where each of the caller's entries lies in CSR order."""
        positions = np.arange(self.nnz, dtype=np.int32)
        if self.stored_at is not None:
            positions[self.stored_at] = positions.copy()
        return positions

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

    def bundles(self, config: Config) -> "Bundles":
        """Of the pieces of the schedule `rows` or `cut`."""
        from .bundles import bundle  # Numba is slow to import

        plan, columns = self.plan(replace(config, window=0)), self.column_indices
        assert columns is not None
        return self.remember((bundle, plan), lambda: bundle(plan, columns, self.cols))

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
