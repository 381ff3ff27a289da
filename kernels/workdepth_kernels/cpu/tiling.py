"""Cover a dense row with the host's vectors, a register file's worth at a time.

A width that is no multiple of the vector is covered by letting the last vector overlap the one
before it. That needs no masks, which Arm lacks, and never reads past a row.
"""

from dataclasses import dataclass
from functools import cache

from ..problem import ITEM_BYTES
from .host import host_vectors


@dataclass(frozen=True)
class Tiling:
    """A row is `parts` tiles. A tile is `group` whole heads, or one of `passes` over one head."""

    dtype: str
    heads: int
    head_width: int
    lanes: int  # in one vector
    group: int
    passes: int
    span: int  # values of one head in a tile

    @property
    def width(self) -> int:
        return self.heads * self.head_width

    @property
    def parts(self) -> int:
        return self.heads // self.group * self.passes

    @property
    def vectors(self) -> list[tuple[int, int, int]]:
        """For each vector of a tile: its head, its offset, and its lanes that repeat others."""
        last = self.span - self.lanes
        return [
            (head, head * self.head_width + min(start, last), max(0, start - last))
            for head in range(self.group)
            for start in range(0, self.span, self.lanes)
        ]


@cache
def tiling(dtype: str, width: int, heads: int = 1, held: int = 1) -> Tiling:
    """`held` is the number of tiles that the kernel keeps in registers at once."""
    vector_bytes, registers = host_vectors()
    registers //= held
    head_width = width // heads
    lanes = min(vector_bytes // ITEM_BYTES[dtype], 1 << (head_width.bit_length() - 1))
    needed = -(-head_width // lanes)
    passes = -(-needed // registers)
    if passes > 1:
        return Tiling(dtype, heads, head_width, lanes, 1, passes, -(-needed // passes) * lanes)
    group = max(g for g in range(1, registers // needed + 1) if heads % g == 0)
    return Tiling(dtype, heads, head_width, lanes, group, 1, head_width)
