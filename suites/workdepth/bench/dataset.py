"""A case's inputs and right answer: made once from the case's seed, and shared through files."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from workdepth_kernels.devices import numpy_dtype

from .operations import OPERATIONS, Entries, draw, draw_operands
from .reference import Reference
from .spec import Spec


@dataclass(frozen=True)
class Dataset:
    matrix: "sparse.csr_array[Any]"
    operands: dict[str, NDArray[Any]]
    reference: Reference
    exact: bool  # small integers, on which sums have no rounding

    @classmethod
    def draw(cls, spec: Spec, graph: "sparse.csr_array[Any]", exact: bool) -> Self:
        """Only the graph's structure is used: values from a file could overflow half precision."""
        rng = np.random.default_rng([spec.seed, zlib.crc32(spec.op.encode()), spec.width])
        dtype, accumulator = numpy_dtype(spec.dtype), spec.problem.accumulator
        values = (
            draw(rng, (graph.nnz,), dtype, exact) if spec.weighted else np.ones(graph.nnz, dtype)
        )
        matrix = sparse.csr_array(
            (values.astype(accumulator), graph.indices, graph.indptr), graph.shape
        )
        operands = draw_operands(spec.op, spec.shapes(*graph.shape, graph.nnz), rng, dtype, exact)
        reference = OPERATIONS[spec.op].reference(Entries.of(matrix), operands, spec.reduce)
        return cls(matrix, operands, reference, exact)

    def save(self, folder: Path) -> None:
        a = self.matrix
        arrays: dict[str, Any] = {
            "data": a.data,
            "indices": a.indices,
            "indptr": a.indptr,
            "shape": a.shape,
        }
        for name, array in (arrays | self.operands | self.reference._asdict()).items():
            np.save(folder / f"{name}.npy", array)

    @classmethod
    def load(cls, spec: Spec, folder: Path, exact: bool) -> Self:
        """Mapped, not read: all workers share one copy of the reference."""

        def mapped(name: str) -> NDArray[Any]:
            return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c"))

        arrays = mapped("data"), mapped("indices"), mapped("indptr")
        matrix = sparse.csr_array(arrays, tuple(mapped("shape")))
        names = [name for name in spec.shapes(0, 0, 0) if name != "out"]
        operands = {name: mapped(name).view(numpy_dtype(spec.dtype)) for name in names}
        return cls(matrix, operands, Reference(*map(mapped, Reference._fields)), exact)
