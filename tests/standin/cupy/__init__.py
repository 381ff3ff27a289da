"""A stand-in for the part of CuPy that workdepth uses. It runs the same .cu files on the host.

It proves results, never speed: its device is named for what it is, and its clock is made up.
`reversed_threads` and `KernelError` are its own; every other name behaves as CuPy's does, or more
strictly.
"""

from . import cuda
from .arrays import (
    asarray,
    ascontiguousarray,
    asfortranarray,
    asnumpy,
    copyto,
    empty,
    empty_like,
    full,
    may_share_memory,
    multiply,
    ndarray,
    shares_memory,
    take,
    zeros,
)
from .cuda.memory import get_default_memory_pool
from .kernels import KernelError, RawKernel, RawModule, reversed_threads

__version__ = "14.2.0+standin"

__all__ = [
    "KernelError",
    "RawKernel",
    "RawModule",
    "asarray",
    "ascontiguousarray",
    "asfortranarray",
    "asnumpy",
    "copyto",
    "cuda",
    "empty",
    "empty_like",
    "full",
    "get_default_memory_pool",
    "may_share_memory",
    "multiply",
    "ndarray",
    "reversed_threads",
    "shares_memory",
    "take",
    "zeros",
]
