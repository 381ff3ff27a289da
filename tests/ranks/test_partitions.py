"""Partitions against sets built entry by entry, and the hashed ones against their formulas."""

from dataclasses import astuple

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array, eye_array, random_array

from workdepth.graphs import GraphError, load_graph
from workdepth.graphs.partitions import EDGE_CUTS, METHODS, expected_quality, partition, quality

POWER_LAW = "powerlaw:n=20000,degree=6,alpha=2"


def scattered(rows, cols, entries, seed=0):
    return csr_array(random_array((rows, cols), density=entries / rows / cols, rng=seed))


SMALL = {
    "empty": csr_array((5, 5)),
    "one vertex": csr_array([[1.0]]),
    "loops": csr_array(eye_array(9)),
    "directed": scattered(60, 60, 90),
    "symmetric": load_graph("karate"),
    "rectangular": scattered(20, 50, 120),
    "star": load_graph("star:n=40"),
}
LARGE = {
    "directed": lambda: load_graph(POWER_LAW),
    "symmetric": lambda: load_graph(POWER_LAW, symmetric=True),
    "rectangular": lambda: scattered(9000, 30000, 90000),
    "mostly isolated": lambda: scattered(200000, 200000, 50000),
    "loops": lambda: csr_array(scattered(30000, 30000, 60000) + eye_array(30000)),
}


@pytest.fixture(params=METHODS)
def method(request):
    if request.param == "metis":
        pytest.importorskip("pymetis")
    return request.param


@pytest.mark.parametrize("parts", [1, 3, 12])
@pytest.mark.parametrize("name", SMALL)
def test_replicas_and_bytes_are_those_of_the_placement(name, parts, method):
    matrix = SMALL[name]
    cut, (rows, cols) = partition(matrix, parts, method, seed=3), matrix.shape
    assert len(cut.vertex_part) == (rows if rows == cols else rows + cols)
    assert {*cut.vertex_part, *cut.entry_part} <= set(range(parts))
    reads, writes = ([set() for _ in cut.vertex_part] for _ in range(2))
    for i, j, part in zip(*matrix.tocoo().coords, cut.entry_part, strict=True):
        writes[i].add(part)
        reads[j if rows == cols else rows + j].add(part)
    sent = 0
    for master, read, written, replicas in zip(
        cut.vertex_part, reads, writes, cut.replicas, strict=True
    ):
        assert replicas == len(read | written | {master})
        sent += len(read - {master}) + len(written - {master})
        if method in EDGE_CUTS:
            assert written <= {master}
        elif read | written:
            assert master in read | written
    assert quality(cut, 8).bytes_per_layer == 8 * sent
    assert np.isfinite([astuple(quality(cut, 8)), astuple(expected_quality(cut, 8))]).all()


@pytest.mark.parametrize("parts", [2, 7, 64])
@pytest.mark.parametrize("name", LARGE)
@pytest.mark.parametrize("hashing", ["random-edge-cut", "random-vertex-cut"])
def test_hashing_agrees_with_its_formulas(hashing, name, parts):
    matrix = LARGE[name]()
    cuts = [partition(matrix, parts, hashing, seed) for seed in range(4)]
    found, expected = [quality(cut, 4) for cut in cuts], expected_quality(cuts[0], 4)
    published = "cut_fraction" if hashing in EDGE_CUTS else "replication"
    for each in found:
        assert getattr(each, published) == pytest.approx(getattr(expected, published), rel=0.02)
    # An edge cut's mirrors depend on whether a few hubs share a part: only their mean is steady.
    for figure in ("replication", "cut_fraction", "bytes_per_layer"):
        mean = np.mean([getattr(each, figure) for each in found])
        assert mean == pytest.approx(getattr(expected, figure), rel=0.02)


def test_the_formulas_are_the_published_ones():
    network = nx.barabasi_albert_graph(5000, 3, seed=1)
    matrix, p = csr_array(nx.to_scipy_sparse_array(network)), 8
    published = np.mean([p * (1 - (1 - 1 / p) ** degree) for _, degree in network.degree])
    by_edges, by_vertices = (partition(matrix, p, f"random-{x}-cut") for x in ("edge", "vertex"))
    assert expected_quality(by_vertices, 4).replication == pytest.approx(published)
    assert expected_quality(by_edges, 4).cut_fraction == 1 - 1 / p


def test_grid_and_greedy_beat_hashing_and_stay_balanced():
    matrix = load_graph(POWER_LAW, symmetric=True)
    hashing, grid, greedy = (partition(matrix, 16, method) for method in METHODS[2:])
    assert grid.replicas.max() == 4 + 4 - 1
    assert greedy.replicas.mean() < grid.replicas.mean() < hashing.replicas.mean()
    assert quality(greedy, 4).balance < 1.06
    assert quality(partition(load_graph("star:n=4000"), 4, "greedy"), 4).balance < 1.06


def test_metis_finds_planted_communities():
    pytest.importorskip("pymetis")
    cut = partition(load_graph("communities:n=2000,communities=4,inside=0.95"), 4, "metis")
    assert quality(cut, 4).cut_fraction < 0.06


def test_metis_keeps_its_warnings_off_the_output(capfd):
    pytest.importorskip("pymetis")
    partition(load_graph("star:n=50"), 29, "metis")
    printed = capfd.readouterr()
    assert not printed.out
    assert "too many parts" in printed.err


def test_the_seed_decides_the_partition(method):
    matrix = scattered(300, 300, 2000)
    first, again, other = (partition(matrix, 5, method, seed).entry_part for seed in (2, 2, 3))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize(
    ("parts", "name", "seed", "complaint"),
    [(0, "grid", 0, "parts must"), (2, "best", 0, "unknown method"), (2, "grid", -1, "seed must")],
)
def test_a_bad_request_is_refused(parts, name, seed, complaint):
    with pytest.raises(GraphError, match=complaint):
        partition(SMALL["star"], parts, name, seed)
