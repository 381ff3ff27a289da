"""Count what would cross between workers in a run. The engines themselves use one process.

mapreduce    each iteration: a message for every edge, and every vertex's record with its edges
pregel       each scatter: a message along every edge that leaves the worker
graphlab     each update: the value, once to every worker that keeps a ghost of the vertex
powergraph   each update: a partial sum from every mirror; each scatter: the value to them
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workdepth.graphs.graph import Array
from workdepth.graphs.partitions import EDGE_CUTS, Partition, partition

from .execution import Outcome
from .network import Network

KEY_BYTES = 4  # each message names its vertex


@dataclass(frozen=True)
class Traffic:
    messages: int = 0
    bytes: int = 0

    def __add__(self, other: "Traffic") -> "Traffic":
        return Traffic(self.messages + other.messages, self.bytes + other.bytes)


def count_traffic(
    outcome: Outcome, a: Any, parts: int, method: str | None = None, seed: int = 0
) -> Traffic:
    """By default the graph is hashed: its edges for PowerGraph, its vertices for the others."""
    network, engine = Network.of(a), outcome.engine
    method = method or ("random-vertex-cut" if engine == "powergraph" else "random-edge-cut")
    placed = network.inward.remember(
        (partition, parts, method, seed), lambda: partition(network.pattern, parts, method, seed)
    )
    if engine != "powergraph" and not placed.cuts_edges:
        raise ValueError(f"method: {engine} keeps vertices whole; use {' or '.join(EDGE_CUTS)}")
    if engine == "mapreduce":
        return _shuffled(outcome, network, placed, seed)
    if engine == "pregel":
        is_cut = placed.entry_part != placed.vertex_part[network.sources]
        # An edge's message can be made at either end, so the smaller of the two travels.
        size = min(outcome.value_bytes, outcome.message_bytes)
        return _sent(outcome.scatters_of[network.sources[is_cut]].sum(), size)
    readers, writers = (np.diff(each.indptr) for each in (placed.readers, placed.writers))
    if engine == "graphlab":
        return _sent(outcome.updates_of @ readers, outcome.value_bytes)
    partial_sums = _sent(outcome.updates_of @ writers, outcome.message_bytes)
    return partial_sums + _sent(outcome.scatters_of @ readers, outcome.value_bytes)


def _shuffled(outcome: Outcome, network: Network, placed: Partition, seed: int) -> Traffic:
    """A mapper reads whatever the last job left near it, which is unrelated to the keys."""
    mappers = partition(network.pattern, placed.parts, "random-edge-cut", seed + 1).vertex_part
    jobs, moves = outcome.iterations, mappers != placed.vertex_part
    emitted = (mappers[network.sources] != placed.entry_part).sum()
    edge_bytes = KEY_BYTES + (network.inward.values is not None) * outcome.values.itemsize
    edge_lists = Traffic(0, jobs * int(moves[network.sources].sum()) * edge_bytes)
    records = _sent(jobs * moves.sum(), outcome.value_bytes) + edge_lists
    return _sent(jobs * emitted, outcome.message_bytes) + records


def _sent(messages: Array | np.integer, payload_bytes: int) -> Traffic:
    return Traffic(int(messages), int(messages) * (KEY_BYTES + payload_bytes))
