"""Gather and sum, on the kernels. What a program's `gather` does decides which one.

    source, or weight * source            one SpMM
    any formula of single features        one `aggregate`, with no array of messages
    anything else, or few vertices        NumPy makes the messages, and a segment reduce sums them

MapReduce goes its own way: it emits every message, sorts them by target, and reduces.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from math import prod
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from workdepth.graphs.graph import Array
from workdepth_kernels import aggregate, segment_reduce, spmm
from workdepth_kernels.messages.formula import Formula
from workdepth_kernels.messages.tracing import trace
from workdepth_kernels.plan import offsets_of
from workdepth_kernels.problem import IDENTITY

from .network import Network, spans
from .program import Edge, VertexProgram, a_row_each, has_read

Fused = Callable[..., Array]  # from the values and a schedule, every vertex's total

_FUSED_FROM_SHARE = 0.1  # of the edges: from here, fusing over all beats picking some out
_BLOCK_VALUES = 1 << 20  # of messages at a time
_KERNEL_FROM_VALUES = 1 << 13  # below this, NumPy is done before a kernel has been planned
_WEIGHT_TIMES_SOURCE = [
    Formula((("multiply", *factors),), "value0") for factors in permutations(("weight", "source"))
]
_UFUNCS: dict[str, np.ufunc] = {"sum": np.add, "min": np.minimum, "max": np.maximum}


class Gathered(NamedTuple):
    totals: Array
    messages: Array | None = None  # along these vertices' edges, for a program that reads replies


@dataclass(frozen=True)
class Gathering:
    program: VertexProgram
    network: Network
    seen: Array  # each vertex's value, as its neighbours see it
    shape: tuple[int, ...]  # of one message
    reads_target: bool
    heard: Array | None  # kept only for a program that reads replies
    fused: Fused | None

    @staticmethod
    def of(program: VertexProgram, network: Network, seen: Array) -> "Gathering":
        """Try `gather` on a few edges, to learn what it reads and what it gives."""
        entries = np.arange(min(network.inward.nnz, 3))
        edge = Edge(network, entries, seen, None)
        first = program.gather(edge)
        has_replies = has_read(edge, "reply")
        tail = seen.shape[1:] if has_replies else None
        shape = a_row_each("gather", first, len(entries), tail).shape[1:]
        heard = np.zeros((len(network.reverse), *shape), seen.dtype) if has_replies else None
        fused = fuse(program, network) if shape == seen.shape[1:] else None
        return Gathering(program, network, seen, shape, has_read(edge, "target"), heard, fused)

    def _messages(self, entries: Array) -> Array:
        made = self.program.gather(Edge(self.network, entries, self.seen, self.heard))
        return a_row_each("gather", made, len(entries), self.shape).astype(
            self.seen.dtype, copy=False
        )

    def pull(self, vertices: Array, schedule: str) -> Gathered:
        """The totals of these vertices, whose rows are walked under `schedule`."""
        degrees = self.network.in_degrees[vertices]
        if self.heard is not None:
            messages = self._messages_to(vertices)
            return Gathered(self._reduce(messages, degrees, schedule), messages)
        edges = int(degrees.sum())
        if self.fused and edges > _FUSED_FROM_SHARE * self.network.inward.nnz:
            totals = self.fused(self.seen, schedule=schedule)
            return Gathered(self._finished(totals[vertices], degrees))
        blocks = 1 + edges * prod(self.shape) // _BLOCK_VALUES
        if blocks == 1:
            return Gathered(self._pull_block(vertices, schedule))
        cuts = degrees.cumsum().searchsorted(np.arange(1, blocks) * edges // blocks)
        by_block = [self._pull_block(some, schedule) for some in np.split(vertices, cuts)]
        return Gathered(np.concatenate(by_block))

    def shuffle(self, vertices: Array) -> Gathered:
        """The same totals, by way of a record for every edge of the graph."""
        emitted = self.network.by_source
        keys, messages = self.network.targets[emitted], self._messages(emitted)
        shuffled = messages.take(keys.argsort(kind="stable"), axis=0)
        lengths = np.bincount(keys, minlength=self.network.size)
        totals = self._reduce(shuffled, lengths, "rows")[vertices]
        return Gathered(totals, None if self.heard is None else self._messages_to(vertices))

    def _messages_to(self, vertices: Array) -> Array:
        return self._messages(spans(self.network.inward.row_offsets, vertices)[0])

    def _pull_block(self, vertices: Array, schedule: str) -> Array:
        degrees = self.network.in_degrees[vertices]
        return self._reduce(self._messages_to(vertices), degrees, schedule)

    def _reduce(self, messages: Array, lengths: Array, schedule: str) -> Array:
        offsets, how = offsets_of(lengths), self.program.sum
        if messages.size < _KERNEL_FROM_VALUES and lengths.all():
            return _UFUNCS[how].reduceat(messages, offsets[:-1])
        return self._finished(segment_reduce(messages, offsets, how, schedule=schedule), lengths)

    def _finished(self, totals: Array, degrees: Array) -> Array:
        """The kernels give an empty row 0, but the least of no distances is infinite."""
        if self.program.sum != "sum":
            totals[degrees == 0] = IDENTITY[self.program.sum]
        return totals


def fuse(program: VertexProgram, network: Network) -> Fused | None:
    """One kernel for gather and sum, or None where `gather` looks at more than single features."""

    def message(target: Any, source: Any, weight: Any) -> Any:
        return program.gather(SimpleNamespace(target=target, source=source, weight=weight))  # type: ignore[arg-type]

    try:
        formula, _ = trace(message, "target", "source")
    except TypeError:
        return None
    if formula.result == "source":
        return partial(spmm, network.unweighted, reduce=program.sum)
    if formula in _WEIGHT_TIMES_SOURCE:
        return partial(spmm, network.inward, reduce=program.sum)
    return lambda values, schedule: aggregate(
        network.inward, message, values, values, program.sum, schedule=schedule
    )
