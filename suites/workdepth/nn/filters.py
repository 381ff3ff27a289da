"""The global models: f(A) H W, for a polynomial or a rational function f of the adjacency."""

from functools import partial

import psutil
import torch
from torch import Tensor

from workdepth_kernels import PreparedGraph

from .adjacency import ends, stored_values
from .layer import Layer, product, weight

_WORKING_COPIES = 5  # of an n by n matrix, while a power or an inverse is formed


class Filter(Layer):
    """Applies f(A) by sparse products or, if `explicit`, forms its dense matrix in each call."""

    def __init__(self, inputs: int, outputs: int, explicit: bool) -> None:
        super().__init__()
        self.w, self.explicit = weight(inputs, outputs), explicit

    def formula(self, h: Tensor, g: PreparedGraph) -> Tensor:
        operator = self.operator(g).matmul if self.explicit else partial(self.propagate, g)
        return product(operator, h, self.w.weight)

    def operator(self, g: PreparedGraph) -> Tensor:
        """f(A) as a dense matrix. Raises `MemoryError` at once if forming it would not fit."""
        like = self.w.weight
        # A learnt coefficient's gradient needs the power that it multiplies.
        learnt = sum(each.numel() for each in self.parameters(recurse=False))
        copies = _WORKING_COPIES + learnt * torch.is_grad_enabled()
        needed, free = copies * g.rows**2 * like.element_size(), _free_bytes(like.device)
        if needed > free:
            raise MemoryError(
                f"explicit: the operator of {g.rows:,} vertices needs {needed / 1e9:,.1f} GB,"
                f" and {free / 1e9:,.1f} GB are free; leave explicit off"
            )
        return self.form(g)

    def propagate(self, g: PreparedGraph, h: Tensor) -> Tensor:
        """f(A) H."""
        raise NotImplementedError

    def form(self, g: PreparedGraph) -> Tensor:
        return self.propagate(g, self.identity(g))

    def identity(self, g: PreparedGraph) -> Tensor:
        return torch.eye(g.rows, dtype=self.w.weight.dtype, device=self.w.weight.device)

    def dense(self, a: PreparedGraph) -> Tensor:
        like = self.w.weight
        values = stored_values(a, like.device).to(like.dtype)
        return like.new_zeros(a.shape).index_put_(tuple(ends(a, like.device)), values, True)


@torch.compiler.disable
def _free_bytes(device: torch.device) -> int:
    if device.type != "cuda":
        return psutil.virtual_memory().available
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return int(torch.cuda.mem_get_info(device)[0] + cached)
