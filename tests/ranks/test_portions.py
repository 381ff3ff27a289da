"""A graph made or read by parts is the graph made or read whole."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from workdepth.graphs import GraphError, ReadOptions, load_graph, tail_exponent
from workdepth.graphs.generators import generate
from workdepth.graphs.generators.rowwise import ChungLu
from workdepth.graphs.portions import has_portions, read_portion


def require_portions_of(whole, portions):
    assert sum(each.nnz for each in portions) == whole.nnz
    assert np.array_equal(np.concatenate([each.indices for each in portions]), whole.indices)
    assert np.array_equal(sum(each.indptr for each in portions), whole.indptr)


@pytest.mark.parametrize("parts", [1, 2, 7])
@pytest.mark.parametrize(
    "keys", [{"n": 3000, "degree": 60}, {"n": 5, "degree": 0.4}, {"degree": 0}]
)
def test_generated_portions_make_the_whole(keys, parts):
    generator = ChungLu(seed=4, **keys)
    whole = generate(generator).matrix
    assert whole.has_canonical_format
    assert whole.nnz == generator.entries
    require_portions_of(whole, [generator.portion(part, parts) for part in range(parts)])


def test_rows_and_columns_follow_the_exponent():
    matrix = generate(ChungLu(n=30000, degree=10, alpha=2.5)).matrix
    for degrees in (np.diff(matrix.indptr), np.bincount(matrix.indices)):
        assert tail_exponent(degrees) == pytest.approx(2.5, abs=0.15)


@pytest.mark.parametrize("compressed", [False, True])
def test_read_portions_make_the_whole(compressed, tmp_path):
    path = str(tmp_path / "g.npz")
    sparse.save_npz(path, sparse.random_array((90, 40), density=0.05, rng=1).tocsr(), compressed)
    assert has_portions(path, ReadOptions())
    assert not has_portions(path, ReadOptions(symmetric=True))
    require_portions_of(load_graph(path), [read_portion(path, part, 5) for part in range(5)])


def test_a_portion_never_takes_the_memory_of_the_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("zipfile.ZipExtFile.MAX_SEEK_READ", 1 << 20)  # 16 MB would hide this graph
    generator, path = ChungLu(n=5000, degree=800, alpha=3), str(tmp_path / "g.npz")
    whole = generate(generator).matrix
    sparse.save_npz(path, whole, compressed=False)
    for make in (generator.portion, lambda *which: read_portion(path, *which)):
        tracemalloc.start()
        make(63, 64)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < whole.indices.nbytes / 2


def test_other_sources_are_read_whole(tmp_path):
    sparse.save_npz(tmp_path / "coo.npz", sparse.coo_array(np.eye(3)))
    (tmp_path / "junk.npz").write_text("junk")
    for source in ("karate", "powerlaw:n=100", tmp_path / "coo.npz", tmp_path / "junk.npz"):
        assert not has_portions(str(source), ReadOptions())


@pytest.mark.parametrize(
    "damage",
    [{"indices": [0, 9]}, {"indices": [0]}, {"indptr": [0, 3, 2]}, {"shape": [5, 2]}, {"shape": 2}],
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    arrays = {"format": "csr", "shape": [2, 2], "indptr": [0, 1, 2], "indices": [0, 1]}
    arrays["data"] = [1.0, 1.0]
    np.savez(tmp_path / "g.npz", **arrays | damage)
    with pytest.raises(GraphError, match=r"g\.npz: cannot be read"):
        read_portion(str(tmp_path / "g.npz"), 0, 1)
    with pytest.raises(GraphError, match=r"g\.npz: .*damaged"):
        load_graph(tmp_path / "g.npz")


def test_a_spec_names_the_same_graph_whole_and_by_parts():
    spec = "chunglu:n=900,alpha=1.9,seed=2"
    assert has_portions(spec, ReadOptions())
    require_portions_of(load_graph(spec), [read_portion(spec, part, 3) for part in range(3)])
