"""The two orders that walk the graph, compiled by Numba. Both take an undirected pattern."""

import numpy as np
from numba import njit

from workdepth.graphs.graph import Array, Matrix

MOST_ROUNDS = 20
SETTLED_SHARE = 0.01


def cuthill_mckee(graph: Matrix) -> Array:
    """Search breadth-first from a vertex of least degree, taking low degrees first.

    SciPy's version sorts each vertex's neighbours by insertion, which is quadratic on a hub.
    """
    by_degree = np.argsort(np.diff(graph.indptr), kind="stable")
    order: Array = _breadth_first(graph.indptr, graph.indices, by_degree, np.argsort(by_degree))
    return order


def communities(graph: Matrix, random: np.random.Generator) -> Array:
    """Label each vertex with its community, by label propagation.

    A vertex joins the community that raises modularity most, rather than the commonest one
    among its neighbours, or the hubs' label would flood a power-law graph.
    """
    n = graph.shape[0]
    labels, volumes = np.arange(n, dtype=np.int32), np.diff(graph.indptr).astype(np.float64)
    visits = random.permutation(n)
    for _ in range(MOST_ROUNDS):
        if _propagate(graph.indptr, graph.indices, visits, labels, volumes) <= SETTLED_SHARE * n:
            break
    return labels


@njit(cache=True)  # type: ignore[untyped-decorator]
def _breadth_first(offsets: Array, columns: Array, by_degree: Array, rank: Array) -> Array:
    queue = np.empty_like(rank)  # holds ranks, so that sorting it sorts by degree
    seen = np.zeros(len(rank), np.bool_)
    head = tail = 0
    for root in by_degree:
        if seen[root]:
            continue
        seen[root], queue[tail] = True, rank[root]
        tail += 1
        while head < tail:
            vertex, first_child = by_degree[queue[head]], tail
            head += 1
            for neighbour in columns[offsets[vertex] : offsets[vertex + 1]]:
                if not seen[neighbour]:
                    seen[neighbour], queue[tail] = True, rank[neighbour]
                    tail += 1
            if tail - first_child > 1:
                queue[first_child:tail].sort()
    return by_degree[queue]


@njit(cache=True)  # type: ignore[untyped-decorator]
def _propagate(offsets: Array, columns: Array, visits: Array, labels: Array, volumes: Array) -> int:
    """Move each vertex once, in place, and return how many changed community."""
    links = np.zeros(len(labels), np.int32)
    moved = 0
    for vertex in visits:
        neighbours = columns[offsets[vertex] : offsets[vertex + 1]]
        for neighbour in neighbours:
            links[labels[neighbour]] += neighbour != vertex
        best = current = labels[vertex]
        volumes[current] -= len(neighbours)
        chance = len(neighbours) / len(columns)
        best_gain = links[current] - chance * volumes[current]
        for neighbour in neighbours:
            label = labels[neighbour]
            if links[label] > best_gain:
                gain = links[label] - chance * volumes[label]
                if gain > best_gain:
                    best, best_gain = label, gain
            links[label] = 0
        labels[vertex] = best
        volumes[best] += len(neighbours)
        moved += best != current
    return moved
