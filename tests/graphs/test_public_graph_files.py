"""Other people's files, against the figures published with them."""

import csv

import pytest
import scipy.io

from workdepth.graphs import (
    GraphError,
    describe,
    expand,
    expected_size,
    graph_name,
    load_graph,
    read_graph,
)


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_every_format_sample_reads_as_expected(public_data):
    for row in table(public_data / "formats/expected.csv"):
        path = public_data / "formats" / row["file"]
        if "complex" in row["note"]:
            with pytest.raises(GraphError, match=": complex values"):
                load_graph(path)
            continue
        matrix = load_graph(path)
        size = tuple(int(row[key]) for key in ("rows", "cols", "nonzeros"))
        assert (*matrix.shape, matrix.nnz) == size, path
        assert matrix.sum() == pytest.approx(float(row["sum_of_values"])), path
        if ".mtx" in path.name:
            assert abs(matrix - scipy.io.mmread(path)).sum() == 0, path


def test_every_real_graph_loads_by_name_offline(public_data, monkeypatch):
    monkeypatch.setenv("WORKDEPTH_DATA", str(public_data / "graphs"))
    for row in table(public_data / "graphs/manifest.csv"):
        facts = describe(read_graph(row["name"]))
        vertices = facts["rows"] + facts["cols"] * (row["directed"] == "bipartite")
        published = tuple(int(row[key]) for key in ("vertices", "nnz", "max_degree"))
        assert (vertices, facts["nnz"], facts["max_degree"]) == published, row["name"]
        assert expected_size(row["name"]) == (facts["rows"], facts["cols"], facts["nnz"])
        assert row["credit"] in facts["credit"]
        assert not any("differs" in note for note in facts["notes"])


def test_real_files_need_an_option_only_where_they_are_ambiguous(public_data):
    folder = public_data / "graphs"
    assert load_graph(folder / "soc-Slashdot0902.txt.gz").nnz == 948_464
    assert load_graph(folder / "git_edges.csv").nnz == 289_003
    with pytest.raises(GraphError, match="--size-line"):
        load_graph(folder / "rec-amazon.mtx")
    with pytest.raises(GraphError, match=r"--member.*ratings\.csv"):
        load_graph(folder / "ml-latest-small.zip")
    with pytest.raises(GraphError, match="--bipartite"):
        load_graph(folder / "ml-latest-small.zip", member="ratings.csv")


def test_folders_expand_to_their_graphs(public_data):
    listed = {row["file"] for row in table(public_data / "graphs/manifest.csv")}
    assert expand(public_data / "graphs") == sorted(str(public_data / "graphs" / f) for f in listed)
    names = [graph_name(source) for source in expand(public_data / "formats")]
    assert len(names) == len(table(public_data / "formats/expected.csv"))
    assert {"ogbg_molfreesolv", "moreno_crime_crime", "karate"} <= set(names)
