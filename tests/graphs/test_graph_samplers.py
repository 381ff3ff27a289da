import gzip
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from workdepth import graphs
from workdepth.graphs import GraphError, load_graph
from workdepth.graphs.samplers.blocks import Clusters, Layerwise, Neighbours

BASE = "powerlaw:n=300,degree=6"


@pytest.fixture
def weighted(tmp_path):
    matrix = sparse.random_array((40, 40), density=0.2, format="csr", rng=0)
    sparse.save_npz(tmp_path / "weighted.npz", matrix)
    return tmp_path / "weighted.npz", matrix.toarray()


def is_canonical(block):
    fresh = sparse.csr_array((block.data, block.indices, block.indptr), block.shape)
    return fresh.has_canonical_format and block.indices.dtype == block.indptr.dtype == np.int32


@given(st.integers(1, 400), st.integers(1, 12), st.integers(0, 99))
def test_neighbour_blocks_chain_and_keep_the_fan_out(batch, fanout, seed):
    whole, above = load_graph(BASE).toarray(), None
    for layer in 3, 2, 1:
        spec = f"neighbours:batch={batch},fanout={fanout},layers=3,layer={layer},seed={seed}@{BASE}"
        block, ids = load_graph(spec, return_ids=True)
        rows, cols = ids if isinstance(ids, tuple) else (ids, ids)
        assert len(rows) == min(batch, 300) if above is None else np.array_equal(rows, above)
        assert np.array_equal(cols[: len(rows)], rows) and len(set(cols)) == len(cols)
        assert is_canonical(block) and (block.toarray() <= whole[np.ix_(rows, cols)]).all()
        assert np.array_equal(block.sum(axis=1), np.minimum(whole[rows].sum(axis=1), fanout))
        assert block.sum(axis=0)[len(rows) :].all()
        above = cols


def test_every_subset_of_neighbours_is_as_likely():
    n = 6000
    graph = sparse.csr_array(
        (np.ones(5 * n), np.tile(np.arange(5), n), np.arange(n + 1) * 5), (n, n)
    )
    (block,) = Neighbours(batch=n, fanout=2).epoch(graph)(0, 1)
    pairs = Counter(map(tuple, block.cols[block.matrix.indices].reshape(-1, 2)))
    assert len(pairs) == 10 and stats.chisquare([*pairs.values()]).pvalue > 0.01


def test_layerwise_blocks_average_to_the_matrix(weighted):
    _, whole = weighted
    total, graph = np.zeros_like(whole), sparse.csr_array(whole)
    for seed in range(300):
        (block,) = Layerwise(batch=40, fanout=1, seed=seed).epoch(graph)(0, 1)
        assert len(block.cols) < 40 and is_canonical(block.matrix)
        total[np.ix_(block.rows, block.cols)] += block.matrix.toarray()
    assert np.abs(total / 300 - whole).sum() < 0.08 * whole.sum()


def test_clusters_are_induced_and_keep_far_more_than_a_random_subset():
    base = "communities:n=4000,degree=12,communities=40"
    block, ids = load_graph(f"clusters:batch=400,parts=2@{base}", return_ids=True)
    assert is_canonical(block) and (block != load_graph(base)[ids][:, ids]).nnz == 0
    assert block.shape == (400, 400) and block.nnz > 5 * (400 * 12 * 400 / 4000)


@pytest.mark.parametrize("sampler", [Neighbours, Layerwise, Clusters])
def test_an_epoch_targets_each_vertex_once(sampler):
    blocks = sampler(batch=64).epoch(load_graph(BASE))
    assert sorted(np.concatenate([blocks(k, 2)[-1].rows for k in range(5)])) == [*range(300)]


