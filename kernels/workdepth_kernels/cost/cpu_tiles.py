"""What the CPU kernels' steps cost, and which configurations are worth timing.

Costs are in cycles of one core, with all data in its nearest cache. They follow the instructions
in each kernel's inner loops, on a core that issues about three a cycle.
"""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

from ..graph import PreparedGraph
from ..problem import Config, Problem
from . import bundling, traffic
from .counts import Division
from .profile import Profile
from .structure import Structure

ELL_HEIGHT = 4
SERIAL_CYCLES = 24_000  # below this, a second thread costs more than it saves
STEP_CYCLES = 4  # a dependent multiply-add, which the profile has timed
_LINE_CYCLES = 2.5  # to bring one from L2 or L3
_MISPREDICTION_CYCLES = 18
_PREDICTED_ROWS = 25_000  # a branch predictor learns by heart the lengths of this many rows
_LEAST_CHUNK, _MOST_SLOTS = 4096, 8192
_WINDOW = 512
_SLICE_BYTES = (64, 128, 256)


def _vectors(problem: Problem, vector_bytes: int) -> int:
    head_bytes = problem.width // problem.heads * problem.item_bytes
    return problem.heads * ceil(head_bytes / min(vector_bytes, 1 << (head_bytes.bit_length() - 1)))


def entry_cycles(problem: Problem, vector_bytes: int = 64) -> float:
    vectors = _vectors(problem, vector_bytes)
    if problem.op == "softmax":
        return 12.5 * vectors
    if problem.op == "gat":
        scores = _vectors(problem._replace(width=problem.heads, heads=1), vector_bytes)
        return 2 + 14.0 * scores + 1.2 * vectors
    per_vector = 1.2 if problem.reduce in ("max", "min") else 0.7
    return {"spmm": 1.0, "sddmm": 1.3, "segment": 0.1}[problem.op] + per_vector * vectors


def piece_cycles(problem: Problem, vector_bytes: int = 64) -> float:
    per_vector = 5 if problem.reduce == "mean" or problem.op == "softmax" else 1
    fixed = {"softmax": 8, "gat": 20}.get(problem.op, 3.5)
    return fixed + per_vector * _vectors(problem, vector_bytes)


def task_cycles(problem: Problem) -> tuple[float, float]:
    """What an entry and a piece weigh when work is shared out: their issue, or their lines."""
    moving = _LINE_CYCLES * problem.width * problem.item_bytes / 64
    return max(entry_cycles(problem), moving), max(piece_cycles(problem), moving)


