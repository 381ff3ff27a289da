"""The twelve local models: h_i' = update(h_i, reduce over j of message(h_i, h_j)).

Dense products are applied per vertex, so each layer's work is mk + nk² and no tensor has a row of
features for each entry.
"""

from functools import partial
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import Parameter, ReLU, Sequential
from torch.nn.functional import normalize

import workdepth_kernels as wd
from workdepth_kernels import PreparedGraph

from .adjacency import has_neighbours, looped, plain, symmetric
from .dense import Linear, linear
from .gat_conv import score
from .gates import gated_sum
from .layer import Layer, glorot, product, weight


class _OneWeight(Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.w = weight(inputs, outputs)


class GCN(_OneWeight):
    """W Σ h_j / √(d_i d_j), over the neighbours and i."""

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        return product(partial(wd.spmm, symmetric(g)), h, self.w.weight)


class SAGEMean(_OneWeight):
    """W mean h_j, over the neighbours and i."""

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        return product(partial(wd.spmm, looped(g), reduce="mean"), h, self.w.weight)


class GIN(Layer):
    """MLP((1 + ε) h_i + Σ h_j), where the MLP has `depth` layers."""

    def __init__(self, inputs: int, outputs: int, depth: int = 2) -> None:
        super().__init__()
        if depth < 1:
            raise ValueError(f"depth: expected at least 1, got {depth}")
        widths = pairwise([inputs, *[outputs] * depth])
        self.mlp = Sequential(*[part for pair in widths for part in (Linear(*pair), ReLU())][:-1])
        self.eps = Parameter(torch.zeros(1))

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        return self.mlp(wd.spmm(plain(g), h).addcmul(1 + self.eps, h))


class CommNet(Layer):
    """W1 h_i + W2 Σ h_j."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.w1, self.w2 = weight(inputs, outputs), weight(inputs, outputs)

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        return product(partial(wd.spmm, plain(g)), h, self.w2.weight, added=self.w1(h))


class DotAttention(_OneWeight):
    """W Σ (h_i · h_j) h_j, over the neighbours and i."""

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        a = looped(g)
        return product(partial(wd.spmm, a, values=wd.sddmm(a, h, h)), h, self.w.weight)


class GAT(_OneWeight):
    """Σ softmax_j(leaky_relu(a · [W h_i, W h_j])) W h_j, over the neighbours and i, per head."""

    def __init__(self, inputs: int, outputs: int, heads: int = 1) -> None:
        super().__init__(inputs, outputs)
        if heads < 1 or outputs % heads:
            raise ValueError(f"heads: {heads} heads do not divide {outputs} outputs")
        self.a_dst = Parameter(glorot(torch.empty(1, heads, outputs // heads)))
        self.a_src = Parameter(glorot(torch.empty(1, heads, outputs // heads)))

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        wh = self.w(h).unflatten(1, self.a_src.shape[1:])
        score_dst, score_src = (score(h, self.w.weight, a) for a in (self.a_dst, self.a_src))
        return wd.gat(looped(g), wh, score_dst, score_src).flatten(1)


class AGNN(_OneWeight):
    """W Σ β cos(h_i, h_j) h_j, over the neighbours and i."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.beta = Parameter(torch.ones(1))

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        a, unit = looped(g), normalize(h)
        cosines = wd.sddmm(a, unit, unit)
        return product(partial(wd.spmm, a, values=cosines), h, self.beta * self.w.weight)


class MoNet(_OneWeight):
    """W Σ exp(-½ (h_j - μ)ᵀ Σ⁻¹ (h_j - μ)) h_j, over the neighbours and i, with Σ⁻¹ = RᵀR."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.mu = Parameter(torch.zeros(inputs))
        self.r = Parameter(torch.eye(inputs) / inputs**0.5)

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        gaussian = torch.exp(-0.5 * linear(h - self.mu, self.r).square().sum(1, keepdim=True))
        return product(partial(wd.spmm, looped(g)), gaussian * h, self.w.weight)


class GatedGCN(_OneWeight):
    """W Σ sigmoid(W1 h_i + W2 h_j) ⊙ h_j."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.w1, self.w2 = weight(inputs, inputs), weight(inputs, inputs)

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        u, v = self.w1(h), self.w2(h)
        return self.w(gated_sum(g, u, v, h.to(u.dtype)))  # under autocast, the types differ


class SAGEPool(Layer):
    """W [h_i, max relu(P h_j + b)], with W in its two halves."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.pool = Linear(inputs, inputs)
        self.w1, self.w2 = weight(inputs, outputs), weight(inputs, outputs)

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        pooled = wd.spmm(plain(g), self.pool(h).relu_(), reduce="max")
        return linear(pooled, self.w2.weight, added=self.w1(h))


class EdgeConv1(_OneWeight):
    """Σ W h_j."""

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        return product(partial(wd.spmm, plain(g)), h, self.w.weight)


class EdgeConv5(Layer):
    """max relu(W1 (h_j - h_i) + W2 h_i). As relu never falls, the maximum is taken inside it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.w1, self.w2 = weight(inputs, outputs), weight(inputs, outputs)

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        largest = wd.spmm(plain(g), self.w1(h), reduce="max")
        largest = linear(h, self.w2.weight - self.w1.weight, added=largest)
        return largest.relu_() * has_neighbours(g, h.device)
