"""The sparse operations of the formulas, by `embedding_bag`. Imports torch."""

from typing import Any

import torch
from torch.nn.functional import embedding_bag, leaky_relu

from workdepth.bench.entries import NEGATIVE_SLOPE

from .model import Tensor
from .rivals import Csr, LinearMap, OnDevice, WithOurDense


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


class Bags(OnDevice):
    """`embedding_bag` and `sampled_addmm`, with backward passes written by hand."""

    def product(self, name: str, h: Tensor) -> Tensor:
        a = self.matrix(name)
        return LinearMap.apply(a.times, a.transposed_times, h)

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


class BagsWithOurDense(WithOurDense, Bags):
    pass
