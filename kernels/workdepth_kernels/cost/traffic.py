"""The time that a kernel's bytes take, from how long ago each was last in use."""

from dataclasses import dataclass
from math import gcd

import numpy as np

from ..problem import Config, Problem
from . import counts
from .profile import GATHER_BYTES, Profile
from .structure import GAPS, Numbers, Structure

FETCH_BYTES = {"cpu": 64, "cuda": 32}  # the least that a miss fetches


@dataclass(frozen=True)
class Traffic:
    seconds: float
    memory_bytes: float  # those that the last cache does not hold

    def __add__(self, other: "Traffic") -> "Traffic":
        return Traffic(self.seconds + other.seconds, self.memory_bytes + other.memory_bytes)

    def __mul__(self, times: float) -> "Traffic":
        return Traffic(self.seconds * times, self.memory_bytes * times)


def in_order(size: float, curve: tuple[float, ...], footprint: float, profile: Profile) -> Traffic:
    seconds = size * float(profile.seconds_per_byte(curve, footprint))
    return Traffic(seconds, size * (footprint > profile.cache_bytes))


def reuse(
    graph: Structure, row_bytes: int, between: float, clustered: bool, profile: Profile
) -> tuple[Numbers, Numbers]:
    """Shares of the gathers, and for each the bytes touched since its row's last use.

    `between` is the bytes that each entry streams through the cache meanwhile.
    """
    shift = max(0, (FETCH_BYTES[profile.device] // row_bytes).bit_length() - 1)
    shares, rows = graph.distances(shift, clustered)
    # CPU threads are far apart in the graph, so each adds its own rows; a GPU's move together.
    gaps = np.minimum(GAPS * (profile.processors if profile.device == "cpu" else 1), graph.nnz)
    return shares, np.interp(gaps, GAPS, rows) * (row_bytes << shift) + gaps * between


def gathers(
    graph: Structure, row_bytes: int, between: float, clustered: bool, profile: Profile, cold: bool
) -> Traffic:
    line = FETCH_BYTES[profile.device]
    fetched = max(line, row_bytes + line - gcd(row_bytes, line))  # a row may straddle lines
    shares, footprints = reuse(graph, row_bytes, between, clustered, profile)
    if cold:  # the longest gaps are the first uses, which now have no call before them
        first_uses = min(1, graph.cols * row_bytes / max(line, row_bytes) / graph.nnz)
        footprints = np.where(np.cumsum(shares) > 1 - first_uses + 1e-9, np.inf, footprints)
    nearest = int(np.argmin(np.abs(np.log(np.divide(GATHER_BYTES, fetched)))))
    curve = profile.gather[nearest] if profile.gather else ()
    # A hit in a processor's own cache waits for nothing, and goes at the rate of reading in order.
    is_near = footprints <= profile.near_cache_bytes
    in_cache, further = (
        profile.seconds_per_byte(each, footprints) for each in (profile.read, curve)
    )
    # What a hit costs a narrow row is the issue of its load, which the work term has counted.
    counted = profile.seconds_per_byte(profile.read, 0) * max(0, 1 - row_bytes / line)
    per_byte = shares @ (np.where(is_near, in_cache, further) - counted)
    missed = shares[footprints > profile.cache_bytes].sum()
    return Traffic(float(per_byte), float(missed)) * (graph.nnz * fetched)


def traffic(
    problem: Problem,
    graph: Structure,
    config: Config,
    passes: int,
    profile: Profile,
    cold: bool,
    share: float = 1,
) -> Traffic:
    """Each of `passes` reads the indices again, and its own share of the features.

    `share` scales the gathers, where entries can share them.
    """
    footprint = np.inf if cold else counts.least(problem, graph).bytes
    narrow = problem._replace(width=-(-problem.width // passes))
    read, written = counts.streamed_bytes(narrow, graph)
    read += counts.INDEX_BYTES * (graph.nnz if config.schedule == "atomic" else 2 * graph.rows)
    one_pass = in_order(read, profile.read, footprint, profile)
    one_pass += in_order(written, profile.write, footprint, profile)
    for row_bytes in counts.gathered_rows(narrow):
        one_pass += (
            gathers(graph, row_bytes, (read + written) / graph.nnz, config.clustered, profile, cold)
            * share
        )
    return one_pass * passes


def copy(size: float, footprint: float, profile: Profile) -> Traffic:
    """A copy whose one side is strided, so that it goes at the rate of single lines."""
    strided = in_order(size, profile.gather[0] if profile.gather else (), footprint, profile)
    return strided + in_order(size, profile.write, footprint, profile)
