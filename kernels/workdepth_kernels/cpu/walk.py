"""How the CPU walks a plan: where the entries are stored, and how the pieces form tasks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cost.cpu_tiles import ELL_HEIGHT, SERIAL_COST, entry_cost, piece_cost
from ..graph import PreparedGraph
from ..plan import Indices, Plan, pack
from ..problem import Config, Problem
from .launch import NOTHING

_TASK_COST = SERIAL_COST // 3


@dataclass(frozen=True)
class Walk:
    plan: Plan
    fields: dict[str, Any]  # of a kernel's call
    stride: int  # between the entries of a piece
    sources: Indices | None  # the CSR entry at each stored position, where that is not itself
    weights: NDArray[Any]  # the graph's own, as stored


def walk(graph: PreparedGraph, problem: Problem, config: Config) -> Walk:
    """Columns are stored in visiting order, so that prefetching runs on into the next piece."""
    plan, columns, sources = graph.plan(config), graph.column_indices, None
    stride = ELL_HEIGHT if config.schedule == "ell" else 1
    fields = graph_fields(graph, problem, config) | plan_fields(plan)
    if problem.gathers and columns is not None and (plan.rows is not None or stride > 1):
        stored, sources = graph.remember(
            ("packed", plan, stride), lambda: _pack(plan, stride, columns)
        )
        fields |= stored
    weights = own_weights(graph, problem)
    if sources is not None and len(weights):
        key = "packed", plan, stride, problem.dtype
        weights = graph.remember(key, lambda: own_weights(graph, problem).take(sources))
    return Walk(plan, fields, stride, sources, weights)


def _pack(plan: Plan, stride: int, columns: Indices) -> tuple[dict[str, Any], Indices]:
    packing = pack(plan, stride)
    ends = packing.starts + np.maximum(0, (plan.lengths - 1) * stride + 1)
    stored = {"columns": columns.take(packing.sources), "entries": len(packing.sources)}
    return stored | {"starts": packing.starts, "ends": ends}, packing.sources


def own_weights(graph: PreparedGraph, problem: Problem) -> NDArray[Any]:
    return (
        graph.weights(problem.dtype) if problem.weighted and graph.values is not None else NOTHING
    )


def graph_fields(graph: PreparedGraph, problem: Problem, config: Config) -> dict[str, Any]:
    return {
        "row_offsets": graph.row_offsets,
        "columns": graph.column_indices,
        "entries": graph.nnz,
        "averages": problem.reduce == "mean",
        "ahead": config.gathers,
    }


def plan_fields(plan: Plan) -> dict[str, Any]:
    spans = {"starts": plan.starts, "ends": plan.ends, "origins": plan.starts}
    return spans | {"rows": plan.rows, "slots": plan.slots}


def task_bounds(lengths: Indices, problem: Problem) -> NDArray[np.int64]:
    """Split pieces into tasks of about equal cost, or leave one if threads would not pay."""
    block = max(1, min(16, len(lengths) // 1024))  # a running sum over every piece would be slow
    firsts = np.arange(0, len(lengths), block)
    entries = np.add.reduceat(lengths, firsts) if block > 1 else lengths
    spent = np.cumsum(entries * float(entry_cost(problem)) + block * piece_cost(problem))
    if not len(spent) or spent[-1] < SERIAL_COST:
        return np.array([0, len(lengths)])
    task = spent // _TASK_COST
    return np.concatenate([firsts[:1], firsts[1:][task[1:] > task[:-1]], [len(lengths)]])
