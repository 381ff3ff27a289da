"""One point on every axis of a sweep."""

import zlib
from dataclasses import dataclass

import numpy as np

from workdepth_kernels.problem import Problem


@dataclass(frozen=True)
class Spec:
    device: str
    threads: int
    op: str
    graph: str
    seed: int
    width: int
    heads: int
    layers: int
    parts: int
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

    def random(self) -> np.random.Generator:
        """The same stream for every contestant, device and phase."""
        return np.random.default_rng([self.seed, zlib.crc32(self.op.encode()), self.width])
