"""What the CPU kernels' steps cost, and which configurations are worth timing."""

from ..problem import Problem
from .profile import Profile

ELL_HEIGHT = 4
SERIAL_COST = 150_000  # in values touched; below it, a second thread costs more than it saves


def entry_cost(problem: Problem) -> int:
    return (
        3 * problem.width + 30
        if problem.op == "softmax"
        else problem.width + (60 if problem.op == "gat" else 12)
    )


def piece_cost(problem: Problem) -> int:
    return problem.width + 30


def streams_output(problem: Problem, rows: int, profile: Profile) -> bool:
    """Whether results bypass the cache, which saves reading each line before it is written."""
    row_bytes = problem.width * problem.item_bytes
    return row_bytes % 64 == 0 and rows * row_bytes > profile.cache_bytes // 4
