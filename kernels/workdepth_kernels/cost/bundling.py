"""What bundles save and cost on a CPU, and on which graphs they are worth looking for."""

from math import ceil, sqrt

from ..problem import Config, Problem
from .profile import Profile
from .structure import Structure

_LEAST_DEGREE = 24
_RUNS_CYCLES = 12  # a piece's part in entering and leaving the loops of its bundle
_RUNS_GATHERS = 3  # the gathers in flight that it loses when their ends are mispredicted


def applies(problem: Problem, config: Config) -> bool:
    """Max and min wait for their comparisons, and would not gain."""
    adds = problem.op == "spmm" and problem.reduce in ("sum", "mean")
    return config.bundled and adds and config.schedule in ("rows", "cut")


def is_promising(problem: Problem, graph: Structure, config: Config) -> bool:
    """Whether rows are long, and one pair in 64 would share a column even by chance."""
    degree = graph.nnz / graph.rows
    overlaps = degree >= _LEAST_DEGREE and 64 * degree**2 >= graph.cols
    return overlaps and problem.width >= 4 and applies(problem, config)


def sweeps(problem: Problem, vector_bytes: int) -> int:
    """Over a bundle's columns: one if the registers can just hold four rows, or else many."""
    vectors = ceil(problem.width * problem.item_bytes / vector_bytes)
    at_once = 4 if vector_bytes == 64 else 2
    return 1 if vectors < 2 * at_once else ceil(vectors / at_once)


def cycles(vectors: int, sweeps: int) -> tuple[float, float, float]:
    """For a column of a bundle, for an entry, and for a piece."""
    return max(1.5 * sweeps + 0.3 * vectors, 2.5), 0.4 * vectors, sweeps * _RUNS_CYCLES


def gather_time(problem: Problem, graph: Structure, config: Config, profile: Profile) -> float:
    """As a share of the time without bundles.

    It falls more slowly than the gathers do: those that are saved were the likeliest to hit L1.
    """
    share = sqrt(graph.bundled_share(config)) + _RUNS_GATHERS * graph.rows / graph.nnz
    # Each further sweep reads the indices again, and in a row of broken lines one line twice.
    row_bytes, further = (
        problem.width * problem.item_bytes,
        sweeps(problem, profile.vector_bytes) - 1,
    )
    return share * (1 + further * 64 / row_bytes * (1 if row_bytes % 64 else 0.2))
