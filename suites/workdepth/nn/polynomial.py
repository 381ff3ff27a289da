"""The polynomial models. Repeated SpMM takes work s m k and depth s log d for a power s."""

import torch
from torch import Tensor
from torch.nn import Parameter

import workdepth_kernels as wd
from workdepth_kernels import PreparedGraph

from .adjacency import stochastic, symmetric
from .filters import Filter


def _horner(a: PreparedGraph, coefficients: list[float | Tensor], h: Tensor) -> Tensor:
    """Σ coefficients[s] A^s H."""
    *lower, highest = coefficients
    out = highest * h
    for c in reversed(lower):
        out = wd.spmm(a, out)
        out = out.addcmul_(h, c) if isinstance(c, Tensor) else out.add_(h, alpha=c)
    return out


def _power(power: int) -> int:
    if power < 1:
        raise ValueError(f"power: expected at least 1, got {power}")
    return power


class SGC(Filter):
    """Â^s H W."""

    def __init__(self, inputs: int, outputs: int, power: int = 2, explicit: bool = False) -> None:
        super().__init__(inputs, outputs, explicit)
        self.power = _power(power)

    def propagate(self, g: PreparedGraph, h: Tensor) -> Tensor:
        a = symmetric(g)
        for _ in range(self.power):
            h = wd.spmm(a, h)
        return h

    def form(self, g: PreparedGraph) -> Tensor:
        return torch.linalg.matrix_power(self.dense(symmetric(g)), self.power)  # by squaring


class DeepWalk(Filter):
    """Σ Ā^s H W, for s from 0 to `power`."""

    def __init__(self, inputs: int, outputs: int, power: int = 2, explicit: bool = False) -> None:
        super().__init__(inputs, outputs, explicit)
        self.power = _power(power)

    def propagate(self, g: PreparedGraph, h: Tensor) -> Tensor:
        return _horner(stochastic(g), [1.0] * (self.power + 1), h)

    def form(self, g: PreparedGraph) -> Tensor:
        """By doubling: `total` has the terms 1 to t, and `last` is term t."""
        a = stochastic(g)
        total = last = self.dense(a)
        for bit in f"{self.power:b}"[1:]:
            total, last = total.addmm(last, total), last @ last
            if bit == "1":
                last = wd.spmm(a, last)
                total += last
        return total + self.identity(g)


class ChebNet(Filter):
    """Σ θ_s Ā^s H W, for s from 0 to `power`, with θ learnt."""

    def __init__(self, inputs: int, outputs: int, power: int = 2, explicit: bool = False) -> None:
        super().__init__(inputs, outputs, explicit)
        self.theta = Parameter(torch.ones(_power(power) + 1) / (power + 1))

    def propagate(self, g: PreparedGraph, h: Tensor) -> Tensor:
        return _horner(stochastic(g), [*self.theta], h)


class DCNN(Filter):
    """Σ θ_s Ā^s H W, for s from 1 to `power`, with θ learnt."""

    def __init__(self, inputs: int, outputs: int, power: int = 2, explicit: bool = False) -> None:
        super().__init__(inputs, outputs, explicit)
        self.theta = Parameter(torch.ones(_power(power)) / power)

    def propagate(self, g: PreparedGraph, h: Tensor) -> Tensor:
        return wd.spmm(stochastic(g), _horner(stochastic(g), [*self.theta], h))


class Node2Vec(Filter):
    """(I / p + (1 - 1 / q) Ā + Ā² / q) H W."""

    def __init__(
        self, inputs: int, outputs: int, p: float = 0.5, q: float = 2.0, explicit: bool = False
    ) -> None:
        super().__init__(inputs, outputs, explicit)
        if not (p > 0 and q > 0):
            raise ValueError(f"p and q must be positive, got {p} and {q}")
        self.p, self.q = p, q

    def propagate(self, g: PreparedGraph, h: Tensor) -> Tensor:
        return _horner(stochastic(g), [1 / self.p, 1 - 1 / self.q, 1 / self.q], h)


class LINE(Filter):
    """(Ā + θ Ā²) H W."""

    def __init__(
        self, inputs: int, outputs: int, theta: float = 0.5, explicit: bool = False
    ) -> None:
        super().__init__(inputs, outputs, explicit)
        self.theta = theta

    def propagate(self, g: PreparedGraph, h: Tensor) -> Tensor:
        return wd.spmm(stochastic(g), _horner(stochastic(g), [1.0, self.theta], h))


GDC, SDNE = DCNN, LINE  # which have the same operators
