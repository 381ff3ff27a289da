"""The tracking network by dense incidence matrices, as published, in NumPy and torch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from workdepth.bench.case import Case
from workdepth.graphs.graph import Array
from workdepth.workloads.tracking.network import COORDINATES, FEATURES, HIDDEN, LAYERS
from workdepth.workloads.tracking.operation import events_of

from .registry import PLAIN, Unsupported, implementation
from .torch_peers import Call, Tensors, peer
from .tracking_pyg import compiled

MOST_INCIDENCE_BYTES = 1 << 30


def _places(event: Array) -> tuple[Array, int]:
    """Where each hit or segment lies in a batch padded to its largest event, and that size."""
    order, sizes = np.argsort(event, kind="stable"), np.bincount(event)
    places, largest = np.empty_like(order), int(sizes.max(initial=0))
    places[order] = np.arange(len(event)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return places + event.astype(np.int64) * largest, largest


def _batched(matrix: Any, coordinates: Array) -> tuple[Array, Array, Array, Array | None]:
    """Each event's matrices out of and into its hits, its coordinates, and the scores' places."""
    event, (targets, sources) = events_of(matrix), matrix.tocoo().coords
    (hit_at, hits), (segment_at, segments) = _places(event), _places(event[targets])
    events, dtype = int(event.max(initial=0)) + 1, coordinates.dtype
    if (size := 2 * events * hits * segments * dtype.itemsize) > MOST_INCIDENCE_BYTES:
        raise Unsupported(f"its incidence matrices would take {size / 2**30:,.1f} GiB")
    incidence = np.zeros((2, events * hits, segments), dtype)
    incidence[[[0], [1]], hit_at[[sources, targets]], segment_at % max(1, segments)] = 1
    x = np.zeros((events * hits, COORDINATES), dtype)
    x[hit_at] = coordinates
    batch = (events,) * (events > 1)  # one event takes plain products
    r_out, r_in = incidence.reshape(2, *batch, hits, segments)
    x = x.reshape(*batch, hits, COORDINATES).mT.copy()
    in_order = np.array_equal(segment_at, np.arange(events * segments))
    return r_out, r_in, x, None if in_order else segment_at


def _dense(case: Case, xp: Any, array: Callable[[Array], Any], sigmoid: Any) -> Call:
    """Six batched products, arranged for speed. Padding and transposing the inputs is set-up.

    Features come before hits, which BLAS prefers for so few. As in our own form, the linear maps
    are applied at the hits; and `w` scales the gathered rows, not the matrices.
    """
    operands = case.arrays.dataset.operands
    *inputs, places = _batched(case.host, operands["x"])
    r_out, r_in, x = map(array, inputs)
    stored = slice(None) if places is None else array(places)
    weight = {name: array(operands[name][:-1].T.copy()) for name in LAYERS}
    bias = {name: array(operands[name][-1:].T.copy()) for name in LAYERS}
    both = xp.concatenate([weight["edge_hidden"], weight["node_hidden"][:, : 2 * FEATURES]])
    from_source, from_target = both[:, :FEATURES], both[:, FEATURES:]
    to_itself = weight["node_hidden"][:, 2 * FEATURES :]

    def features(name: str, inputs: Any) -> Any:
        return xp.concatenate([xp.tanh(weight[name] @ inputs + bias[name]), x], -2)

    def edge_network(ends: Any) -> Any:
        return sigmoid(weight["edge_out"] @ xp.tanh(ends + bias["edge_hidden"]) + bias["edge_out"])

    def call() -> Any:
        h = features("input", x)
        b_out, b_in = from_source @ h @ r_out, from_target @ h @ r_in
        w = edge_network(b_out[..., :HIDDEN, :] + b_in[..., :HIDDEN, :])
        sums = (w * b_out[..., HIDDEN:, :]) @ r_in.mT + (w * b_in[..., HIDDEN:, :]) @ r_out.mT
        h = features("node_out", xp.tanh(sums + to_itself @ h + bias["node_hidden"]))
        ends = from_source[:HIDDEN] @ h @ r_out + from_target[:HIDDEN] @ h @ r_in
        return edge_network(ends).reshape(-1)[stored]

    return call


@implementation("tracking", name="numpy-dense", role="peer", pool="numpy")
def numpy_dense(case: Case) -> Call:
    from scipy.special import expit  # slow to import, and every run loads this module

    return _dense(case, np, np.asarray, expit)


@peer("tracking", "torch-dense", dtype=PLAIN["dtype"])
def torch_dense(case: Case) -> Call:
    torch = Tensors(case).torch
    return _dense(case, torch, partial(torch.as_tensor, device=case.device), torch.sigmoid)


@peer("tracking", "torch-dense-compiled", dtype=PLAIN["dtype"])
def torch_dense_compiled(case: Case) -> Call:
    return compiled(torch_dense(case), case)
