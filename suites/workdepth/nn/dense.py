"""X Wᵀ + b for a tall, narrow X. On the CPU it can outlast the sparse product."""

from typing import Any

import torch
from torch import Tensor

from workdepth_kernels import tall

_LEAST_VALUES = 1 << 18  # below this, compiling a kernel would never repay


def linear(x: Tensor, w: Tensor, added: Tensor | None = None) -> Tensor:
    """As torch's `linear`, where `added` is a bias or has the shape of the result."""
    if _is_tall(x, w) and (added is None or _matches(added, (len(w),), (len(x), len(w)))):
        return _product(x, w.T, w.new_zeros(len(w)) if added is None else added)
    return torch.nn.functional.linear(x, w, added)


def _is_tall(x: Tensor, w: Tensor) -> bool:
    return bool(
        len(x) * max(w.shape) >= _LEAST_VALUES
        and tall.is_narrow(w.shape, w.element_size())
        and _matches(x, (len(x), w.shape[1]))
        and _matches(w, (len(w), x.shape[1]))
        and not torch.is_autocast_enabled("cpu")
    )


def _matches(tensor: Tensor, *shapes: tuple[int, ...]) -> bool:
    is_plain = tensor.is_cpu and tensor.layout == torch.strided and tensor.dtype == torch.float32
    return bool(is_plain and tensor.shape in shapes)


class Linear(torch.nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def _arrays(*tensors: Tensor) -> list[Any]:
    return [each.detach().contiguous().numpy() for each in tensors]


@torch.library.custom_op("workdepth::product", mutates_args=())
def _product(x: Tensor, w: Tensor, added: Tensor) -> Tensor:
    out = x.new_empty(len(x), w.shape[1])
    tall.product(*_arrays(out, x, w, added))
    return out


@torch.library.custom_op("workdepth::outer_sum", mutates_args=())
def _outer_sum(g: Tensor, x: Tensor) -> Tensor:
    if not tall.suits("float32", x.shape[1]):
        return g.T @ x
    return torch.from_numpy(tall.outer_sum(*_arrays(g, x)))


def _save(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.is_bias = inputs[2].ndim == 1


def _differentiate(context: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
    (x, w), (needs_x, needs_w, needs_added) = context.saved_tensors, context.needs_input_grad
    return (
        linear(d_out, w) if needs_x else None,
        _outer_sum(d_out, x).T if needs_w else None,
        (d_out.sum(0) if context.is_bias else d_out) if needs_added else None,
    )


_product.register_fake(lambda x, w, added: x.new_empty(x.shape[0], w.shape[1]))
_outer_sum.register_fake(lambda g, x: x.new_empty(g.shape[1], x.shape[1]))
_product.register_autograd(_differentiate, setup_context=_save)
