"""PyG's GCNConv."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter

import workdepth_kernels as wd
from workdepth_kernels import PreparedGraph
from workdepth_kernels.torch_guards import require_no_gradient

from . import adjacency
from .edges import Edges, graph_of
from .layer import channels, glorot, product, refuse, vertices, weight


class GCNConv(torch.nn.Module):
    """D^-½ (A + I) D^-½ X W + b. A prepared graph's own values stand for `edge_weight`."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        improved: bool = False,
        cached: bool = False,
        add_self_loops: bool | None = None,
        normalize: bool = True,
        bias: bool = True,
        **options: Any,
    ) -> None:
        super().__init__()
        refuse("GCNConv", options)
        channels("GCNConv", in_channels)
        if add_self_loops and not normalize:
            raise ValueError("GCNConv: add_self_loops needs normalize")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.improved, self.cached, self.normalize = improved, cached, normalize
        self.add_self_loops = normalize if add_self_loops is None else add_self_loops
        self.lin = weight(in_channels, out_channels)
        self.bias = Parameter(torch.zeros(out_channels)) if bias else None
        self._first: tuple[PreparedGraph, Tensor | None] | None = None

    def reset_parameters(self) -> None:
        glorot(self.lin.weight)
        if self.bias is not None:
            torch.nn.init.zeros_(self.bias)
        self._first = None

    def forward(self, x: Tensor, edge_index: Edges, edge_weight: Tensor | None = None) -> Tensor:
        if self._first:
            require_no_gradient("edge_weight", edge_weight, "leave cached off")
        g, edge_weight = self._first or (graph_of(edge_index, vertices(x)), edge_weight)
        if edge_weight is not None and edge_weight.shape != (g.nnz,):
            got = tuple(edge_weight.shape)
            raise ValueError(f"edge_weight: expected shape ({g.nnz},), got {got}")
        if self.cached and self.normalize and not self._first:
            self._first = g, None if edge_weight is None else edge_weight.detach().clone()
        return product(self._operator(g, edge_weight, x), x, self.lin.weight, self.bias)

    def _operator(
        self, g: PreparedGraph, w: Tensor | None, x: Tensor
    ) -> Callable[[Tensor], Tensor]:
        if not self.normalize:
            return partial(wd.spmm, g, values=w)
        if w is None and g.values is None and self.add_self_loops:
            return partial(wd.spmm, adjacency.symmetric(g))  # PyG too heeds `improved` only below
        if w is None:
            w = x.new_ones(g.nnz) if g.values is None else adjacency.stored_values(g, x.device)
        w = w.to(torch.promote_types(x.dtype, torch.float32))
        if self.add_self_loops:
            w = torch.cat([w, w.new_full((1,), 2 if self.improved else 1)])
            g, w = adjacency.looped(g), w.index_select(0, adjacency.loop_origins(g, x.device))
        degrees = wd.segment_reduce(w, g)[:, None]
        scale = (degrees.masked_fill(degrees == 0, 1).rsqrt() * (degrees != 0)).to(x.dtype)
        return lambda h: scale * wd.spmm(g, scale * h, values=w)
