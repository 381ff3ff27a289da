"""The HEP.TrkX segment classifier's shapes, from which every form and every count follows.

    h = [tanh(input(x)), x]
    w = sigmoid(edge_out(tanh(edge_hidden([h of the source, h of the target]))))
    h = [tanh(node_out(tanh(node_hidden([sum of w h coming in, sum of w h going out, h])))), x]
    w again, by the same edge network: the scores

A graph's entry (i, j) is the segment from its source, hit j, to its target, hit i.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

COORDINATES, HIDDEN = 3, 4
FEATURES = HIDDEN + COORDINATES


class Layer(NamedTuple):
    inputs: int
    outputs: int
    per: str  # "hit" or "segment"

    @property
    def shape(self) -> tuple[int, int]:
        """Of its matrix, whose last row is the bias."""
        return self.inputs + 1, self.outputs


LAYERS = {
    "input": Layer(COORDINATES, HIDDEN, "hit"),
    "edge_hidden": Layer(2 * FEATURES, HIDDEN, "segment"),
    "edge_out": Layer(HIDDEN, 1, "segment"),
    "node_hidden": Layer(3 * FEATURES, HIDDEN, "hit"),
    "node_out": Layer(HIDDEN, HIDDEN, "hit"),
}
NETWORKS = {
    "input": ("input",),
    "edge": ("edge_hidden", "edge_out"),
    "node": ("node_hidden", "node_out"),
}
ITERATION = ("input", "edge", "node", "edge")

Weights = Mapping[str, Any]  # a matrix for each of LAYERS


def random_weights(random: np.random.Generator, degree: int = 1) -> dict[str, NDArray[Any]]:
    """Weights under which no tanh saturates, where a hit has up to `degree` neighbours."""
    weights = {
        name: random.uniform(-2, 2, layer.shape) / np.sqrt(layer.inputs)
        for name, layer in LAYERS.items()
    }
    weights["node_hidden"][: 2 * FEATURES] /= max(1, degree / 2)
    return weights
