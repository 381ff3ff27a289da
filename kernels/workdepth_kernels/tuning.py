"""`schedule="tune"`: time the model's best few configurations, and remember the winner on disk."""

import json
import zlib
from contextlib import suppress
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from statistics import median
from threading import Lock
from time import perf_counter

from .cache import cache_folder, write_json
from .cost.choice import ranked
from .cost.structure import structure_of
from .devices import Array, Device, Kernel
from .graph import PreparedGraph
from .problem import Config, Problem

_FINALISTS = 5
_ROUNDS = 5
_ROUND_S = 2e-3


def tuning_kernel(graph: PreparedGraph, problem: Problem, device: Device) -> Kernel:
    """A kernel whose first call is a race between the finalists, on that call's operands."""
    path = _record(graph, problem, device)
    with suppress(OSError, ValueError, TypeError):  # no record, or not one of this version
        return device.bind(graph, problem, Config(**json.loads(path.read_text())))
    finalists = ranked(problem, structure_of(graph), device.profile())[:_FINALISTS]
    kernels = [device.bind(graph, problem, config) for config in finalists]
    one_race = Lock()

    def seconds(kernel: Kernel, arrays: tuple[Array, ...], calls: int) -> float:
        device.synchronize()
        start = perf_counter()
        for _ in range(calls):
            kernel(*arrays)
        device.synchronize()
        return (perf_counter() - start) / calls

    def race(arrays: tuple[Array, ...]) -> None:
        calls = 1 + int(_ROUND_S / min(seconds(kernel, arrays, 1) for kernel in kernels))
        rounds = [[seconds(kernel, arrays, calls) for kernel in kernels] for _ in range(_ROUNDS)]
        times = [median(each) for each in zip(*rounds, strict=True)]
        winner = times.index(min(times))
        kernels[:] = [kernels[winner]]
        write_json(path, asdict(finalists[winner]))

    def run(*arrays: Array) -> None:
        with one_race:
            if len(kernels) > 1:
                race(arrays)
        kernels[0](*arrays)

    return run


def _record(graph: PreparedGraph, problem: Problem, device: Device) -> Path:
    arrays = [graph.row_offsets] + ([] if graph.column_indices is None else [graph.column_indices])
    profile, checksums = device.profile(), [zlib.crc32(array.data) for array in arrays]
    key = repr((graph, checksums, problem, profile.name, profile.processors))
    return cache_folder("tuned") / f"{sha256(key.encode()).hexdigest()[:24]}.json"
