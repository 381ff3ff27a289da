"""The host's side: intake of arrays, streams, scratch, addresses and checked launches."""

import gc
import mmap
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import workdepth_kernels as wd
from workdepth.bench.awkward import with_degrees
from workdepth_kernels.cuda.launch import load
from workdepth_kernels.cuda.variants import Variant
from workdepth_kernels.devices import get_device, numpy_dtype
from workdepth_kernels.problem import Problem

A = with_degrees([3, 0, 40, 9], cols=6)
X = np.arange(48, dtype=np.float32).reshape(6, 8) % 3
CUT = wd.Config("cut", chunk=4, window=8)
SCALE = """extern "C" __global__ void scale(float* __restrict__ a, unsigned n, double by) {
  if (threadIdx.x < n) a[threadIdx.x] *= by;  // (the first n)
}"""


class Tensor:
    """What a torch CUDA tensor tells of itself, over the stand-in's memory."""

    requires_grad, device = False, "cuda:0"

    def __init__(self, cupy, array):
        self.cupy, self.array, memory, size = cupy, array, array.data.mem, array.itemsize
        self.shape, self.ndim, self.dtype = array.shape, array.ndim, f"torch.{array.dtype}"
        storage = SimpleNamespace(data_ptr=lambda: memory.ptr, nbytes=lambda: memory.size)
        self.untyped_storage = lambda: storage
        self.storage_offset = lambda: (array.data.ptr - memory.ptr) // size
        self.stride = lambda: tuple(stride // size for stride in array.strides)
        self.element_size, self.numel = lambda: size, lambda: array.size

    def new_empty(self, shape, dtype=None):
        return Tensor(self.cupy, self.cupy.empty(shape, self.array.dtype))


@pytest.fixture
def launches(standin, monkeypatch):
    """The stream and the arguments of each launch."""
    seen, launch = [], standin.RawKernel.__call__

    def recording(kernel, grid, block, arguments):
        seen.append((standin.cuda.get_current_stream().ptr, arguments))
        launch(kernel, grid, block, arguments)

    monkeypatch.setattr(standin.RawKernel, "__call__", recording)
    return seen


@pytest.fixture
def torch_on_stream_77(monkeypatch):
    stream = SimpleNamespace(cuda_stream=77)
    monkeypatch.setattr(pytest.importorskip("torch").cuda, "current_stream", lambda index: stream)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_tensor_is_read_in_place_on_its_stream(standin, launches, torch_on_stream_77, dtype):
    x = standin.asarray(np.concatenate([-X, X]).astype(numpy_dtype(dtype)))[6:]
    out = wd.spmm(A, Tensor(standin, x), schedule=CUT)
    assert (out.array.get().astype(float) == A @ X).all()
    assert {stream for stream, _ in launches} == {77}
    assert x.data.ptr in [each.data.ptr for each in launches[0][1] if hasattr(each, "get")]
    assert standin.cuda.get_current_stream().ptr == 0


def test_tensors_that_overlap_are_refused(standin, torch_on_stream_77):
    both = standin.zeros((8, 8), "float32")
    with pytest.raises(ValueError, match="out: overlaps x"):
        wd.spmm(A, Tensor(standin, both[:6]), out=Tensor(standin, both[4:]))


@pytest.mark.gpu
@pytest.mark.parametrize("cuda", ["gpu"], indirect=True)
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_real_tensors_on_a_busy_side_stream(cuda, dtype):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this torch has no CUDA")
    graph, x = wd.prepare(A), torch.tensor(X, device="cuda", dtype=getattr(torch, dtype))
    wd.spmm(graph, x, schedule=CUT)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        out = wd.spmm(graph, x.neg_(), schedule=CUT).float().cpu()
    assert (out.numpy() == A @ -X).all()


@pytest.mark.parametrize("schedule", ["cut", "atomic", "ell"])
def test_threads_on_their_own_streams_share_a_graph(cuda, schedule):
    graph, config = wd.prepare(A), wd.Config(schedule, chunk=4, window=8)

    def is_right(factor):
        with cuda.cuda.Stream(non_blocking=True):
            x = cuda.asarray(X * factor)
            results = [wd.spmm(graph, x, schedule=config).get() for _ in range(20)]
        return (results == A @ X * factor).all()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(1, 9)))


