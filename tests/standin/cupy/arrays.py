"""Device arrays. As with CuPy's, nothing crosses to or from the host without being asked to."""

from math import prod
from types import SimpleNamespace

import numpy as np

from .cuda import Device, graph, runtime
from .cuda.memory import Memory, MemoryPointer


class ndarray:  # noqa: N801
    device = Device(0)
    __array_ufunc__ = None

    def __init__(self, shape, dtype=float, memptr=None, strides=None, order="C"):
        shape, dtype = tuple(map(int, np.atleast_1d(shape))), np.dtype(dtype)
        if memptr is None:
            graph.refuse_in_capture("allocating")
        self.data = memptr or MemoryPointer(Memory(prod(shape) * dtype.itemsize), 0)
        memory = self.data.mem
        interface = {"data": (memory.ptr, False), "shape": (memory.size,), "typestr": "|u1"}
        block = np.asarray(SimpleNamespace(__array_interface__=interface))
        self._items = np.ndarray(shape, dtype, block, self.data.ptr - memory.ptr, strides, order)

    def __getattr__(self, name):
        if name in ("dtype", "itemsize", "nbytes", "ndim", "shape", "size", "strides"):
            return getattr(self._items, name)
        raise AttributeError(f"the stand-in's arrays have no {name}")

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use `.get()`.")

    def __len__(self):
        return len(self._items)

    def __getitem__(self, key):
        return self._derive(self._items[_key(key)])

    def __setitem__(self, key, value):
        self._items[_key(key)] = value if np.isscalar(value) else _items_of(value)
        runtime.made_up_clock.advance()

    @property
    def flags(self):
        c, f = self._items.flags.c_contiguous, self._items.flags.f_contiguous
        return SimpleNamespace(c_contiguous=c, f_contiguous=f, forc=c or f)

    @property
    def T(self):  # noqa: N802
        return self._derive(self._items.T)

    def reshape(self, *shape):
        return self._derive(self._items.reshape(*shape))

    def view(self, dtype):
        return self._derive(self._items.view(dtype))

    def astype(self, dtype, order="K", copy=True):
        converted = self._items.astype(dtype, order, copy=copy)
        return self if converted is self._items else _upload(converted)

    def copy(self, order="C"):
        return _upload(self._items.copy(order))

    def get(self):
        graph.refuse_in_capture("copying to the host")
        return self._items.copy()

    def fill(self, value):
        self[...] = value

    def _derive(self, items):
        """A view if `items` lies in this array's memory, or else a new array."""
        items, memory = np.asarray(items), self.data.mem
        offset = items.ctypes.data - memory.ptr
        if not 0 <= offset < memory.size:
            return _upload(items)
        return ndarray(items.shape, items.dtype, MemoryPointer(memory, offset), items.strides)


def empty(shape, dtype=float, order="C"):
    return ndarray(shape, dtype, order=order)


def empty_like(a):
    return ndarray(a.shape, a.dtype, order=_order(_items_of(a)))


def full(shape, fill_value, dtype=None):
    return _upload(np.full(shape, fill_value, dtype))


def zeros(shape, dtype=float):
    return full(shape, 0, dtype)


def asarray(a, dtype=None, order=None, *, blocking=False):
    if isinstance(a, ndarray):
        return a.astype(dtype or a.dtype, order or "K", copy=False)
    return _upload(np.asarray(a, dtype, order))


def asnumpy(a):
    return a.get() if isinstance(a, ndarray) else np.asarray(a)


def ascontiguousarray(a, dtype=None):
    return a.astype(dtype or _items_of(a).dtype, "C", copy=False)


def asfortranarray(a, dtype=None):
    return a.astype(dtype or _items_of(a).dtype, "F", copy=False)


def copyto(dst, src):
    np.copyto(_items_of(dst), _items_of(src))
    runtime.made_up_clock.advance()


def multiply(a, b, out=None, casting="same_kind"):
    if out is None:
        return _upload(_items_of(a) * _items_of(b))
    np.multiply(_items_of(a), _items_of(b), _items_of(out), casting=casting)
    runtime.made_up_clock.advance()
    return out


def take(a, indices):
    return _upload(np.take(_items_of(a), _items_of(indices)))


def may_share_memory(a, b):
    """Like CuPy's, this sees no overlap between two blocks of memory that start apart."""
    return a.data.mem.ptr == b.data.mem.ptr and np.may_share_memory(_items_of(a), _items_of(b))


def shares_memory(a, b):
    return np.shares_memory(_items_of(a), _items_of(b))


def _items_of(array):
    graph.refuse_in_capture("copying")
    if not isinstance(array, ndarray):
        raise TypeError(f"Unsupported type {type(array)}")
    return array._items


def _key(key):
    if isinstance(key, tuple):
        return tuple(map(_key, key))
    return key._items if isinstance(key, ndarray) else key


def _order(items):
    return "F" if items.flags.f_contiguous and not items.flags.c_contiguous else "C"


def _upload(items):
    array = ndarray(items.shape, items.dtype, order=_order(items))
    array._items[...] = items
    runtime.made_up_clock.advance()
    return array
