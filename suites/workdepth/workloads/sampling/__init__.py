"""Mini-batch sampling."""

from workdepth.bench.operation import Operation

from .epoch import EPOCH

OPERATIONS: dict[str, Operation] = {"epoch": EPOCH}
