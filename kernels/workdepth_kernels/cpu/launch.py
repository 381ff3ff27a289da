"""Compile kernels, and run them on threads.

A kernel is a serial C function of (call, first, last) over a range of pieces. One launcher,
compiled once, shares those ranges among Numba's threads. So a new variant compiles quickly, and
the same code serves where threads would not pay or are not safe.
"""

from __future__ import annotations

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

from .device import address_of
from .memory import LINE_BYTES, Emit, data_of, fetch_add, primitive
from .tiles import Builder, Value

# What a kernel is told. Arrays go by address. Each thread gets a copy of its own.
_FIELDS = (
    *("next_task", "last_task"),  # this thread's queue; others steal from it when theirs is empty
    *("kernel", "inner_kernel", "scratch", "scratch_bytes"),
    *("starts", "ends", "rows", "slots"),  # the plan, in storage order
    "origins",  # where each piece starts among the weights, or among SDDMM's results
    *("members", "runs", "sources"),  # of bundles
    *("row_offsets", "columns", "entries", "entry_rows", "chunk", "width"),
    *("adds", "ahead", "streams"),
    *("out", "x", "y", "z", "weights", "partials", "statistics"),
)
CALL = np.dtype([*((field, np.int64) for field in _FIELDS), ("slope", np.float64)])
Call = Any  # one record of that type
Stage = Callable[..., None]
NOTHING = np.empty(0)  # stands for an array that a kernel does not use

_CALL_BYTES = CALL.itemsize
_PLACES = {name: place for place, name in enumerate(_FIELDS)}
_RECORD = numba.from_dtype(CALL)
# Numba's own count. Asking from Python takes 0.7 us, and its compiled wrapper cannot be cached.
_pool_threads = types.ExternalFunction("get_num_threads", types.intp())

if not {"NUMBA_THREADING_LAYER", "NUMBA_THREADING_LAYER_PRIORITY"} & os.environ.keys():
    numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]  # by cost of a launch

# Held while the pool runs. Whoever cannot take it runs serially: a second Python thread, which
# would abort the workqueue layer, or a forked child, which GNU OpenMP would kill.
_pool = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _pool.acquire(blocking=False))


@cache
def _source_digest(folder: Path) -> str:
    sources = sorted({*Path(__file__).parent.glob("*.py"), *folder.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def _cached_as(function: Callable[..., Any], *variant: object) -> Callable[..., Any]:
    """Numba's disk cache goes by name and sees no change in a helper, so the name says both."""
    helpers = _source_digest(Path(function.__code__.co_filename).parent)
    function.__qualname__ = "_".join(map(str, (function.__name__, *variant, helpers)))
    return function


def compile_kernel(body: Callable[[Call, int, int], None], *variant: object) -> Any:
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


@cache
def _launcher(parallel: bool) -> Any:
    def run_tasks(template: Any, bounds: Any, arrays: Any, slope: float) -> None:
        threads = _pool_threads() if parallel else 1
        tasks, scratch_bytes = len(bounds) - 1, template[0].scratch_bytes
        calls: Any = np.empty(threads, CALL)
        scratch = np.empty((threads, scratch_bytes + LINE_BYTES), np.uint8)
        for thread in range(threads):
            calls[thread] = template[0]
            call = calls[thread]
            call.out, call.x = data_of(arrays[0]), data_of(arrays[1])
            call.y, call.z, call.slope = data_of(arrays[2]), data_of(arrays[3]), slope
            call.weights, call.partials = data_of(arrays[4]), data_of(arrays[5])
            call.statistics = data_of(arrays[6])
            call.streams &= call.out % LINE_BYTES == 0
            call.next_task = tasks * thread // threads
            call.last_task = tasks * (thread + 1) // threads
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
    identities = types.UniTuple(types.int64, 7)
    signature = _RECORD[::1], types.int64[::1], identities, types.float64
    torch = sys.modules.get("torch")
    torch_threads = torch and torch.get_num_threads()
    jit = numba.njit(signature, cache=True, nogil=True, parallel=parallel and only_loops)
    launcher = jit(_cached_as(run_tasks, parallel)).get_overload(signature)
    if torch:
        torch.set_num_threads(torch_threads)  # starting Numba's pool resets OpenMP's count
    return launcher


def stage(kernel: Any, bounds: NDArray[np.int64], **fields: Any) -> Stage:
    """Ready a kernel to run on each range between `bounds`.

    Fields are those of `CALL` that no call changes: numbers, or arrays, which are kept alive.
    """
    numbers = [0] * (len(_FIELDS) + 1)
    for name, value in (fields | {"kernel": kernel.address}).items():
        numbers[_PLACES[name]] = address_of(value) if isinstance(value, np.ndarray) else value or 0
    template = np.array(numbers, np.int64).view(CALL)
    is_parallel = len(bounds) > 2

    def run(
        out: NDArray[Any],
        x: NDArray[Any],
        y: NDArray[Any] = NOTHING,
        z: NDArray[Any] = NOTHING,
        weights: NDArray[Any] = NOTHING,
        partials: NDArray[Any] = NOTHING,
        statistics: NDArray[Any] = NOTHING,
        slope: float = 0.0,
        kept: object = fields,  # the template holds only their addresses
    ) -> None:
        arrays = id(out), id(x), id(y), id(z), id(weights), id(partials), id(statistics)
        if is_parallel and _pool.acquire(False):
            try:
                _launcher(True)(template, bounds, arrays, slope)
            finally:
                _pool.release()
        else:
            _launcher(False)(template, bounds, arrays, slope)

    return run
