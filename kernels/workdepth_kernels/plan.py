"""Divide rows into pieces of work. The CPU and CUDA kernels walk the same plans."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int32]

MERGE_FAN_IN = 32
BUNDLE_SIZE = 4  # pieces that share their gathers on the CPU: their tiles fill the registers
_LONGEST_SORTED = np.iinfo(np.int16).max  # NumPy sorts 16-bit keys in linear time


@dataclass(frozen=True, eq=False)
class Plan:
    """Piece `p` reduces the items `starts[p]:ends[p]`, which belong to row `rows[p]`.

    The first `slots` pieces are parts of cut rows: piece `p` writes partial result `p`. Every
    other piece finishes its row. `merge` is the next level of the tree, whose items are this
    level's partial results. Each row is finished exactly once, empty rows included.
    """

    starts: Indices
    ends: Indices
    rows: Indices | None  # None where piece p is row p
    slots: int = 0
    merge: "Plan | None" = None

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Indices:
        return self.ends - self.starts

    @property
    def piece_rows(self) -> Indices:
        return np.arange(len(self), dtype=np.int32) if self.rows is None else self.rows


@dataclass(frozen=True, eq=False)
class Tiles:
    """Equal runs of `chunk` COO entries, for the atomic schedule.

    A row inside one tile is finished there. A row that crosses tiles is accumulated atomically in
    partial result `offsets[row] // chunk`, which must start as the reduction's identity. `merge`
    then finishes those rows, each from its one partial result, and the empty rows.
    """

    entry_rows: Indices
    chunk: int
    slots: int  # also the number of tiles
    merge: Plan


@dataclass(frozen=True, eq=False)
class Packing:
    """A plan's entries stored in visiting order, `height` pieces interleaved: sliced ELL.

    Entry `j` of piece `p` lies at `starts[p] + j * height`. Padding is never reduced, so it cannot
    leak an infinity into a row.
    """

    starts: Indices
    sources: Indices  # the CSR entry held at each position; 0 in padding
    height: int


def whole_rows(offsets: Indices, hub: int, window: int, order: Indices | None = None) -> Plan:
    """One piece per row. With a window or a visiting order, rows longer than `hub` start first."""
    if not window and order is None:
        return Plan(offsets[:-1], offsets[1:], None)
    rows = np.concatenate(_hubs_and_others(np.diff(offsets), hub, window, order))
    return Plan(offsets[rows], offsets[rows + 1], rows)


def cut_rows(
    offsets: Indices,
    chunk: int,
    window: int,
    order: Indices | None = None,
    labels: Indices | None = None,
) -> Plan:
    """Cut each row longer than `chunk` into equal parts. `labels` renames the rows."""
    lengths = np.diff(offsets)
    if not window and order is None and lengths.max(initial=0) <= chunk:
        return Plan(offsets[:-1], offsets[1:], labels)
    hubs, others = _hubs_and_others(lengths, chunk, window, order)
    parts = -(-lengths[hubs] // chunk)
    slot_offsets = offsets_of(parts)
    owner = np.repeat(hubs, parts)
    rank, count = _ranks(parts).astype(np.int64), np.repeat(parts, parts)

    def bounds(step: int) -> Indices:
        cuts = offsets[owner] + (rank + step) * lengths[owner] // count
        return np.concatenate([cuts, offsets[others + step]], dtype=np.int32)

    rows = np.concatenate([owner, others])
    if labels is not None:
        rows, hubs = labels[rows], labels[hubs]
    merge = cut_rows(slot_offsets, MERGE_FAN_IN, 0, labels=hubs) if len(hubs) else None
    return Plan(bounds(0), bounds(1), rows, len(owner), merge)


def edge_tiles(offsets: Indices, chunk: int) -> Tiles:
    lengths = np.diff(offsets)
    first_tile, last_tile = offsets[:-1] // chunk, (offsets[1:] - 1) // chunk
    left = np.flatnonzero((lengths == 0) | (first_tile != last_tile)).astype(np.int32)
    merge = Plan(first_tile[left], first_tile[left] + (lengths[left] > 0), left)
    entry_rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    return Tiles(entry_rows, chunk, -(-int(offsets[-1]) // chunk), merge)


def pack(plan: Plan, height: int) -> Packing:
    lengths = plan.lengths
    by_slice = np.pad(lengths, (0, -len(plan) % height)).reshape(-1, height)
    sizes = by_slice.max(axis=1, initial=0).astype(np.int64) * height
    if sizes.sum() >= 2**31:
        raise ValueError(f"schedule: sliced ELL would pad to {sizes.sum():,} entries, past 2**31")
    slice_offsets = offsets_of(sizes)
    pieces = np.arange(len(plan), dtype=np.int32)
    starts = slice_offsets[pieces // height] + pieces % height
    ranks = _ranks(lengths)
    entries = np.repeat(plan.starts, lengths) + ranks
    if height == 1:
        return Packing(starts, entries, height)
    sources = np.zeros(slice_offsets[-1], np.int32)
    sources[np.repeat(starts, lengths) + ranks * height] = entries
    return Packing(starts, sources, height)


def offsets_of(lengths: NDArray[np.integer]) -> Indices:
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def _ranks(lengths: Indices) -> Indices:
    """Each item's position within its run: lengths [2, 3] give [0, 1, 0, 1, 2]."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1], dtype=np.int32) - np.repeat(offsets[:-1], lengths)


def _hubs_and_others(
    lengths: Indices, hub: int, window: int, order: Indices | None
) -> tuple[Indices, Indices]:
    """The rows longer than `hub`, longest first, and the rest, longest first in each window."""
    hubs = np.flatnonzero(lengths > hub).astype(np.int32)
    others = (
        np.flatnonzero(lengths <= hub).astype(np.int32)
        if order is None
        else order[lengths[order] <= hub]
    )
    if window and len(others):
        window = min(window, len(others))
        keys = -np.minimum(lengths[others], _LONGEST_SORTED).astype(np.int16)
        keys = np.pad(keys, (0, -len(keys) % window), constant_values=1).reshape(-1, window)
        ranking = keys.argsort(axis=1, kind="stable") + np.arange(0, keys.size, window)[:, None]
        others = others[ranking.ravel()[: len(others)]]
    return hubs[np.argsort(-lengths[hubs], kind="stable")], others
