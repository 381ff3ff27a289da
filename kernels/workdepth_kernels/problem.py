"""The words that the whole package shares: what to compute, and how to divide it."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

REDUCTIONS = ("sum", "mean", "max", "min")
# A sum starts from -0.0, the one value whose addition a compiler may leave out.
IDENTITY = {"sum": -0.0, "mean": -0.0, "max": -inf, "min": inf}
ITEM_BYTES = {"float16": 2, "bfloat16": 2, "float32": 4, "float64": 8}

# The schedules that each operation has.
#   rows    a worker walks a whole CSR row, so depth grows with the largest degree
#   cut     long rows are cut into chunks, whose partial results merge in a fixed tree
#   atomic  workers take equal runs of COO entries, and share rows through atomics
#   ell     as cut, over sliced ELL storage
SCHEDULES = {
    "spmm": ("rows", "cut", "atomic", "ell"),
    "sddmm": ("rows", "cut"),
    "gat": ("rows", "cut"),
    "segment": ("rows", "cut", "atomic"),
    "softmax": ("rows", "cut"),
}


class Problem(NamedTuple):
    """What a kernel computes, apart from the graph. A tuple, because every call hashes one."""

    op: str
    width: int  # values in a dense row; for GAT, all heads together
    dtype: str = "float32"
    reduce: str = "sum"
    weighted: bool = False
    heads: int = 1

    @property
    def item_bytes(self) -> int:
        return ITEM_BYTES[self.dtype]

    @property
    def accumulator(self) -> str:
        """The type of sums, of partial results and of edge weights."""
        return "float64" if self.dtype == "float64" else "float32"

    @property
    def label(self) -> str:
        """The type of an entry's number where it is held beside a sum: as wide as that."""
        return "int64" if self.dtype == "float64" else "int32"

    @property
    def gathers(self) -> bool:
        """Whether an entry names the dense row to read, rather than being one."""
        return self.op in ("spmm", "sddmm", "gat")


@dataclass(frozen=True)
class Config:
    """A schedule with its tuning values."""

    schedule: str
    chunk: int = 256  # most entries in a cut piece, or in a tile of the atomic schedule
    window: int = 0  # rows sorted by length together, so that neighbours finish together
    features: int = 0  # values of a dense row per pass over the graph; 0 for all of them
    gathers: int = 0  # dense rows in flight per worker; 0 for no prefetching, or on CUDA the usual
    clustered: bool = False  # visit rows that share columns together, if the matrix is square
    bundled: bool = False  # on the CPU, four rows of an SpMM's sum or mean share their gathers

    def __post_init__(self) -> None:
        sizes = self.chunk - 1, self.window, self.features, self.gathers
        if not all(hasattr(size, "__index__") and size >= 0 for size in sizes):
            raise ValueError(f"schedule: sizes must be whole numbers, and chunk above 0: {self}")