def test_a_sample_of_a_file_keeps_its_values_and_takes_its_options(weighted):
    path, whole = weighted
    source = f"neighbours:batch=3,fanout=99,layers=1@{path}"
    for symmetric, matrix in (False, whole), (True, np.maximum(whole, whole.T)):
        block, (rows, cols) = load_graph(source, return_ids=True, symmetric=symmetric)
        assert np.array_equal(block.toarray(), matrix[np.ix_(rows, cols)])
    assert graphs.graph_name(source) == "neighbours:batch=3,fanout=99,layers=1@weighted"
    assert graphs.expand(f"clusters@{path.parent}") == [f"clusters@{path}"]
    assert graphs.beside(path.parent, f"clusters@{path.name}") == f"clusters@{path}"
    assert graphs.beside(path.parent, "clusters@cora") == "clusters@cora"


def test_the_fingerprint_follows_the_keys_and_the_source(weighted):
    path, whole = weighted
    specs = ["neighbours", "neighbours:seed=1", "neighbours:layer=2", "layerwise", "clusters"]
    prints = [graphs.fingerprint(f"{spec}@{path}") for spec in specs]
    assert graphs.fingerprint(f"neighbours:seed=0@{path}") == prints[0]
    sparse.save_npz(path, sparse.csr_array(whole.T))
    assert len({*prints, graphs.fingerprint(f"neighbours@{path}")}) == len(specs) + 1


def test_a_generated_batch_is_block_diagonal_with_a_seed_for_each_graph():
    source = "batch:graphs=3,seed=2@uniform:n=20,degree=3"
    parts = [load_graph(f"uniform:n=20,degree=3,seed={seed}") for seed in (6, 7, 8)]
    batch = load_graph(source)
    assert is_canonical(batch) and (batch != sparse.block_diag(parts)).nnz == 0
    assert graphs.expected_size(source) == (*batch.shape, batch.nnz)


def test_a_batch_of_an_ogb_folder_holds_whole_graphs(tmp_path):
    files = {"edge": "0,1\n0,2\n2,1\n", "num-node-list": "2\n1\n3\n", "num-edge-list": "1\n0\n2\n"}
    for name, text in files.items():
        (tmp_path / f"{name}.csv.gz").write_bytes(gzip.compress(text.encode()))
    whole, seen = load_graph(tmp_path, symmetric=True).toarray(), set()
    for seed in range(12):
        batch, ids = load_graph(
            f"batch:graphs=2,seed={seed}@{tmp_path}", symmetric=True, return_ids=True
        )
        assert is_canonical(batch) and np.array_equal(batch.toarray(), whole[np.ix_(ids, ids)])
        seen.add(tuple(sorted(ids)))
    assert seen == {(0, 1, 2), (0, 1, 3, 4, 5), (2, 3, 4, 5)}
    with pytest.raises(GraphError, match="holds 3"):
        load_graph(f"batch:graphs=4@{tmp_path}")


def test_a_batch_of_all_the_molecules_has_every_bond(public_data):
    folder = public_data / "formats" / "ogbg_molfreesolv"
    assert load_graph(f"batch:graphs=642@{folder}").nnz == load_graph(folder).nnz


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("neighbours:batch=8", "after an @"),
        ("neighbours@", "after an @"),
        ("neighbors@karate", "did you mean neighbours"),
        ("neighbours@karat", "karat: no such file"),
        ("neighbours:fan=2@karate", "unknown key 'fan'"),
        ("neighbours:fanout=0@karate", "fanout must be from 1"),
        ("neighbours:batch=1e30@karate", "batch must be from 1"),
        ("layerwise:layer=3@karate", "from 1 to layers=2"),
        ("layerwise:layers=1e6@karate", "at most 1,024"),
        ("layerwise:batch=1e6,fanout=1e6@karate", "is over 100,000,000"),
        ("layerwise@uniform:n=5,degree=0", "not all 0"),
        ("clusters:batch=10@karate", "multiple of parts=4"),
        ("neighbours@neighbours:batch=2@karate", "one set of vertices"),
        ("batch@karate", "is one graph"),
        ("batch:graphs=1e5@uniform:n=1e6", "outside the limit"),
    ],
)
def test_a_bad_spec_names_its_fault(source, complaint):
    with pytest.raises(GraphError, match=complaint):
        load_graph(source)