def test_a_graph_uploads_once_and_frees_without_the_collector(standin):
    pool, x = standin.get_default_memory_pool(), standin.asarray(X)
    gc.collect()
    gc.disable()
    try:
        before, graph = pool.used_bytes(), wd.prepare(A)
        for schedule in wd.SCHEDULES["spmm"]:
            wd.spmm(graph, x, schedule=wd.Config(schedule, 4, 8))
        uploaded = pool.used_bytes()
        wd.spmm(graph, x, "max", schedule=CUT)
        wd.sddmm(graph, x[:4], x, schedule=CUT)
        assert pool.used_bytes() == uploaded > before
        alive = weakref.ref(graph)
        del graph
        assert alive() is None
        assert pool.used_bytes() == before
    finally:
        gc.enable()


def test_where_an_operand_starts_changes_no_bit(cuda):
    x = np.random.default_rng(0).random((6, 8), np.float32)
    shifted = cuda.asarray(np.append(np.float32(0), x))[1:].reshape(6, 8)
    assert shifted.data.ptr % 16
    results = [wd.sddmm(A, y[:4], y).get() for y in (shifted, cuda.asarray(x))]
    assert results[0].tobytes() == results[1].tobytes()


def test_gathers_reach_past_32_bits_of_values(standin):
    cols, width = 2**32 // 128 + 2, 128
    unreserved = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000  # only touched pages use memory
    host = np.frombuffer(mmap.mmap(-1, cols * width * 2, unreserved), np.float16)
    host[-width:] = np.arange(width)
    memory = standin.cuda.UnownedMemory(host.ctypes.data, host.nbytes, host)
    x = standin.ndarray((cols, width), host.dtype, standin.cuda.MemoryPointer(memory, 0))
    a = sparse.csr_array(([2.0], [cols - 1], [0, 1]), shape=(1, cols))
    assert (wd.spmm(a, x, schedule=CUT).get() == 2 * np.arange(width)).all()


def test_passes_beyond_the_limit_of_grid_y(cuda):
    width, config = 65_537, wd.Config("rows", features=1)
    assert Variant(Problem("segment", width), config).passes > 65_535
    values = np.arange(width, dtype=np.float32)[None]
    assert (
        wd.segment_reduce(cuda.asarray(values), np.arange(2), schedule=config).get() == values
    ).all()


def test_a_row_of_4_gib_is_refused(cuda):
    with pytest.raises(ValueError, match="under 4 GiB"):
        get_device("cuda").bind(wd.prepare(A), Problem("spmm", 2**30), CUT)


def test_variants_compiled_ahead_are_not_compiled_again(cuda, monkeypatch):
    problems = [Problem("sddmm", width) for width in (0, 5, 10)]
    get_device("cuda").compile((problem, CUT) for problem in problems)
    monkeypatch.delattr(cuda, "RawModule")
    ones = cuda.full((6, 10), 1, "float32")
    assert (wd.sddmm(A, ones[:4], ones, schedule=CUT).get() == 10).all()


def test_the_profile_is_what_the_device_reports(standin):
    profile = get_device("cuda").profile()
    assert (profile.source, profile.processors, profile.cache_bytes) == ("reported", 2, 65_536)
    assert (profile.bandwidth, profile.flops) == (16e9, 512e9)
    with pytest.raises(ValueError, match="no cuda:1"):
        get_device("cuda:1")


def test_a_launch_converts_numbers_to_their_declared_types(cuda, tmp_path):
    (tmp_path / "scale.cuh").write_text(SCALE)
    (tmp_path / "main.cu").write_text('#include "scale.cuh"\n')
    a, scale = cuda.full(4, 1, "float32"), load(tmp_path / "main.cu", "scale")
    scale(1, 32, a, 3, 2)
    scale(0, 32, a, 4, 5)
    assert a.get().tolist() == [2, 2, 2, 1]


def test_a_launch_names_the_argument_that_is_wrong(cuda):
    a, scale = cuda.zeros(4, "float32"), load(SCALE, "scale")
    for arguments, complaint in [
        ((a, 4), "expected 3 arguments"),
        ((a.get(), 4, 1), "a must be a CuPy array"),
        ((a.astype("float64"), 4, 1), "a must hold float32"),
        ((a[::2], 2, 1), "a must be contiguous"),
        ((a, 1.5, 1), "n must fit uint32"),
        ((a, 2**32, 1), "n must fit uint32"),
    ]:
        with pytest.raises((TypeError, ValueError), match=complaint):
            scale(1, 32, *arguments)
    with pytest.raises(ValueError, match="no such kernel"):
        load(SCALE, "shift")
