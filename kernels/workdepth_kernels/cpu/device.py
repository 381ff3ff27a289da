"""The CPU as a device: NumPy arrays, and the stages that make up each operation."""

import ctypes
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from math import prod
from types import ModuleType

import numpy as np

from ..cost.profile import Profile, stored_or
from ..devices import Array, Kernel, host_array, is_torch, numpy_dtype
from ..graph import PreparedGraph
from ..problem import Config, Problem

_NO_SCOPE = nullcontext()
_ALIGNED_FROM_BYTES = 1 << 16  # below this, aligning costs more than split cache lines do


def address_of(array: Array) -> int:
    """As `memory.data_of`, from Python, where `array.ctypes` would take several times as long."""
    return ctypes.c_int64.from_address(id(array) + object.__basicsize__).value


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Array:
    """An array that starts on a cache line, where NumPy's own start on 16 bytes."""
    size = prod(shape) * dtype.itemsize
    memory = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -address_of(memory) % 64)


def new_array(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Array:
    is_large = prod(shape) * dtype.itemsize >= _ALIGNED_FROM_BYTES
    return (aligned_empty if is_large else np.empty)(shape, dtype)


class CpuDevice:
    name = "cpu"
    xp: ModuleType = np

    def profile(self) -> Profile:
        return self._profile

    @cached_property
    def _profile(self) -> Profile:
        from .host import reported_profile  # Numba is slow to import

        return stored_or(reported_profile())

    def storage(self, dtype: str) -> str:
        return "float64" if dtype == "float64" else "float32"

    def scope(self, like: Array) -> AbstractContextManager[object]:
        return _NO_SCOPE

    def view(self, array: Array) -> Array:
        return array if type(array) is np.ndarray else host_array(array)

    def upload(self, array: Array) -> Array:
        return array

    def empty(self, shape: tuple[int, ...], like: Array) -> Array:
        return like.new_empty(shape) if is_torch(like) else new_array(shape, like.dtype)

    def result(self, shape: tuple[int, ...], like: Array, dtype: str) -> tuple[Array, Array]:
        """Even a tensor's memory is NumPy's, which asks for huge pages: with torch's own, the
        page faults in a large new result can take longer than the kernel."""
        array = aligned_empty(shape, numpy_dtype(dtype))
        if not is_torch(like):
            return array, array
        torch = sys.modules["torch"]
        if dtype == "bfloat16":
            return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16), array
        return torch.from_numpy(array), array

    def take(self, array: Array, order: Array) -> Array:
        from .permute import permuted

        return permuted(array, order)

    def contiguous(self, array: Array, dtype: str) -> Array:
        flags = array.flags
        if flags.c_contiguous and flags.aligned and array.dtype == numpy_dtype(dtype):
            return array
        copy = aligned_empty(array.shape, numpy_dtype(dtype))
        self.copy(copy, array)
        return copy

    def copy(self, target: Array, source: Array) -> None:
        from .transpose import copy

        copy(target, source)

    def synchronize(self) -> None:
        """A call on the CPU has finished when it returns."""

    def bind(self, graph: PreparedGraph, problem: Problem, config: Config) -> Kernel:
        from .binding import bind

        return bind(graph, problem, config, self.profile())

    def bind_training(
        self, name: str, graph: PreparedGraph, problem: Problem, config: Config
    ) -> Kernel:
        from .training import bind_training

        return bind_training(name, graph, problem, config, self.profile())
