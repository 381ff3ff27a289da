"""Numba picks its simulator when it is imported, so each test has a process of its own."""

import os
from importlib.util import find_spec
from pathlib import Path

import pytest
from test_textbook import run

# Numba's simulator runs the message's kernel on the stand-in's memory, and the stand-in merges.
ON_THE_STANDIN = """
import math
import numpy as np
from numba import cuda

math.sqrt = np.sqrt  # which, as a GPU's does, gives NaN in a branch that is not taken
streams = []
cuda.as_cuda_array = lambda array, sync: array._items
cuda.external_stream = lambda pointer: streams.append(pointer) or 0
"""

AGGREGATE = """
import cupy
import numpy as np
import workdepth as wd
from message_cases import MESSAGES, by_definition, ragged

a, rng = ragged(), np.random.default_rng(0)
cases = [
    ("gate", "sum", 5, "f4", None, a),
    ("branching", "mean", 3, "f8", wd.Config("cut", 2), a),
    ("library", "max", 4, "f4", wd.Config("cut", 16, window=4), a),
    ("weighted", "min", 2, "f2", wd.Config("cut", 8), a.tocoo()),
    ("weighted", "sum", 1, "f8", "rows", a.tocsc()),
    ("constant", "sum", 4, "f4", wd.Config("cut", 8), a),
]
for name, reduce, width, dtype, schedule, matrix in cases:
    host = [rng.standard_normal((n, width)).astype(dtype) for n in (*a.shape, a.shape[1])]
    dst, *srcs = map(cupy.asarray, host)
    g, message = wd.prepare(matrix), MESSAGES[name]
    for scale, values in (1, None), (2, cupy.asarray(2 * matrix.data)):
        out = cupy.full((dst.size + 1,), np.nan, dtype)[scale - 1 :][: dst.size].reshape(dst.shape)
        with cupy.cuda.Stream() as stream:
            wd.aggregate(g, message, dst, tuple(srcs), reduce, values, out, schedule=schedule)
            stream.synchronize()
        expected = by_definition(scale * a, message, host[0], host[1:], reduce)
        np.testing.assert_allclose(out.get(), expected, *[50 * np.finfo(dtype).eps] * 2)
"""

GPU_CHECK = """
from workdepth.gpu import checks

assert [faults for _, faults in checks.messages()] == [[], []]
checks._weighted_larger = lambda dst, src, weight: weight * src
assert all(faults for _, faults in checks.messages())
"""

COMPILE = """
from types import SimpleNamespace
from numba import cuda, float32, int32, int64, types, void
from workdepth_kernels.messages.cuda import message_kernel
from workdepth_kernels.messages.formula import OPERATIONS, Formula
from workdepth_kernels.messages.tracing import trace
from message_cases import MESSAGES

# Numba asks the current device what to compile a device function for.
cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))

def ptx(formula, reduce):
    indices, items = int32[::1], float32[::1]
    arrays = types.UniTuple(items, 1 + len(formula.reads("dst") + formula.reads("src")))
    numbers = types.UniTuple(float32, 1 + len(formula.reads("number")))
    signature = void(indices, indices, items, items, int64, int64, arrays, numbers)
    kernel = message_kernel(formula, "float32", reduce, True)
    assert isinstance(kernel, cuda.dispatcher.CUDADispatcher)  # so each graph finds it compiled
    return cuda.compile_ptx(kernel.py_func, signature, cc=(9, 0))[0]

for name, reduce in ("gate", "mean"), ("branching", "max"), ("constant", "sum"):
    code = ptx(trace(MESSAGES[name], "dst0", ("src0", "src1"))[0], reduce)
    assert ".entry" in code and ".f64" not in code and ".local" not in code, code
    assert ("ex2.approx" in code) == (name == "gate"), code
steps = tuple((name, *["src0", "dst0", "weight"][:count]) for name, count in OPERATIONS.items())
assert ".entry" in ptx(Formula(steps, "value0"), "min")
"""


@pytest.fixture(autouse=True)
def cases_on_the_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)


def test_it_aggregates_in_the_simulator_on_the_current_stream(standin):
    check = "assert streams[-1] == stream.ptr and len(set(streams)) == 2 * len(cases)"
    run(ON_THE_STANDIN + AGGREGATE + check + GPU_CHECK, NUMBA_ENABLE_CUDASIM="1")


@pytest.mark.gpu
@pytest.mark.parametrize("cuda", ["gpu"], indirect=True)
def test_it_aggregates_on_a_gpu(cuda):
    run(AGGREGATE)


@pytest.mark.skipif(not find_spec("numba_cuda"), reason="numba-cuda is not installed")
def test_every_operation_compiles_and_single_precision_stays_single():
    run(COMPILE)
