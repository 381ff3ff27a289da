"""The stand-in is the proof of the kernels, so each kind of fault is planted and must be caught."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest


def run(cupy, body, *arguments, grid=(1,), block=(64,), parameters="float* a", before=""):
    code = f'extern "C" __global__ void {before} planted({parameters}) {{ {body} }}'
    cupy.RawModule(code=code).get_function("planted")(grid, block, arguments)


@pytest.mark.parametrize(
    ("length", "body"),
    [
        (64, "a[threadIdx.x + 1] = 0;"),
        (64, "a[threadIdx.x] = a[threadIdx.x + 1];"),
        (63, "a[threadIdx.x] = 0;"),  # ends short of the guard page
        (64, "a[int(threadIdx.x) - 1] = 0;"),
        (1024, "a[threadIdx.x] = a[-1];"),
    ],
)
def test_an_overrun_is_caught(standin, length, body):
    with pytest.raises(standin.KernelError, match="illegal address"):
        run(standin, body, standin.zeros(length, "float32"))
    a = standin.zeros(64, "float32")
    run(standin, "a[threadIdx.x] = threadIdx.x;", a)
    assert a.get().tolist() == list(range(64))


@pytest.mark.parametrize("barrier", ["", "__syncthreads();"])
def test_a_missing_barrier_shows_in_one_of_the_two_orders(standin, barrier):
    body = f"__shared__ float s; if (threadIdx.x == 0) s = 7; {barrier} a[threadIdx.x] = s;"
    a = standin.empty(64, "float32")
    run(standin, body, a)
    assert (a.get() == 7).all()
    with standin.reversed_threads():
        run(standin, body, a)
    assert np.isnan(a.get()).any() == (not barrier)


@pytest.mark.parametrize("load", ["*(const float4*)a", "__ldg((const float4*)a)"])
def test_a_misaligned_vector_load_is_caught(standin, load):
    a, body = standin.zeros(16, "float32"), f"const float4 v = {load}; a[0] = v.x + v.w;"
    run(standin, body, a[4:])
    with pytest.raises(standin.KernelError, match="misaligned"):
        run(standin, body, a[2:])


def test_wrong_arguments_are_caught(standin):
    a, n, parameters = standin.zeros(1, "float32"), np.int32(3), "float* a, int n"
    run(standin, "*a = n;", a, n, parameters=parameters)
    assert a.get() == 3
    for wrong in [a], [a, 3], [a, np.float32(3)], [a.astype("float64"), n], [a.get(), n], [n, a]:
        with pytest.raises(TypeError, match="argument"):
            run(standin, "*a = n;", *wrong, parameters=parameters)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("__shfl_sync(0xffff, 1, 0);", "leaves out its own lane"),
        ("if (threadIdx.x < 16) __shfl_xor_sync(0xffff, 1, 16);", "outside its mask"),
        ("if (threadIdx.x < 16) __shfl_sync(~0u, 1, 0);", "never comes"),
        ("if (threadIdx.x % 2) __shfl_sync(~0u, 1, 0);\nelse __any_sync(~0u, 1);", "never comes"),
    ],
)
def test_a_bad_shuffle_mask_is_caught(standin, body, complaint):
    with pytest.raises(standin.KernelError, match=complaint):
        run(standin, body, None)


def test_shuffles_stay_within_their_width(cuda):
    a = cuda.empty((3, 32), "float32")
    body = """const int i = threadIdx.x;
        a[i] = __shfl_sync(~0u, i, 9, 8);
        a[32 + i] = __shfl_xor_sync(~0u, i, 5);
        a[64 + i] = __shfl_down_sync(~0u, i, 3, 4);"""
    run(cuda, body, a, block=(32,))
    lane = np.arange(32)
    assert (a.get() == [lane // 8 * 8 + 1, lane ^ 5, lane + 3 * (lane % 4 == 0)]).all()


@pytest.mark.parametrize(
    "launch",
    [
        {"grid": (0,)},
        {"grid": (1, 65_536)},
        {"block": (32, 33)},
        {"before": "__launch_bounds__(32)"},
    ],
)
def test_launch_limits_are_held(standin, launch):
    with pytest.raises(standin.KernelError, match="out of limits"):
        run(standin, "", None, **launch)


@pytest.mark.parametrize(
    ("dtype", "header", "name"),
    [(np.float16, "cuda_fp16.h", "__half"), (ml_dtypes.bfloat16, "cuda_bf16.h", "__nv_bfloat16")],
)
def test_half_precision_rounds_as_numpy_does(cuda, dtype, header, name):
    every = np.arange(2**16, dtype=np.uint16).view(dtype)
    with np.errstate(invalid="ignore", over="ignore"):
        exact = every.astype(np.float32)
        floats = np.concatenate([exact / 2 + np.roll(exact, 1) / 2, exact * np.float32(1.002)])
        floats[np.abs(floats) < 1e-37] = 0  # CuPy compiles with denormals flushed
        wanted = floats.astype(dtype).astype(np.float32)
    code = f"""#include <{header}>
        extern "C" __global__ void round_trip(float* a) {{
          a += blockIdx.x * 256 + threadIdx.x;
          *a = float({name}(*a));
        }}"""
    a = cuda.asarray(floats)
    cuda.RawModule(code=code).get_function("round_trip")((len(a) // 256,), (256,), (a,))
    np.testing.assert_array_equal(a.get(), wanted)


def test_host_and_device_arrays_do_not_mix(standin):
    device, host = standin.empty(4, "float32"), np.zeros(4, np.float32)
    assert np.isnan(device.get()).all()
    with pytest.raises(TypeError):
        np.asarray(device)
    with pytest.raises(TypeError):
        host[...] = device
    with pytest.raises(TypeError):
        device[...] = host


def test_memory_is_counted_and_runs_out(standin):
    pool = standin.get_default_memory_pool()
    before = pool.used_bytes()
    kept = standin.empty(1000, "float64")
    assert pool.used_bytes() - before == kept.nbytes
    with pytest.raises(standin.cuda.memory.OutOfMemoryError):
        standin.empty(standin.cuda.runtime.memGetInfo()[1], "uint8")


def test_a_child_process_gets_a_device_that_says_it_is_no_gpu(standin):
    script = "from workdepth_kernels.devices import *; print(get_device('cuda').profile().name)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == "host stand-in (not a GPU)\n"
