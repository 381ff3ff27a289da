"""What the sparse forms are given: segments as index arrays, and weights as per-hit maps."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from workdepth_kernels import PreparedGraph, prepare
from workdepth_kernels.devices import host_array
from workdepth_kernels.plan import Indices

from .network import COORDINATES, FEATURES, HIDDEN, LAYERS, Weights


def ends_of(graph: PreparedGraph) -> tuple[Indices, Indices]:
    """The source and the target of each segment, in the order in which the caller stored them."""
    if graph.rows != graph.cols or graph.column_indices is None:
        raise ValueError(f"a: expected a square matrix of hits, got {graph.rows} x {graph.cols}")
    positions = graph.csr_positions()
    return graph.column_indices[positions], graph.entry_rows()[positions]


@dataclass(frozen=True, eq=False)
class Wiring:
    """Both ends of each segment, and for each hit a list of the segments that meet it."""

    sources: Indices
    targets: Indices
    offsets: Indices  # of each hit's list
    segments: Indices
    messages: Indices  # 2 j for what hit j sends to its targets, and 2 j + 1 to its sources

    @classmethod
    def of(cls, graph: PreparedGraph) -> "Wiring":
        sources, targets = ends_of(graph)
        receivers = np.concatenate([targets, sources])
        messages = np.concatenate([2 * sources.astype(np.int64), 2 * targets.astype(np.int64) + 1])
        shape = graph.rows, 2 * graph.rows
        lists = prepare(coo_array((np.ones(len(messages), bool), (receivers, messages)), shape))
        places = np.arange(lists.nnz) if lists.stored_at is None else lists.stored_at
        assert lists.column_indices is not None
        segments = (places % max(1, graph.nnz)).astype(np.int32)
        return cls(sources, targets, lists.row_offsets, segments, lists.column_indices)

    @property
    def hits(self) -> int:
        return len(self.offsets) - 1

    @property
    def size(self) -> tuple[int, int, int]:
        """The hits, the segments, and the longest list."""
        return self.hits, len(self.sources), int(np.diff(self.offsets).max(initial=0))


class Map(IntEnum):
    """Each takes a hit's [hidden values, coordinates, 1] to HIDDEN values.

    A layer that reads neighbours is linear in them, so it is applied at each hit, before they
    are gathered: a segment then adds two short rows where it would multiply a long one.
    """

    INPUT = 0
    AS_SOURCE = 1  # edge_hidden
    AS_TARGET = 2
    TO_TARGETS = 3  # node_hidden
    TO_SOURCES = 4
    TO_ITSELF = 5
    NODE_OUT = 6
    EDGE_OUT = 7  # not applied: its first row holds the weights, and its last the bias


def maps_of(weights: Weights) -> NDArray[np.float32]:
    input_, edge_hidden, edge_out, node_hidden, node_out = (
        checked(weights, name) for name in LAYERS
    )
    maps = np.zeros((len(Map), FEATURES + 1, HIDDEN), np.float32)
    maps[Map.INPUT, -COORDINATES - 1 :] = input_
    maps[Map.AS_SOURCE, :-1], maps[Map.AS_TARGET] = np.split(edge_hidden, [FEATURES])
    maps[Map.TO_TARGETS, :-1], maps[Map.TO_SOURCES, :-1], maps[Map.TO_ITSELF] = np.split(
        node_hidden, [FEATURES, 2 * FEATURES]
    )
    maps[Map.NODE_OUT, :HIDDEN], maps[Map.NODE_OUT, -1] = node_out[:-1], node_out[-1]
    maps[Map.EDGE_OUT, 0], maps[Map.EDGE_OUT, -1] = edge_out[:-1, 0], edge_out[-1]
    return maps


def checked(weights: Weights, name: str) -> NDArray[Any]:
    if name not in weights:
        raise ValueError(f"weights: expected {', '.join(LAYERS)}; {name} is missing")
    matrix, shape = host_array(weights[name]), LAYERS[name].shape
    if matrix.shape != shape:
        raise ValueError(f"weights: expected {name} to have shape {shape}, got {matrix.shape}")
    return matrix


def require_coordinates(coordinates: Any, kind: type[Any], hits: int) -> None:
    if not isinstance(coordinates, kind) or coordinates.dtype != np.float32:
        got = f"{type(coordinates).__name__} of {getattr(coordinates, 'dtype', 'no type')}"
        raise TypeError(f"coordinates: expected a {kind.__module__} array of float32, got {got}")
    if coordinates.shape != (hits, COORDINATES):
        wanted = hits, COORDINATES
        raise ValueError(f"coordinates: expected shape {wanted}, got {coordinates.shape}")
