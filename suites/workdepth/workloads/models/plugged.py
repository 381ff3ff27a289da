"""The sparse product of the formulas, by a user's SpMM. Imports torch."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from workdepth.bench.case import Arrays, Case
from workdepth.bench.dataset import Dataset
from workdepth.graphs.graph import Matrix
from workdepth.implementations.registry import SetUp

from .model import Tensor
from .network import Map
from .rivals import LinearMap, WithOurDense


class Plugged(WithOurDense):
    """One layer's product by an implementation of `spmm`, set up on Â and on its transpose."""

    def __init__(self, case: Case, set_up: SetUp, has_backward: bool) -> None:
        super().__init__(case.host, case.spec)
        self.case, self.set_up, self.has_backward = case, set_up, has_backward

    def hold(self, matrix: Matrix) -> tuple[Map, Map | None]:
        return self._bound(matrix), self._bound(matrix.T.tocsr()) if self.has_backward else None

    def product(self, name: str, h: Tensor) -> Tensor:
        return LinearMap.apply(*self.matrix(name), h)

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
