"""Vertex programs."""

from workdepth.bench.operation import Operation

OPERATIONS: dict[str, Operation] = {}
