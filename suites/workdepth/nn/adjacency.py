"""The matrices of the models' formulas. Each is derived once, and kept by the graph it came from.

An entry counts as often as it is stored, and its value is not used. Self-loops replace any that
the graph has, so that each vertex has exactly one.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from workdepth_kernels import PreparedGraph
from workdepth_kernels.plan import offsets_of

F = TypeVar("F", bound=Callable[..., Any])


def kept(derive: F) -> F:
    @wraps(derive)
    def remembered(graph: PreparedGraph, *arguments: Any) -> Any:
        def make() -> Any:
            with torch.inference_mode(False):  # or a tensor made here could never serve training
                return derive(graph, *arguments)

        return graph.remember((derive, *arguments), make)

    return cast(F, torch.compiler.disable(remembered))


def plain(graph: PreparedGraph) -> PreparedGraph:
    """A, with its entries in CSR order."""
    return graph if graph.values is None and graph.stored_at is None else _pattern(graph)


def looped(graph: PreparedGraph) -> PreparedGraph:
    """A + I."""
    return _with_loops(graph)[0]


@kept
def symmetric(graph: PreparedGraph) -> PreparedGraph:
    """Â = D^-½ (A + I) D^-½, where D holds the row sums of A + I."""
    a = looped(graph)
    scale = np.diff(a.row_offsets) ** -0.5
    return replace(a, values=scale[a.entry_rows()] * scale[a.column_indices])


@kept
def stochastic(graph: PreparedGraph) -> PreparedGraph:
    """Ā = D^-1 (A + I)."""
    a = looped(graph)
    return replace(a, values=1 / np.diff(a.row_offsets)[a.entry_rows()])


@kept
def has_neighbours(graph: PreparedGraph, device: torch.device) -> Tensor:
    return torch.tensor(np.diff(graph.row_offsets)[:, None] > 0, device=device)


@kept
def ends(graph: PreparedGraph, device: torch.device) -> Tensor:
    """The row and the column of each entry, in CSR order."""
    assert graph.column_indices is not None
    return torch.tensor(np.stack([graph.entry_rows(), graph.column_indices]), device=device).long()


@kept
def stored_values(graph: PreparedGraph, device: torch.device) -> Tensor:
    """The graph's own values, in the caller's order."""
    return torch.tensor(graph.weights("float64")[graph.csr_positions()], device=device)


@kept
def loop_origins(graph: PreparedGraph, device: torch.device) -> Tensor:
    """For each entry of A + I, the caller's position of it, or `graph.nnz` for a new loop."""
    return torch.tensor(_with_loops(graph)[1], device=device)


@kept
def _pattern(graph: PreparedGraph) -> PreparedGraph:
    return replace(graph, values=None, stored_at=None)


@kept
def _with_loops(graph: PreparedGraph) -> tuple[PreparedGraph, NDArray[np.int32]]:
    assert graph.column_indices is not None
    rows, columns = graph.entry_rows(), graph.column_indices
    origins = np.arange(graph.nnz, dtype=np.int32) if graph.stored_at is None else graph.stored_at
    is_loop, diagonal = rows == columns, np.arange(min(graph.shape), dtype=np.int32)
    of_loops = np.full_like(diagonal, graph.nnz)
    of_loops[rows[is_loop]] = origins[is_loop]  # of several, the last
    rows, columns, origins = (
        np.concatenate([given[~is_loop], added])
        for given, added in ((rows, diagonal), (columns, diagonal), (origins, of_loops))
    )
    # With sorted columns, a symmetric graph is seen to be its own transpose.
    order = np.argsort(rows * np.int64(graph.cols) + columns, kind="stable")
    offsets = offsets_of(np.bincount(rows, minlength=graph.rows))
    return PreparedGraph(offsets, columns[order], None, graph.cols), origins[order]
