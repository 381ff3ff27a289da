"""The models in PyG, with all that depends only on the graph done beforehand. Imports PyG."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn import Linear, ReLU, Sequential
from torch_geometric import EdgeIndex, nn
from torch_geometric.utils import spmm

from workdepth.graphs.graph import Matrix

from .model import Tensor
from .rivals import Csr, OnDevice


class _Passing(nn.MessagePassing):
    def forward(self, edges: Tensor, h: Tensor, values: Tensor = None) -> Tensor:
        return self.propagate(edges, h=h, values=values)

    def message(self, h_j: Tensor, values: Tensor) -> Tensor:
        return h_j if values is None else values[:, None] * h_j


class Messages(OnDevice):
    """`MessagePassing` over `edge_index`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.sum, self.max = _Passing("sum"), _Passing("max")

    def hold(self, matrix: Matrix) -> tuple[Tensor, Tensor]:
        a = Csr(matrix, self.like)
        return torch.stack([a.columns.long(), a.rows]), a.values

    def product(self, name: str, h: Tensor) -> Tensor:
        edges, values = self.matrix(name)
        return self.sum(edges, h, values)

    def maximum(self, h: Tensor) -> Tensor:
        return self.max(self.matrix("plain")[0], h)

    def summed(
        self, name: str, message: Callable[..., Tensor], i: Sequence[Tensor], j: Sequence[Tensor]
    ) -> Tensor:
        """The steps of `propagate`, which cannot take a message with arguments of any number."""
        (sources, targets), _ = self.matrix(name)
        rows = [x.index_select(0, targets) for x in i] + [x.index_select(0, sources) for x in j]
        return self.sum.aggregate(message(*rows), targets, dim_size=len(i[0]))


class Adjacency(OnDevice):
    """PyG's `spmm` on a CSR `adj_t`."""

    def hold(self, matrix: Matrix) -> tuple[Tensor]:
        a = Csr(matrix, self.like)
        # With 32-bit indices, torch 2.13 gives a wrong gradient for the mean on large graphs.
        return (a.tensor(a.values, torch.int64),)

    def product(self, name: str, h: Tensor) -> Tensor:
        return spmm(*self.matrix(name), h)

    def maximum(self, h: Tensor) -> Tensor:
        return spmm(*self.matrix("plain"), h, "max")


class Matmul(OnDevice):
    """`EdgeIndex.matmul`, with its CSR and CSC forms cached."""

    def hold(self, matrix: Matrix) -> tuple[Any, Tensor]:
        a = Csr(matrix, self.like)
        index = EdgeIndex(
            torch.stack([a.rows.int(), a.columns]),
            sparse_size=matrix.shape,
            sort_order="row",
            is_undirected=not (matrix.astype(bool) != matrix.T.astype(bool)).nnz,
        )
        needs_ones = a.values is None and self.like.dtype != torch.float32  # PyG's own are float32
        return index.fill_cache_(), self.like.new_ones(matrix.nnz) if needs_ones else a.values

    def product(self, name: str, h: Tensor) -> Tensor:
        index, values = self.matrix(name)
        return index.matmul(h, values)


@dataclass(frozen=True)
class OwnLayer:
    make: Callable[[int, int], Any]  # from the width and the heads
    matrix: str  # what it is given: with the loops added, and for GCN normalised
    renamed: Mapping[str, str] = field(default_factory=dict)  # PyG's names for our parameters


def _gcn(bias: bool) -> Callable[[int, int], Any]:
    return lambda k, heads: nn.GCNConv(k, k, normalize=False, bias=bias)


def _gat(bias: bool) -> Callable[[int, int], Any]:
    return lambda k, heads: nn.GATConv(k, k // heads, heads, add_self_loops=False, bias=bias)


OWN_LAYERS = {
    "gcn": OwnLayer(_gcn(False), "symmetric", {"w.weight": "lin.weight"}),
    "gcn-conv": OwnLayer(_gcn(True), "symmetric"),
    "sage-conv": OwnLayer(lambda k, heads: nn.SAGEConv(k, k), "plain"),
    "gat-conv": OwnLayer(_gat(True), "looped"),
    "gat-net": OwnLayer(
        _gat(False), "looped", {"w.weight": "lin.weight", "a_dst": "att_dst", "a_src": "att_src"}
    ),
    "gin": OwnLayer(
        lambda k, heads: nn.GINConv(Sequential(Linear(k, k), ReLU(), Linear(k, k)), train_eps=True),
        "plain",
        {f"mlp.{at}.{part}": f"nn.{at}.{part}" for at in "02" for part in ("weight", "bias")},
    ),
    "commnet": OwnLayer(
        lambda k, heads: nn.GraphConv(k, k, bias=False),
        "plain",
        {"w1.weight": "lin_root.weight", "w2.weight": "lin_rel.weight"},
    ),
    "sage-pool": OwnLayer(
        lambda k, heads: nn.SAGEConv(k, k, "max", project=True, bias=False),
        "plain",
        {
            "pool.weight": "lin.weight",
            "pool.bias": "lin.bias",
            "w1.weight": "lin_r.weight",
            "w2.weight": "lin_l.weight",
        },
    ),
}
