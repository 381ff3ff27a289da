"""One rank's share of the product y = A x, whichever way the product is divided."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from workdepth.bench.rigs import get_rig
from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Array
from workdepth_kernels import prepare, spmm, tall
from workdepth_kernels.devices import get_device

from .team import Team


@dataclass(frozen=True)
class Entries:
    """Some of the entries of A."""

    shape: tuple[int, int]
    row: Array
    column: Array
    value: Array

    def routed(self, team: Team, destination: Array) -> "Entries":
        return Entries(self.shape, *team.route(destination, self.row, self.column, self.value))

    def where(self, chosen: Array) -> "Entries":
        return Entries(self.shape, self.row[chosen], self.column[chosen], self.value[chosen])


class Division(ABC):
    """A program writes `x`, calls `multiply`, and reads the result. All lie on the device."""

    rows: Array  # the rows of y that this rank holds
    columns: Array  # and those of x
    features: slice  # and which values of each
    x: Any
    entries: int  # that it multiplies

    def __init__(self, team: Team, spec: Spec) -> None:
        self.team, self.spec, self.products = team, spec, 0
        self.rig, self.xp = get_rig(spec.device), get_device(spec.device).xp

    @abstractmethod
    def multiply(self) -> Any: ...

    @abstractmethod
    def transform(self, y: Any, weights: Any) -> None:
        """x = y W, for the y of the last product."""

    def drain(self) -> None:  # noqa: B027 (most have nothing in flight)
        """End a run of products, with no message left in flight."""

    def empty(self, rows: int, width: int) -> Any:
        return self.rig.empty((rows, width), self.spec.dtype)

    def dense_product(self, y: Any, weights: Any, out: Any) -> None:
        """On the kernels' own threads where it can be: BLAS's would spin against them."""
        is_plain = self.xp is np and y.size and y.flags.c_contiguous and out.flags.c_contiguous
        if is_plain and tall.is_narrow(weights.shape, weights.itemsize):
            tall.product(out, y, weights, np.zeros(len(weights), out.dtype))
        else:
            self.xp.matmul(y, weights, out=out)

    def product(
        self, row: Array, column: Array, value: Array | None, x: Any, out: Any
    ) -> Callable[[], Any]:
        """Our SpMM, from `x` into `out`. With no values, it selects and sums rows."""
        values = np.ones(len(row), bool) if value is None else value.astype(self.spec.dtype)
        graph = prepare(coo_array((values, (row, column)), shape=(len(out), len(x))).tocsr())
        # Summed in one run, a hub's many like shares round by more than PageRank may be off.
        schedule = "cut" if self.spec.op == "pagerank" else None
        return partial(spmm, graph, x, out=out, schedule=schedule)
