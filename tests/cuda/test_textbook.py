"""Numba picks its simulator when it is imported, so each test has a process of its own."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

MULTIPLY = """
import numpy as np
from numba import cuda
from scipy import sparse
from workdepth_kernels.cuda.textbook import bind_spmm

a = sparse.random_array((9, 7), density=0.3, format="csr", rng=0)
for width in 0, 1, 33:
    x = np.random.default_rng(0).random((7, width))
    out = cuda.to_device(np.full((9, width), np.nan))
    bind_spmm(*map(cuda.to_device, (a.indptr, a.indices, a.data, x)), out)()
    np.testing.assert_allclose(out.copy_to_host(), a @ x, rtol=1e-14)
"""

COMPILE = """
from numba import cuda, float32, int32, void
from workdepth_kernels.cuda.textbook import spmm_thread

signature = void(int32[::1], int32[::1], float32[::1], float32[:, ::1], float32[:, ::1])
ptx, _ = cuda.compile_ptx(spmm_thread, signature, cc=(9, 0))
assert "fma.rn.f32" in ptx and ".f64" not in ptx, ptx
"""


def run(script, **environment):
    command, environment = [sys.executable, "-c", script], os.environ | environment
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_it_multiplies_in_the_simulator():
    run(MULTIPLY, NUMBA_ENABLE_CUDASIM="1")


@pytest.mark.gpu
@pytest.mark.parametrize("cuda", ["gpu"], indirect=True)
def test_it_multiplies_on_a_gpu(cuda):
    run(MULTIPLY)


@pytest.mark.skipif(not find_spec("numba_cuda"), reason="numba-cuda is not installed")
def test_it_compiles_to_single_precision_ptx():
    run(COMPILE)
