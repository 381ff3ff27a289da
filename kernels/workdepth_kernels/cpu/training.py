"""Assemble from stages the kernels that only training needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..cost.cpu_tiles import cache_hints
from ..cost.profile import Profile
from ..devices import Array, Kernel
from ..graph import PreparedGraph
from ..plan import Plan
from ..problem import Config, Problem
from . import attention, extremes, segment_gradients
from .binding import merge_tree, slot_runs
from .launch import NOTHING, Stage, stage
from .memory import is_streamable
from .tiling import tiling
from .walk import own_weights, plan_fields, task_bounds, walk

_VALUES_PER_TASK = 1 << 15


@dataclass(frozen=True)
class _Job:
    graph: PreparedGraph
    problem: Problem
    plan: Plan
    fields: dict[str, Any]
    level: int  # the cache to prefetch into

    def walking(self, kernel: Any, **fields: Any) -> Stage:
        return stage(kernel, task_bounds(self.plan, self.problem), **self.fields, **fields)

    def summing(self, width: int) -> Stage | None:
        """Finish the cut rows, if there are any, by adding their parts."""
        sums = Problem("segment", width, self.problem.dtype)
        return merge_tree(self.graph, self.plan.merge, sums, width)

    @property
    def weight_bytes(self) -> int:
        """Two weights a head for each entry of the longest piece, and one more for its scale."""
        return (2 * int(self.plan.lengths.max()) + 1) * self.problem.heads * self.problem.item_bytes


def bind_training(
    name: str, graph: PreparedGraph, problem: Problem, config: Config, profile: Profile
) -> Kernel:
    way = walk(graph, problem._replace(weighted=False), config)
    hints, shape = (
        cache_hints(problem, config, graph, profile),
        tiling(problem.dtype, problem.width, problem.heads),
    )
    # Streaming needs aligned vectors. A step's results all start on a cache line.
    fields = way.csr_fields | {"streams": hints.streams and is_streamable(shape, problem.width)}
    return _BINDERS[name](_Job(graph, problem, way.plan, fields, hints.level))


def _winners(job: _Job) -> Kernel:
    problem, weights = job.problem, own_weights(job.graph, job.problem)
    levels = [(job.walking(extremes.winners_kernel(problem, job.level)), job.plan.slots)]
    merging, plan = problem._replace(op="segment", weighted=False), job.plan.merge
    while plan is not None:
        kernel = extremes.winners_kernel(merging, 0, merges=True)
        levels.append((stage(kernel, task_bounds(plan, merging), **plan_fields(plan)), plan.slots))
        plan = plan.merge

    def run(out: Array, winners: Array, x: Array, values: Array = None) -> None:
        labels = NOTHING
        for level, slots in levels:
            best, won = np.empty((2, slots, problem.width), out.dtype)
            level(out, x, labels, winners, weights if values is None else values, best, won)
            x, labels = best, won

    return run


def _routed(job: _Job) -> Kernel:
    _, width, dtype, _, weighted, _ = job.problem
    route = job.walking(extremes.routed_kernel(dtype, width, weighted, job.level))
    weights, merge, slots = own_weights(job.graph, job.problem), job.summing(width), job.plan.slots

    def run(d_x: Array, upstream: Array, winners: Array, labels: Array, values: Array) -> None:
        partials = np.empty((slots, width), dtype)
        route(d_x, upstream, winners, labels, weights if values is None else values, partials)
        if merge:
            merge(d_x, partials)

    return run


def _winning_dots(job: _Job) -> Kernel:
    problem = job.problem
    return job.walking(extremes.winning_dots_kernel(problem.dtype, problem.width, job.level))


def _spread(job: _Job) -> Kernel:
    _, width, dtype, reduce, _, _ = job.problem
    spread = job.walking(segment_gradients.spread_kernel(dtype, width, reduce))
    return lambda out, upstream, won: spread(out, upstream, NOTHING if won is None else won)


def _softmax_gradient(job: _Job) -> Kernel:
    plan, rows, (_, width, dtype, *_) = job.plan, job.graph.rows, job.problem
    whole = job.walking(segment_gradients.softmax_gradient_kernel(dtype, width, False))
    if not (merge := job.summing(width)):
        return whole
    parts = Plan(plan.starts[: plan.slots], plan.ends[: plan.slots], plan.piece_rows[: plan.slots])
    kernel = segment_gradients.softmax_gradient_kernel(dtype, width, True)
    finish = stage(kernel, task_bounds(parts, job.problem), **plan_fields(parts))

    def run(d_values: Array, upstream: Array, out: Array) -> None:
        partials, totals = np.empty((plan.slots, width), dtype), np.empty((rows, width), dtype)
        whole(d_values, upstream, out, partials=partials)
        merge(totals, partials)
        finish(d_values, upstream, out, statistics=totals)

    return run


def _attention(job: _Job) -> Kernel:
    slots, (_, width, dtype, _, _, heads) = job.plan.slots, job.problem
    kernel = attention.attention_kernel(dtype, width, heads, job.level)
    stages = [job.walking(kernel, scratch_bytes=job.weight_bytes)]
    if slots:
        runs, kernel = slot_runs(job.plan), attention.attention_merge_kernel(dtype, width, heads)
        fields = plan_fields(runs) | {"slots": slots}
        stages.append(stage(kernel, task_bounds(runs, job.problem), **fields))

    def run(out: Array, sloped: Array, statistics: Array, *operands: Array) -> None:
        h, score_dst, score_src, slope = operands
        partials = np.empty(slots * (2 * width + 3 * heads), dtype)
        for each in stages:
            each(out, h, score_dst, score_src, sloped, partials, statistics, slope)

    return run


def _attention_rows(job: _Job) -> Kernel:
    rows, (_, width, dtype, _, _, heads) = job.graph.rows, job.problem
    step = -(-_VALUES_PER_TASK // width)
    by_row = stage(
        attention.attention_rows_kernel(dtype, width, heads),
        np.r_[0:rows:step, rows],
        scratch_bytes=2 * step * heads * job.problem.item_bytes,
    )
    return lambda d_dst, records, upstream, out, sloped, statistics, score_dst: by_row(
        d_dst, upstream, out, sloped, score_dst, records, statistics
    )


def _attention_columns(job: _Job) -> Kernel:
    slots, (_, width, dtype, _, _, heads) = job.plan.slots, job.problem
    kernel = attention.attention_columns_kernel(dtype, width, heads, job.level)
    by_column = job.walking(kernel, scratch_bytes=job.weight_bytes)
    merge_wide, merge_narrow = job.summing(width), job.summing(heads)

    def run(d_h: Array, d_src: Array, *inputs: Array) -> None:
        upstream, h, score_src, records, slope = inputs
        partials = np.empty(slots * (width + heads), dtype)
        by_column(d_h, upstream, h, score_src, d_src, partials, records, slope)
        if merge_wide and merge_narrow:
            merge_wide(d_h, partials)
            merge_narrow(d_src, partials[slots * width :])

    return run


_BINDERS = {
    "winners": _winners,
    "routed": _routed,
    "winning_dots": _winning_dots,
    "spread": _spread,
    "softmax_gradient": _softmax_gradient,
    "attention": _attention,
    "attention_rows": _attention_rows,
    "attention_columns": _attention_columns,
}
