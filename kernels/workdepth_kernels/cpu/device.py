"""The CPU as a device: NumPy arrays, and the stages that make up each operation."""

from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from math import prod
from types import ModuleType

import numpy as np

from ..cost.profile import Profile, stored_or
from ..devices import Array, Kernel, host_array, is_torch, numpy_dtype, torch_dtype
from ..graph import PreparedGraph
from ..problem import Config, Problem

_NO_SCOPE = nullcontext()
_ALIGNED_FROM_BYTES = 1 << 16  # below this, aligning costs more than split cache lines do


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Array:
    """An array that starts on a cache line, where NumPy's own start on 16 bytes."""
    size = prod(shape) * dtype.itemsize
    memory = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)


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

    def empty(self, shape: tuple[int, ...], like: Array, dtype: str | None = None) -> Array:
        if is_torch(like):
            return like.new_empty(shape, dtype=dtype and torch_dtype(dtype))
        return new_array(shape, numpy_dtype(dtype) if dtype else like.dtype)

    def take(self, array: Array, order: Array) -> Array:
        return array[order]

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
