"""A program's state while it runs, and the step that all engines share: apply, then scatter."""

from dataclasses import dataclass
from math import prod

import numpy as np

from workdepth.graphs.graph import Array
from workdepth_kernels import spmm

from .gathering import Gathered, Gathering
from .network import Network, spans
from .program import NotConvergedError, Vertex, VertexProgram, a_row_each, has_read

_PULLED_FROM_SHARE = 0.1  # of the vertices: from here, an SpMM spreads news faster than pushing


@dataclass
class Outcome:
    """The vertices' values, and what it took to reach them."""

    engine: str
    values: Array
    updates_of: Array  # how often each vertex ran
    scatters_of: Array  # how often each told its neighbours of a change
    message_bytes: int
    iterations: int = 0
    steps: int = 0  # batches of updates that may overlap; a barrier follows each

    @property
    def updates(self) -> int:
        return int(self.updates_of.sum())

    @property
    def value_bytes(self) -> int:
        return prod(self.values.shape[1:]) * self.values.itemsize


class Execution:
    def __init__(
        self, engine: str, program: VertexProgram, network: Network, values: Array, active: Array
    ) -> None:
        self.program, self.network = program, network
        values, self.told = values.copy(), values.copy()  # the latest, and the last scattered
        # Where values are not sent in messages, neighbours see even a change that wakes nobody.
        self.in_place = engine in ("graphlab", "mapreduce")
        self.gathering = Gathering.of(program, network, values if self.in_place else self.told)
        # The summed changes that each vertex has yet to see. It is waiting while that is above 0.
        self.news = np.where(active, np.inf, 0.0)
        updates, scatters = np.zeros((2, network.size), np.int64)
        message_bytes = prod(self.gathering.shape) * values.itemsize
        self.outcome = Outcome(engine, values, updates, scatters, message_bytes)

    @property
    def waiting(self) -> Array:
        return np.flatnonzero(self.news)

    def update(self, vertices: Array, gathered: Gathered, tell_all: bool = False) -> bool:
        """Run these vertices at once, and say if any changed. `tell_all` ignores the tolerance."""
        outcome, gathering = self.outcome, self.gathering
        vertex = Vertex(vertices, outcome.values)
        new = self._applied(vertex, gathered.totals)
        change = self._change(self.told.take(vertices, axis=0), new)
        if gathered.messages is not None:
            change = self._hear(vertices, gathered.messages, change)
        has_changed = change > self.program.tolerance
        tells = has_changed | tell_all
        tellers, change = vertices[tells], np.where(has_changed, change, 1)[tells]
        _put_rows(outcome.values, vertices, new)
        _put_rows(self.told, tellers, new.compress(tells, axis=0))
        self.news[vertices] = 0
        outcome.updates_of[vertices] += 1
        outcome.scatters_of[tellers] += 1
        outcome.steps += 1
        self._spread(tellers, change)
        if gathering.reads_target or has_read(vertex, "value"):
            self.news[tellers] += change
        return bool(has_changed.any())

    def _applied(self, vertex: Vertex, totals: Array) -> Array:
        applied = self.program.apply(vertex, totals)
        new = a_row_each("apply", applied, len(vertex.id), self.told.shape[1:])
        if np.isnan(new := new.astype(self.told.dtype, copy=False)).any():
            raise NotConvergedError(
                f"vertex {vertex.id[np.argwhere(np.isnan(new))[0, 0]]} became NaN"
                f" in iteration {self.outcome.iterations + 1}"
            )
        return new

    def _hear(self, vertices: Array, messages: Array, change: Array) -> Array:
        """Keep the messages as replies, and count their changes among their targets'.

        Messages can change and yet cancel in their sum. The replies to them must follow.
        """
        heard = self.gathering.heard
        assert heard is not None
        entries, lengths = spans(self.network.inward.row_offsets, vertices)
        owners = np.arange(len(vertices)).repeat(lengths)
        np.maximum.at(change, owners, self._change(heard.take(entries, axis=0), messages))
        if not self.in_place:  # neighbours see only what is scattered
            is_told = (change > self.program.tolerance)[owners]
            entries, messages = entries[is_told], messages.compress(is_told, axis=0)
        _put_rows(heard, entries, messages)
        return change

    def _change(self, old: Array, new: Array) -> Array:
        sizes = a_row_each("scatter", self.program.scatter(old, new), len(new))
        if not (sizes >= 0).all():
            raise ValueError(
                f"scatter: must return sizes of changes, or booleans; got {sizes.min()}"
                f" in iteration {self.outcome.iterations + 1}"
            )
        # NumPy reduces far faster across whole columns than along short rows.
        columns = np.ascontiguousarray(sizes.reshape(len(new), prod(sizes.shape[1:])).T)
        largest: Array = columns.max(axis=0, initial=0).astype(np.float64)
        return largest

    def _spread(self, tellers: Array, change: Array) -> None:
        network = self.network
        if len(tellers) > _PULLED_FROM_SHARE * network.size:
            changes = np.zeros(network.size)
            changes[tellers] = change
            self.news += spmm(network.unweighted, changes, schedule="cut")
        else:
            places, lengths = spans(network.out_offsets, tellers)
            np.add.at(self.news, network.targets[network.by_source[places]], change.repeat(lengths))


def _put_rows(array: Array, rows: Array, new: Array) -> None:
    """`array[rows] = new`, but a row at a time: NumPy is several times slower on short rows."""
    if new.size:
        row = np.dtype((np.void, new[0].nbytes))
        array.reshape(-1).view(row)[rows] = np.ascontiguousarray(new).reshape(-1).view(row)
