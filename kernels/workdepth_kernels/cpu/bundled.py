"""SpMM's sum or mean over bundles: a gathered tile is added to every member that names it.

Each subset of the members has a loop of its own, so that no weight is padded with a zero, which
would turn an infinity into NaN, and no entry is tested.

Work: 2 * entries * width, with one gather for each column of a bundle. Depth: the longest piece.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import njit, types

from ..bundles import SUBSETS
from ..cost.bundling import sweeps
from ..plan import BUNDLE_SIZE as SIZE
from ..problem import Problem
from .host import host_vectors
from .launch import Call, compile_kernel
from .memory import (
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
from .tiles import Builder, Value
from .tiling import tiling

_UNIT, _STORED, _GIVEN = range(3)  # the weights: none, in the bundles' order, or in CSR order


@njit(forceinline=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _add_run(subset: int, state: Any, fixed: Any) -> Any:
    a, b, c, d, entry = state
    (x, part, runs, first_run, columns, ahead, prefetches), (weighing, weights, sources) = fixed

    def added(total: Any, tile: Any, entry: int) -> Any:
        if weighing == _UNIT:
            return total + tile, entry
        return total + tile * weights[sources[entry] if weighing == _GIVEN else entry], entry + 1

    for at in range(runs[first_run + subset - 1], runs[first_run + subset]):
        if prefetches:
            prefetch(x, columns[at + ahead], part, 1)
        tile = x[columns[at], part]
        if subset & 1:
            a, entry = added(a, tile, entry)
        if subset & 2:
            b, entry = added(b, tile, entry)
        if subset & 4:
            c, entry = added(c, tile, entry)
        if subset & 8:
            d, entry = added(d, tile, entry)
    return a, b, c, d, entry


@primitive
def _add_runs(typing: Any, state: Any, fixed: Any) -> tuple[Any, Emit]:
    """`_add_run` for each subset in turn. Written out, each copy is compiled for its constant."""
    function = types.Dispatcher(_add_run)
    signature = typing.resolve_function_type(function, (types.int64, state, fixed), {})

    def emit(context: Any, builder: Builder, sums: Value, others: Value) -> Value:
        add = context.get_function(function, signature)
        for subset in range(1, SUBSETS + 1):
            sums = add(builder, (context.get_constant(types.int64, subset), sums, others))
        return sums

    return state, emit


@cache
def bundled_kernel(problem: Problem, pitch: int, prefetches: bool, as_stored: bool) -> Any:
    """`pitch` is the output's full width. Weights lie as the bundles do, or else in CSR order."""
    width, dtype, averages = problem.width, problem.dtype, problem.reduce == "mean"
    # Four tiles get all the registers if that saves a sweep, and otherwise the usual half.
    held = 2 if sweeps(problem, host_vectors()[0]) == 1 else SIZE
    shape = tiling(dtype, width, 1, held)
    parts, can_stream = shape.parts, is_streamable(shape, pitch)
    weighing = _UNIT if not problem.weighted else _STORED if as_stored else _GIVEN

    def bundled(call: Call, first_bundle: int, last_bundle: int) -> None:
        members, rows = pointer(call.members, "int32"), pointer(call.rows, "int32")
        runs, columns = pointer(call.runs, "int32"), pointer(call.columns, "int32")
        origins, sources = pointer(call.origins, "int32"), pointer(call.sources, "int32")
        row_offsets, weights = pointer(call.row_offsets, "int32"), pointer(call.weights, dtype)
        x = tiled(dense(call.x, dtype, width, width), 1, held)
        out = tiled(dense(call.out, dtype, width, pitch), 1, held)
        partials = tiled(dense(call.partials, dtype, width, width), 1, held)
        zero, slots, streams, ahead = constant_tile(x, 0.0), call.slots, call.streams, call.ahead

        def finish(piece: int, part: int, total: Any) -> None:
            if piece >= slots:
                row = rows[piece]
                if averages:
                    total = total / max(1, row_offsets[row + 1] - row_offsets[row])
                write(out, row, part, total, can_stream and streams)
            elif piece >= 0:
                partials[piece, part] = total

        for bundle in range(first_bundle, last_bundle):
            for part in range(parts):
                sums = zero, zero, zero, zero, np.int64(origins[bundle])
                gathering = x, part, runs, bundle * SUBSETS, columns, ahead, prefetches
                a, b, c, d, _ = _add_runs(sums, (gathering, (weighing, weights, sources)))
                finish(members[SIZE * bundle], part, a)
                finish(members[SIZE * bundle + 1], part, b)
                finish(members[SIZE * bundle + 2], part, c)
                finish(members[SIZE * bundle + 3], part, d)

    return compile_kernel(bundled, width, dtype, averages, pitch, prefetches, weighing)
