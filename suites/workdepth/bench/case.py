"""What an implementation is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .dataset import Dataset
from .entries import NEGATIVE_SLOPE
from .operation import Metrics
from .rigs import Rig
from .spec import Spec


class Arrays:
    """A dataset on its device. Contestants in one worker share it, and must not change it."""

    def __init__(self, spec: Spec, dataset: Dataset, rig: Rig) -> None:
        self.spec, self.dataset, self.rig = spec, dataset, rig
        order, matrix = "F" if spec.dense_layout == "column-major" else "C", dataset.matrix
        self.operands = {name: rig.upload(each, order) for name, each in dataset.operands.items()}
        self.out = rig.empty(dataset.out_shape, spec.dtype, order)
        self.offsets = rig.upload(matrix.indptr)
        self.columns, self.weights = rig.upload(matrix.indices), rig.upload(matrix.data)

    def restore(self) -> list[str]:
        """Put back any input that a contestant has changed, and name those."""
        matrix, changed = self.dataset.matrix, []
        here = self.operands | {
            "offsets": self.offsets,
            "columns": self.columns,
            "weights": self.weights,
        }
        originals = self.dataset.operands | {
            "offsets": matrix.indptr,
            "columns": matrix.indices,
            "weights": matrix.data,
        }
        for name, array in here.items():
            if not np.array_equal(self.rig.download(array), originals[name]):
                array[...] = self.rig.upload(originals[name])
                changed.append(name)
        return changed

    @cached_property
    def a(self) -> Any:
        csr = self.rig.csr(self.weights, self.columns, self.offsets, self.dataset.matrix.shape)
        return csr.tocoo() if self.spec.layout == "coo" else csr


@dataclass(frozen=True)
class Case:
    """One case, on its device: NumPy and SciPy arrays on the CPU, CuPy ones on CUDA.

    Dense operands, by operation:
        spmm      x                          sddmm     x, y
        gat       h, score_dst, score_src    segment, softmax     values
    The matrix:
        a         sparse: COO in the `coo` layout, and otherwise CSR
        offsets, columns, weights            its CSR arrays; `offsets` are also the segments
        host      the same as a SciPy CSR matrix, for set-up on the host
        rows, cols, nnz
    Also `out`, which the result may be written to; `params`, the plug-in's own swept values;
    `negative_slope`; and every axis of the sweep, such as `reduce`, `width`, `heads` and `dtype`.
    """

    arrays: Arrays
    params: Mapping[str, Any] = field(default_factory=dict)
    negative_slope: float = NEGATIVE_SLOPE
    reports: list[Callable[[], Metrics]] = field(default_factory=list)

    def report(self, metrics: Callable[[], Metrics]) -> None:
        """Have `metrics` called once after the timing, for the row's lines in metrics.csv."""
        self.reports.append(metrics)

    @property
    def host(self) -> Any:
        return self.arrays.dataset.matrix

    @property
    def rows(self) -> int:
        return int(self.host.shape[0])

    @property
    def cols(self) -> int:
        return int(self.host.shape[1])

    @property
    def nnz(self) -> int:
        return int(self.host.nnz)

    def __getattr__(self, name: str) -> Any:
        arrays = self.arrays
        if name in arrays.operands:
            value = arrays.operands[name]
        elif name in ("a", "out", "offsets", "columns", "weights", "operands", "spec"):
            value = getattr(arrays, name)
        elif hasattr(arrays.spec, name):
            value = getattr(arrays.spec, name)
        else:
            raise AttributeError(f"a case of {arrays.spec.op} has no {name!r}")
        self.__dict__[name] = value  # so that a timed call does not pay for this search
        return value
