"""Graphs that the forms of the tracking network must all agree on."""

import numpy as np
from scipy import sparse

from workdepth import load_graph
from workdepth.workloads.tracking import random_weights


def scrambled(hits, segments, seed):
    """In no order, with loops, repeated segments, lone hits, and values that must not count."""
    random = np.random.default_rng(seed)
    ends = random.integers(hits, size=(2, segments))
    return sparse.coo_array((random.normal(size=segments), tuple(ends)), (hits, hits))


def inputs(matrix, seed=0):
    random = np.random.default_rng(seed)
    degree = np.bincount(np.concatenate(matrix.tocoo().coords)).max(initial=0) // 2
    x = random.uniform(-1, 1, (matrix.shape[0], 3)).astype(np.float32)
    return x, random_weights(random, degree)


GRAPHS = {
    "3 x 3": load_graph("tracks:tracks=3,layers=3"),
    "10 x 10": load_graph("tracks"),
    "threaded batch": load_graph("tracks:events=17,noise=1"),
    "hub": load_graph("star:n=300"),
    "scrambled": scrambled(37, 101, 0),
    "by column": scrambled(16, 32, 1).tocsc(),
    "no segments": sparse.csr_array((5, 5)),
    "no hits": sparse.csr_array((0, 0)),
}
