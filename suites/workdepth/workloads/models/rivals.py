"""What the other contestants' sparse operations share. Imports torch."""

from functools import cached_property, partial
from typing import Any

import torch

from workdepth.bench.case import Case
from workdepth.graphs.graph import Matrix
from workdepth.nn.dense import linear

from .model import Tensor
from .network import Map
from .sparse import Sparse


class LinearMap(torch.autograd.Function):
    """A linear map, given with its transpose."""

    @staticmethod
    def forward(context: Any, forward: Map, backward: Map, h: Tensor) -> Tensor:
        context.transposed = backward
        return forward(h)

    @staticmethod
    def backward(context: Any, d_out: Tensor) -> tuple[None, None, Tensor]:
        return None, None, context.transposed(d_out)


class Csr:
    """A matrix as tensors, with its transpose."""

    def __init__(self, matrix: Matrix, like: Tensor) -> None:
        self.matrix, self.like, here = matrix, like, partial(torch.tensor, device=like.device)
        self.offsets, self.columns = here(matrix.indptr).int(), here(matrix.indices).int()
        self.rows = torch.repeat_interleave(self.offsets.diff().long())
        self.values = None if (matrix.data == 1).all() else here(matrix.data, dtype=like.dtype)

    @cached_property
    def transposed(self) -> "Csr":
        return Csr(self.matrix.T.tocsr(), self.like)

    @cached_property
    def by_column(self) -> Tensor:
        return self.columns.argsort(stable=True)

    def tensor(self, values: Tensor = None, index: Any = torch.int32) -> Tensor:
        values = self.like.new_ones(len(self.rows)) if values is None else values
        offsets, columns = self.offsets.to(index), self.columns.to(index)
        return torch.sparse_csr_tensor(offsets, columns, values, self.matrix.shape)

    def times(self, h: Tensor, values: Tensor = None) -> Tensor:
        """Detached, or `embedding_bag` would prepare its own backward pass."""
        values = self.values if values is None else values.detach().contiguous()
        table = h.detach().contiguous()
        return torch.embedding_bag(
            table, self.columns, self.offsets, False, 0, False, values, True
        )[0]

    def transposed_times(self, h: Tensor, values: Tensor = None) -> Tensor:
        return self.transposed.times(h, None if values is None else values[self.by_column])

    def dots(self, x: Tensor, y: Tensor) -> Tensor:
        pattern, x, y = self.tensor(), x.contiguous(), y.contiguous()
        return torch.sparse.sampled_addmm(pattern, x, y.T, beta=0, out=pattern).values()


class WithOurDense(Sparse):
    """So that only the sparse operations differ from ours."""

    def linear(self, h: Tensor, w: Tensor, added: Tensor = None) -> Tensor:
        return linear(h, w, added)


class OnDevice(Sparse):
    def __init__(self, case: Case, like: Tensor) -> None:
        super().__init__(case.host, case.spec)
        self.like = like

    def hold(self, matrix: Matrix) -> Any:
        return Csr(matrix, self.like)
