"""The network on a GPU: four launches, captured once and replayed as one CUDA graph."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workdepth_kernels.cuda.launch import load
from workdepth_kernels.cuda.source import read
from workdepth_kernels.devices import Array, Device

from .costs import CUDA_TEAM
from .network import COORDINATES, FEATURES, HIDDEN
from .wiring import Map, Wiring, require_coordinates

BLOCK = 128


def source() -> str:
    maps = {each.name: each.value for each in Map}
    return read(
        Path(__file__).with_name("network.cu"), MAP_ROWS=FEATURES + 1, TEAM=CUDA_TEAM, **maps
    )


class Captured:
    """Call it on a CuPy array, or write into `coordinates` and `replay`, which copies nothing.

    A graph holds addresses, so it has one set of buffers: use it from one stream at a time.
    """

    def __init__(self, wiring: Wiring, maps: NDArray[np.float32], device: Device) -> None:
        cupy, (hits, count, _) = device.xp, wiring.size
        self._device = device
        with device.scope(None):
            x = self.coordinates = device.upload(np.zeros((hits, COORDINATES), np.float32))
            w = self._scores = cupy.empty(count, np.float32)
            ends, sent, own = (cupy.empty((k * hits, HIDDEN), np.float32) for k in (2, 2, 1))
            weights, sources, targets = map(device.upload, (maps, wiring.sources, wiring.targets))
            lists = map(device.upload, (wiring.offsets, wiring.segments, wiring.messages))
            begin, score, update = (
                load(source(), name) for name in ("begin_hits", "score_segments", "update_hits")
            )
            scoring = score, count, (count, weights, sources, targets, ends, w)
            # Kept, because the graph does not own the memory that it reads.
            self._launches: list[tuple[Any, int, tuple[Any, ...]]] = [
                (begin, hits, (hits, weights, x, ends, sent, own)),
                scoring,
                (update, CUDA_TEAM * hits, (hits, weights, x, *lists, w, sent, own, ends)),
                scoring,
            ]
            with cupy.cuda.Stream(non_blocking=True) as stream:
                stream.begin_capture()
                for kernel, threads, arguments in self._launches:
                    kernel(-(-threads // BLOCK), BLOCK, *arguments)
                self._graph = stream.end_capture()

    def replay(self) -> Array:
        """Score `coordinates` on the current stream. The next replay overwrites the result."""
        with self._device.scope(None):
            self._graph.launch()
        return self._scores

    def __call__(self, coordinates: Array) -> Array:
        require_coordinates(coordinates, self._device.xp.ndarray, len(self.coordinates))
        with self._device.scope(None):
            self._device.copy(self.coordinates, coordinates)
            return self.replay().copy()
