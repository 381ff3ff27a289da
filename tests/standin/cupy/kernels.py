"""Launch kernels on the host, refusing what a GPU would reject or silently get wrong."""

import ctypes
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from math import prod
from weakref import WeakValueDictionary

import numpy as np

from .arrays import ndarray
from .compiler import compile_kernels, scheduler
from .cuda import get_current_stream, graph, runtime

_MOST_GRID = 2**31 - 1, 65_535, 65_535
_MOST_BLOCK = 1024, 1024, 64
_MOST_SHARED_BYTES = 48 << 10

_is_reversed = ContextVar("is_reversed", default=False)


class KernelError(RuntimeError):
    """A launch that is out of limits, or a fault while the kernel ran."""


@contextmanager
def reversed_threads():
    """Run blocks, warps and lanes last to first. Only a race can make that change a result."""
    token = _is_reversed.set(True)
    try:
        yield
    finally:
        _is_reversed.reset(token)


class _Description(ctypes.Structure):
    _fields_ = (
        ("run", ctypes.c_void_p),
        ("hows", ctypes.c_char_p),
        ("letters", ctypes.c_char_p),
        ("shared_start", ctypes.c_size_t),
        ("shared_stop", ctypes.c_size_t),
        ("most_threads", ctypes.c_long),
    )


class RawModule:
    def __init__(self, code=None, *, options=()):
        self.code, self.options = code, options

    def get_function(self, name):
        return RawKernel(self.code, name, self.options)


class RawKernel:
    def __init__(self, code, name, options=()):
        self.name = name
        self._described = _Description.in_dll(compile_kernels(code, options), f"described_{name}")

    def __call__(self, grid, block, args):
        described = self._described
        grid, block = (*grid, 1, 1)[:3], (*block, 1, 1)[:3]
        self._check_limits(grid, block)
        if len(args) != len(described.hows):
            raise TypeError(f"{self.name} takes {len(described.hows)} arguments, got {len(args)}")
        words = b"".join(self._word(index, argument) for index, argument in enumerate(args))
        sizes = (ctypes.c_uint * 6)(*grid, *block)
        blocks = {i: each.data.mem for i, each in enumerate(args) if isinstance(each, ndarray)}
        run = partial(self._run, words, sizes, WeakValueDictionary(blocks))
        graph.launch(get_current_stream(), run, blocks.values())

    def _run(self, words, sizes, blocks):
        fault = scheduler().launch(ctypes.byref(self._described), words, sizes, _is_reversed.get())
        runtime.made_up_clock.advance()
        if fault:
            raise KernelError(f"{self.name}: {fault.decode()}")
        for index, block in blocks.items():
            if block.was_overrun():
                raise KernelError(f"{self.name}: illegal address, just outside argument {index}")

    def _check_limits(self, grid, block):
        described = self._described
        sizes = zip(grid + block, _MOST_GRID + _MOST_BLOCK, strict=True)
        if (
            any(not 0 < size <= most for size, most in sizes)
            or prod(block) > described.most_threads
        ):
            raise KernelError(f"{self.name}: grid {grid} or block {block} is out of limits")
        if described.shared_stop - described.shared_start > _MOST_SHARED_BYTES:
            raise KernelError(f"{self.name}: shared memory is out of limits")

    def _word(self, index, argument):
        """The eight bytes of one argument. Python's numbers have 64 bits, as they do in CuPy."""
        is_pointer = self._described.hows[index] == ord("p")
        letter = chr(self._described.letters[index])
        if is_pointer and argument is None:
            return bytes(8)
        if isinstance(argument, int | float):
            argument = np.asarray(argument)[()]
        if isinstance(argument, ndarray if is_pointer else np.generic):
            given = {"q": "l", "Q": "L"}.get(argument.dtype.char, argument.dtype.char)
            if letter == given or (is_pointer and letter == "*"):
                value = np.uint64(argument.data.ptr) if is_pointer else argument
                return value.tobytes().ljust(8, b"\0")
        wanted = f"{'a device array' if is_pointer else 'a scalar'} of type {letter!r}"
        got = f"{type(argument).__name__} of {getattr(argument, 'dtype', 'no type')}"
        raise TypeError(f"{self.name}: argument {index} must be {wanted}, got {got}")
