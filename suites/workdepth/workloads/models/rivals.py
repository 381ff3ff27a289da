"""The sparse operations of the formulas, by `embedding_bag` and by a user's SpMM. Imports torch."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch.nn.functional import embedding_bag, leaky_relu

from workdepth.bench.case import Arrays, Case
from workdepth.bench.dataset import Dataset
from workdepth.bench.kernels import NEGATIVE_SLOPE
from workdepth.graphs.graph import Matrix
from workdepth.implementations.registry import SetUp
from workdepth.nn.dense import linear

from .model import Tensor
from .network import Map
from .sparse import Sparse


class Linear(torch.autograd.Function):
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


class _Weighted(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, a: Csr, values: Tensor, h: Tensor) -> Tensor:
        context.a = a
        context.save_for_backward(values, h)
        return a.times(h, values)

    @staticmethod
    def backward(context: Any, d_out: Tensor) -> tuple[None, Tensor, Tensor]:
        a, (values, h) = context.a, context.saved_tensors
        return None, a.dots(d_out, h), a.transposed_times(d_out, values)


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, a: Csr, x: Tensor) -> Tensor:
        context.a = a
        context.save_for_backward(x)
        return a.dots(x, x)

    @staticmethod
    def backward(context: Any, d_dots: Tensor) -> tuple[None, Tensor]:
        a, (x,) = context.a, context.saved_tensors
        return None, a.times(x, d_dots).add_(a.transposed_times(x, d_dots))


class _WithOurDense(Sparse):
    """So that only the sparse operations differ from ours."""

    def linear(self, h: Tensor, w: Tensor, added: Tensor = None) -> Tensor:
        return linear(h, w, added)


class OnDevice(Sparse):
    def __init__(self, case: Case, like: Tensor) -> None:
        super().__init__(case.host, case.spec)
        self.like = like

    def hold(self, matrix: Matrix) -> Any:
        return Csr(matrix, self.like)


class Bags(OnDevice):
    """`embedding_bag` and `sampled_addmm`, with backward passes written by hand."""

    def product(self, name: str, h: Tensor) -> Tensor:
        a = self.matrix(name)
        return Linear.apply(a.times, a.transposed_times, h)

    def maximum(self, h: Tensor) -> Tensor:
        a = self.matrix("plain")
        return embedding_bag(a.columns, h, a.offsets, mode="max", include_last_offset=True)

    def by_dots(self, x: Tensor, h: Tensor) -> Tensor:
        a = self.matrix("looped")
        return _Weighted.apply(a, _Dots.apply(a, x), h)

    def attend(self, h: Tensor, dst: Tensor, src: Tensor) -> Tensor:
        """A head at a time, dividing by the sum of the weights once for each row."""
        a, heads = self.matrix("looped"), []
        for part, of_dst, of_src in zip(h.unbind(1), dst.T, src.T, strict=True):
            scores = of_dst.index_select(0, a.rows) + of_src.index_select(0, a.columns)
            scores = leaky_relu(scores, NEGATIVE_SLOPE)
            top = torch.segment_reduce(scores.detach(), "max", offsets=a.offsets, unsafe=True)
            weights = (scores - top.index_select(0, a.rows)).exp()
            total = torch.zeros_like(top).index_add(0, a.rows, weights)
            heads.append(_Weighted.apply(a, weights, part) / total[:, None])
        return torch.stack(heads, 1)


class BagsWithOurDense(_WithOurDense, Bags):
    pass


class Plugged(_WithOurDense):
    """One layer's product by an implementation of `spmm`, set up on Â and on its transpose."""

    def __init__(self, case: Case, set_up: SetUp, has_backward: bool) -> None:
        super().__init__(case.host, case.spec)
        self.case, self.set_up, self.has_backward = case, set_up, has_backward

    def hold(self, matrix: Matrix) -> tuple[Map, Map | None]:
        return self._bound(matrix), self._bound(matrix.T.tocsr()) if self.has_backward else None

    def product(self, name: str, h: Tensor) -> Tensor:
        return Linear.apply(*self.matrix(name), h)

    def _bound(self, matrix: Matrix) -> Callable[[Tensor], Tensor]:
        spec = replace(self.case.spec, op="spmm", layers=1, weighted=True, phase="forward")
        shape = self.case.rows, spec.width
        dataset = Dataset(matrix.astype(spec.dtype), {"x": np.zeros(shape, spec.dtype)}, {}, shape)
        case = Case(Arrays(spec, dataset, self.case.arrays.rig), self.case.params)
        call, x = self.set_up(case), torch.from_dlpack(case.x)

        def multiply(h: Tensor) -> Tensor:
            x.copy_(h)  # the call has no arguments, so its input must be where it was set up
            result = call()
            return torch.from_dlpack(case.out if result is None else result)

        return multiply
