"""Count what a schedule does on a graph: arithmetic, dependent steps and bytes."""

from dataclasses import dataclass
from math import ceil, log2

import numpy as np

from ..plan import MERGE_FAN_IN
from ..problem import ITEM_BYTES, Config, Problem
from .structure import Structure

INDEX_BYTES = 4
SOFTMAX_WORK = 5  # per score: maximum, subtraction, exponential, sum, scaling
SCORE_WORK = 2  # per GAT score: the addition and the leaky ReLU


@dataclass(frozen=True)
class Cost:
    """What an implementation states about itself on one case."""

    work: float  # arithmetic operations
    depth: float  # the longest chain of dependent steps
    bytes: float = 0.0  # moved to or from memory


@dataclass(frozen=True)
class Division:
    """How a schedule divides a graph. It equals what `plan` builds, with no need to build it."""

    pieces: float
    longest: int  # entries in the longest piece
    partials: float  # partial results, over all levels
    merges: tuple[int, ...]  # for each level of merging, its longest run of partial results


def divide(graph: Structure, config: Config) -> Division:
    if config.schedule == "rows":
        return Division(graph.rows, graph.max_degree, 0, ())
    if config.schedule == "atomic":
        tiles, queue = ceil(graph.nnz / config.chunk), ceil(graph.max_degree / config.chunk)
        # A boundary falls inside a row unless it happens to fall on a row's start.
        splits = max(0, tiles - 1) * (1 - graph.counts[graph.degrees > 0].sum() / max(1, graph.nnz))
        return Division(graph.rows + splits, min(config.chunk, graph.nnz), 2 * splits, (queue,))
    lengths, counts, chunk = graph.degrees, graph.counts, config.chunk
    pieces, longest, partials = [], [], 0.0
    while True:
        parts = np.maximum(1, np.ceil(lengths / chunk))
        pieces.append(float(parts @ counts))
        longest.append(int(np.ceil(lengths / parts).max(initial=0)))
        is_cut = parts > 1
        if not is_cut.any():
            return Division(pieces[0], longest[0], partials, tuple(longest[1:]))
        lengths, counts, chunk = parts[is_cut], counts[is_cut], MERGE_FAN_IN
        partials += float(lengths @ counts)


def useful_work(problem: Problem, graph: Structure) -> float:
    """The arithmetic that any schedule must do."""
    values, scores = graph.nnz * problem.width, graph.nnz * problem.heads
    if problem.op == "softmax":
        return SOFTMAX_WORK * values
    if problem.op == "gat":
        return 2 * values + (SCORE_WORK + SOFTMAX_WORK) * scores
    averaged = float(graph.counts[graph.degrees > 0].sum()) if problem.reduce == "mean" else 0
    multiplies = problem.weighted or problem.op == "sddmm"
    return (1 + multiplies) * values + averaged * problem.width


def work(problem: Problem, graph: Structure, division: Division) -> float:
    """Useful work, plus merging: an addition per partial value, and for a softmax its rescaling."""
    per_partial = {"sddmm": 0, "gat": 2}.get(problem.op, 1)
    return useful_work(problem, graph) + per_partial * division.partials * problem.width


def depth(problem: Problem, division: Division, entries_per_step: int = 1) -> int:
    sweeps = 3 if problem.op == "softmax" else 1
    merges = () if problem.op == "sddmm" else division.merges
    return sweeps * ceil(division.longest / entries_per_step) + sum(merges)


def streamed_bytes(problem: Problem, graph: Structure) -> tuple[float, float]:
    """The bytes that are read in order and that are written, each once."""
    row, score = problem.width * problem.item_bytes, problem.heads * problem.item_bytes
    offsets, columns = INDEX_BYTES * (graph.rows + 1), INDEX_BYTES * graph.nnz
    weights = problem.weighted * ITEM_BYTES[problem.accumulator] * graph.nnz
    read, written = {
        "spmm": (columns + weights, graph.rows * row),
        "sddmm": (columns + graph.rows * row, graph.nnz * problem.item_bytes),
        "gat": (columns + graph.rows * score, graph.rows * row),
        "segment": (graph.nnz * row, graph.rows * row),
        "softmax": (graph.nnz * row, graph.nnz * row),
    }[problem.op]
    return offsets + read, written


def gathered_rows(problem: Problem) -> list[int]:
    """The size in bytes of each row that an entry's column names."""
    widths = [problem.width, problem.heads] if problem.op == "gat" else [problem.width]
    return [width * problem.item_bytes for width in widths if problem.gathers]


def dense_bytes(problem: Problem, graph: Structure) -> float:
    """The size of the dense operands and of the result."""
    rows = {"segment": graph.nnz + graph.rows, "softmax": 2 * graph.nnz}
    return rows.get(problem.op, graph.rows + graph.cols) * problem.width * problem.item_bytes


def memory_bytes(problem: Problem, graph: Structure, config: Config) -> float:
    """The operands and the result, with the plan and the partial results."""
    division = divide(graph, config)
    plan = INDEX_BYTES * (graph.nnz if config.schedule == "atomic" else 4 * division.pieces)
    partials = division.partials * problem.width * ITEM_BYTES[problem.accumulator]
    gathered = graph.cols * sum(gathered_rows(problem))
    return sum(streamed_bytes(problem, graph)) + gathered + plan + partials


def least(problem: Problem, graph: Structure) -> Cost:
    """A bound on any implementation: perfect reuse, and every sum taken as a tree."""
    gathered = min(graph.cols, graph.nnz) * sum(gathered_rows(problem))
    terms = problem.width if problem.op == "sddmm" else graph.max_degree
    moved = sum(streamed_bytes(problem, graph)) + gathered
    return Cost(useful_work(problem, graph), 1 + ceil(log2(max(1, terms))), moved)
