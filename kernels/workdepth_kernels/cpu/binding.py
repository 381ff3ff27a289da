"""Assemble each operation from stages."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from ..cost import bundling
from ..cost.cpu_tiles import Hints, cache_hints, passes
from ..cost.profile import Profile
from ..devices import Array, Kernel
from ..graph import PreparedGraph
from ..plan import Plan
from ..problem import IDENTITY, Config, Problem
from .aggregate import aggregate_kernel
from .atomic import atomic_kernel, scratch_bytes
from .bundled import bundled_kernel
from .launch import NOTHING, Stage, stage
from .sddmm import sddmm_kernel
from .slices import Pass, sliced
from .softmax import rescale_kernel, shares_kernel, softmax_kernel
from .walk import bundled_walk, graph_fields, own_weights, plan_fields, task_bounds, walk


def bind(graph: PreparedGraph, problem: Problem, config: Config, profile: Profile) -> Kernel:
    """The kernel holds arrays and stages but not the graph, which holds the kernel."""
    binders = {"sddmm": _sddmm, "gat": _gat, "softmax": _softmax}
    binder = _atomic if config.schedule == "atomic" else binders.get(problem.op, _aggregate)
    return binder(graph, problem, config, cache_hints(problem, config, graph, profile))


def _aggregate(graph: PreparedGraph, problem: Problem, config: Config, hints: Hints) -> Kernel:
    in_bundles, pitch = bundling.applies(problem, config), problem.width
    way = (bundled_walk if in_bundles else walk)(graph, problem, config)
    plan, sources, is_ell = way.plan, way.sources, way.stride > 1
    # Given weights come in CSR order. For ELL they are rearranged; others read them where they lie.
    given_as_stored = sources is None or is_ell
    expects_given = problem.weighted and graph.values is None

    def bind_pass(part: slice) -> Pass:
        narrow = problem._replace(width=part.stop - part.start)
        merge, is_whole = merge_tree(graph, plan.merge, narrow, pitch), narrow.width == pitch

        @cache
        def reducer(as_stored: bool) -> Stage:
            if in_bundles:
                kernel = bundled_kernel(narrow, pitch, hints.level > 0, as_stored)
            else:
                in_line = as_stored and way.in_line
                kernel = aggregate_kernel(narrow, pitch, hints.level, way.stride, in_line)
            fields = way.fields if as_stored or in_bundles else way.csr_fields
            return stage(kernel, task_bounds(way.tasks, narrow), **fields, streams=hints.streams)

        reducer(given_as_stored or not expects_given)  # the other form waits until it is needed

        def run_pass(x: Array, out: Array, weights: Array, as_stored: bool) -> None:
            target = out if is_whole else out.reshape(-1, pitch)[:, part]
            partials = np.empty((plan.slots, narrow.width), out.dtype) if merge else NOTHING
            reducer(as_stored)(target, x, NOTHING, NOTHING, weights, partials)
            if merge:
                merge(target, partials)

        return run_pass

    over_slices = _in_passes(graph, problem, config, bind_pass)

    def run(out: Array, x: Array, values: Array = None) -> None:
        if values is None:
            over_slices(x, out, way.weights, True)
        else:
            over_slices(x, out, values[sources] if is_ell else values, given_as_stored)

    return run


def _atomic(graph: PreparedGraph, problem: Problem, config: Config, hints: Hints) -> Kernel:
    chunk, width, reduce = min(config.chunk, graph.nnz), problem.width, problem.reduce
    tiles = graph.tiles(chunk)
    firsts = np.arange(0, graph.nnz, chunk, dtype=np.int32)
    scatter = stage(
        atomic_kernel(problem.dtype, reduce),
        task_bounds(Plan(firsts, np.append(firsts[1:], graph.nnz), None), problem),
        **graph_fields(graph, config),
        inner_kernel=aggregate_kernel(problem, width, hints.level).address,
        entry_rows=tiles.entry_rows,
        chunk=chunk,
        width=width,
        scratch_bytes=scratch_bytes(chunk, width * problem.item_bytes),
        streams=hints.streams,
    )
    weights, merge = own_weights(graph, problem), merge_tree(graph, tiles.merge, problem, width)

    def run(out: Array, x: Array, values: Array = None) -> None:
        partials = np.full((tiles.slots, width), IDENTITY[reduce], out.dtype)
        scatter(out, x, weights=weights if values is None else values, partials=partials)
        if merge:
            merge(out, partials)

    return run


def _sddmm(graph: PreparedGraph, problem: Problem, config: Config, hints: Hints) -> Kernel:
    way, pitch = walk(graph, problem, config), problem.width

    def bind_pass(part: slice) -> Pass:
        width = part.stop - part.start
        bounds = task_bounds(way.plan, problem._replace(width=width))
        dots = stage(
            sddmm_kernel(problem.dtype, width, pitch, hints.level),
            bounds,
            **way.csr_fields,
            adds=part.start,
        )
        return lambda y, out, x: dots(out, x if width == pitch else x[:, part], y)

    over_slices = _in_passes(graph, problem, config, bind_pass)
    return lambda out, x, y: over_slices(y, out, x)


def _softmax(graph: PreparedGraph, problem: Problem, config: Config, hints: Hints) -> Kernel:
    way, width = walk(graph, problem, config), problem.width
    plan, kernel = way.plan, softmax_kernel(problem.dtype, width, False)
    normalise = stage(kernel, task_bounds(plan, problem), **way.fields)
    if not plan.slots:
        return normalise
    cut = Plan(
        plan.starts[: plan.slots], plan.ends[: plan.slots], np.arange(plan.slots, dtype=np.int32)
    )
    rescale = _rescale(plan, cut, problem._replace(heads=width))

    def run(out: Array, values: Array) -> None:
        statistics = np.empty((plan.slots, 2, width), out.dtype)
        normalise(out, values, statistics=statistics)
        rescale(out, statistics)

    return run


def _gat(graph: PreparedGraph, problem: Problem, config: Config, hints: Hints) -> Kernel:
    way, width, heads = walk(graph, problem, config), problem.width, problem.heads
    plan, bounds = way.plan, task_bounds(way.plan, problem)
    attend = stage(
        softmax_kernel(problem.dtype, heads, True),
        bounds,
        **way.fields,
        inner_kernel=aggregate_kernel(problem._replace(weighted=True), width, hints.level).address,
        scratch_bytes=int(np.add.reduceat(plan.lengths, bounds[:-1]).max())
        * heads
        * problem.item_bytes,
        streams=hints.streams,
    )
    merge = merge_tree(graph, plan.merge, problem, width)
    if not merge:
        return lambda out, h, dst, src, slope: attend(out, h, dst, src, slope=slope)
    slots = np.arange(plan.slots + 1, dtype=np.int32)
    rescale = _rescale(plan, Plan(slots[:-1], slots[1:], None), problem)

    def run(out: Array, h: Array, score_dst: Array, score_src: Array, slope: float) -> None:
        partials = np.empty((plan.slots, width), out.dtype)
        statistics = np.empty((plan.slots, 2, heads), out.dtype)
        attend(out, h, score_dst, score_src, NOTHING, partials, statistics, slope)
        rescale(partials, statistics)
        merge(out, partials)

    return run


def _in_passes(graph: PreparedGraph, problem: Problem, config: Config, bind_pass: Any) -> Pass:
    if passes(problem, config) > 1:
        return sliced(problem, config.features, graph.cols, bind_pass)
    whole: Pass = bind_pass(slice(0, problem.width))
    return whole


def merge_tree(
    graph: PreparedGraph, level: Plan | None, problem: Problem, pitch: int
) -> Stage | None:
    """Finish rows from their partial results, level by level up the tree."""
    if not level:
        return None
    merging = Problem("segment", problem.width, problem.dtype, problem.reduce)
    fields = {"row_offsets": graph.row_offsets} | plan_fields(level)
    reduce = stage(aggregate_kernel(merging, pitch, 0), task_bounds(level, merging), **fields)
    above = merge_tree(graph, level.merge, problem, pitch)
    if not above:
        return reduce

    def run(out: Array, below: Array) -> None:
        partials = np.empty((level.slots, problem.width), out.dtype)
        reduce(out, below, partials=partials)
        above(out, partials)

    return run


def slot_runs(plan: Plan) -> Plan:
    """One piece for each cut row, whose items are that row's partial results."""
    rows = plan.piece_rows[: plan.slots]
    runs = np.flatnonzero(np.diff(rows, prepend=-1, append=-1)).astype(np.int32)
    return Plan(runs[:-1], runs[1:], rows[runs[:-1]])


def _rescale(plan: Plan, spans: Plan, problem: Problem) -> Stage:
    """Scale each slot's span of an array from the slot's own softmax to its whole row's."""
    dtype, heads = problem.dtype, problem.heads
    share, scale = (
        stage(kernel, task_bounds(pieces, problem), **plan_fields(pieces))
        for kernel, pieces in [
            (shares_kernel(dtype, heads), slot_runs(plan)),
            (rescale_kernel(dtype, heads, problem.width // heads), spans),
        ]
    )

    def run(target: Array, statistics: Array) -> None:
        share(NOTHING, NOTHING, statistics=statistics)
        scale(target, NOTHING, statistics=statistics)

    return run
