"""Turn PyG's `edge_index` into a prepared graph, once for as long as the tensor lives."""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import torch
from scipy.sparse import coo_array
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from workdepth_kernels import PreparedGraph, prepare

Edges: TypeAlias = Tensor | PreparedGraph


@dataclass(frozen=True)
class _Seen:
    # torch's version counter misses an edit through NumPy or `.data`, so contents are compared.
    contents: Tensor
    graphs: dict[tuple[int, int], PreparedGraph] = field(default_factory=dict)


_SEEN = WeakIdKeyDictionary()


def graph_of(edge_index: Edges, targets: int, sources: int | None = None) -> PreparedGraph:
    """The graph whose row `edge_index[1, e]` gathers from column `edge_index[0, e]`."""
    shape = targets, targets if sources is None else sources
    if not isinstance(edge_index, PreparedGraph):
        remembered: PreparedGraph = _remembered(edge_index, shape)
        return remembered
    if edge_index.shape != shape:
        raise ValueError(f"the graph has shape {edge_index.shape}, but the features need {shape}")
    return edge_index


@torch.compiler.disable
def _remembered(edge_index: Tensor, shape: tuple[int, int]) -> PreparedGraph:
    _require_pairs(edge_index)
    pairs = edge_index.as_tensor() if hasattr(edge_index, "as_tensor") else edge_index
    seen: _Seen | None = _SEEN.get(edge_index)
    if seen is None or not _are_equal(seen.contents, pairs):
        seen = _SEEN[edge_index] = _Seen(pairs.clone())
    if shape not in seen.graphs:
        seen.graphs[shape] = _prepared(seen.contents.cpu(), shape)
    return seen.graphs[shape]


def _are_equal(a: Tensor, b: Tensor) -> bool:
    return bool(a.device == b.device and torch.equal(a, b))


def _require_pairs(edge_index: Tensor) -> None:
    if not isinstance(edge_index, Tensor) or edge_index.layout != torch.strided:
        raise TypeError(
            "edge_index: expected a dense (2, edges) tensor or a prepared graph;"
            " pass a sparse matrix through workdepth.prepare"
        )
    if edge_index.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"edge_index: expected int64 or int32, got {edge_index.dtype}")
    if edge_index.ndim != 2 or len(edge_index) != 2:
        raise ValueError(f"edge_index: expected shape (2, edges), got {tuple(edge_index.shape)}")


def _prepared(pairs: Tensor, shape: tuple[int, int]) -> PreparedGraph:
    sources, targets = pairs.numpy()
    for end, vertices, count in (("target", targets, shape[0]), ("source", sources, shape[1])):
        if len(outside := vertices[(vertices < 0) | (vertices >= count)]):
            raise ValueError(f"edge_index: {end} {outside[0]} is outside 0 to {count - 1}")
    ones = np.ones(len(sources), np.int8)
    return prepare(coo_array((ones, (targets, sources)), shape))
