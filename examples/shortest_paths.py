"""A vertex program of your own: shortest paths from vertex 0, on every engine, against SciPy.

python examples/shortest_paths.py
"""

import numpy as np
from scipy.sparse.csgraph import dijkstra

import workdepth as wd

shortest_paths = wd.VertexProgram(
    gather=lambda edge: edge.source + edge.weight,
    sum="min",
    apply=lambda vertex, nearest: np.minimum(vertex.value, nearest),
)

roads = wd.load_graph("grid:n=2500")
roads.data[:] = np.random.default_rng(0).integers(1, 10, roads.nnz)
distances = np.where(np.arange(roads.shape[0]) == 0, 0, np.inf)

for engine in wd.ENGINES:
    outcome = wd.run_program(shortest_paths, roads, distances, engine)
    np.testing.assert_array_equal(outcome.values, dijkstra(roads, indices=0))
    sent = wd.count_traffic(outcome, roads, parts=8)
    print(f"{engine}: {outcome.updates:,} updates, {sent.bytes:,} bytes between 8 workers")
