"""A kernel in a compiled library, as published kernels come.

cc -O3 -march=native -fopenmp -shared -fPIC examples/spmm.c -o examples/libspmm.so
workdepth run --plugin examples/shared_library.py --op spmm

A library built by nvcc enters the same way, with device="cuda" and `array.data.ptr`.
"""

import ctypes
from pathlib import Path

import workdepth as wd

LIBRARY = Path(__file__).with_name("libspmm.so")


@wd.implementation("spmm", device="cpu", dtype="float32", sources=[LIBRARY])
def c_library(case):
    spmm = ctypes.CDLL(LIBRARY).spmm
    spmm.restype = None  # a call that returns None has written case.out
    arrays = case.offsets, case.columns, case.weights, case.x, case.out
    arguments = case.rows, case.width, *(ctypes.c_void_p(array.ctypes.data) for array in arrays)
    return lambda: spmm(*arguments)
