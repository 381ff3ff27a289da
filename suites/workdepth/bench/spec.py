"""One point on every axis of a sweep."""

from dataclasses import dataclass

from workdepth_kernels.problem import Problem

from .operations import OPERATIONS, Shape


@dataclass(frozen=True)
class Spec:
    device: str
    threads: int
    op: str
    graph: str
    seed: int
    width: int
    heads: int
    reduce: str
    weighted: bool
    phase: str
    dtype: str
    layout: str
    dense_layout: str
    order: str
    cache: str

    @property
    def problem(self) -> Problem:
        return Problem(self.op, self.width, self.dtype, self.reduce, self.weighted, self.heads)

    def shapes(self, rows: int, cols: int, nnz: int) -> dict[str, Shape]:
        return OPERATIONS[self.op].shapes(rows, cols, nnz, self.width, self.heads)