def passes(problem: Problem, config: Config) -> int:
    is_sliced = problem.op in ("spmm", "sddmm") and config.schedule != "atomic" and config.features
    return max(1, problem.width // config.features) if is_sliced else 1


def busy_cycles(
    problem: Problem, graph: Structure, config: Config, division: Division, profile: Profile
) -> float:
    """All threads' cycles together."""
    count = passes(problem, config)
    narrow, size = problem._replace(width=problem.width // count), profile.vector_bytes
    entry, piece = entry_cycles(narrow, size), piece_cycles(narrow, size)
    hint = bool(config.gathers) * (0.2 + 0.35 * ceil(narrow.width * narrow.item_bytes / 64))
    if bundling.applies(problem, config):
        column, entry, runs = bundling.cycles(_vectors(narrow, size), bundling.sweeps(narrow, size))
        entry, piece = entry + graph.bundled_share(config) * (column + hint), piece + runs
        return count * (graph.nnz * entry + division.pieces * piece)
    entry += hint
    if config.schedule == "atomic":
        entry += 4.5 + 20 * problem.width * division.partials / graph.nnz
    if (config.schedule == "atomic" or not config.window) and graph.rows > _PREDICTED_ROWS:
        piece += _MISPREDICTION_CYCLES * (1 - ((graph.counts / graph.rows) ** 2).sum())
    return count * (graph.nnz * entry + division.pieces * piece)


class Hints(NamedTuple):
    level: int  # the cache that gathers are prefetched into; 0 for none
    streams: bool  # whether results bypass the cache, which saves reading each line first


def cache_hints(problem: Problem, config: Config, graph: PreparedGraph, profile: Profile) -> Hints:
    """L2 can wait for more lines at once than L1: from memory, that nearly doubles the rate."""
    row_bytes = problem.width * problem.item_bytes
    is_far = _spills(problem, graph.cols, graph.nnz, profile) and passes(problem, config) == 1
    # Rows that share their first and last lines with others gain only if most lines are whole.
    has_lines = row_bytes % 64 == 0 or row_bytes > 128
    streams = has_lines and graph.rows * row_bytes > profile.cache_bytes // 4
    return Hints(0 if not config.gathers else 2 if is_far else 1, streams)


def _spills(problem: Problem, cols: int, nnz: int, profile: Profile) -> bool:
    """Whether the gathered rows, with all that streams past them, overflow the last cache."""
    return 1.5 * cols * problem.width * problem.item_bytes + 8 * nnz > profile.cache_bytes


def plain(schedule: str, problem: Problem, cols: int, nnz: int, profile: Profile) -> Config:
    """A configuration that needs no set-up, and no look at the graph."""
    row_bytes = problem.width * problem.item_bytes
    is_far = problem.gathers and cols * row_bytes > profile.near_cache_bytes * (
        1 if row_bytes >= 64 else 2
    )
    # The chunk grows with the graph, so that the partial results do not.
    chunk = max(_LEAST_CHUNK, 2 * nnz // _MOST_SLOTS)
    return Config(
        schedule, chunk, gathers=_ahead(row_bytes, _spills(problem, cols, nnz, profile)) * is_far
    )


def propose(schedule: str, problem: Problem, graph: Structure, profile: Profile) -> list[Config]:
    """The usual configuration for a prepared graph, then others that may beat it."""
    row_bytes, usual = (
        problem.width * problem.item_bytes,
        plain(schedule, problem, graph.cols, graph.nnz, profile),
    )
    far = missed = 0.0
    if usual.gathers:
        shares, footprints = traffic.reuse(graph, row_bytes, 0, False, profile)
        far = shares[footprints > profile.near_cache_bytes].sum()
        missed = shares[footprints > profile.cache_bytes / 2].sum()
    if row_bytes <= 128 and far < 0.15:
        usual = replace(usual, gathers=0)
    if schedule == "atomic":
        return [usual]
    # Sorting rows by length makes their loops predictable, but scatters what lay in order.
    sorted_up_to = {"spmm": 128, "gat": 256, "sddmm": 64}.get(problem.op, 8)
    if problem.op == "segment" and graph.nnz * row_bytes < profile.cache_bytes / 2:
        sorted_up_to = 32
    if _spills(problem, graph.cols, graph.nnz, profile):
        sorted_up_to = min(sorted_up_to, 64)
    if row_bytes <= sorted_up_to or schedule == "ell":
        usual = replace(usual, window=_WINDOW if problem.op in ("spmm", "gat") else _WINDOW // 4)
    clusters = bool(far > 0.3 and row_bytes >= 16 and graph.rows == graph.cols)
    others = [replace(usual, clustered=True)] if clusters else []
    bundled = replace(usual, gathers=16 if usual.gathers else 0, clustered=clusters, bundled=True)
    if (
        schedule == "cut"
        and bundling.is_promising(problem, graph, bundled)
        and graph.nnz * task_cycles(problem)[0] > SERIAL_CYCLES
        and not _spills(problem, graph.cols, graph.nnz, profile)  # there, the rows' order counts
    ):
        others.append(bundled)
    if missed > 0.1 and row_bytes >= 64:
        others += [
            replace(
                usual, features=size // problem.item_bytes, gathers=_ahead(size), window=_WINDOW
            )
            for size in _SLICE_BYTES
            if 2 * size <= row_bytes
            and graph.cols * size <= profile.cache_bytes
            and problem.op != "gat"
        ]
    return [usual, *others]


def neighbours(config: Config, problem: Problem) -> list[Config]:
    """Variations that only timing can judge."""
    ahead = 0 if config.gathers else _ahead(problem.width * problem.item_bytes)
    windows = [] if config.bundled else [0 if config.window else _WINDOW]  # bundles are not sorted
    return [*(replace(config, window=each) for each in windows), replace(config, gathers=ahead)]


def _ahead(row_bytes: int, from_memory: bool = False) -> int:
    """Far enough that memory stays busy even where most entries find their row in cache."""
    most_bytes, most_rows = (32768, 128) if from_memory else (5120, 24)
    return min(max(most_bytes // row_bytes, 6), most_rows)
