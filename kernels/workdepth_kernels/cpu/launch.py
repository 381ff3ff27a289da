"""Compile kernels, and run them on threads.

A kernel is a serial C function of (call, first, last) over a range of pieces. One launcher,
compiled once, shares those ranges among Numba's threads. So a new variant compiles quickly, and
the same code serves where threads would not pay or are not safe.
"""

import hashlib
import os
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from .memory import LINE_BYTES, Emit, fetch_add, primitive
from .tiles import Builder, Value

# What a kernel is told. Arrays go by address, 0 for none. Each thread gets a copy of its own.
_FIELDS = (
    *("next_task", "last_task"),  # this thread's queue; others steal from it when theirs is empty
    *("kernel", "inner_kernel", "scratch", "scratch_bytes"),
    *("starts", "ends", "rows", "slots"),  # the plan, with starts and ends in storage order
    *("origins", "weights_at_origins"),  # where each piece starts in CSR order
    *("row_offsets", "columns", "entries", "entry_rows", "chunk", "width"),
    *("averages", "ahead", "streams"),
    *("out", "x", "y", "z", "weights", "partials", "statistics"),
)
CALL = np.dtype([*((field, np.int64) for field in _FIELDS), ("slope", np.float64)])
Call = Any  # one record of that type
Body = Callable[[Call, int, int], None]

_CALL_BYTES = CALL.itemsize
_RECORD = numba.from_dtype(CALL)

if not {"NUMBA_THREADING_LAYER", "NUMBA_THREADING_LAYER_PRIORITY"} & os.environ.keys():
    numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]  # by cost of a launch

# Held while the pool runs. Whoever cannot take it runs serially: a second Python thread, which
# would abort the workqueue layer, or a forked child, which GNU OpenMP would kill.
_pool = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _pool.acquire(blocking=False))


@cache
def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def _cached_as(function: Callable[..., Any], *variant: object) -> Callable[..., Any]:
    """Numba's disk cache goes by name and sees no change in a helper, so the name says both."""
    function.__qualname__ = "_".join(map(str, (function.__name__, *variant, _source_digest())))
    return function


def compile_kernel(body: Body, *variant: object) -> Any:
    """Compile `body`, or load it from disk. It may close over plain constants only."""
    signature = types.void(_RECORD, types.int64, types.int64)
    return numba.cfunc(signature, cache=True, error_model="numpy")(_cached_as(body, *variant))


@primitive
def invoke(typing: Any, kernel: Any, call: Any, first: Any, last: Any) -> tuple[Any, Emit]:
    """Call a compiled kernel by its address."""

    def emit(context: Any, builder: Builder, address: Value, *arguments: Value) -> None:
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.inttoptr(address, kind.as_pointer()), arguments)

    return types.void, emit


def _launcher(parallel: bool) -> Callable[..., None]:
    def run_tasks(
        template: Any,
        bounds: NDArray[np.int64],
        threads: int,
        out: int,
        x: int,
        y: int,
        z: int,
        weights: int,
        partials: int,
        statistics: int,
        slope: float,
    ) -> None:
        tasks, scratch_bytes = len(bounds) - 1, template[0].scratch_bytes
        calls = np.empty(threads, CALL)
        scratch = np.empty((threads, scratch_bytes + LINE_BYTES), np.uint8)
        for thread in range(threads):
            calls[thread] = template[0]
            call = calls[thread]
            call.out, call.x, call.y, call.z, call.slope = out, x, y, z, slope
            call.weights, call.partials, call.statistics = weights, partials, statistics
            call.next_task, call.last_task = (
                tasks * thread // threads,
                tasks * (thread + 1) // threads,
            )
        queues = np.int64(calls.ctypes.data)
        for thread in numba.prange(threads):
            start = np.int64(scratch[thread].ctypes.data)
            calls[thread].scratch = start + -start % LINE_BYTES
            # Own tasks first, so that a core meets the same rows, still cached, on each call.
            for step in range(threads):
                owner = (np.int64(thread) + step) % threads
                while True:
                    task = fetch_add(queues + owner * _CALL_BYTES, 1)
                    if task >= calls[owner].last_task:
                        break
                    invoke(calls[thread].kernel, calls[thread], bounds[task], bounds[task + 1])

    only_loops = dict.fromkeys(("comprehension", "reduction", "setitem", "numpy", "fusion"), False)
    signature = (_RECORD[::1], types.int64[::1], *[types.int64] * 8, types.float64)
    jit = numba.njit(signature, cache=True, nogil=True, parallel=parallel and only_loops)
    launcher: Callable[..., None] = jit(_cached_as(run_tasks, parallel)).get_overload(signature)
    return launcher


@cache
def _serial() -> Callable[..., None]:
    return _launcher(parallel=False)


@cache
def _parallel() -> Callable[..., None]:
    torch = sys.modules.get("torch")
    torch_threads = torch and torch.get_num_threads()
    launcher = _launcher(parallel=True)
    if torch:
        torch.set_num_threads(torch_threads)  # starting Numba's pool resets OpenMP's count
    return launcher


def launch(template: NDArray[np.void], bounds: NDArray[np.int64], *arguments: float) -> None:
    """Run the template's kernel on each range between `bounds`.

    `arguments` are the call's out, x, y, z, weights, partials, statistics and slope.
    """
    if len(bounds) > 2 and _pool.acquire(blocking=False):
        try:
            _parallel()(template, bounds, numba.get_num_threads(), *arguments)
        finally:
            _pool.release()
    else:
        _serial()(template, bounds, 1, *arguments)
