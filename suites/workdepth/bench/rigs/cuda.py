"""Measure on the first CUDA device, through CuPy."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.devices import get_device, host_array, numpy_dtype

from . import Call, MemoryUse, Sample, cuda_timer
from .cpu import release_memory
from .cuda_probes import Probes, table_size
from .cuda_timer import Habits, Lap


class CudaRig:
    def __init__(self) -> None:
        device = get_device("cuda")
        self._cupy, self._reported = device.xp, device.profile()
        # By id, with the call so that its id stays taken.
        self._rehearsed: dict[int, tuple[Call, Habits]] = {}

    def upload(self, array: NDArray[Any], order: str = "C") -> Any:
        return self._cupy.asarray(array, order=order, blocking=True)

    def empty(self, shape: tuple[int, ...], dtype: str, order: str = "C") -> Any:
        return self._cupy.empty(shape, numpy_dtype(dtype), order)

    def csr(self, weights: Any, columns: Any, offsets: Any, shape: tuple[int, int]) -> Any:
        """CuPy's matrices have no half precision, and need none: such a case's weights are fp32."""
        from cupyx.scipy.sparse import csr_matrix

        return csr_matrix((weights, columns, offsets), shape=shape)

    def download(self, result: Any) -> NDArray[Any]:
        self.synchronize()
        array = host_array(result.copy_to_host() if hasattr(result, "copy_to_host") else result)
        # The CUDA array interface has no name for bfloat16, so Numba holds it as two bytes.
        return array.view(numpy_dtype("bfloat16")) if array.dtype == np.dtype("V2") else array

    def synchronize(self) -> None:
        self._cupy.cuda.runtime.deviceSynchronize()

    def sample(self, call: Call, calls: int, cold: bool) -> Sample:
        if id(call) not in self._rehearsed:
            self._rehearsed[id(call)] = call, cuda_timer.rehearse(partial(self._lap, call, False))
        _, habits = self._rehearsed[id(call)]
        return cuda_timer.sample(partial(self._lap, call, cold), habits, calls)

    def _lap(self, call: Call, cold: bool, calls: int, delay_s: float) -> Lap:
        cuda, (start, stop, idle) = self._cupy.cuda, self._events
        stream, between = cuda.Stream.null, cuda.get_elapsed_time
        if cold:  # by reading: lines that were written would be saved on the contestant's time
            self._probes.read(self._evictor, self._evictor.nbytes, self._evictor.nbytes)
        self.synchronize()
        if delay_s:
            with stream:
                self._probes.delay(delay_s)
        start.record(stream)
        began = perf_counter()
        for _ in range(calls):
            call()
        host_s = perf_counter() - began
        stop.record(stream)
        outlasted_delay = start.done
        self.synchronize()
        idle.record(stream)
        idle.synchronize()
        return Lap(host_s, between(start, stop) / 1e3, between(start, idle) / 1e3, outlasted_delay)

    @cached_property
    def _events(self) -> list[Any]:
        return [self._cupy.cuda.Event() for _ in range(3)]

    @cached_property
    def _probes(self) -> Probes:
        return Probes()

    @cached_property
    def _evictor(self) -> Any:
        return self._cupy.zeros(table_size(4 * self._reported.cache_bytes), "uint8")

    @contextmanager
    def watch_memory(self) -> Iterator[MemoryUse]:
        """As the driver sees it. A pool keeps what is freed, so its size at the end is the peak."""
        use, free_bytes = MemoryUse(), self._cupy.cuda.runtime.memGetInfo
        self._release()
        before, _ = free_bytes()
        yield use
        use.peak = max(0, before - free_bytes()[0])
        self._release()
        use.kept = max(0, before - free_bytes()[0])

    def _release(self) -> None:
        self._rehearsed.clear()  # a call holds its arrays
        release_memory()
        self.synchronize()
        self._cupy.get_default_memory_pool().free_all_blocks()
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()

    def clock_hz(self) -> float:
        def ask(nvml: Any) -> float:
            handle = nvml.nvmlDeviceGetHandleByPciBusId(self._cupy.cuda.Device(0).pci_bus_id)
            return 1e6 * float(nvml.nvmlDeviceGetClockInfo(handle, nvml.NVML_CLOCK_SM))

        return _from_nvml(ask) or np.nan

    def describe(self) -> dict[str, Any]:
        runtime, reported = self._cupy.cuda.runtime, self._reported
        return {
            "name": reported.name,
            "capability": "{major}.{minor}".format_map(runtime.getDeviceProperties(0)),
            "multiprocessors": reported.processors,
            "cache_bytes": reported.cache_bytes,
            "memory_bytes": round(reported.memory_bytes / 2**30) * 2**30,  # it varies by boot
            "driver": _from_nvml(lambda nvml: nvml.nvmlSystemGetDriverVersion()),
            "driver_cuda": runtime.driverGetVersion(),
        }

    def calibrate(self) -> Profile:
        from .cuda_calibration import calibrate

        return calibrate(self, self._probes, self._reported)


def _from_nvml(ask: Callable[[Any], Any]) -> Any:
    """The answer, or None where NVML is not there or will not say."""
    try:
        import pynvml
    except ImportError:
        return None
    try:
        pynvml.nvmlInit()  # only the first takes time
        return ask(pynvml)
    except pynvml.NVMLError:
        return None
