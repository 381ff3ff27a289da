"""Assemble each operation from stages."""

from typing import Any

import numpy as np

from ..cost.profile import Profile
from ..devices import Array, Kernel
from ..graph import PreparedGraph
from ..plan import Plan, edge_tiles, pack
from ..problem import Config, Problem
from .aggregate import IDENTITY, aggregate_kernel
from .atomic import atomic_kernel, scratch_bytes
from .memory import LINE_BYTES
from .sddmm import sddmm_kernel
from .softmax import rescale_kernel, shares_kernel, softmax_kernel
from .stages import Stage, address, plan_fields, stage, task_bounds

ELL_HEIGHT = 4


def bind(graph: PreparedGraph, problem: Problem, config: Config, profile: Profile) -> Kernel:
    builder = _Builder(graph, problem, config, profile)
    if config.schedule == "atomic":
        return builder.atomic()
    build = {"sddmm": builder.sddmm, "gat": builder.gat, "softmax": builder.softmax}
    return build.get(problem.op, builder.aggregate)()


class _Builder:
    """Each method returns a kernel that holds arrays and stages, but not the graph."""

    def __init__(self, graph: PreparedGraph, problem: Problem, config: Config, profile: Profile):
        self.graph, self.problem, self.config = graph, problem, config
        self.reduce = "sum" if problem.reduce == "mean" else problem.reduce
        self.row_bytes = problem.width * problem.item_bytes
        self.stride = ELL_HEIGHT if config.schedule == "ell" else 1
        self.is_large = graph.rows * self.row_bytes > profile.cache_bytes // 4
        self.common: dict[str, Any] = {
            "row_offsets": graph.row_offsets,
            "averages": problem.reduce == "mean",
            "columns": graph.column_indices,
            "entries": graph.nnz,
            "ahead": config.gathers,
        }

    def aggregate(self) -> Kernel:
        problem, plan = self.problem, self.graph.plan(self.config)
        fields, sources = self._storage(plan)
        kernel, bounds = self._aggregate_kernel(), task_bounds(plan.lengths, problem.width)
        stream = self.is_large and self.row_bytes % LINE_BYTES == 0
        is_ell = self.stride > 1
        stages = {
            (given, aligned): stage(
                kernel, bounds, **fields, weights_at_origins=given and not is_ell, streams=aligned
            )
            for given in (False, True)
            for aligned in {False, stream}
        }
        own_weights = self._own_weights(sources)
        own_address, merge = address(own_weights), self._merge(plan.merge)
        partial_shape = plan.slots, problem.width

        def run(out: Array, x: Array, values: Array = None, kept: object = own_weights) -> None:
            target, weights, partials = address(out), own_address, None
            if values is not None:
                values = values[sources] if is_ell else values
                weights = address(values)
            if merge:
                partials = np.empty(partial_shape, out.dtype)
            first = stages[values is not None, stream and target % LINE_BYTES == 0]
            first(target, address(x), 0, 0, weights, address(partials), 0, 0.0)
            if merge:
                merge(out, partials)

        return run

    def atomic(self) -> Kernel:
        graph, problem, chunk = self.graph, self.problem, min(self.config.chunk, self.graph.nnz)
        tiles = graph.remember(("tiles", chunk), lambda: edge_tiles(graph.row_offsets, chunk))
        scatter = stage(
            atomic_kernel(problem.dtype, self.reduce),
            task_bounds(np.full(tiles.slots, chunk, np.int32), problem.width),
            **self.common,
            inner_kernel=self._aggregate_kernel().address,
            entry_rows=tiles.entry_rows,
            chunk=chunk,
            width=problem.width,
            scratch_bytes=scratch_bytes(chunk, self.row_bytes),
        )
        own_weights, merge = self._own_weights(None), self._merge(tiles.merge)
        identity = IDENTITY[self.reduce]

        def run(out: Array, x: Array, values: Array = None) -> None:
            partials = np.full((tiles.slots, problem.width), identity, out.dtype)
            weights = address(own_weights if values is None else values)
            scatter(address(out), address(x), 0, 0, weights, address(partials), 0, 0.0)
            if merge:
                merge(out, partials)

        return run

    def sddmm(self) -> Kernel:
        problem, plan = self.problem, self.graph.plan(self.config)
        kernel = sddmm_kernel(problem.dtype, problem.width)
        dots = stage(kernel, task_bounds(plan.lengths, problem.width), **self._storage(plan)[0])
        return lambda out, x, y: dots(address(out), address(x), address(y), 0, 0, 0, 0, 0.0)

    def softmax(self) -> Kernel:
        problem, plan = self.problem, self.graph.plan(self.config)
        kernel = softmax_kernel(problem.dtype, problem.width, False)
        bounds = task_bounds(plan.lengths, 3 * problem.width + 20)
        normalise = stage(kernel, bounds, **self._storage(plan)[0])
        cut = Plan(plan.starts[: plan.slots], plan.ends[: plan.slots], None)
        rescale = self._rescale(plan, cut, problem.width)
        statistics_shape = plan.slots, 2, problem.width

        def run(out: Array, values: Array) -> None:
            statistics = np.empty(statistics_shape, out.dtype) if rescale else None
            normalise(address(out), address(values), 0, 0, 0, 0, address(statistics), 0.0)
            if rescale:
                rescale(out, statistics)

        return run

    def gat(self) -> Kernel:
        problem, plan = self.problem, self.graph.plan(self.config)
        bounds = task_bounds(plan.lengths, problem.width + 3 * problem.heads + 20)
        most_entries = int(np.add.reduceat(plan.lengths, bounds[:-1]).max())
        stream = self.is_large and self.row_bytes % LINE_BYTES == 0
        stages = {
            aligned: stage(
                softmax_kernel(problem.dtype, problem.heads, True),
                bounds,
                **self._storage(plan)[0],
                inner_kernel=self._aggregate_kernel().address,
                scratch_bytes=most_entries * problem.heads * problem.item_bytes,
                streams=aligned,
            )
            for aligned in {False, stream}
        }
        slots = np.arange(plan.slots + 1, dtype=np.int32)
        rescale = self._rescale(plan, Plan(slots[:-1], slots[1:], None), problem.heads)
        merge = self._merge(plan.merge)

        def run(out: Array, h: Array, score_dst: Array, score_src: Array, slope: float) -> None:
            partials = statistics = None
            if merge:
                partials = np.empty((plan.slots, problem.width), out.dtype)
                statistics = np.empty((plan.slots, 2, problem.heads), out.dtype)
            target, scores = address(out), (address(score_dst), address(score_src))
            attend = stages[stream and target % LINE_BYTES == 0]
            attend(target, address(h), *scores, 0, address(partials), address(statistics), slope)
            if merge and rescale:
                rescale(partials, statistics)
                merge(out, partials)

        return run

    def _aggregate_kernel(self) -> Any:
        problem = self.problem
        weighted = problem.weighted or problem.op == "gat"
        shape = problem.dtype, problem.width, problem.heads
        return aggregate_kernel(*shape, self.reduce, problem.gathers, weighted, self.stride)

    def _storage(self, plan: Plan) -> tuple[dict[str, Any], Array]:
        """The plan's fields, and the CSR entry at each stored position if they were packed.

        Columns are stored in visiting order, so that prefetching can run on into the next piece.
        """
        fields, columns, stride = (
            self.common | plan_fields(plan),
            self.graph.column_indices,
            self.stride,
        )
        if columns is None or not self.problem.gathers or (plan.rows is None and stride == 1):
            return fields, None

        def packed() -> tuple[dict[str, Any], Array]:
            packing = pack(plan, stride)
            ends = packing.starts + np.maximum(0, (plan.lengths - 1) * stride + 1)
            stored = {"columns": columns[packing.sources], "entries": len(packing.sources)}
            return stored | {"starts": packing.starts, "ends": ends}, packing.sources

        changes, sources = self.graph.remember(("packed", plan, stride), packed)
        return fields | changes, sources

    def _own_weights(self, sources: Array) -> Array:
        graph, dtype = self.graph, self.problem.dtype
        if not self.problem.weighted:
            return None
        if graph.values is None:  # the problem is weighted by the values of each call
            return None
        if sources is None:
            return graph.weights(dtype)
        key = "packed weights", id(sources), dtype
        return graph.remember(key, lambda: graph.weights(dtype)[sources])

    def _merge(self, level: Plan | None) -> Kernel | None:
        """Finish rows from their partial results, level by level up the tree."""
        if level is None or not len(level):
            return None
        width = self.problem.width
        kernel = aggregate_kernel(self.problem.dtype, width, 1, self.reduce, False, False, 1)
        fields = self.common | plan_fields(level) | {"ahead": 0}
        reduce = stage(kernel, task_bounds(level.lengths, width), **fields)
        above, slots = self._merge(level.merge), level.slots

        def run(out: Array, below: Array) -> None:
            partials = np.empty((slots, width), out.dtype) if above else None
            reduce(address(out), address(below), 0, 0, 0, address(partials), 0, 0.0)
            if above:
                above(out, partials)

        return run

    def _rescale(self, plan: Plan, spans: Plan, heads: int) -> Kernel | None:
        """Scale each slot's span of an array from the slot's own softmax to its whole row's."""
        if plan.rows is None or not plan.slots:
            return None
        dtype, width = self.problem.dtype, self.problem.width
        runs = np.flatnonzero(np.diff(plan.rows[: plan.slots], prepend=-1, append=-1)).astype(
            np.int32
        )
        cut = Plan(runs[:-1], runs[1:], None)
        stages: list[Stage] = [
            stage(kernel, task_bounds(pieces.lengths, width), **plan_fields(pieces))
            for kernel, pieces in [
                (shares_kernel(dtype, heads), cut),
                (rescale_kernel(dtype, heads, width // heads), spans),
            ]
        ]

        def run(target: Array, statistics: Array) -> None:
            for each in stages:
                each(address(target), 0, 0, 0, 0, 0, address(statistics), 0.0)

        return run
