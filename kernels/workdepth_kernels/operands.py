"""Take the dense operands of one call: check them, and lay them out as the kernels need."""

from collections.abc import Callable

import numpy as np

from .devices import Array, device_name, get_device, is_sparse, is_torch, numpy_dtype, type_name
from .problem import ITEM_BYTES
from .torch_guards import mark_changed, refuse_jit_trace, require_no_gradient

Shape = tuple[int, ...]


class Operands:
    """The first dense operand sets the device, the type and the kind of the result."""

    __slots__ = ("device", "dtype", "inputs", "leader", "leader_name", "storage")

    def __init__(self, name: str, leader: Array) -> None:
        self.leader, self.leader_name = leader, name
        self.device = get_device(_where(name, leader))
        self.dtype = type_name(leader.dtype)
        if self.dtype not in ITEM_BYTES:
            raise TypeError(f"{name}: expected one of {', '.join(ITEM_BYTES)}, got {self.dtype}")
        self.storage = self.device.storage(self.dtype)
        self.inputs: list[tuple[str, Array]] = []

    def take(self, name: str, array: Array, shape: Shape, convert_to: str | None = None) -> Array:
        """Return the operand as the kernel reads it. Only with `convert_to` may its type differ."""
        view = self._view(name, array, shape, any_real_type=convert_to is not None)
        self.inputs.append((name, view))
        return self.device.contiguous(view, convert_to or self.storage)

    def require_here(self, name: str, array: Array) -> None:
        """Refuse a sparse matrix or offsets on another GPU. Those on the host are uploaded."""
        where = device_name(array)
        if where not in (None, "cpu", self.device.name):
            raise self._two_devices(name, where)

    def produce(self, out: Array | None, shape: Shape, fill: Callable[[Array], None]) -> Array:
        """Have `fill` write a row-major result, and return it as `out` or as a new array."""
        device = self.device
        if out is None:
            out = device.empty(shape, self.leader)
            target = device.view(out)
        else:
            target = self._view("out", out, shape)
            self._require_writable(target)
            if is_torch(out):
                mark_changed(out)
        if not target.size:
            return out
        flags = target.flags
        if self.storage == self.dtype and flags.c_contiguous and getattr(flags, "aligned", True):
            fill(target)
        else:
            staged = device.xp.empty(shape, numpy_dtype(self.storage))
            fill(staged)
            device.copy(target, staged)
        return out

    def _view(self, name: str, array: Array, shape: Shape, any_real_type: bool = False) -> Array:
        if array is not self.leader:
            if (where := _where(name, array)) != self.device.name:
                raise self._two_devices(name, where)
            dtype = type_name(array.dtype)
            if any_real_type and not dtype.startswith(("float", "bfloat", "int", "uint", "bool")):
                raise TypeError(f"{name}: expected real numbers, got {dtype}")
            if not any_real_type and dtype != self.dtype:
                raise TypeError(f"{name}: expected {self.dtype} as {self.leader_name}, got {dtype}")
        if array.shape != shape:
            raise ValueError(f"{name}: expected shape {shape}, got {tuple(array.shape)}")
        return self.device.view(array)

    def _require_writable(self, target: Array) -> None:
        if not getattr(target.flags, "writeable", True):
            raise ValueError("out: is read-only")
        if 0 in target.strides and target.size and not target.flags.c_contiguous:
            raise ValueError("out: overlaps itself, as a broadcast array does")
        xp = self.device.xp
        for name, view in self.inputs:
            if xp.may_share_memory(target, view) and xp.shares_memory(target, view):
                raise ValueError(f"out: overlaps {name}")

    def _two_devices(self, name: str, where: str | None) -> ValueError:
        return ValueError(f"{name}: is on {where}, but {self.leader_name} is on {self.device.name}")


def _where(name: str, array: Array) -> str:
    if type(array) is np.ndarray:
        return "cpu"
    where = device_name(array)
    if where is None or is_sparse(array) or isinstance(array, np.ma.MaskedArray):
        kind = "a sparse one" if is_sparse(array) else type(array).__name__
        raise TypeError(f"{name}: expected a dense NumPy, CuPy or torch array, got {kind}")
    if is_torch(array):
        refuse_jit_trace()
        require_no_gradient(name, array)
    return where
