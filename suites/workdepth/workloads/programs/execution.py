"""A program's state while it runs, and the step that all engines share: apply, then scatter."""

from dataclasses import dataclass
from math import prod

import numpy as np

from workdepth.graphs.graph import Array
from workdepth_kernels import spmm

from .gathering import Gathering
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

    def update(self, vertices: Array, totals: Array, tell_all: bool = False) -> bool:
        """Run these vertices at once, and say if any changed. `tell_all` ignores the tolerance."""
        outcome, gathering = self.outcome, self.gathering
        vertex = Vertex(vertices, outcome.values)
        applied = self.program.apply(vertex, totals)
        new = a_row_each("apply", applied, len(vertices), self.told.shape[1:])
        new = new.astype(self.told.dtype, copy=False)
        if np.isnan(new).any():
            raise NotConvergedError(
                f"vertex {vertices[np.argwhere(np.isnan(new))[0, 0]]} became NaN"
                f" in iteration {outcome.iterations + 1}"
            )
        change = self._change(self.told.take(vertices, axis=0), new)
        if gathering.heard is not None:
            # Messages can change and yet cancel in their sum. The replies to them must follow.
            entries, lengths = spans(self.network.inward.row_offsets, vertices)
            messages, owners = gathering.messages(entries), np.arange(len(new)).repeat(lengths)
            np.maximum.at(change, owners, self._change(gathering.heard[entries], messages))
        has_changed = change > self.program.tolerance
        tells = has_changed | tell_all
        if gathering.heard is not None:
            shown = slice(None) if self.in_place else tells[owners]
            gathering.heard[entries[shown]] = messages[shown]
        tellers, change = vertices[tells], np.where(has_changed, change, 1)[tells]
        outcome.values[vertices], self.told[tellers], self.news[vertices] = new, new[tells], 0
        outcome.updates_of[vertices] += 1
        outcome.scatters_of[tellers] += 1
        outcome.steps += 1
        self._spread(tellers, change)
        if gathering.reads_target or has_read(vertex, "value"):
            self.news[tellers] += change
        return bool(has_changed.any())

    def _change(self, old: Array, new: Array) -> Array:
        sizes = a_row_each("scatter", self.program.scatter(old, new), len(new)).astype(np.float64)
        if not (sizes >= 0).all():
            raise ValueError(
                f"scatter: must return sizes of changes, or booleans; got {sizes.min()}"
                f" in iteration {self.outcome.iterations + 1}"
            )
        return sizes.max(axis=tuple(range(1, sizes.ndim)), initial=0) if sizes.ndim > 1 else sizes

    def _spread(self, tellers: Array, change: Array) -> None:
        network = self.network
        if len(tellers) > _PULLED_FROM_SHARE * network.size:
            changes = np.zeros(network.size)
            changes[tellers] = change
            self.news += spmm(network.unweighted, changes, schedule="cut")
        else:
            places, lengths = spans(network.out_offsets, tellers)
            np.add.at(self.news, network.targets[network.by_source[places]], change.repeat(lengths))
