"""What the operations need from a device, and which device holds an array."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .cost.profile import Profile
    from .graph import PreparedGraph
    from .problem import Config, Problem

Array = Any  # NumPy, CuPy or torch; the last two are optional, so they cannot be named here

# Fills its first argument. All arrays are the device's own kind, C-contiguous and not empty of
# output, with per-entry ones in CSR order. They need be aligned to their items only.
#   spmm     (out, x, values)   values: of the accumulator's type, or None for the graph's own
#   sddmm    (out, x, y)
#   gat      (out, h, score_dst, score_src, negative_slope)
#   segment  (out, values)
#   softmax  (out, values)
# And those that only training needs, which may fill several. `gradients.py` says what each is for.
#   winners            (out, winners, x, values)
#   routed             (d_x, upstream, winners, labels, values)
#   winning_dots       (d_values, upstream, x, winners)
#   spread             (d_values, upstream, winners)
#   softmax_gradient   (d_values, upstream, out)
#   attention          (out, sloped, statistics, h, score_dst, score_src, negative_slope)
#   attention_rows     (d_dst, records, upstream, out, sloped, statistics, score_dst)
#   attention_columns  (d_h, d_src, upstream, h, score_src, records, negative_slope)
Kernel = Callable[..., None]


class Device(Protocol):
    name: str  # "cpu" or "cuda:0"
    xp: ModuleType  # NumPy or CuPy

    def profile(self) -> Profile:
        """The stored profile, or one from the device's reported properties. Measures nothing."""

    def storage(self, dtype: str) -> str:
        """The type in which kernels read and write data of type `dtype`."""

    def scope(self, like: Array) -> AbstractContextManager[object]:
        """Make this device current, with the stream on which `like`'s library is working."""

    def view(self, array: Array) -> Array:
        """The device's own kind of array over the same memory."""

    def upload(self, array: NDArray[Any]) -> Array:
        """The host array on this device, complete whichever stream uses it next."""

    def empty(self, shape: tuple[int, ...], like: Array) -> Array:
        """A new row-major array of the same kind and type as `like`."""

    def result(self, shape: tuple[int, ...], like: Array, dtype: str) -> tuple[Array, Array]:
        """A new array of the same kind as `like` that starts on a cache line, and its `view`."""

    def take(self, array: Array, order: Array) -> Array:
        """array[order], for a row-major array and a permutation of its rows."""

    def contiguous(self, array: Array, dtype: str) -> Array:
        """A row-major, item-aligned array of type `dtype`: `array` itself where it is one."""

    def copy(self, target: Array, source: Array) -> None:
        """Copy between arrays of one shape, whatever their layouts and types."""

    def synchronize(self) -> None:
        """Wait for the current stream."""

    def bind(self, graph: PreparedGraph, problem: Problem, config: Config) -> Kernel:
        """Plan, upload and compile. The graph has entries, and the width is at least 1."""

    def bind_training(
        self, name: str, graph: PreparedGraph, problem: Problem, config: Config
    ) -> Kernel:
        """As `bind`, by whole or cut rows. `problem` is the one whose walk the kernel shares."""


@cache
def get_device(name: str) -> Device:
    kind, _, index = name.partition(":")
    if kind == "cpu":
        from .cpu.device import CpuDevice

        return CpuDevice()
    if kind == "cuda":
        from .cuda.device import CudaDevice

        return CudaDevice(int(index)) if index else get_device("cuda:0")
    raise ValueError(f"device: expected cpu or cuda, got {name!r}")


def device_name(array: Array) -> str | None:
    """Where a dense or sparse array lies, or None if it is no array."""
    if hasattr(array, "tocoo"):
        array = array.data if array.format in ("csr", "csc", "coo") else None
    where = getattr(array, "device", None)
    if where is None:
        return None
    return f"cuda:{where.id}" if hasattr(where, "id") else str(where)


def is_sparse(array: Array) -> bool:
    return hasattr(array, "tocoo") or "sparse" in str(getattr(array, "layout", ""))


def is_torch(array: Array) -> bool:
    return hasattr(array, "requires_grad")


def host_array(array: Array) -> NDArray[Any]:
    """A NumPy array with the same contents, without a copy where they lie on the host."""
    if is_torch(array):
        if type_name(array.dtype) != "bfloat16":
            return np.asarray(array.numpy(force=True))
        bits = array.detach().view(torch_dtype("int16"))
        return np.asarray(bits.numpy(force=True)).view(numpy_dtype("bfloat16"))
    return np.asarray(array if device_name(array) in (None, "cpu") else array.get())


@cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        import ml_dtypes

        name = ml_dtypes.bfloat16
    return np.dtype(name)


@cache
def torch_dtype(name: str) -> Any:
    import torch

    return getattr(torch, name)


@cache
def type_name(dtype: Any) -> str:
    """The name that NumPy, CuPy and torch share."""
    return str(dtype).removeprefix("torch.")
