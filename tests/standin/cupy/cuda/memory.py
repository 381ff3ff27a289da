"""Device memory: each allocation is poisoned, and lies between two pages that fault when touched.

It ends as near the upper page as a 16-byte aligned start allows. The few bytes between, and those
before its start, are poison too, and are checked after each launch.
"""

import ctypes
import mmap
import weakref
from dataclasses import dataclass

import numpy as np

CAPACITY = 1 << 30
POISON = 0xFF  # NaN as a float of any size, and -1 as an index

_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
_allocations = weakref.WeakSet()


class OutOfMemoryError(MemoryError):
    pass


class Memory:
    def __init__(self, size):
        if size + _pool.used_bytes() > CAPACITY:
            raise OutOfMemoryError(f"Out of memory allocating {size:,} bytes")
        page = mmap.PAGESIZE
        whole = np.frombuffer(mmap.mmap(-1, size + -size % page + 2 * page), np.uint8)
        for guard in whole[:page], whole[-page:]:
            if _protect(guard.ctypes.data, page, 0):
                raise OutOfMemoryError("Out of memory mappings for guard pages")
        usable = whole[page:-page]
        usable.fill(POISON)
        start = (len(usable) - size) // 16 * 16
        self._margins = usable[:start], usable[start + size :]
        self.ptr, self.size = usable.ctypes.data + start, size
        _allocations.add(self)

    def was_overrun(self):
        return any(margin.min(initial=POISON) != POISON for margin in self._margins)


def is_allocated(pointer, size):
    return any(0 <= pointer - each.ptr <= each.size - size for each in list(_allocations))


@dataclass(frozen=True, eq=False)
class UnownedMemory:
    ptr: int
    size: int
    owner: object
    device_id: int = -1

    def was_overrun(self):
        return False


class MemoryPointer:
    def __init__(self, mem, offset):
        self.mem, self.ptr = mem, mem.ptr + offset


class _Pool:
    """Keeps nothing, so that a use after free faults."""

    def used_bytes(self):
        return sum(allocation.size for allocation in list(_allocations))

    total_bytes = used_bytes

    def free_all_blocks(self):
        pass


_pool = _Pool()


def get_default_memory_pool():
    return _pool
