"""Formats that declare their size, binary formats, and what they come wrapped in."""

import bz2
import gzip
import lzma
import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from workdepth.graphs import GraphError, expand, graph_name, load_graph

BANNER = "%%MatrixMarket matrix coordinate real general\n"
PATH = [[0, 5, 0, 0], [5, 0, 0, 7], [0, 0, 0, 0], [0, 7, 0, 0]]
PATH_MTX = BANNER + "4 4 4\n1 2 5\n2 1 5\n2 4 7\n4 2 7\n"


def saved(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def dense(source, **options):
    return load_graph(source, **options).toarray().tolist()


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("storage", [np.asarray, sp.coo_array])
@given(arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.integers(-2, 2)))
def test_matrix_market_as_scipy_writes_it(tmp_path_factory, symmetry, storage, values):
    if symmetry != "general":
        square = values[: min(values.shape), : min(values.shape)]
        values = square + square.T if symmetry == "symmetric" else square - square.T
    path = tmp_path_factory.getbasetemp() / "written.mtx"
    scipy.io.mmwrite(path, storage(values), symmetry=symmetry)
    assert dense(path) == values.tolist()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("misnamed.txt", PATH_MTX),
        ("a.graph", "% c\n4 2 1\n2 5\n1 5 4 7\n\n% c\n2 7\n\n\n"),
        ("a.metis", "4 2 111 2\n1 8 8 2 5\n1 8 8 1 5 4 7\n1 8 8\n1 8 8 2 7"),
        ("a.gr", "c c\np sp 4 4\na 1 2 5\nc c 1 2\na 2 1 5\na 2 4 7\na 4 2 7\n"),
        ("out.a", "% asym positive\n% 4 4 4\n1 2 5 99\n2 1 5 99\n2 4 7 99\n4 2 7 99\n"),
    ],
)
def test_declared_sizes_keep_an_isolated_vertex(tmp_path, name, text):
    assert dense(saved(tmp_path, name, text)) == PATH


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.mtx", BANNER + "2 2 2\n1 1 1\n", "declares 2 entries but has 1"),
        ("a.mtx", BANNER + "2 2 1\n1 1 1\n2 2 1\n", "declares 1 entries but has 2"),
        ("a.mtx", BANNER + "2 2 1\n0 1 1\n", "line 3: id 0 .* counts from 1"),
        ("a.mtx", BANNER + "2 2 1\n1 3 1\n", "line 3: id 3 is beyond"),
        ("a.mtx", BANNER + "2 2 1\n1 1 1.5x\n", "line 3: '1.5x'"),
        ("a.mtx", BANNER + f"{10**12} 2 1\n1 1 1\n", "rows is outside the limit"),
        ("a.mtx", BANNER + f"2 2 {10**12}\n1 1 1\n", "entries is outside the limit"),
        ("a.mtx", BANNER.replace("real", "complex") + "1 1 1\n1 1 1 2\n", "complex values"),
        ("a.mtx", BANNER, "size line is missing"),
        ("a.mtx", "4 4 9\n1 2 5\n2 1 5\n", "--size-line"),
        ("a.mtx.gz", gzip.compress(PATH_MTX.encode(), mtime=0)[:-9], "truncated"),
        ("a.txt.bz2", bz2.compress(b"1 2\n" * 99)[:-9], "truncated"),
        ("a.zip", "not a zip", "not a zip file"),
        ("a.graph", "3 2\n2\n1 3", "declares 3 vertices but has 2"),
        ("a.graph", "3 2\n2\n1 3\n", "declares 4 neighbours but has 3"),
        ("a.graph", "2 1\n1\n0\n", "line 3: id 0 .* counts from 1"),
        ("a.graph", "2 1\n2\nx\n", "line 3: 'x'"),
        ("a.graph", "2 1 1\n2 5\n1\n", "line 3: format code 001"),
        ("a.graph", f"{10**12} 1\n2\n1\n", "outside the limit"),
        ("a.gr", "p sp 2 2\na 1 2 3\n", "declares 2 entries but has 1"),
        ("a.col", "p edge 2 1\ne 0 1\n", "line 2: id 0"),
        ("out.a", "% bip unweighted\n% 3 2 2\n1 1\n2 2\n", "declares 3 entries but has 2"),
        ("out.a", "% sym unweighted\n1 2\n0 1\n", "line 3: id 0"),
        ("a.gml", "graph [\n node [\n", "not supported"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "bytes",
)
def test_bad_files_are_refused_by_name_and_cause(tmp_path, name, content, complaint):
    with pytest.raises(GraphError, match=rf"{name}: .*{complaint}"):
        load_graph(saved(tmp_path, name, content))


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compression(tmp_path, suffix, codec):
    path = saved(tmp_path, f"road-1.5.mtx.{suffix}", codec.compress(PATH_MTX.encode()))
    assert (dense(path), graph_name(path)) == (PATH, "road-1.5")


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_archives_ask_only_among_several_graphs(tmp_path, kind):
    def packed(name):
        return shutil.make_archive(tmp_path / name, kind, tmp_path / "in")

    saved(tmp_path, "in/road/README.txt", "about it")
    saved(tmp_path, "in/road/road.mtx", PATH_MTX)
    assert dense(packed("one")) == PATH
    saved(tmp_path, "in/road/extra.csv.gz", gzip.compress(b"5,5\n"))
    assert dense(packed("road")) == PATH
    with pytest.raises(GraphError, match=r"--member \(member=\).*extra\.csv\.gz"):
        load_graph(packed("two"))
    assert dense(packed("two"), member="extra.csv.gz") == [[1]]


