"""The whole network as one CPU kernel, over blocks of 16 hits or segments.

Its pieces are numbered through four passes: hits, segments, hits, segments. A small graph runs
them all in one call. A large one shares each pass among the threads, which then wait for the rest.

Work: O(hits + segments); see `costs.py`. Depth: the most segments that meet one hit.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workdepth_kernels.cpu.launch import Call, compile_kernel, stage
from workdepth_kernels.cpu.memory import LINE_BYTES, constant_tile, pointer

from .blocks import BLOCK, ROWS, gather, project, repeated, row_sums, runs, sigmoid, tanh
from .costs import threads_pay
from .network import COORDINATES, FEATURES, HIDDEN
from .wiring import Map, Wiring, require_coordinates

_INPUT, _AS_SOURCE, _AS_TARGET, _TO_TARGETS, _TO_SOURCES, _TO_ITSELF, _NODE_OUT, _EDGE_OUT = map(
    int, Map
)
_TABLES = 6  # of HIDDEN values for each hit, in a call's scratch memory
_TASKS = 32  # in a pass that threads share


def bind(wiring: Wiring, maps: NDArray[np.float32]) -> Callable[[Any], Any]:
    hits, count = wiring.hits, len(wiring.sources)
    hit_blocks, segment_blocks = -(-hits // ROWS), -(-count // ROWS)
    ends = np.cumsum([0, hit_blocks, segment_blocks, hit_blocks, segment_blocks])
    shared = [np.linspace(*span, _TASKS + 1).astype(np.int64) for span in pairwise(ends)]
    spare = 0, -count % ROWS  # segments from hit 0 to itself, whose scores nothing reads
    fields = {
        "columns": np.pad(wiring.sources, spare),
        "entry_rows": np.pad(wiring.targets, spare),
        "row_offsets": np.pad(wiring.offsets, (0, -hits % ROWS), "edge"),
        "origins": wiring.segments,
        # Messages to sources lie in the table after those to targets.
        "starts": wiring.messages // 2 + wiring.messages % 2 * (hit_blocks * ROWS),
        "width": hits,
        "entries": count,
    }
    passes = shared if threads_pay(hits, count) else [ends[[0, -1]]]
    stages = [stage(_kernel(), bounds, **fields) for bounds in passes]
    scratch_size = _TABLES * hit_blocks * BLOCK + LINE_BYTES

    def classify(coordinates: Any) -> Any:
        require_coordinates(coordinates, np.ndarray, hits)
        x = np.ascontiguousarray(coordinates)
        scores = np.empty(segment_blocks * ROWS, np.float32)
        scratch = np.empty(scratch_size, np.float32)  # a call's own, so that calls may overlap
        for run in stages:
            run(scores, x, maps, scratch)
        return scores[:count]

    return classify


@cache
def _kernel() -> Any:
    def network(call: Call, first: int, last: int) -> None:
        hits = call.width
        hit_blocks, segment_blocks = -(-hits // ROWS), -(-call.entries // ROWS)
        sources, targets = pointer(call.columns, "int32"), pointer(call.entry_rows, "int32")
        offsets = pointer(call.row_offsets, "uint32")
        segments, senders = pointer(call.origins, "uint32"), pointer(call.starts, "uint32")
        given, maps = pointer(call.x, "float32"), runs(call.y, HIDDEN)
        w, scores = pointer(call.out, "float32"), runs(call.out, ROWS)

        base, size = call.z + -call.z % LINE_BYTES, 4 * BLOCK * hit_blocks
        padded, x = pointer(base, "float32"), runs(base, BLOCK)
        as_source, source_rows = runs(base + size, BLOCK), runs(base + size, HIDDEN)
        as_target, target_rows = runs(base + 2 * size, BLOCK), runs(base + 2 * size, HIDDEN)
        sums, sum_rows = runs(base + 3 * size, BLOCK), runs(base + 3 * size, HIDDEN)
        messages, message_rows = runs(base + 4 * size, BLOCK), runs(base + 4 * size, HIDDEN)

        edge_out = repeated(maps[_EDGE_OUT * (FEATURES + 1), 0])
        edge_bias = pointer(call.y, "float32")[(_EDGE_OUT * (FEATURES + 1) + FEATURES) * HIDDEN]
        nothing = constant_tile(x, 0.0)

        def begin_hits(block: int) -> Any:
            x[block, 0] = nothing
            for hit in range(block * ROWS, min(hits, (block + 1) * ROWS)):
                for k in range(COORDINATES):
                    padded[hit * HIDDEN + k] = given[hit * COORDINATES + k]
            h = tanh(project(maps, _INPUT, nothing, x[block, 0]))
            messages[block, 0] = project(maps, _TO_TARGETS, h, x[block, 0])
            messages[hit_blocks + block, 0] = project(maps, _TO_SOURCES, h, x[block, 0])
            sums[block, 0] = project(maps, _TO_ITSELF, h, x[block, 0])
            return h

        def update_hits(block: int) -> Any:
            for hit in range(block * ROWS, (block + 1) * ROWS):
                # Two sums, so that neither waits for the other's last addition.
                even, odd = sum_rows[hit, 0], constant_tile(sum_rows, 0.0)
                start, end = np.int64(offsets[hit]), np.int64(offsets[hit + 1])
                for at in range(start, end - 1, 2):
                    even = even + message_rows[senders[at], 0] * w[segments[at]]
                    odd = odd + message_rows[senders[at + 1], 0] * w[segments[at + 1]]
                if (end - start) % 2:
                    even = even + message_rows[senders[end - 1], 0] * w[segments[end - 1]]
                sum_rows[hit, 0] = even + odd
            return tanh(project(maps, _NODE_OUT, tanh(sums[block, 0]), x[block, 0]))

        for origin in (0, hit_blocks + segment_blocks):
            for block in range(max(0, first - origin), min(hit_blocks, last - origin)):
                h = update_hits(block) if origin else begin_hits(block)
                as_source[block, 0] = project(maps, _AS_SOURCE, h, x[block, 0])
                as_target[block, 0] = project(maps, _AS_TARGET, h, x[block, 0])
            before = origin + hit_blocks
            blocks = range(max(0, first - before), min(segment_blocks, last - before))
            for block in blocks:
                ends = gather(source_rows, sources, block) + gather(target_rows, targets, block)
                scores[block, 0] = row_sums(tanh(ends) * edge_out)
            for block in blocks:  # apart, so that the processor overlaps more of each loop
                scores[block, 0] = sigmoid(scores[block, 0] + edge_bias)

    return compile_kernel(network)
