"""The rational models, which are all b (I - a Â)^-1 H W.

Â is similar to the stochastic Ā, so each step of z ← h + a Â z shrinks the error by |a|, on any
graph, in the maximum norm weighted by D^-½. The steps are counted from that, with no test.
"""

from math import ceil, log
from typing import Any

import torch
from torch import Tensor

import workdepth_kernels as wd
from workdepth_kernels import PreparedGraph

from .adjacency import symmetric
from .filters import Filter


class ARMA(Filter):
    """b (I - a Â)^-1 H W, solved to within `tolerance` of the solution's size."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        a: float = 0.6,
        b: float = 1.0,
        tolerance: float = 1e-5,
        explicit: bool = False,
    ) -> None:
        super().__init__(inputs, outputs, explicit)
        if not abs(a) < 1:
            raise ValueError(f"a: must lie between -1 and 1, got {a}")
        if not 0 < tolerance < 1:
            raise ValueError(f"tolerance: must lie between 0 and 1, got {tolerance}")
        self.a, self.b, self.tolerance = a, b, tolerance

    def propagate(self, g: PreparedGraph, h: Tensor) -> Tensor:
        steps = ceil(log(self.tolerance, abs(self.a))) if self.a else 0
        return _solve(symmetric(g), self.a, steps, self.b * h)

    def form(self, g: PreparedGraph) -> Tensor:
        return self.b * torch.linalg.inv(self.identity(g) - self.a * self.dense(symmetric(g)))


class PPNP(ARMA):
    """alpha (I - (1 - alpha) Â)^-1 H W."""

    def __init__(self, inputs: int, outputs: int, alpha: float = 0.2, **solving: Any) -> None:
        if not 0 < alpha <= 1:
            raise ValueError(f"alpha: must be above 0 and at most 1, got {alpha}")
        super().__init__(inputs, outputs, 1 - alpha, alpha, **solving)


class AutoRegress(ARMA):
    """((1 + alpha) I - alpha Â)^-1 H W."""

    def __init__(self, inputs: int, outputs: int, alpha: float = 1.0, **solving: Any) -> None:
        if not alpha >= 0:
            raise ValueError(f"alpha: must not be negative, got {alpha}")
        super().__init__(inputs, outputs, alpha / (1 + alpha), 1 / (1 + alpha), **solving)


ParWalks = ARMA  # which has the same operator


@torch.compiler.disable
def _solve(matrix: PreparedGraph, a: float, steps: int, h: Tensor) -> Tensor:
    return _Solve.apply(matrix, a, steps, h)


class _Solve(torch.autograd.Function):
    """The gradient is the solve with the transpose, so no step is kept."""

    @staticmethod
    def forward(context: Any, matrix: PreparedGraph, a: float, steps: int, h: Tensor) -> Tensor:
        context.system = matrix, a, steps
        z = h
        for _ in range(steps):
            z = wd.spmm(matrix, z)
            torch.add(h, z, alpha=a, out=z)
        return z

    @staticmethod
    def backward(context: Any, d_z: Tensor) -> tuple[Tensor | None, ...]:
        matrix, a, steps = context.system
        return None, None, None, _solve(matrix.adjoint(False, "float64"), a, steps, d_z)
