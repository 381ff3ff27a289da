"""How the CPU walks a plan: where the entries are stored, and how the pieces form tasks."""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from ..bundles import Bundles
from ..cost.cpu_tiles import ELL_HEIGHT, SERIAL_CYCLES, task_cycles
from ..graph import PreparedGraph
from ..plan import Indices, Packing, Plan
from ..problem import Config, Problem
from .launch import NOTHING

_TASK_CYCLES = SERIAL_CYCLES // 3
_MOST_TASKS = 1 << 14
_SAMPLES_PER_TASK = 32
_MOST_AHEAD = 128


@dataclass(frozen=True)
class Walk:
    plan: Plan
    fields: dict[str, Any]  # of a kernel's call
    stride: int  # between the entries of a piece
    sources: Indices | None  # the CSR entry at each stored position, where that is not itself
    weights: NDArray[Any]  # the graph's own, as stored
    tasks: Plan  # whose pieces are shared among threads: the plan's, or bundles of them

    @property
    def in_line(self) -> bool:
        """Whether each piece is stored straight after the last."""
        return self.stride == 1 and (self.plan.rows is None or self.sources is not None)

    @property
    def csr_fields(self) -> dict[str, Any]:
        """For a kernel that is given its per-entry array in CSR order."""
        return self.fields | {"origins": self.plan.starts}


def walk(graph: PreparedGraph, problem: Problem, config: Config) -> Walk:
    """Columns are stored in visiting order, so that prefetching runs on into the next piece."""
    plan, columns, sources = graph.plan(config), graph.column_indices, None
    stride = ELL_HEIGHT if config.schedule == "ell" else 1
    fields, weights = graph_fields(graph, config) | plan_fields(plan), own_weights(graph, problem)
    if problem.gathers and columns is not None and (plan.rows is not None or stride > 1):
        packing = graph.packing(plan, stride)
        sources = packing.sources
        fields |= graph.remember(("columns", packing), lambda: _packed(plan, packing, columns))
        weights = _packed_weights(graph, problem, packing)
    return Walk(plan, fields, stride, sources, weights, plan)


def bundled_walk(graph: PreparedGraph, problem: Problem, config: Config) -> Walk:
    """For `bundled_kernel` alone: the columns and origins are the bundles', not the pieces'."""
    bundles = graph.bundles(config)
    columns = graph.remember(
        ("columns", bundles), lambda: np.pad(bundles.columns, (0, _MOST_AHEAD))
    )
    fields = graph_fields(graph, config) | plan_fields(bundles.plan)
    fields |= {"members": bundles.members, "runs": bundles.runs, "columns": columns}
    fields |= {"origins": bundles.offsets, "sources": bundles.sources}
    tasks = Plan(bundles.offsets[:-1], bundles.offsets[1:], None)
    weights = _packed_weights(graph, problem, bundles)
    return Walk(bundles.plan, fields, 1, bundles.sources, weights, tasks)


def _packed_weights(
    graph: PreparedGraph, problem: Problem, order: Packing | Bundles
) -> NDArray[Any]:
    weights, key = own_weights(graph, problem), ("weights", order, problem.dtype)
    return graph.remember(key, lambda: weights.take(order.sources)) if len(weights) else weights


def _packed(plan: Plan, packing: Packing, columns: Indices) -> dict[str, Any]:
    stride = packing.height
    ends = packing.starts + np.maximum(0, (plan.lengths - 1) * stride + 1)
    padded = np.zeros(len(packing.sources) + _MOST_AHEAD * stride, np.int32)  # for prefetching
    columns.take(packing.sources, out=padded[: len(packing.sources)], mode="clip")
    spans = {"starts": packing.starts, "ends": ends, "origins": packing.starts}
    return spans | {"columns": padded, "entries": len(padded)}


def own_weights(graph: PreparedGraph, problem: Problem) -> NDArray[Any]:
    return (
        graph.weights(problem.dtype) if problem.weighted and graph.values is not None else NOTHING
    )


def graph_fields(graph: PreparedGraph, config: Config) -> dict[str, Any]:
    return {
        "row_offsets": graph.row_offsets,
        "columns": graph.column_indices,
        "entries": graph.nnz,
        "ahead": min(config.gathers, _MOST_AHEAD),
    }


def plan_fields(plan: Plan) -> dict[str, Any]:
    spans = {"starts": plan.starts, "ends": plan.ends, "origins": plan.starts}
    return spans | {"rows": plan.piece_rows, "slots": plan.slots}


def task_bounds(plan: Plan, problem: Problem) -> NDArray[np.int64]:
    """Split pieces into tasks of about equal cost, or leave one if threads would not pay."""
    count, (per_entry, per_piece) = len(plan), task_cycles(problem)
    running = plan.ends if plan.rows is None else plan.lengths.cumsum()
    cycles = int(running[-1]) * per_entry + count * per_piece
    if cycles < SERIAL_CYCLES:
        return np.array([0, count])
    # As many for each thread: of five tasks, one of two threads would have to take three.
    tasks = min(int(cycles / _TASK_CYCLES), _MOST_TASKS)
    tasks -= tasks % min(tasks, numba.config.NUMBA_NUM_THREADS)
    step = 1 + count // (_SAMPLES_PER_TASK * tasks) if plan.rows is None else 1
    ends = np.arange(step, count, step)
    task = (
        (running[step - 1 : -1 : step] * per_entry + ends * per_piece) * (tasks / cycles)
    ).astype(int)
    return np.concatenate([[0], ends[task > np.concatenate([[0], task[:-1]])], [count]])
