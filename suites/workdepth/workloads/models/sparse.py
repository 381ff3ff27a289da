"""The sparse operations that the models' formulas are written in.

The reference and each peer supply their own. None of this shares code with `workdepth.nn`.
"""

from collections.abc import Callable, Sequence
from math import ceil, log
from typing import Any

import numpy as np
from scipy import sparse

from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Matrix

from .model import Tensor

SOLVED_TO = {"float32": 1e-5, "float64": 1e-10}  # what every contestant's iterative solve reaches


def derived(a: Matrix, name: str) -> Matrix:
    """`plain` is A, `looped` A + I, `symmetric` Â, `stochastic` Ā, and `mean` is D^-1 A."""
    b: Any = a.astype(np.float64)
    if name not in ("plain", "mean"):
        b = b + sparse.diags_array(1 - b.diagonal())
    inverse = sparse.diags_array(1 / np.maximum(b.sum(axis=1), 1))
    if name == "symmetric":
        b = inverse.sqrt() @ b @ inverse.sqrt()
    elif name in ("stochastic", "mean"):
        b = inverse @ b
    return sparse.csr_array(b).sorted_indices()


class Sparse:
    """A subclass gives `hold`, and those of the next three that its models need."""

    def __init__(self, a: Matrix, spec: Spec) -> None:
        self.power, self.tolerance = spec.layers, SOLVED_TO[spec.dtype]
        self._a, self._held = a, dict[str, Any]()

    def matrix(self, name: str) -> Any:
        if name not in self._held:
            self._held[name] = self.hold(derived(self._a, name))
        return self._held[name]

    def hold(self, matrix: Matrix) -> Any:
        """The matrix in the form that the operations use."""
        raise NotImplementedError

    def product(self, name: str, h: Tensor) -> Tensor:
        raise NotImplementedError

    def maximum(self, h: Tensor) -> Tensor:
        """Over the neighbours in A, or 0 with none."""
        raise NotImplementedError

    def summed(
        self, name: str, message: Callable[..., Tensor], i: Sequence[Tensor], j: Sequence[Tensor]
    ) -> Tensor:
        """The sum over each row's entries of message(*rows i of these, *rows j of those)."""
        raise NotImplementedError

    def by_dots(self, x: Tensor, h: Tensor) -> Tensor:
        """Σ (x_i · x_j) h_j, over A + I."""
        return self.summed(
            "looped", lambda x_i, x_j, h_j: (x_i * x_j).sum(1, True) * h_j, [x], [x, h]
        )

    def attend(self, h: Tensor, dst: Tensor, src: Tensor) -> Tensor:
        """Σ softmax_j(leaky_relu(dst_i + src_j)) h_j, over A + I."""
        raise NotImplementedError

    def solve(self, a: float, h: Tensor) -> Tensor:
        """(I - a Â)^-1 H."""
        z = h
        for _ in range(ceil(log(self.tolerance, a))):
            z = h.add(self.product("symmetric", z), alpha=a)
        return z

    def linear(self, h: Tensor, w: Tensor, added: Tensor = None) -> Tensor:
        """H Wᵀ + added."""
        if added is None:
            return h @ w.T
        return added.addmm(h, w.T) if added.ndim == 1 else (h @ w.T).add_(added)

    def relu(self, z: Tensor) -> Tensor:
        return z.relu()
