"""PyTorch Geometric: its operators, and GATConv without its projections or self-loops."""

from collections.abc import Callable
from functools import partial

from workdepth.axes import CHOICES
from workdepth.bench.case import Case

from . import torch_peers
from .backward_peers import by_autograd
from .torch_peers import Call, Tensor, Tensors

peer = partial(torch_peers.peer, requires=["torch", "torch_geometric"], extra="pyg")


def _in_phase(t: Tensors, forward: Callable[..., Tensor]) -> Call:
    return partial(forward, *t.dense) if t.case.phase == "forward" else by_autograd(t, forward)


def _edges(t: Tensors) -> Tensor:
    return t.torch.stack([t.columns.long(), t.entry_rows()])


def _attention(t: Tensors) -> Callable[..., Tensor]:
    from torch_geometric.nn import GATConv

    case, k = t.case, t.dense[0].shape[2]
    conv = GATConv(1, k, case.heads, negative_slope=case.negative_slope, add_self_loops=False)
    edges, size = _edges(t), (case.cols, case.rows)

    def forward(h: Tensor, dst: Tensor, src: Tensor) -> Tensor:
        weights = conv.edge_updater(edges, alpha=(src, dst), edge_attr=None, size=size)
        return conv.propagate(edges, x=(h, None), alpha=weights, size=size)

    return forward


@peer("gat", "pyg", phase=CHOICES["phase"])
def eager(case: Case) -> Call:
    t = Tensors(case)
    return _in_phase(t, _attention(t))


@peer("gat", "pyg-compiled", ("cuda",), phase=CHOICES["phase"])
def compiled(case: Case) -> Call:
    t = Tensors(case)
    t.torch.compiler.reset()  # past a few recompilations it would fall back to eager, silently
    return _in_phase(t, t.torch.compile(_attention(t), dynamic=False))


@peer("softmax", "pyg", params={"by": ["index", "ptr"]}, phase=CHOICES["phase"])
def segment_softmax(case: Case) -> Call:
    from torch_geometric.utils import softmax

    t = Tensors(case)
    if case.params["by"] == "ptr":
        return _in_phase(t, partial(softmax, ptr=t.offsets.long()))
    return _in_phase(t, partial(softmax, index=t.entry_rows(), num_nodes=case.rows))


@peer("spmm", "pyg-edge-index", reduce=["sum", "mean"], phase="forward-backward")
def edge_index_matmul(case: Case) -> Call:
    """With its transpose cached. A mean goes in the weights, for its quickest path is a sum."""
    from torch_geometric import EdgeIndex

    t = Tensors(case)
    edges = EdgeIndex(_edges(t).flip(0).int(), sparse_size=case.host.shape, sort_order="row")
    # Given no weights, it makes ones of torch's default type, whatever the features have.
    is_weighted = case.weighted or case.reduce == "mean" or case.dtype != "float32"
    weights = t.weights(averaged=case.reduce == "mean") if is_weighted else None
    return by_autograd(t, partial(edges.fill_cache_().matmul, input_value=weights))
