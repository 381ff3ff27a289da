"""Messages and their definition, for the tests of `aggregate` on both devices."""

import math

import numpy as np
from scipy import sparse


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def gate(dst, src, w):
    return sigmoid(dst + src[0]) * src[1]


def branching(dst, src, w):
    key, value = src
    if key > dst and not value >= 1:
        return math.sqrt(key - dst)
    for power in range(-1, 3):
        value += key**power
    return value if dst != 0 and -0.5 < key <= 0.5 else min(value, w, 0.25)


def library(dst, src, w):
    key, value = src
    smooth = math.erf(key) + np.arctan2(dst, value) + abs(key) ** value + math.log2(1 + w * w)
    steps = np.sign(key) + math.floor(value) + np.clip(dst, -1, 0.5) + np.tanh(dst)
    return smooth + np.where((key > 0) & (dst < 0) | (value > 1), steps, np.cos(key))


MESSAGES = {
    "gate": gate,
    "branching": branching,
    "library": library,
    "weighted": lambda dst, src, w: w * (src[1] - dst),
    "constant": lambda dst, src, w: 1,
}


def ragged():
    """Rectangular, with empty rows and one long enough for two levels of merging."""
    rng, lengths, cols = np.random.default_rng(1), [0, 3, 70, 1, 0, 5, 2, 0], 11
    offsets = np.cumsum([0, *lengths])
    entries = rng.standard_normal(offsets[-1]), rng.integers(cols, size=offsets[-1]), offsets
    return sparse.csr_array(entries, (len(lengths), cols))


def by_definition(a, message, dst, srcs, reduce="sum"):
    entries, out = a.tocoo(), np.zeros(dst.shape)
    for i, f in np.ndindex(out.shape):
        stored = entries.row == i
        messages = [
            message(float(dst[i, f]), tuple(float(x[j, f]) for x in srcs), float(w))
            for j, w in zip(entries.col[stored], entries.data[stored], strict=True)
        ]
        out[i, f] = getattr(np, reduce)(messages) if messages else 0
    return out
