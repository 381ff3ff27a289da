"""A model's answers in float64, by SciPy's products and by messages, a few entries at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from workdepth.bench.checking import ROUNDOFF
from workdepth.bench.entries import NEGATIVE_SLOPE
from workdepth.bench.reference import compiled
from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Matrix

from .model import Model, Tensor
from .network import of_formula
from .sparse import Sparse

_CLOSE = 64  # roundoffs: a decision by less than this may go either way
_CHUNK = 1 << 17  # values, so that a chunk's messages stay in the cache


def answers(
    model: Model, spec: Spec, a: Matrix, operands: Mapping[str, NDArray[Any]], doubting: bool
) -> dict[str, NDArray[Any]]:
    """With `doubting`, each side of a close decision gets an equal share of the gradient."""
    sparse = _Reference(a, spec, doubting * _CLOSE * ROUNDOFF[spec.dtype])
    wide = {name: torch.from_numpy(each.astype(np.float64)) for name, each in operands.items()}
    results = of_formula(model, [sparse] * model.count(spec), wide).step()
    return {name: each.contiguous().numpy() for name, each in results.items()}


class _Reference(Sparse):
    def __init__(self, a: Matrix, spec: Spec, closeness: float) -> None:
        super().__init__(a, spec)
        self.closeness, self.tolerance = closeness, self.tolerance / 1000

    def hold(self, matrix: Matrix) -> Matrix:
        return matrix

    def product(self, name: str, h: Tensor) -> Tensor:
        return _Product.apply(self.matrix(name), h)

    def summed(
        self, name: str, message: Callable[..., Tensor], i: Sequence[Tensor], j: Sequence[Tensor]
    ) -> Tensor:
        return _Messages.apply(self.matrix(name), message, len(i), *i, *j)

    def maximum(self, h: Tensor) -> Tensor:
        """The mean of the winners."""
        top = torch.full_like(h, -np.inf)
        for i, _, (h_j,) in _chunks(self.matrix("plain"), 0, [h.detach()]):
            top.scatter_reduce_(0, i[:, None].expand_as(h_j), h_j, "amax")
        bar = top - self._margin(h)
        winners = self.summed(
            "plain", lambda bar_i, h_j: (h_j >= bar_i).double(), [bar], [h.detach()]
        )
        total = self.summed("plain", lambda bar_i, h_j: (h_j >= bar_i) * h_j, [bar], [h])
        return total / winners.clamp(min=1)

    def attend(self, h: Tensor, dst: Tensor, src: Tensor) -> Tensor:
        def weight(dst_i: Tensor, ceiling_i: Tensor, src_j: Tensor) -> Tensor:
            margin = self.closeness * size
            return (_kinked(dst_i + src_j, NEGATIVE_SLOPE, margin) - ceiling_i).exp()[..., None]

        size = (dst.abs().mean() + src.abs().mean()).item()
        ceiling = _kinked(dst + src.amax(0), NEGATIVE_SLOPE, 0).detach()
        total = self.summed("looped", lambda *e: weight(*e[:3]) * e[3], [dst, ceiling], [src, h])
        return total / self.summed("looped", weight, [dst, ceiling], [src])

    def relu(self, z: Tensor) -> Tensor:
        return _kinked(z, 0, self._margin(z))

    def _margin(self, z: Tensor) -> Tensor:
        sizes = z.detach().abs().mean(1, keepdim=True)
        return self.closeness * (sizes + sizes.mean())


def _kinked(z: Tensor, slope: float, margin: Tensor) -> Tensor:
    """Leaky ReLU, with the mean of its two slopes within `margin` of the kink."""
    positive = ((z > margin).double() + (z > -margin).double()) / 2
    return z * (slope + (1 - slope) * positive)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: Matrix, h: Tensor) -> Tensor:
        context.matrix = matrix
        return torch.from_numpy(matrix @ h.numpy())

    @staticmethod
    def backward(context: Any, d_out: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(context.matrix.T @ d_out.numpy())


def _chunks(
    matrix: Matrix, by_row: int, arrays: Sequence[Tensor]
) -> Iterator[tuple[Tensor, list[Tensor], list[Tensor]]]:
    """A chunk's rows, and for each array its indices and rows. The first `by_row` go by row."""
    ends = torch.from_numpy(np.stack(matrix.tocoo().coords).astype(np.int64))
    for i, j in ends.split(1 + _CHUNK // max(each[0].numel() for each in arrays), dim=1):
        indices = [i if place < by_row else j for place in range(len(arrays))]
        yield i, indices, [x.index_select(0, at) for x, at in zip(arrays, indices, strict=True)]


def _add_rows(totals: Tensor, indices: Tensor, rows: Tensor) -> None:
    """As `index_add_`, which takes several times as long."""
    _scatter(totals.flatten(1).numpy(), indices.numpy(), rows.flatten(1).contiguous().numpy())


@compiled
def _scatter(totals: NDArray[Any], indices: NDArray[Any], rows: NDArray[Any]) -> None:
    for place, row in enumerate(indices):
        for f in range(rows.shape[1]):
            totals[row, f] += rows[place, f]


class _Messages(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: Matrix, message: Any, by_row: int, *arrays: Tensor) -> Tensor:
        context.call = matrix, message, by_row
        context.save_for_backward(*arrays)
        out = arrays[0].new_zeros(message(*arrays).shape)
        for i, _, gathered in _chunks(matrix, by_row, arrays):
            _add_rows(out, i, message(*gathered))
        return out

    @staticmethod
    def backward(context: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (matrix, message, by_row), arrays = context.call, context.saved_tensors
        wanted = [place for place, each in enumerate(arrays) if each.requires_grad]
        totals = {place: d_out.new_zeros(arrays[place].shape) for place in wanted}
        for i, indices, gathered in _chunks(matrix, by_row, arrays):
            with torch.enable_grad():
                inputs = [gathered[place].requires_grad_() for place in wanted]
                parts = torch.autograd.grad(message(*gathered), inputs, d_out.index_select(0, i))
            for place, part in zip(wanted, parts, strict=True):
                _add_rows(totals[place], indices[place], part)
        return None, None, None, *map(totals.get, range(len(arrays)))
