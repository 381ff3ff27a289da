"""Reduce a formula's messages over each piece of a plan, on the CPU.

The traversal is SpMM's. The formula is written out on the vectors of a tile, so no message reaches
memory, and what depends on the destination alone is computed once for a piece.

Work: (steps + 1) * entries * width. Depth: the longest piece.
"""

from ast import literal_eval
from dataclasses import replace
from functools import cache
from hashlib import sha256
from typing import Any

import numpy as np
from numba.core import cgutils

from ..cost.cpu_tiles import cache_hints, plain
from ..cpu.aggregate import combine
from ..cpu.binding import merge_tree
from ..cpu.launch import NOTHING, Call, compile_kernel, stage
from ..cpu.memory import (
    Dense,
    Emit,
    constant_tile,
    dense,
    is_streamable,
    pointer,
    prefetch,
    primitive,
    tiled,
    write,
)
from ..cpu.tiles import Builder, Value, splat
from ..cpu.tiling import tiling
from ..cpu.walk import task_bounds, walk
from ..devices import Array, Device, Kernel
from ..graph import PreparedGraph
from ..problem import IDENTITY, Config, Problem
from . import lanes
from .formula import Formula


def bind(
    graph: PreparedGraph, problem: Problem, config: Config, device: Device, formula: Formula
) -> Kernel:
    profile, width = device.profile(), problem.width
    gathered = problem._replace(width=width * max(1, len(formula.reads("src"))))
    if config.features:  # rows are taken whole, so they lie further off than the slices would
        whole = plain(config.schedule, gathered, graph.cols, graph.nnz, profile)
        config = replace(config, features=0, gathers=whole.gathers)
    way, level = walk(graph, problem, config), cache_hints(gathered, config, graph, profile).level
    streams = cache_hints(problem, config, graph, profile).streams
    kernel, slots = message_kernel(formula, problem, level), way.plan.slots
    bounds = task_bounds(
        way.plan, gathered._replace(width=gathered.width + width * len(formula.steps) // 2)
    )
    on_stored, on_given = (
        stage(kernel, bounds, **each, streams=streams) for each in (way.fields, way.csr_fields)
    )
    merge, own_weights = merge_tree(graph, way.plan.merge, problem, width), way.weights

    def run(out: Array, arrays: list[Array], numbers: list[float], values: Array) -> None:
        addresses = np.array([array.ctypes.data for array in arrays], np.int64)
        partials = np.empty((slots, width), out.dtype) if merge else NOTHING
        reduce, weights = (on_stored, own_weights) if values is None else (on_given, values)
        reduce(out, addresses, np.array(numbers, out.dtype), NOTHING, weights, partials)
        if merge:
            merge(out, partials)

    return run


@primitive
def evaluate(typing: Any, text: Any, like: Dense, addresses: Any, numbers: Any, weight: Any,
             row: Any, column: Any, part: Any) -> tuple[Any, Emit]:  # fmt: skip
    """One entry's tile of messages. `addresses` are those of the dst arrays, then the src ones."""
    formula, tile = Formula(*literal_eval(text.literal_value)), like.tile

    def emit(context: Any, builder: Builder, _: Value, base: Value, *arguments: Value) -> Value:
        table, constants, scale, i, j, at = arguments

        def item(items: Value, place: int) -> Value:
            return builder.load(builder.gep(items, [i.type(place)]))

        scalars = {"weight": context.cast(builder, scale, weight, tile.item)}
        scalars |= {name: item(constants, k) for k, name in enumerate(formula.reads("number"))}
        uniform = {name: splat(builder, tile.vector, each) for name, each in scalars.items()}
        places = {}
        for k, name in enumerate(formula.reads("dst") + formula.reads("src")):
            array = builder.inttoptr(item(table, k), base.type)
            places[name] = like.pointers(builder, array, i if name.startswith("dst") else j, at)

        def message(vector: int) -> Value:
            known = uniform | {
                name: builder.load(each[vector], align=1) for name, each in places.items()
            }
            for k, (operation, *names) in enumerate(formula.steps):
                known[f"value{k}"] = lanes.emit(
                    builder, operation, *(known[name] for name in names)
                )
            return known[formula.result]

        return cgutils.pack_array(builder, [message(k) for k in range(len(like.tiling.vectors))])

    return tile, emit


@cache
def message_kernel(formula: Formula, problem: Problem, level: int) -> Any:
    """`level` is the cache to prefetch into."""
    width, dtype, reduce, weighted = problem.width, problem.dtype, problem.reduce, problem.weighted
    text, identity, averages = repr(tuple(formula)), IDENTITY[reduce], reduce == "mean"
    dsts, srcs = len(formula.reads("dst")), len(formula.reads("src"))
    held = 1 if len(formula.steps) <= 1 else 2 if len(formula.steps) <= 4 else 4
    shape = tiling(dtype, width, 1, held)
    parts, can_stream = shape.parts, is_streamable(shape, width)

    def messages(call: Call, first_piece: int, last_piece: int) -> None:
        starts, ends = pointer(call.starts, "int32"), pointer(call.ends, "int32")
        rows, origins = pointer(call.rows, "int32"), pointer(call.origins, "int32")
        offsets, columns = pointer(call.row_offsets, "int32"), pointer(call.columns, "int32")
        addresses, numbers = pointer(call.x, "int64"), pointer(call.y, dtype)
        weights = pointer(call.weights, dtype)
        out = tiled(dense(call.out, dtype, width, width), 1, held)
        partials = tiled(dense(call.partials, dtype, width, width), 1, held)
        ahead = call.ahead if ends[last_piece - 1] + call.ahead <= call.entries else 0

        for piece in range(first_piece, last_piece):
            start, end, row = starts[piece], ends[piece], rows[piece]
            shift = origins[piece] - start
            for part in range(parts):
                total = constant_tile(out, identity if start < end else 0.0)
                for entry in range(start, end):
                    for k in range(dsts, dsts + srcs):
                        src = tiled(dense(addresses[k], dtype, width, width), 1, held)
                        prefetch(src, columns[entry + ahead], part, level)
                    weight = weights[entry + shift] if weighted else np.float32(1)
                    tile = evaluate(
                        text, out, addresses, numbers, weight, row, columns[entry], part
                    )
                    total = combine(reduce, total, tile)
                if piece < call.slots:
                    partials[piece, part] = total
                    continue
                if averages:
                    total = total / max(1, offsets[row + 1] - offsets[row])
                write(out, row, part, total, can_stream and call.streams)

    digest = sha256(text.encode()).hexdigest()[:24]
    return compile_kernel(messages, digest, *problem[1:], level)
