"""Bundle pieces that name the same columns, so that one gather serves up to four of them.

Where rows are long and overlap, as in social graphs and stiffness matrices, SpMM waits for the
cache to deliver dense rows and not for arithmetic. Fewer gathers are then the only way to gain.
"""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from .plan import BUNDLE_SIZE as SIZE
from .plan import Indices, Plan

SUBSETS = 2**SIZE - 1
_CANDIDATES = 12  # pieces that each column may propose, which keeps the search linear


@dataclass(frozen=True, eq=False)
class Bundles:
    """A bundle lists each column once, in a run for each subset of its members.

    Run `bundle * SUBSETS + subset - 1` has the columns that exactly that subset names, where bit
    `i` of a subset stands for member `i`. Entries follow the columns, and then the members.
    """

    plan: Plan
    members: Indices  # SIZE pieces for each bundle, and -1 for none
    runs: Indices  # where each run starts among the columns
    columns: Indices
    offsets: Indices  # where each bundle starts among the entries
    sources: Indices  # the CSR entry that each one is


def bundle(plan: Plan, columns: Indices, cols: int) -> Bundles:
    """Costs 30 to 100 ns an entry. Bundles keep the order of their longest pieces."""
    starts, ends = np.ascontiguousarray(plan.starts), np.ascontiguousarray(plan.ends)
    by_length = np.argsort(-plan.lengths, kind="stable").astype(np.int32)
    members = _match(starts, ends, columns, by_length, cols)
    members = members[members[:, 0].argsort()]
    return Bundles(plan, members, *_merge(starts, ends, columns, members, cols))


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _match(starts: Indices, ends: Indices, columns: Indices, by_length: Indices, cols: int) -> Any:
    """The longest free piece starts a bundle, and the piece that shares most with it joins."""
    # The pieces that name a column are holders[first[column]:last[column]], longest first.
    first, holders = np.zeros(cols + 1, np.int32), np.empty(len(columns), np.int32)
    for column in columns:
        first[column + 1] += 1
    for column in range(cols):
        first[column + 1] += first[column]
    last = first.copy()
    for piece in by_length:
        for column in columns[starts[piece] : ends[piece]]:
            holders[last[column]] = piece
            last[column] += 1

    count = len(by_length)
    members = np.full((-(-count // SIZE), SIZE), -1, np.int32)
    votes, voted = np.zeros(count, np.int32), np.empty(count + 1, np.int32)  # -1 once taken
    seen_in, longest = np.full(cols, -1, np.int32), 0
    for number in range(len(members)):
        candidates = 0
        for place in range(min(SIZE, count - number * SIZE)):
            while votes[by_length[longest]] < 0:
                longest += 1
            best = by_length[longest]
            for piece in voted[:candidates]:
                if votes[piece] > votes[best]:
                    best = piece
            members[number, place], votes[best] = best, -1
            if place == SIZE - 1:
                break
            for column in columns[starts[best] : ends[best]]:
                if seen_in[column] == number:
                    continue
                seen_in[column], at = number, first[column]
                while at < min(last[column], first[column] + _CANDIDATES):
                    piece = holders[at]
                    if votes[piece] < 0:  # drop it from this column's holders
                        holders[at] = holders[first[column]]
                        first[column] += 1
                    else:
                        voted[candidates] = piece
                        candidates += votes[piece] == 0
                        votes[piece] += 1
                    at += 1
        for piece in voted[:candidates]:
            votes[piece] = min(votes[piece], 0)
    return members


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _merge(starts: Indices, ends: Indices, columns: Indices, members: Indices, cols: int) -> Any:
    """Sort each bundle's columns by subset. A duplicate entry lists its column once more."""
    runs = np.zeros(len(members) * SUBSETS + 1, np.int32)
    offsets = np.zeros(len(members) + 1, np.int32)
    merged, sources = np.empty(len(columns), np.int32), np.empty(len(columns), np.int32)
    room = min(len(columns), SIZE * (ends - starts).max())
    named, subsets = np.empty(room, np.int32), np.empty(room, np.int32)
    entries, slot_of = np.empty((room, SIZE), np.int32), np.zeros(cols, np.int32)
    sizes, next_column, next_entry = np.empty((3, SUBSETS + 1), np.int32)  # of each subset
    for number in range(len(members)):
        count = 0
        for place in range(SIZE):
            piece = members[number, place]
            if piece < 0:
                break
            for entry in range(starts[piece], ends[piece]):
                column = columns[entry]
                slot = slot_of[column]
                is_listed = slot < count and named[slot] == column
                if not is_listed or subsets[slot] >> place & 1:  # or this member has it already
                    slot, count = count, count + 1
                    slot_of[column], named[slot], subsets[slot] = slot, column, 0
                subsets[slot] |= 1 << place
                entries[slot, place] = entry
        sizes[:], end = 0, offsets[number]
        for subset in subsets[:count]:
            sizes[subset] += 1
        for subset in range(1, SUBSETS + 1):
            run = number * SUBSETS + subset - 1
            next_column[subset], next_entry[subset] = runs[run], end
            runs[run + 1] = runs[run] + sizes[subset]
            for place in range(SIZE):
                end += sizes[subset] * (subset >> place & 1)
        offsets[number + 1] = end
        for slot in range(count):
            subset = subsets[slot]
            merged[next_column[subset]] = named[slot]
            next_column[subset] += 1
            for place in range(SIZE):
                if subset >> place & 1:
                    sources[next_entry[subset]] = entries[slot, place]
                    next_entry[subset] += 1
    return runs, merged[: runs[-1]].copy(), offsets, sources
