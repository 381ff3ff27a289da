"""A latency and bandwidth model of one SpMM on many devices. No cluster has checked it.

    time = the fullest device's product + packing + messages * latency + bytes / bandwidth

It takes the graph to be undirected and to have no locality, and every link to be its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, inf

import numpy as np

from workdepth.errors import UsageError
from workdepth.graphs.partitions.quality import hit
from workdepth_kernels.cost import choice, counts, model
from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.cost.structure import Structure, shuffled
from workdepth_kernels.problem import Problem
from workdepth_kernels.structures import INDEX_LIMIT

MOST_DEVICES = 1024


@dataclass(frozen=True)
class Cluster:
    devices: int
    latency_s: float  # of one message
    bandwidth: float  # into one device, in bytes a second

    def __post_init__(self) -> None:
        if not 1 <= self.devices <= MOST_DEVICES:
            raise UsageError(f"devices: expected 1 to {MOST_DEVICES:,}, got {self.devices:,}")
        if not 0 <= self.latency_s < inf:
            raise UsageError(f"latency: expected seconds, 0 or more, got {self.latency_s:g}")
        if not 0 < self.bandwidth < inf:
            raise UsageError(f"link bandwidth: expected bytes a second, got {self.bandwidth:g}")


@dataclass(frozen=True)
class Forecast:
    division: str
    predicted_s: float
    overlapped_s: float  # a bound, which a pipeline would reach if it hid all that it could
    compute_s: float
    network_s: float
    bound_by: str  # compute, latency or link
    bytes_per_layer: float  # among all devices
    memory_bytes: float  # on the fullest
    fits: bool


@dataclass(frozen=True)
class _Share:
    """The fullest device's."""

    graph: Structure
    width: int
    exchanges: int  # with every other device
    received: float  # dense rows, in all exchanges
    sent_by_all: float


def forecast(
    problem: Problem, graph: Structure, profile: Profile, cluster: Cluster
) -> list[Forecast]:
    if (problem.op, problem.reduce) != ("spmm", "sum"):
        raise UsageError("devices: only spmm with the reduction sum runs on several")
    if not graph.nnz:
        raise UsageError("the graph has no entries")
    return [
        _timed(name, divide(graph, problem.width, cluster.devices), problem, profile, cluster)
        for name, divide in DIVISIONS.items()
    ]


def _edge_cut(graph: Structure, width: int, p: int) -> _Share:
    """The fullest device owns the longest row, and its share of the others."""
    held = graph.counts / p
    held[-1] += 1 - 1 / p
    # A rectangular matrix has its own columns, taken to be as skewed as its rows.
    columns, uses = graph.counts * graph.cols / graph.rows, graph.degrees * graph.rows / graph.cols
    unread = (1 - hit(p, uses)) * (1 - graph.max_degree * uses / graph.nnz).clip(0)
    mirrors = (1 - 1 / p) * float(columns @ (1 - unread))
    local = _local(graph.degrees, held, graph.cols / p + mirrors)
    return _Share(local, width, 1, mirrors, (p - 1) * float(columns @ hit(p, uses)))


def _vertex_cut(graph: Structure, width: int, p: int) -> _Share:
    """Each device has a piece of every row that it holds, and all are alike."""
    degrees, rows = graph.degrees[graph.degrees > 0], graph.counts[graph.degrees > 0]
    share = hit(p, np.maximum(degrees, 1)) * np.minimum(degrees, 1)
    sent = 2 * float(rows @ (p * share - np.minimum(degrees, 1)))
    local = _local(degrees / p / share, rows * share, float(rows @ share))
    return _Share(local, width, 2, sent / p, sent)


def _features(graph: Structure, width: int, p: int) -> _Share:
    return _Share(graph, ceil(width / p), 0, 0, 0)


DIVISIONS: dict[str, Callable[[Structure, int, int], _Share]] = {
    "random-edge-cut": _edge_cut,
    "random-vertex-cut": _vertex_cut,
    "features": _features,
}


def _local(degrees: np.ndarray, rows: np.ndarray, cols: float) -> Structure:
    return shuffled(ceil(rows.sum()), ceil(cols), ceil(degrees @ rows), degrees, rows)


def _timed(
    name: str, share: _Share, problem: Problem, profile: Profile, cluster: Cluster
) -> Forecast:
    own = problem._replace(width=share.width)
    config, row_bytes = choice.best(own, share.graph, profile), own.width * own.item_bytes
    moved = share.received * row_bytes
    packing_s = 2 * moved / profile.bandwidth
    terms = {
        "compute": model.predict(own, share.graph, config, profile).predicted_s + packing_s,
        "latency": share.exchanges * (cluster.devices - 1) * cluster.latency_s,
        "link": moved / cluster.bandwidth,
    }
    network_s = terms["latency"] + terms["link"]
    memory = counts.memory_bytes(own, share.graph, config) + moved
    return Forecast(
        division=name,
        predicted_s=terms["compute"] + network_s,
        overlapped_s=max(terms["compute"], network_s),
        compute_s=terms["compute"],
        network_s=network_s,
        bound_by=max(terms, key=terms.__getitem__),
        bytes_per_layer=share.sent_by_all * row_bytes,
        memory_bytes=memory,
        fits=bool(memory <= profile.memory_bytes and share.graph.nnz <= INDEX_LIMIT),
    )
