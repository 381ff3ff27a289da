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


def passes(vectors: int, vector_bytes: int) -> int:
    """A bundle takes its rows whole if the registers can just hold them, or else fills half."""
    half_the_registers = 4 if vector_bytes == 64 else 2
    return 1 if vectors < 2 * half_the_registers else ceil(vectors / half_the_registers)


def cycles(vectors: int, vector_bytes: int) -> tuple[float, float, float]:
    """For a column of a bundle, for an entry, and for a piece."""
    count = passes(vectors, vector_bytes)
    return max(1.5 * count + 0.3 * vectors, 2.5), 0.4 * vectors, count * _RUNS_CYCLES


def gather_time(problem: Problem, graph: Structure, config: Config, profile: Profile) -> float:
    """As a share of the time without bundles.

    It falls more slowly than the gathers do: those that are saved were the likeliest to hit L1.
    """
    row_bytes = problem.width * problem.item_bytes
    count = passes(ceil(row_bytes / profile.vector_bytes), profile.vector_bytes)
    # Each further pass reads the indices again, and in a row of broken lines one line twice.
    again = (count - 1) * 64 / row_bytes * (1 if row_bytes % 64 else 0.2)
    share = sqrt(graph.bundled_share(config)) + _RUNS_GATHERS * graph.rows / graph.nnz
    return share * (1 + again)
