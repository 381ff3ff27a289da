"""PyG's GATConv."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter, functional

import workdepth_kernels as wd
from workdepth_kernels import PreparedGraph

from .adjacency import ends, looped, plain
from .dense import linear
from .edges import Edges
from .layer import Pair, bipartite, channels, glorot, refuse, weight


def score(x: Tensor, w: Tensor, a: Tensor) -> Tensor:
    """a · W x per head, as (a W) x: one thin product. `a` has shape (1, heads, k)."""
    return linear(x, (a.transpose(0, 1) @ w.unflatten(0, a.shape[1:])).squeeze(1))


class GATConv(torch.nn.Module):
    """Σ softmax_j(leaky_relu(a_dst · W x_i + a_src · W x_j)) W x_j + b, per head."""

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        negative_slope: float = 0.2,
        dropout: float = 0.0,
        add_self_loops: bool = True,
        edge_dim: int | None = None,
        fill_value: float | Tensor | str = "mean",  # of edge features, so with no effect
        bias: bool = True,
        residual: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        refuse("GATConv", {"edge_dim": edge_dim, **options})
        if not 0 <= dropout <= 1:
            raise ValueError(f"dropout: expected a probability, got {dropout}")
        sources, targets = channels("GATConv", in_channels)
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        self.concat, self.negative_slope, self.dropout = concat, negative_slope, dropout
        self.add_self_loops, self.residual = add_self_loops, residual
        width, is_pair = heads * out_channels, isinstance(in_channels, tuple | list)
        self.att_src = Parameter(glorot(torch.empty(1, heads, out_channels)))
        self.att_dst = Parameter(glorot(torch.empty(1, heads, out_channels)))
        self.lin = None if is_pair else weight(sources, width)
        self.lin_src = weight(sources, width) if is_pair else None
        self.lin_dst = weight(targets, width) if is_pair else None
        outputs = width if concat else out_channels
        self.res = weight(targets, outputs) if residual else None
        self.bias = Parameter(torch.zeros(outputs)) if bias else None

    def reset_parameters(self) -> None:
        for parameter in self.parameters():
            (torch.nn.init.zeros_ if parameter is self.bias else glorot)(parameter)

    def forward(
        self,
        x: Tensor | Pair,
        edge_index: Edges,
        edge_attr: Tensor | None = None,
        size: tuple[int, int] | None = None,
        return_attention_weights: bool | None = None,
    ) -> Tensor:
        lacking = {"edge_attr": edge_attr, "return_attention_weights": return_attention_weights}
        refuse("GATConv", lacking)
        x_src, x_dst, g = bipartite(x, edge_index, size)
        g = looped(g) if self.add_self_loops else plain(g)
        lin_src: Any = self.lin or self.lin_src
        lin_dst: Any = self.lin or self.lin_dst
        h = lin_src(x_src).unflatten(1, (self.heads, self.out_channels))
        score_src = score(x_src, lin_src.weight, self.att_src)
        if x_dst is None:
            score_dst = h.new_zeros(g.rows, self.heads)
        else:
            score_dst = score(x_dst, lin_dst.weight, self.att_dst)
        attend = self._with_dropout if self.training and self.dropout else wd.gat
        out = attend(g, h, score_dst, score_src, self.negative_slope)
        out = out.flatten(1) if self.concat else out.mean(1)
        if self.res is not None and x_dst is not None:
            out = out + self.res(x_dst)
        # `gat` keeps its result for the gradient, so the caller gets one that it may change.
        return out.clone() if self.bias is None else out + self.bias

    def _with_dropout(
        self, g: PreparedGraph, h: Tensor, score_dst: Tensor, score_src: Tensor, slope: float
    ) -> Tensor:
        """In stages, since the mask must be kept: one number for each entry and head."""
        i, j = ends(g, h.device)
        scores = score_dst.index_select(0, i) + score_src.index_select(0, j)
        weights = wd.segment_softmax(functional.leaky_relu(scores, slope), g)
        heads = zip(h.unbind(1), functional.dropout(weights, self.dropout).unbind(1), strict=True)
        return torch.stack([wd.spmm(g, part, values=values) for part, values in heads], 1)