def test_ogb_folders_are_block_diagonal_zipped_or_not(tmp_path):
    files = {"edge": b"0,1\n2,0\n", "num-node-list": b"2\n3\n", "num-edge-list": b"1\n1\n"}
    for name, content in files.items():
        saved(tmp_path, f"in/mols/raw/{name}.csv.gz", gzip.compress(content))
    folder = tmp_path / "in/mols"
    assert expand(folder) == expand(folder.parent) == [str(folder)]
    for source in (folder, shutil.make_archive(tmp_path / "mols", "zip", folder.parent)):
        matrix = load_graph(source)
        assert (matrix.shape, np.argwhere(matrix.toarray()).tolist()) == ((5, 5), [[0, 1], [4, 2]])
    saved(folder, "raw/edge.csv.gz", gzip.compress(b"0,2\n2,0\n"))
    with pytest.raises(GraphError, match="line 1: id 2 is beyond the 2 vertices"):
        load_graph(folder)
    saved(folder, "raw/num-node-list.csv.gz", gzip.compress(b"2\nx\n"))
    with pytest.raises(GraphError, match=r"num-node-list\.csv\.gz: line 2: 'x'"):
        load_graph(folder)


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array, sp.coo_array])
def test_scipy_npz(tmp_path, layout):
    sp.save_npz(tmp_path / "a.npz", layout(PATH))
    assert dense(tmp_path / "a.npz") == PATH


EDGES = np.array([[0, 1], [1, 2], [0, 2]])


@pytest.mark.parametrize(
    "content",
    [
        {"edges": EDGES, "labels": np.zeros(3)},
        {"edge_index": EDGES.T.astype(np.uint8), "x": np.zeros((3, 2))},
        {"src": EDGES[:, 0], "dst": EDGES[:, 1]},
        {"adj_indptr": [0, 2, 3, 3], "adj_indices": [2, 1, 2], "attr_indptr": [0]},
    ],
)
def test_npz_conventions(tmp_path, content):
    np.savez(tmp_path / "a.npz", **content)
    assert dense(tmp_path / "a.npz") == [[0, 1, 1], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ({"train": EDGES, "test": EDGES}, "--member.*train, test"),
        ({"edges": EDGES.astype(object)}, "pickle"),
        ({"edges": EDGES + 0.5}, "truncated converting"),
        ({"edges": EDGES, "weights": np.ones(3, complex)}, "complex values"),
        ({"edges": EDGES, "weights": np.ones(2)}, "differ in shape"),
        ({"indptr": [0, 1], "indices": [7]}, "indices must be < 1"),
    ],
)
def test_bad_npz(tmp_path, content, complaint):
    np.savez(tmp_path / "a.npz", **content)
    with pytest.raises(GraphError, match=complaint):
        load_graph(tmp_path / "a.npz")


def test_parquet_with_a_gap(tmp_path):
    pd.DataFrame({"src": [1, 2], "dst": [2, None]}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(GraphError, match="row 2 has no value in column 'dst'"):
        load_graph(tmp_path / "a.parquet")
