"""A sum of gated neighbours, whose gradients are three more aggregations."""

from math import exp
from typing import Any

import torch
from torch import Tensor

import workdepth_kernels as wd
from workdepth_kernels import PreparedGraph
from workdepth_kernels.autograd.eager import refuse_second_derivative


@torch.compiler.disable
def gated_sum(g: PreparedGraph, u: Tensor, v: Tensor, h: Tensor) -> Tensor:
    """out[i] = Σ_j sigmoid(u[i] + v[j]) ⊙ h[j]."""
    return _GatedSum.apply(g, u, v, h)


def _gated(own: float, other: tuple[float, float], weight: float) -> float:
    return other[1] / (1 + exp(-own - other[0]))


def _sloped(own: float, other: tuple[float, float], weight: float) -> float:
    """As `_gated`, with the sigmoid's derivative."""
    e = exp(-abs(own + other[0]))
    return other[1] * e / (1 + e) ** 2


class _GatedSum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, g: PreparedGraph, u: Tensor, v: Tensor, h: Tensor) -> Tensor:
        context.graph = g
        context.save_for_backward(u, v, h)
        return wd.aggregate(g, _gated, u, (v, h))

    @staticmethod
    def backward(context: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        refuse_second_derivative()
        g, (u, v, h) = context.graph, context.saved_tensors
        _, needs_u, needs_v, needs_h = context.needs_input_grad
        d_u = wd.aggregate(g, _sloped, u, (v, h)).mul_(d_out) if needs_u else None
        d_v = wd.aggregate(g.transposed, _sloped, v, (u, d_out)).mul_(h) if needs_v else None
        d_h = wd.aggregate(g.transposed, _gated, v, (u, d_out)) if needs_h else None
        return None, d_u, d_v, d_h
