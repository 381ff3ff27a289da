"""PyG's SAGEConv."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

import workdepth_kernels as wd

from .adjacency import plain
from .dense import Linear, linear
from .edges import Edges
from .layer import Pair, bipartite, channels, product, refuse


class SAGEConv(torch.nn.Module):
    """W_l aggr(x_j) + b + W_r x_i, where `aggr` is mean, sum, max or min."""

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        aggr: str = "mean",
        normalize: bool = False,
        root_weight: bool = True,
        project: bool = False,
        bias: bool = True,
        **options: Any,
    ) -> None:
        super().__init__()
        refuse("SAGEConv", options)
        if aggr not in ("mean", "sum", "add", "max", "min"):
            raise NotImplementedError(f"SAGEConv: aggr={aggr!r} is not supported")
        sources, targets = channels("SAGEConv", in_channels)
        self.in_channels, self.out_channels, self.aggr = in_channels, out_channels, aggr
        self.normalize, self.root_weight, self.project = normalize, root_weight, project
        if project:
            self.lin = Linear(sources, sources)
        self.lin_l = Linear(sources, out_channels, bias)
        if root_weight:
            self.lin_r = Linear(targets, out_channels, bias=False)

    def reset_parameters(self) -> None:
        for child in self.children():
            child.reset_parameters()

    def forward(
        self, x: Tensor | Pair, edge_index: Edges, size: tuple[int, int] | None = None
    ) -> Tensor:
        x_src, x_dst, g = bipartite(x, edge_index, size)
        x_src = self.lin(x_src).relu() if self.project else x_src
        gather = partial(wd.spmm, plain(g), reduce="sum" if self.aggr == "add" else self.aggr)
        if self.aggr in ("max", "min"):
            out = self.lin_l(gather(x_src))
        else:
            out = product(gather, x_src, self.lin_l.weight, self.lin_l.bias)
        if self.root_weight and x_dst is not None:
            out = linear(x_dst, self.lin_r.weight, added=out)
        return torch.nn.functional.normalize(out) if self.normalize else out
