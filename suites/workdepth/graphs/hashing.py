"""Random numbers that depend only on a seed and a position, so that any process can draw any."""

import numpy as np

from workdepth.graphs.graph import Array


def hashed(seed: int, *counters: Array | int) -> Array:
    """64 random bits for each position of the broadcast counters: SplitMix64, once for each."""
    bits = np.zeros(1, np.uint64)
    for counter in (seed, *counters):
        bits = (bits + np.asarray(counter).astype(np.uint64) + 1) * 0x9E3779B97F4A7C15
        bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
        bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
        bits ^= bits >> 31
    return bits


def hashed_below(limit: int, seed: int, *counters: Array | int) -> Array:
    return (hashed(seed, *counters) % limit).astype(np.int32)
