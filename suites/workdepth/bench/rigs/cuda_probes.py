"""Launch the kernels of cuda_probes.cu."""

from pathlib import Path
from typing import Any

from workdepth_kernels.cuda.launch import load
from workdepth_kernels.cuda.source import read

VECTOR_BYTES = 16
BLOCK = 256
VISITS = 8  # loads, stores or chains of arithmetic that a thread has in flight
BLOCK_BYTES = BLOCK * VISITS * VECTOR_BYTES


class Probes:
    """Sizes are in bytes, and are powers of two from BLOCK_BYTES on."""

    def __init__(self) -> None:
        import cupy

        code = read(Path(__file__).with_suffix(".cu"), VISITS=VISITS)
        self._delay, self._read, self._write, self._chase, self._multiply = (
            load(code, name) for name in ("delay", "read_table", "write_table", "chase", "multiply")
        )
        self._sink = cupy.empty(1, "uint32")
        # The highest clock, so that a slower one only makes a delay longer.
        self._clock_hz = 1e3 * cupy.cuda.runtime.getDeviceProperties(0)["clockRate"]

    def delay(self, seconds: float) -> None:
        self._delay(1, 1, int(seconds * self._clock_hz))

    def read(self, table: Any, footprint: int, total: int, row_bytes: int = 0) -> None:
        """Go round the start of `table` until `total` is read: in order, or by shuffled rows."""
        row_bits = (row_bytes // VECTOR_BYTES).bit_length() - 1 if row_bytes else 0
        self._read(total // BLOCK_BYTES, BLOCK, table, _mask(footprint), row_bits, self._sink)

    def write(self, table: Any, footprint: int, total: int) -> None:
        self._write(total // BLOCK_BYTES, BLOCK, table, _mask(footprint))

    def chase(self, table: Any, steps: int) -> None:
        self._chase(1, 1, table, _mask(table.nbytes), steps, 0, self._sink)

    def multiply(self, blocks: int, steps: int) -> None:
        self._multiply(blocks, BLOCK, steps, 0.5, self._sink)


def table_size(least: int) -> int:
    """The smallest size that the probes take, from `least` on."""
    return max(BLOCK_BYTES, 1 << (least - 1).bit_length())


def _mask(footprint: int) -> int:
    return footprint // VECTOR_BYTES - 1
