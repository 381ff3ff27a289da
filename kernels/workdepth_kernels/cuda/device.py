"""One NVIDIA GPU, reached through CuPy. torch tensors are read in place, on torch's stream."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType

from ..cost.profile import Profile, stored_or
from ..devices import Array, Kernel, is_torch, numpy_dtype, torch_dtype, type_name
from ..graph import PreparedGraph
from ..problem import Config, Problem
from .calls import BINDERS
from .launch import load
from .training import TRAINING_BINDERS
from .uploads import Uploads
from .variants import TrainingVariant, Variant

_ROW_BYTES_LIMIT = 2**32  # a row's pitch is one register


class CudaDevice:
    def __init__(self, index: int) -> None:
        import cupy

        count = cupy.cuda.runtime.getDeviceCount()
        if not 0 <= index < count:
            raise ValueError(f"device: there is no cuda:{index}; this machine has {count}")
        self.index, self.name = index, f"cuda:{index}"
        self.xp: ModuleType = cupy
        self._context: AbstractContextManager[object] = cupy.cuda.Device(index)

    def profile(self) -> Profile:
        return self._profile

    @cached_property
    def _profile(self) -> Profile:
        reported = self.xp.cuda.runtime.getDeviceProperties(self.index)
        processors = reported["multiProcessorCount"]
        lanes = 128 if (reported["major"], reported["minor"]) > (8, 0) else 64
        # Clocks are reported in kHz. Memory moves data on both edges, and an FMA is two operations.
        reported_profile = Profile(
            device="cuda",
            name=reported["name"].decode(),
            source="reported",
            processors=processors,
            cache_bytes=reported["l2CacheSize"],
            memory_bytes=reported["totalGlobalMem"],
            bandwidth=2e3 * reported["memoryClockRate"] * reported["memoryBusWidth"] / 8,
            flops=2e3 * reported["clockRate"] * lanes * processors,
        )
        return stored_or(reported_profile)

    def storage(self, dtype: str) -> str:
        return dtype

    def scope(self, like: Array) -> AbstractContextManager[object]:
        return self._on_torch_stream() if is_torch(like) else self._context

    @contextmanager
    def _on_torch_stream(self) -> Iterator[None]:
        import torch

        stream = _StreamHandle(torch.cuda.current_stream(self.index).cuda_stream)
        with self._context, self.xp.cuda.Stream.from_external(stream):
            yield

    def view(self, array: Array) -> Array:
        if not is_torch(array):
            return array
        # DLPack would order the two libraries' streams, which are one here. The memory is the whole
        # storage because CuPy sees an overlap only between views of the same block.
        cuda, storage, size = self.xp.cuda, array.untyped_storage(), array.element_size()
        memory = cuda.UnownedMemory(storage.data_ptr(), storage.nbytes(), array, self.index)
        pointer = cuda.MemoryPointer(memory, array.storage_offset() * size if array.numel() else 0)
        dtype = numpy_dtype(type_name(array.dtype))
        strides = tuple(stride * size for stride in array.stride())
        return self.xp.ndarray(tuple(array.shape), dtype, pointer, strides)

    def upload(self, array: Array) -> Array:
        return self.xp.asarray(array, blocking=True)

    def empty(self, shape: tuple[int, ...], like: Array) -> Array:
        return like.new_empty(shape) if is_torch(like) else self.xp.empty(shape, like.dtype)

    def result(self, shape: tuple[int, ...], like: Array, dtype: str) -> tuple[Array, Array]:
        if is_torch(like):
            array = like.new_empty(shape, dtype=torch_dtype(dtype))
        else:
            array = self.xp.empty(shape, numpy_dtype(dtype))
        return array, self.view(array)

    def take(self, array: Array, order: Array) -> Array:
        return array[order]

    def contiguous(self, array: Array, dtype: str) -> Array:
        if array.flags.c_contiguous:
            array = self._aligned(array, array.itemsize)
        return array.astype(numpy_dtype(dtype), order="C", copy=False)

    def copy(self, target: Array, source: Array) -> None:
        target[...] = source

    def synchronize(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()

    def bind(self, graph: PreparedGraph, problem: Problem, config: Config) -> Kernel:
        variant = Variant(problem, config)
        with self._context:
            kernel = BINDERS[variant.kernel](self._uploads(graph, variant))
        return self._realigning(kernel, variant)

    def bind_training(
        self, name: str, graph: PreparedGraph, problem: Problem, config: Config
    ) -> Kernel:
        variant = TrainingVariant(problem, config, name)
        with self._context:
            kernel = TRAINING_BINDERS[name](self._uploads(graph, variant))
        vector, ndarray = variant.team.vector, self.xp.ndarray

        def aligned(x: Array) -> Array:
            return self._aligned(x, min(16, vector * x.itemsize)) if type(x) is ndarray else x

        return lambda *arrays: kernel(*map(aligned, arrays))  # outputs are new, so never copied

    def _uploads(self, graph: PreparedGraph, variant: Variant) -> Uploads:
        problem = variant.problem
        if problem.width * problem.item_bytes >= _ROW_BYTES_LIMIT:
            raise ValueError(f"width: on CUDA a dense row must be under 4 GiB, got {problem.width}")
        return Uploads(self, graph, variant)

    def compile(self, wanted: Iterable[tuple[Problem, Config]]) -> None:
        """Compile these variants side by side, so that `bind` finds them ready."""

        def compile_one(variant: Variant) -> None:
            with self._context:
                load(variant.code, variant.kernel)

        variants = (Variant(problem, config) for problem, config in wanted if problem.width)
        with ThreadPoolExecutor() as pool:  # NVRTC runs without the interpreter's lock
            list(pool.map(compile_one, {variant.code: variant for variant in variants}.values()))

    def _realigning(self, kernel: Kernel, variant: Variant) -> Kernel:
        """Copy a matrix that starts between two vectors.

        Narrower loads would divide the work differently, and so change the bits of the result.
        """
        size = variant.team.vector * variant.problem.item_bytes
        is_sddmm = variant.problem.op == "sddmm"
        matrices, out_size = (2, variant.problem.item_bytes) if is_sddmm else (1, size)

        def realigned(out: Array, *inputs: Array) -> None:
            target = self.xp.empty_like(out) if out.data.ptr % out_size else out
            kernel(target, *[self._aligned(x, size) for x in inputs[:matrices]], *inputs[matrices:])
            if target is not out:
                self.xp.copyto(out, target)

        return realigned

    def _aligned(self, array: Array, size: int) -> Array:
        if array.data.ptr % size == 0:
            return array
        fresh = self.xp.empty_like(array)
        self.xp.copyto(fresh, array)  # a plain copy of bytes, which needs no alignment
        return fresh


@dataclass(frozen=True)
class _StreamHandle:
    """A raw stream in the protocol that CuPy reads, whichever version of torch made it."""

    pointer: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.pointer
