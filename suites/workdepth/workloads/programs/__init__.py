"""Vertex programs, the engines that run them, and three of them as operations."""

from workdepth.bench.operation import Operation

from .als import ALS
from .cosegmentation import COSEGMENTATION
from .engines import ENGINES, run_program
from .program import NotConvergedError, VertexProgram
from .ranking import pagerank
from .ranking_operation import PAGERANK
from .traffic import count_traffic

__all__ = [
    "ENGINES",
    "OPERATIONS",
    "NotConvergedError",
    "VertexProgram",
    "count_traffic",
    "pagerank",
    "run_program",
]

OPERATIONS: dict[str, Operation] = {
    "pagerank": PAGERANK,
    "als": ALS,
    "cosegmentation": COSEGMENTATION,
}
