"""Measure on the CPU."""

import ctypes
import gc
import platform
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray
from scipy import sparse

from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.cpu.device import aligned_empty
from workdepth_kernels.devices import get_device, host_array, numpy_dtype

from . import Call, MemoryUse, Sample


class CpuRig:
    def upload(self, array: NDArray[Any], order: str = "C") -> Any:
        copy = self.empty(array.shape, array.dtype.name, order)
        copy[...] = array
        return copy

    def empty(self, shape: tuple[int, ...], dtype: str, order: str = "C") -> Any:
        if order == "F":
            return aligned_empty(shape[::-1], numpy_dtype(dtype)).T
        return aligned_empty(shape, numpy_dtype(dtype))

    def csr(self, weights: Any, columns: Any, offsets: Any, shape: tuple[int, int]) -> Any:
        return sparse.csr_array((weights, columns, offsets), shape)

    def download(self, result: Any) -> NDArray[Any]:
        return host_array(result)

    def synchronize(self) -> None:
        """A call on the CPU has finished when it returns."""

    def sample(self, call: Call, calls: int, cold: bool) -> Sample:
        if cold:
            with ThreadPoolExecutor(len(self._evictors)) as threads:
                list(threads.map(np.max, self._evictors))
        start = perf_counter()
        for _ in range(calls):
            call()
        elapsed = (perf_counter() - start) / calls
        return Sample(elapsed, elapsed)

    @cached_property
    def _evictors(self) -> NDArray[np.int64]:
        """A row for each thread to read, so that each core's own caches are emptied too."""
        profile = get_device("cpu").profile()
        size = max(4 * profile.cache_bytes // profile.processors, 4 * profile.near_cache_bytes)
        return np.ones((profile.processors, size // 8), np.int64)

    @contextmanager
    def watch_memory(self) -> Iterator[MemoryUse]:
        use = MemoryUse()
        if platform.libc_ver()[0] != "glibc":
            yield use
            return
        release_memory()
        Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
        before = _resident("VmRSS")
        yield use
        use.peak = max(0, _resident("VmHWM") - before)
        release_memory()
        use.kept = max(0, _resident("VmRSS") - before)

    def clock_hz(self) -> float:
        frequency = psutil.cpu_freq() if hasattr(psutil, "cpu_freq") else None
        return frequency.current * 1e6 if frequency else np.nan

    def describe(self) -> dict[str, Any]:
        profile, listing = get_device("cpu").profile(), Path("/proc/cpuinfo")
        models = re.findall(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else []
        return {
            "name": f"{models[0] if models else platform.machine()} ({profile.name})",
            "cores": psutil.cpu_count(),
            "cache_bytes": profile.cache_bytes,
            "memory_bytes": round(profile.memory_bytes / 2**30) * 2**30,  # it varies by boot
            "system": f"{sys.platform} {platform.machine()}",
        }

    def calibrate(self) -> Profile:
        from .cpu_calibration import calibrate

        return calibrate()


def release_memory() -> None:
    """Give freed memory back to the system, so that what is resident is what is in use."""
    gc.collect(1)
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
