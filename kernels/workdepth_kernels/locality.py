"""Find an order in which to visit rows so that neighbours in time gather the same columns.

Averaging random features over neighbours a few times leaves what is smooth on the graph, so the
members of a community end with nearly the same features. Sorting rows by the features' signs
then brings each community together. No vertex is renumbered.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .devices import get_device
from .plan import Indices
from .problem import Config, Problem

if TYPE_CHECKING:
    from .graph import PreparedGraph

_FEATURES = 16  # one cache line a vertex, and a key that NumPy sorts in linear time
_ROUNDS = 8


def clustered_order(graph: PreparedGraph) -> Indices:
    """Costs about ten products at width 16. The matrix must be square."""
    cpu, problem = get_device("cpu"), Problem("spmm", _FEATURES, reduce="mean")
    average = cpu.bind(graph, problem, Config("rows", gathers=24))
    noise = np.random.default_rng(0).random((graph.rows, _FEATURES), np.float32)
    smoother, features = (cpu.empty(noise.shape, noise) for _ in range(2))
    np.subtract(noise, 0.5, out=features)
    for _ in range(_ROUNDS):
        average(smoother, features)
        features, smoother = smoother, features
    signs = features > np.median(features[:: 1 + graph.rows // 4096], axis=0)
    return np.packbits(signs).view(np.uint16).argsort(kind="stable").astype(np.int32)
