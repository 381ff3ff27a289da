"""The published form in float64: neighbours are reached through dense incidence matrices.

Both matrices are hits x segments. They are made a few columns at a time, less the rows that are
all zero there, so one event never meets another and thousands of hits take little memory.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from workdepth.graphs.graph import Array

from .network import Weights

COLUMNS_AT_ONCE = 128


def dense_scores(matrix: Any, coordinates: Array, weights: Weights) -> Array:
    """The score of each stored entry of a SciPy matrix."""
    x = coordinates.astype(np.float64)

    def layer(name: str, *inputs: Array) -> Array:
        return np.asarray(np.hstack(inputs) @ weights[name][:-1] + weights[name][-1])

    def edge_network(b_out: Array, b_in: Array) -> Array:
        logit = layer("edge_out", np.tanh(layer("edge_hidden", b_out, b_in)))
        return np.asarray((1 + np.tanh(logit / 2)) / 2)  # the sigmoid

    h = np.hstack([np.tanh(layer("input", x)), x])
    m_in, m_out = np.zeros_like(h), np.zeros_like(h)
    for hits, r_in, r_out in _incidence(matrix):
        b_out, b_in = r_out.T @ h[hits], r_in.T @ h[hits]
        w = edge_network(b_out, b_in)
        m_in[hits] += (r_in * w.T) @ b_out
        m_out[hits] += (r_out * w.T) @ b_in
    h = np.hstack([np.tanh(layer("node_out", np.tanh(layer("node_hidden", m_in, m_out, h)))), x])
    scores = (
        edge_network(r_out.T @ h[hits], r_in.T @ h[hits]).ravel()
        for hits, r_in, r_out in _incidence(matrix)
    )
    return np.concatenate([np.empty(0), *scores])


def _incidence(matrix: Any) -> Iterator[tuple[Array, Array, Array]]:
    """Some hits; and for some segments, 1 where one enters a hit, and 1 where one leaves it."""
    ends = np.stack(matrix.tocoo().coords)
    for first in range(0, ends.shape[1], COLUMNS_AT_ONCE):
        some = ends[:, first : first + COLUMNS_AT_ONCE]
        hits = np.unique(some)
        r_in, r_out = (hits[:, None] == some[:, None]).astype(np.float64)
        yield hits, r_in, r_out
