"""The CPU's constants, from loops that do one thing each. None of them is a sparse kernel."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
from scipy import sparse

import workdepth_kernels as kernels
from workdepth_kernels.cost.profile import GATHER_BYTES, Profile
from workdepth_kernels.cpu.device import aligned_empty
from workdepth_kernels.cpu.host import reported_profile
from workdepth_kernels.cpu.launch import Call, compile_kernel, stage
from workdepth_kernels.cpu.memory import constant_tile, dense, pointer, prefetch, stream

_LINE = 16  # float32 values
_BYTES_PER_TIMING = 8 << 20
_AHEAD_BYTES = 4096
_ROUNDS, _BURST_S = 7, 0.01

Run = Callable[[], object]


def calibrate() -> Profile:
    machine = reported_profile()
    threads, largest = machine.processors, min(16 * machine.cache_bytes, machine.memory_bytes // 8)
    footprints = [size for size in (1 << power for power in range(15, 40)) if size <= largest]
    table = aligned_empty((footprints[-1] // 4,), np.dtype(np.float32))
    table.fill(1)
    sink = np.zeros((threads, 1024), np.float32)

    def on_threads(kernel: Any, count: int = threads, **fields: Any) -> Run:
        run = stage(kernel, np.arange(count + 1), **fields)
        return partial(run, sink, table, slope=1.0)

    def streaming(kernel: Any, size: int, **fields: Any) -> Run:
        return on_threads(kernel, entries=size // threads // 256, chunk=_repeats(size), **fields)

    def gathering(row_bytes: int, size: int) -> Run:
        kernel = _gatherer(row_bytes // 4, 1 if size < machine.cache_bytes else 2)
        # Rows come in one random cycle, so that each is `size` bytes from its last use.
        cycle = np.random.default_rng(0).permutation(size // row_bytes).astype(np.int32)
        columns = np.r_[cycle, np.zeros(_AHEAD_BYTES // 64, np.int32)]
        return on_threads(
            kernel, columns=columns, entries=len(cycle) // threads, chunk=_repeats(size)
        )

    reader, writer, idle, steps = _reader(), _writer(), _multiplier(1), 200_000
    chains = (12 if machine.vector_bytes == 64 else 8) * machine.vector_bytes // 4
    one, x = kernels.prepare(sparse.eye_array(1, format="csr")), np.ones((2, 16), np.float32)
    singles: list[Run] = [
        on_threads(_multiplier(chains), entries=steps),
        on_threads(idle, 1, entries=steps),
        partial(kernels.spmm, one, x[:1], out=x[1:]),
        on_threads(idle),
        on_threads(idle, 1),
    ]
    curves = [
        partial(streaming, reader),
        *(partial(streaming, writer, streams=past) for past in (0, 1)),
        *(partial(gathering, row_bytes) for row_bytes in GATHER_BYTES),
    ]
    runs = [*singles, *(curve(size) for curve in curves for size in footprints)]
    # In rounds, so that a slow moment of the machine spoils few samples of any one constant.
    times = np.median([[_seconds(run) for run in runs] for _ in range(_ROUNDS)], axis=0)
    arithmetic_s, chain_s, call_s, all_idle_s, one_idle_s = times[: len(singles)].tolist()
    moved = [size * _repeats(size) for size in footprints]
    read, cached, streamed, *gather = (
        moved / times[len(singles) :].reshape(len(curves), -1)
    ).tolist()
    return replace(
        machine,
        source="measured",
        bandwidth=read[-1],
        flops=2 * chains * steps * threads / arithmetic_s,
        step_s=chain_s / steps,
        call_s=call_s,
        launch_s=max(0, all_idle_s - one_idle_s),
        footprints=tuple(footprints),
        read=tuple(read),
        write=tuple(map(max, cached, streamed)),
        gather=tuple(map(tuple, gather)),
    )


def _repeats(size: int) -> int:
    return max(1, _BYTES_PER_TIMING // size)


def _seconds(run: Run) -> float:
    """The median of a short burst, whose first calls fill the caches."""
    times: list[float] = []
    while sum(times) < _BURST_S:
        start = perf_counter()
        run()
        times.append(perf_counter() - start)
    return median(times[len(times) // 2 :])


def _multiplier(chains: int) -> Any:
    """Independent chains of multiply-adds: many give the arithmetic rate, one the latency."""

    def multiply(call: Call, thread: int, _: int) -> None:
        x, sink = (
            dense(call.x, "float32", chains, chains),
            dense(call.out + 4096 * thread, "float32", chains, chains),
        )
        total, factor = x[0, 0], np.float32(call.slope / 2)
        for _ in range(call.entries):
            total = total * factor + factor
        sink[0, 0] = total

    return compile_kernel(multiply, chains)


def _reader() -> Any:
    def read(call: Call, thread: int, _: int) -> None:
        x, sink = (
            dense(call.x, "float32", 64, 64),
            dense(call.out + 4096 * thread, "float32", 64, 64),
        )
        total, rows = constant_tile(x, 0.0), call.entries
        for _ in range(call.chunk):
            for row in range(thread * rows, (thread + 1) * rows):
                prefetch(x, row + _AHEAD_BYTES // 256, 0, 1)
                total = total + x[row, 0]
        sink[0, 0] = total

    return compile_kernel(read)


def _writer() -> Any:
    def write(call: Call, thread: int, _: int) -> None:
        x = dense(call.x, "float32", 64, 64)
        ones, rows, streams = constant_tile(x, 1.0), call.entries, call.streams
        for _ in range(call.chunk):
            for row in range(thread * rows, (thread + 1) * rows):
                if streams:
                    stream(x, row, 0, ones)
                else:
                    x[row, 0] = ones

    return compile_kernel(write)


@cache
def _gatherer(width: int, level: int) -> Any:
    pieces, ahead = width // _LINE, min(32, level * _AHEAD_BYTES // (4 * width) * 2)

    def gather(call: Call, thread: int, _: int) -> None:
        x, sink = (
            dense(call.x, "float32", _LINE, _LINE),
            dense(call.out + 4096 * thread, "float32", _LINE, _LINE),
        )
        order, rows = pointer(call.columns, "int32"), call.entries
        for _ in range(call.chunk):
            for visit in range(thread * rows, (thread + 1) * rows):
                row, later = order[visit] * pieces, order[visit + ahead] * pieces
                total = x[row, 0]
                prefetch(x, later, 0, level)
                for line in range(1, pieces):
                    prefetch(x, later + line, 0, level)
                    total = total + x[row + line, 0]
                sink[0, 0] = total

    return compile_kernel(gather, width, level)
