"""Inputs hashed from the seed and their position.

A rank draws only its own, and they are the same at any number of ranks.
"""

import numpy as np

from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Array
from workdepth.graphs.hashing import hashed

_FEATURES, _VALUES, _WEIGHTS = range(3)  # streams


def _uniform(spec: Spec, *position: Array | int) -> Array:
    """On [-1, 1), and exact in float32."""
    return (hashed(spec.seed, *position) >> 40) / 2**23 - 1


def features(spec: Spec, vertices: Array, which: slice = slice(None)) -> Array:
    return _uniform(spec, _FEATURES, vertices[:, None], np.arange(spec.width)[which])


def weights(spec: Spec) -> list[Array]:
    """Glorot's, for each layer."""
    k = np.arange(spec.width)
    drawn = (_uniform(spec, _WEIGHTS, layer, k[:, None], k) for layer in range(spec.layers))
    return [(w * (3 / spec.width) ** 0.5).astype(spec.dtype) for w in drawn]


def values(spec: Spec, row: Array, column: Array) -> Array:
    return _uniform(spec, _VALUES, row, column)
