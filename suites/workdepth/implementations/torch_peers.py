"""PyTorch on both devices. Tensors share the case's memory, and autograd is off."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from workdepth.axes import CHOICES
from workdepth.bench.case import Case
from workdepth.bench.examples import DTYPES

from .registry import SetUp, Unsupported, implementation

Call = Callable[[], Any]
Tensor = Any
TORCH_REDUCTIONS = {"sum": "sum", "mean": "mean", "max": "amax", "min": "amin"}
EVERY_REDUCTION = CHOICES["reduce"]


def peer(
    op: str, name: str, devices: tuple[str, ...] = ("cpu", "cuda"), **options: Any
) -> Callable[[SetUp], SetUp]:
    def register(set_up: SetUp) -> SetUp:
        for device in devices:
            usual: dict[str, Any] = {
                "requires": ["torch"],
                "extra": "torch",
                "dtype": DTYPES[device],
            }
            implementation(op, device, name=name, role="peer", pool="torch", **usual | options)(
                set_up
            )
        return set_up

    return register


class Tensors:
    """A case's arrays as tensors, and the index tensors that peers derive during set-up."""

    def __init__(self, case: Case) -> None:
        import torch

        if case.device == "cuda" and not torch.cuda.is_available():
            raise Unsupported("this build of torch has no CUDA")
        torch.set_grad_enabled(False)
        warnings.filterwarnings("ignore", "Sparse")
        self.torch, self.case = torch, case
        self.dtype = getattr(torch, case.dtype)
        self.out, self.offsets, self.columns = map(self.of, (case.out, case.offsets, case.columns))
        self.dense = [self.of(array) for array in case.operands.values()]
        self.degrees, self.is_half = self.offsets.diff(), self.dtype.itemsize == 2

    def of(self, array: Any) -> Tensor:
        if array.dtype.name == "bfloat16":  # which DLPack does not carry from every library
            return self.torch.from_dlpack(array.view("int16")).view(self.torch.bfloat16)
        return self.torch.from_dlpack(array)

    def entry_rows(self) -> Tensor:
        return self.torch.repeat_interleave(self.degrees.long())

    def weights(self, averaged: bool = False) -> Tensor:
        weights = self.of(self.case.weights)
        return (weights / self.degrees[self.entry_rows()] if averaged else weights).to(self.dtype)

    def csr(self, weights: Tensor) -> Tensor:
        return self.torch.sparse_csr_tensor(
            self.offsets, self.columns, weights, self.case.host.shape
        )

    def bags(
        self,
        table: Tensor,
        indices: Tensor,
        mode: str,
        weights: Tensor = None,
        offsets: Tensor = None,
    ) -> Tensor:
        """`embedding_bag`, without the Python wrapper's checks."""
        bounds = self.offsets if offsets is None else offsets
        number = ("sum", "mean", "max").index(mode)
        return self.torch.embedding_bag(
            table, indices, bounds, False, number, False, weights, True
        )[0]

    def by_head(self, columns: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """The indices and offsets of bags that are (head, row) pairs, in a table of (row, head)."""
        case = self.case
        if max(case.nnz, case.rows, case.cols) * case.heads >= 2**31:
            raise Unsupported("entries times heads pass 32 bits")
        heads = self.torch.arange(case.heads).to(columns)[:, None]
        ends = (offsets[1:] + heads * case.nnz).ravel()
        return (columns * case.heads + heads).ravel(), self.torch.cat([offsets[:1], ends])

    def softmax(self) -> Callable[[Tensor], Tensor]:
        """Softmax over the segments, in place where it can be."""
        torch, rows = self.torch, self.entry_rows()
        positions = torch.arange(len(rows), dtype=torch.int32, device=rows.device)

        def softmax(scores: Tensor) -> Tensor:
            weights = self.bags(scores, positions, "max").index_select(0, rows)
            torch.sub(scores, weights, out=weights).exp_()
            return weights.div_(self.bags(weights, positions, "sum").index_select(0, rows))

        return softmax

    def rounded_once(self, stages: Callable[..., Tensor]) -> Callable[..., Tensor]:
        """Half precision is widened first: rounded at every stage, a softmax fails the check."""
        if not self.is_half:
            return stages
        return lambda *dense: stages(*(each.float() for each in dense)).to(self.dtype)

    def scores(self) -> Call:
        """GAT's score of each entry and head."""
        (dst, src), rows, columns = self.dense[1:3], self.entry_rows(), self.columns
        activate = partial(
            self.torch.nn.functional.leaky_relu_, negative_slope=self.case.negative_slope
        )
        return lambda: activate(dst.index_select(0, rows).add_(src.index_select(0, columns)))


@peer(
    "spmm",
    "torch-sparse",
    reduce=["sum", "mean"],
    layout=["csr", "coo"],
    dense_layout=CHOICES["dense_layout"],
)
def addmm(case: Case) -> Call:
    t = Tensors(case)
    if case.layout == "coo" and t.is_half:
        raise Unsupported("torch's COO product has no half precision")
    a = t.csr(t.weights(averaged=case.reduce == "mean"))
    a = a.to_sparse_coo() if case.layout == "coo" else a
    return partial(t.torch.addmm, t.out, a, *t.dense, beta=0, out=t.out)


@peer("spmm", "torch-reduce", ("cpu",), reduce=EVERY_REDUCTION)
def sparse_mm_reduce(case: Case) -> Call:
    t = Tensors(case)
    return partial(t.torch.sparse.mm, t.csr(t.weights()), *t.dense, TORCH_REDUCTIONS[case.reduce])


@peer("segment", "torch-embedding-bag", reduce=["sum", "mean", "max"])
@peer("spmm", "torch-embedding-bag", reduce=["sum", "mean", "max"])
def embedding_bag(case: Case) -> Call:
    t = Tensors(case)
    indices = t.columns if case.op == "spmm" else t.torch.arange(case.nnz).to(t.columns)
    if case.reduce == "max" and case.weighted:
        raise Unsupported("embedding_bag has no weighted max")
    if case.weighted or (case.reduce == "mean" and case.device == "cpu"):  # its fast path is a sum
        return partial(
            t.bags, t.dense[0], indices, "sum", t.weights(averaged=case.reduce == "mean")
        )
    return partial(t.bags, t.dense[0], indices, case.reduce)


@peer("segment", "torch-scatter", reduce=EVERY_REDUCTION)
@peer("spmm", "torch-scatter", reduce=["max", "min"], layout=["csr", "coo"])
def scatter_reduce(case: Case) -> Call:
    t = Tensors(case)
    index, (x,), weights = (
        t.entry_rows()[:, None].expand(-1, case.width),
        t.dense,
        t.weights()[:, None],
    )

    def call() -> Tensor:
        messages = x if case.op == "segment" else x.index_select(0, t.columns)
        if case.weighted:
            messages *= weights
        reduce = TORCH_REDUCTIONS[case.reduce]
        return t.out.zero_().scatter_reduce_(
            0, index, messages, reduce, include_self=reduce == "sum"
        )

    return call


@peer("segment", "torch-index-add")
def index_add(case: Case) -> Call:
    t = Tensors(case)
    rows = t.entry_rows()
    return lambda: t.out.zero_().index_add_(0, rows, *t.dense)


@peer("segment", "torch-segment", reduce=EVERY_REDUCTION)
def segment_reduce(case: Case) -> Call:
    t = Tensors(case)
    reduce = partial(t.torch.segment_reduce, *t.dense, case.reduce, offsets=t.offsets, unsafe=True)
    empty = (t.degrees == 0).nonzero().ravel()
    if case.reduce == "sum" or not len(empty):
        return reduce
    return lambda: reduce().index_fill_(0, empty, 0)


@peer("sddmm", "torch-sampled", dtype=["float32", "float64"])
def sampled_addmm(case: Case) -> Call:
    t = Tensors(case)
    (x, y), pattern = t.dense, t.csr(t.torch.zeros_like(t.out))
    sample = partial(t.torch.sparse.sampled_addmm, pattern, x, y.T, beta=0, out=pattern)
    return lambda: sample().values()


@peer("sddmm", "torch-gather")
def gathered_dots(case: Case) -> Call:
    """Far more traffic than `sampled_addmm`, but quicker on rows narrower than a vector."""
    t = Tensors(case)
    (x, y), rows = t.dense, t.entry_rows()
    ones = x.new_ones(case.width)
    return lambda: t.torch.mv(
        x.index_select(0, rows).mul_(y.index_select(0, t.columns)), ones, out=t.out
    )


@peer("softmax", "torch-staged")
def segment_softmax(case: Case) -> Call:
    t = Tensors(case)
    return partial(t.rounded_once(t.softmax()), *t.dense)


@peer("gat", "torch-staged")
def staged_attention(case: Case) -> Call:
    """An edge softmax, then one `embedding_bag` whose bags are (head, row) pairs."""
    t = Tensors(case)
    scores, softmax, table = t.scores(), t.softmax(), t.dense[0].flatten(0, 1)
    indices, offsets = t.by_head(t.columns, t.offsets)

    def call() -> Tensor:
        sums = t.bags(table, indices, "sum", softmax(scores()).T.flatten(), offsets)
        return sums.unflatten(0, (case.heads, case.rows)).transpose(0, 1)

    return call
