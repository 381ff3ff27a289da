"""Names, downloads from a server on loopback, folders and fingerprints."""

import gzip
import hashlib
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import networkx as nx
import pytest

from workdepth.graphs import (
    GraphError,
    NamedGraph,
    ReadOptions,
    catalogue,
    expand,
    expected_size,
    fingerprint,
    is_generated,
    load_graph,
    named_graphs,
    read_graph,
)

INDEX = """4
01-Jan-2020 00:00:00
A,small,10,10,50,1,1,0,0,1,1,undirected graph
A,large,900,900,5000,1,1,0,0,0,0,directed graph
B,beam,800,800,6000,1,0,1,1,1,1,structural problem
B,wave,800,800,6000,0,0,1,0,1,1,acoustics problem
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder served on loopback in place of every collection, and of the graph `tiny`."""
    root = tmp_path / "site"
    for folder in ("bigdata/communities", "files"):
        (root / folder).mkdir(parents=True)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    for name in ("SNAP_URL", "SUITESPARSE_URL", "OGB_URL"):
        monkeypatch.setattr(catalogue, name, url)
    checksum = hashlib.sha256(b"1 2\n").hexdigest()
    tiny = NamedGraph("test", "Someone", url=f"{url}/tiny.txt", sha256=checksum)
    monkeypatch.setattr(catalogue, "named_graphs", lambda: {"tiny": tiny})
    monkeypatch.setenv("WORKDEPTH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield root
    server.shutdown()
    server.server_close()


def test_a_download_is_checked_credited_and_made_once(site):
    before = fingerprint("tiny")
    (site / "tiny.txt").write_text("1 3\n")
    with pytest.raises(GraphError, match=r"tiny: .*SHA256"):
        load_graph("tiny")
    (site / "tiny.txt").write_bytes(b"1 2\n")
    assert "Someone" in read_graph("tiny").credit
    (site / "tiny.txt").unlink()
    assert load_graph("tiny").nnz == 1
    assert fingerprint("tiny") == before


def test_a_terminal_is_shown_progress(site, capsys, monkeypatch):
    (site / "tiny.txt").write_bytes(b"1 2\n")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    load_graph("tiny")
    assert "100%" in capsys.readouterr().err


def test_a_failed_download_says_how_to_work_offline(site, tmp_path, monkeypatch):
    with pytest.raises(GraphError, match=r"404.*tiny\.txt.*WORKDEPTH_DATA"):
        load_graph("tiny")
    published = fingerprint("tiny")
    (tmp_path / "tiny.txt").write_text("1 2\n2 3\n")
    monkeypatch.setenv("WORKDEPTH_DATA", str(tmp_path))
    monkeypatch.setitem(sys.modules, "pooch", None)
    graph = read_graph("tiny")
    assert graph.matrix.nnz == 2
    assert "differs from the published file" in graph.notes[-1]
    assert fingerprint("tiny") != published


def test_snap_mirrors_only_its_community_graphs(site):
    for name in ("web-x", "bigdata/communities/com-x.ungraph"):
        (site / f"{name}.txt.gz").write_bytes(gzip.compress(b"# x\n1\t2\n"))
    assert (load_graph("snap:web-x").nnz, load_graph("snap:com-x").nnz) == (1, 2)


def test_suitesparse_groups_may_share_a_name(site, tmp_path):
    (folder := tmp_path / "in/m").mkdir(parents=True)
    (folder / "m_b.mtx").write_text("not the matrix")
    for group, n in (("A", 2), ("B", 3)):
        banner = "%%MatrixMarket matrix coordinate pattern general"
        (folder / "m.mtx").write_text(f"{banner}\n{n} {n} 1\n1 2\n")
        shutil.make_archive(str(site / "MM" / group / "m"), "gztar", folder.parent)
        assert load_graph(f"suitesparse:{group}/m").shape == (n, n)


def test_ogb_products_is_mirrored(site, tmp_path):
    (raw := tmp_path / "in/products/raw").mkdir(parents=True)
    for name, text in {"edge": b"0,1\n", "num-node-list": b"3\n", "num-edge-list": b"1\n"}.items():
        (raw / f"{name}.csv.gz").write_bytes(gzip.compress(text))
    shutil.make_archive(site / "products", "zip", tmp_path / "in")
    assert load_graph("ogb:ogbn-products").toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ("nnz=1e3..", ["A/large", "B/beam"]),
        ("nnz=..5e3,kind=graph", ["A/small", "A/large"]),
        ("kind=directed graph", ["A/large"]),
        ("group=b,rows=800", ["B/beam"]),
        ("limit=1", ["A/small"]),
    ],
)
def test_suitesparse_filters(site, filters, expected):
    (site / "files/ssstats.csv").write_text(INDEX)
    assert expand(f"suitesparse:{filters}") == [f"suitesparse:{name}" for name in expected]


@pytest.mark.parametrize("source", ["snap:../x", "suitesparse:nogroup", "ogb:", "no/such.csv", ""])
def test_malformed_names_are_refused(site, source):
    with pytest.raises(GraphError, match=r"expected|no such file"):
        load_graph(source)


def test_graphs_that_ship_with_networkx():
    for name in ("karate", "lesmis"):
        matrix, ids = load_graph(name, return_ids=True)
        assert (*matrix.shape, matrix.nnz) == expected_size(name)
        network = getattr(nx, named_graphs()[name].networkx)()
        assert dict(zip(ids, matrix.sum(axis=1), strict=True)) == dict(
            network.degree(weight="weight")
        )


def test_a_folder_stands_for_its_graphs(tmp_path):
    with pytest.raises(GraphError, match="no graph files"):
        expand(tmp_path)
    for name in ("b.mtx.gz", "a.csv", "out.c", "README.txt", "manifest.csv", ".a.csv", "plot.png"):
        (tmp_path / name).touch()
    assert expand(tmp_path) == [str(tmp_path / name) for name in ("a.csv", "b.mtx.gz", "out.c")]
    assert expand("star:n=3") == ["star:n=3"]


def test_a_fingerprint_follows_content_and_options(tmp_path):
    (path := tmp_path / "a.csv").write_text("1,2\n")
    seen = [fingerprint(path), fingerprint(path, ReadOptions(symmetric=True))]
    assert fingerprint(shutil.copy(path, tmp_path / "b.csv")) == seen[0]
    path.write_text("1,3\n")
    seen += map(fingerprint, [path, "karate", "lesmis", "uniform:n=1e8", "uniform:n=1e8,seed=1"])
    assert len(set(seen)) == len(seen)
    assert fingerprint("uniform:seed=0,n=100000000") == fingerprint("uniform:n=1e8")


def test_generating_imports_nothing_heavy():
    script = "import sys, workdepth.graphs as g; g.load_graph('powerlaw:n=99'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "pyarrow", "networkx", "numba", "pooch"} & set(loaded)


def test_a_sample_is_generated_if_its_source_is_and_a_file_never(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "grid").write_text("0 1\n")
    sources = "star", "neighbours@star:n=50", "batch@tracks", "karate", "neighbours@karate", "grid"
    assert [is_generated(source) for source in sources] == [True] * 3 + [False] * 3
