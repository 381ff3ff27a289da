"""The particle-tracking network."""

from workdepth.bench.operation import Operation

OPERATIONS: dict[str, Operation] = {}
