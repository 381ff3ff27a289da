"""Which updates may overlap under each of GraphLab's consistency models (Low et al., 2012).

    vertex    any: an update owns only its vertex           one colour
    edge      none that share an edge                       a colouring
    full      none that share an edge or a neighbour        a distance-2 colouring

Colours are given greedily, highest degree first. A hub of degree d forces d + 1 colours at distance
2, but none at distance 1. Work: the entries, or at distance 2 the sum of the squared degrees.
"""

import numpy as np
from numba import njit

from workdepth.graphs.graph import Array

from .network import Network


def colour_classes(network: Network, consistency: str) -> list[Array]:
    """The vertices of each colour. An edge binds both its ends, whichever way it points."""

    def classes() -> list[Array]:
        if consistency == "vertex":
            return [np.arange(network.size)]
        both = (network.pattern + network.pattern.T).tocsr()
        order = np.argsort(-np.diff(both.indptr), kind="stable")
        colours = _first_fit(both.indptr, both.indices, order, consistency == "full")
        return np.split(colours.argsort(kind="stable"), np.bincount(colours).cumsum()[:-1])

    return network.inward.remember(("colours", consistency), classes)


@njit(cache=True)
def _first_fit(offsets: Array, neighbours: Array, order: Array, two_hops: bool) -> Array:
    vertices = len(order)
    colours = np.full(vertices, vertices, np.int32)  # one past the last possible: none yet
    barred_for = np.full(vertices + 1, -1, np.int32)
    for vertex in order:
        for near in neighbours[offsets[vertex] : offsets[vertex + 1]]:
            barred_for[colours[near]] = vertex
            if two_hops:
                for far in neighbours[offsets[near] : offsets[near + 1]]:
                    barred_for[colours[far]] = vertex
        colour = 0
        while barred_for[colour] == vertex:
            colour += 1
        colours[vertex] = colour
    return colours
