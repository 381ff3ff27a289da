"""PyTorch in the phase `forward-backward`: through autograd, and with backward passes by hand.

Those by hand find the transpose during set-up, as we do, and never pay for autograd.
"""

from collections.abc import Callable
from functools import partial

from workdepth.bench.backward import gradient_names
from workdepth.bench.case import Case

from . import torch_peers
from .registry import Unsupported
from .torch_peers import EVERY_REDUCTION, TORCH_REDUCTIONS, Call, Tensor, Tensors

peer = partial(torch_peers.peer, phase="forward-backward")


def by_autograd(t: Tensors, forward: Callable[..., Tensor]) -> Call:
    """`forward` takes the dense operands."""
    *operands, upstream = t.dense
    leaves = [each.detach().requires_grad_() for each in operands]
    names = gradient_names(t.case.operands)

    def call() -> dict[str, Tensor]:
        with t.torch.enable_grad():
            out = forward(*leaves)
        found = t.torch.autograd.grad(out, leaves, upstream)
        return {"out": out.detach(), **dict(zip(names, found, strict=True))}

    return call


def _transposed(t: Tensors, columns: Tensor, rows: Tensor, cols: int) -> tuple[Tensor, ...]:
    """The order of the entries by column, and the transpose's indices and offsets."""
    order, counts = columns.argsort(stable=True), t.torch.bincount(columns, minlength=cols)
    offsets = t.torch.cat([counts.new_zeros(1), counts.cumsum(0)])
    return order.int(), rows[order].int(), offsets.int()


@peer("spmm", "torch-sparse-by-hand", reduce=["sum", "mean"])
def two_products(case: Case) -> Call:
    t = Tensors(case)
    (x, upstream), weights = t.dense, t.weights(averaged=case.reduce == "mean")
    order, rows, offsets = _transposed(t, t.columns, t.entry_rows(), case.cols)
    a, d_x = t.csr(weights), t.torch.zeros_like(x)
    flipped = t.torch.sparse_csr_tensor(offsets, rows, weights[order], (case.cols, case.rows))
    return lambda: {
        "out": t.torch.addmm(t.out, a, x, beta=0, out=t.out),
        "d_x": t.torch.addmm(d_x, flipped, upstream, beta=0, out=d_x),
    }


@peer("spmm", "torch-embedding-bag-by-hand", reduce=["sum", "mean"])
def two_bags(case: Case) -> Call:
    t = Tensors(case)
    (x, upstream), weights, flipped = t.dense, None, None
    order, rows, offsets = _transposed(t, t.columns, t.entry_rows(), case.cols)
    if case.weighted or case.reduce == "mean":
        weights = t.weights(averaged=case.reduce == "mean")
        flipped = weights[order]
    return lambda: {
        "out": t.bags(x, t.columns, "sum", weights),
        "d_x": t.bags(upstream, rows, "sum", flipped, offsets),
    }


@peer("spmm", "torch-reduce-autograd", ("cpu",), reduce=EVERY_REDUCTION)
def sparse_mm_reduce(case: Case) -> Call:
    t = Tensors(case)
    # With 32-bit indices its backward pass goes wrong on large matrices.
    a = t.torch.sparse_csr_tensor(t.offsets.long(), t.columns.long(), t.weights(), case.host.shape)
    reduce = TORCH_REDUCTIONS[case.reduce]
    return by_autograd(t, lambda x: t.torch.sparse.mm(a, x, reduce))


@peer("segment", "torch-scatter-autograd", reduce=["max", "min"])
@peer("spmm", "torch-scatter-autograd", ("cuda",), reduce=["max", "min"])
def scatter_reduce(case: Case) -> Call:
    t = Tensors(case)
    index, weights = t.entry_rows()[:, None].expand(-1, case.width), t.weights()[:, None]
    zeros, reduce = t.torch.zeros_like(t.out), TORCH_REDUCTIONS[case.reduce]
    # A start that equals the result would take a share of the gradient, though it is left out.
    zeros[t.degrees > 0] = t.torch.inf

    def forward(x: Tensor) -> Tensor:
        messages = x if case.op == "segment" else x.index_select(0, t.columns)
        messages = messages * weights if case.weighted else messages
        return zeros.scatter_reduce(0, index, messages, reduce, include_self=False)

    return by_autograd(t, forward)


