"""The Open Graph Benchmark's raw folder. Several small graphs become one block-diagonal matrix."""

from collections.abc import Callable

import numpy as np

from workdepth.graphs.files import OGB_EDGE_COUNTS, OGB_EDGES, OGB_NODE_COUNTS
from workdepth.graphs.graph import Graph, check_size, from_entries
from workdepth.graphs.options import blaming
from workdepth.graphs.readers.text import Body, check_count, out_of_range
from workdepth.graphs.samplers.whole import Collection


def read_ogb(read: Callable[[str], bytes]) -> Graph:
    def counts(name: str) -> list[int]:
        with blaming(name):
            return list(Body(read(name), 0, 1, ",").read({0: int})[0].to_pylist())

    nodes = counts(OGB_NODE_COUNTS)
    check_size(n := sum(nodes), n, 0)
    body = Body(read(OGB_EDGES), 0, 2, ",")
    with blaming(OGB_EDGES):
        sources, targets = body.read({0: int, 1: int})
    edges = counts(OGB_EDGE_COUNTS)
    check_count(len(nodes), len(edges), "graphs")
    check_count(sum(edges), len(sources), "edges")
    rows, cols = body.positions(sources, n, 0), body.positions(targets, n, 0)
    if len(nodes) > 1:
        sizes, highest = np.repeat(nodes, edges), np.maximum(rows, cols)
        for row in np.flatnonzero(highest >= sizes)[:1]:
            body.refuse(int(row), out_of_range(highest[row], sizes[row], 0))
        first_vertex = np.repeat(np.cumsum(nodes) - nodes, edges)
        rows, cols = rows + first_vertex, cols + first_vertex
    note = f"OGB raw folder: {len(nodes):,} graph(s), with edges as stored"
    matrix = from_entries(rows, cols, None, (n, n))
    return Collection(matrix, np.arange(n), (note,), sizes=np.array(nodes))
