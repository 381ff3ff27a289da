"""A rig is what measuring needs from a device: its memory, its clock and its constants."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.devices import get_device

from .load import Load

Call = Callable[[], Any]


class Sample(NamedTuple):
    time_s: float  # per call, on the device
    host_s: float  # per call, until it returned


@dataclass
class MemoryUse:
    """Filled when the block that it watches ends. NaN where the system cannot tell."""

    kept: float = float("nan")  # bytes more in use after the block than before
    peak: float = float("nan")  # bytes more at the most


class Rig(Protocol):
    def upload(self, array: NDArray[Any], order: str = "C") -> Any:
        """A copy on the device, aligned as well as any contestant could wish."""

    def empty(self, shape: tuple[int, ...], dtype: str, order: str = "C") -> Any: ...

    def csr(self, weights: Any, columns: Any, offsets: Any, shape: tuple[int, int]) -> Any:
        """The device's usual sparse matrix over these arrays."""

    def download(self, result: Any) -> NDArray[Any]:
        """Wait for a contestant's result, of any library, and give it as a NumPy array."""

    def synchronize(self) -> None: ...

    def sample(self, call: Call, calls: int, cold: bool) -> Sample:
        """Time `calls` calls back to back, with `cold` after emptying the caches."""

    def watch_memory(self) -> AbstractContextManager[MemoryUse]: ...

    def clock_hz(self) -> float:
        """The processors' clock as it is now, or NaN."""

    def describe(self) -> dict[str, Any]:
        """The hardware and its driver, with `name` and `memory_bytes`. Nothing that varies."""

    def calibrate(self) -> Profile:
        """Measure the machine's constants with micro-benchmarks that are not the kernels."""


@cache
def get_rig(device: str) -> Rig:
    if device == "cuda":
        from .cuda import CudaRig

        return CudaRig()
    from .cpu import CpuRig

    return CpuRig()


@cache
def measured_profile(device: str) -> Profile:
    """This machine's constants: measured until that goes undisturbed, and then kept."""
    profile = get_device(device).profile()
    return profile if profile.source == "measured" else calibrated(device)


def calibrated(device: str) -> Profile:
    load = Load()
    profile = get_rig(device).calibrate()
    if device == "cpu" and load.disturbance():
        profile = replace(profile, source="disturbed")
    profile.store()
    get_device.cache_clear()  # so that this process's kernels choose by it too
    return profile
