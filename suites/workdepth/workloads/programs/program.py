"""What a vertex program is, and what it sees. Its functions get arrays, a row for each item."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from workdepth.graphs.graph import Array

from .network import Network

SUMS = ("sum", "min", "max")


class NotConvergedError(RuntimeError):
    """A vertex program did not settle. The message says how far it got."""


@dataclass(frozen=True)
class Edge:
    """Some edges, as `gather` sees them. Nothing is fetched until it is read."""

    _network: Network
    _entries: Array
    _values: Array
    _heard: Array | None  # the message that each edge last delivered; None before the first

    @cached_property
    def source(self) -> Array:
        """The value of the vertex that the edge leaves."""
        return self._values.take(self._network.sources[self._entries], axis=0)

    @cached_property
    def target(self) -> Array:
        """The value of the vertex that gathers."""
        return self._values.take(self._network.targets[self._entries], axis=0)

    @cached_property
    def weight(self) -> Array:
        """Shaped so that it broadcasts against `source`."""
        weights = self._network.weights[self._entries].astype(self._values.dtype, copy=False)
        return weights.reshape(-1, *[1] * (self._values.ndim - 1))

    @cached_property
    def reply(self) -> Array:
        """The message that last went the other way; zero until one has."""
        if self._heard is None:
            return np.zeros_like(self.source)
        return self._heard.take(self._network.reverse[self._entries], axis=0)


@dataclass(frozen=True)
class Vertex:
    """Some vertices, as `apply` sees them."""

    id: Array
    _values: Array

    @cached_property
    def value(self) -> Array:
        return self._values.take(self.id, axis=0)


def has_read(view: Edge | Vertex, name: str) -> bool:
    return name in vars(view)


@dataclass(frozen=True, kw_only=True)
class VertexProgram:
    """value[v] = apply(v, sum of gather(edge) over the edges into v), until nothing changes.

    `scatter(old, new)` measures a change. One above `tolerance` is told to the vertices that read
    it, and they run again. Where it gives several numbers for a vertex, the largest counts.
    """

    gather: Callable[[Edge], Any]
    sum: str = "sum"
    apply: Callable[[Vertex, Array], Any]
    scatter: Callable[[Array, Array], Any] = np.not_equal
    tolerance: float = 0.0

    def __post_init__(self) -> None:
        if self.sum not in SUMS:
            raise ValueError(f"sum: expected one of {', '.join(SUMS)}, got {self.sum!r}")
        if not self.tolerance >= 0:
            raise ValueError(f"tolerance: expected zero or more, got {self.tolerance!r}")


def a_row_each(step: str, result: Any, count: int, tail: tuple[int, ...] | None = None) -> Array:
    """What one of a program's functions returned, checked: broadcasting would hide a slip."""
    rows = np.asarray(result)
    if rows.shape[:1] != (count,) or tail not in (None, rows.shape[1:]):
        wanted = f"shape {(count, *tail)}" if tail is not None else f"{count} rows"
        raise ValueError(f"{step}: must return a row for each item, so {wanted}; got {rows.shape}")
    return rows