@peer("segment", "torch-embedding-bag-autograd", reduce="max")
@peer("spmm", "torch-embedding-bag-autograd", reduce="max", weighted=False)
def bag_max(case: Case) -> Call:
    if case.dtype == "bfloat16":
        raise Unsupported("embedding_bag's max has no backward pass in bfloat16")
    t = Tensors(case)
    indices = t.columns if case.op == "spmm" else t.torch.arange(case.nnz).to(t.columns)
    return by_autograd(t, lambda x: t.bags(x, indices, "max"))


@peer("segment", "torch-embedding-bag-by-hand", reduce=["sum", "mean"])
def bag_and_spread(case: Case) -> Call:
    t = Tensors(case)
    (values, upstream), rows, degrees = t.dense, t.entry_rows(), t.degrees[:, None]
    positions, averages = t.torch.arange(case.nnz).to(t.columns), case.reduce == "mean"
    weights = t.weights(averaged=True) if averages else None
    return lambda: {
        "out": t.bags(values, positions, "sum", weights),
        "d_values": (upstream / degrees if averages else upstream).index_select(0, rows),
    }


@peer("sddmm", "torch-sampled-by-hand", dtype=["float32", "float64"])
def sampled_and_bags(case: Case) -> Call:
    t = Tensors(case)
    (x, y, upstream), pattern = t.dense, t.csr(t.torch.zeros_like(t.out))
    order, rows, offsets = _transposed(t, t.columns, t.entry_rows(), case.cols)
    return lambda: {
        "out": t.torch.sparse.sampled_addmm(pattern, x, y.T, beta=0, out=pattern).values(),
        "d_x": t.bags(y, t.columns, "sum", upstream),
        "d_y": t.bags(x, rows, "sum", upstream.index_select(0, order), offsets),
    }


def _softmax_gradient(t: Tensors) -> Callable[[Tensor, Tensor], Tensor]:
    rows, positions = t.entry_rows(), t.torch.arange(t.case.nnz).to(t.columns)

    def gradient(weights: Tensor, upstream: Tensor) -> Tensor:
        products = weights * upstream
        means = t.bags(products, positions, "sum").index_select(0, rows)
        return products.addcmul_(weights, means, value=-1)

    return gradient


@peer("softmax", "torch-staged-by-hand")
def segment_softmax(case: Case) -> Call:
    t = Tensors(case)
    values, upstream = t.dense
    softmax, gradient = t.rounded_once(t.softmax()), t.rounded_once(_softmax_gradient(t))
    return lambda: {"out": (out := softmax(values)), "d_values": gradient(out, upstream)}


@peer("gat", "torch-staged-by-hand", dtype=["float32", "float64"])
def staged_attention(case: Case) -> Call:
    """As `torch-staged`. One matrix holds all heads, so nothing is entries by width."""
    t = Tensors(case)
    torch, (h, _, _, upstream), heads = t.torch, t.dense, case.heads
    scores, softmax, gradient = t.scores(), t.softmax(), _softmax_gradient(t)
    indices, offsets = t.by_head(t.columns, t.offsets)
    order, rows, flipped = _transposed(t, t.columns, t.entry_rows(), case.cols)
    by_column = t.by_head(rows, flipped)
    shape, positions = (heads * case.rows, heads * case.cols), torch.arange(case.nnz).to(rows)
    pattern = torch.sparse_csr_tensor(offsets, indices, h.new_zeros(len(indices)), shape)

    def weighted(table: Tensor, weights: Tensor, indices: Tensor, offsets: Tensor) -> Tensor:
        sums = t.bags(table.flatten(0, 1), indices, "sum", weights.T.flatten(), offsets)
        return sums.unflatten(0, (heads, -1)).transpose(0, 1)

    def call() -> dict[str, Tensor]:
        weights = softmax(activated := scores())
        g = upstream.transpose(0, 1).flatten(0, 1)
        torch.sparse.sampled_addmm(pattern, g, h.flatten(0, 1).T, beta=0, out=pattern)
        d_activated = gradient(weights, pattern.values().view(heads, -1).T)
        d_scores = torch.ops.aten.leaky_relu_backward(
            d_activated, activated, case.negative_slope, True
        )
        return {
            "out": weighted(h, weights, indices, offsets),
            "d_h": weighted(upstream, weights.index_select(0, order), *by_column),
            "d_score_dst": t.bags(d_scores, positions, "sum"),
            "d_score_src": t.bags(d_scores, order, "sum", offsets=flipped),
        }

    return call
