"""PyTorch Geometric: GATConv's message passing without its projections or self-loops."""

from functools import partial
from typing import Any

from workdepth.bench.case import Case

from . import torch_peers
from .torch_peers import Call, Tensor, Tensors

peer = partial(torch_peers.peer, requires=["torch", "torch_geometric"], extra="pyg")


def _attention(case: Case) -> tuple[Any, Call]:
    from torch_geometric.nn import GATConv

    t = Tensors(case)
    h, dst, src = t.dense
    conv = GATConv(
        1, h.shape[2], case.heads, negative_slope=case.negative_slope, add_self_loops=False
    )
    edges, size = t.torch.stack([t.columns.long(), t.entry_rows()]), (case.cols, case.rows)

    def call() -> Tensor:
        weights = conv.edge_updater(edges, alpha=(src, dst), edge_attr=None, size=size)
        return conv.propagate(edges, x=(h, None), alpha=weights, size=size)

    return t.torch, call


@peer("gat", "pyg")
def eager(case: Case) -> Call:
    return _attention(case)[1]


@peer("gat", "pyg-compiled", ("cuda",))
def compiled(case: Case) -> Call:
    torch, call = _attention(case)
    torch.compiler.reset()  # past a few recompilations it would fall back to eager, silently
    fused: Call = torch.compile(call, dynamic=False)
    return fused


@peer("softmax", "pyg", params={"by": ["index", "ptr"]})
def segment_softmax(case: Case) -> Call:
    from torch_geometric.utils import softmax

    t = Tensors(case)
    if case.params["by"] == "ptr":
        return partial(softmax, *t.dense, ptr=t.offsets.long())
    return partial(softmax, *t.dense, t.entry_rows(), num_nodes=case.rows)
