import json
import re

import pytest

from workdepth import read_results


def predict(workdepth, *arguments):
    return {
        row["schedule"]: row
        for row in json.loads(workdepth("predict", *arguments, "--json").stdout)
    }


def test_a_tiny_graph_is_bound_by_its_launch(workdepth):
    rows = predict(workdepth, "karate", "--width", 4, "--device", "cpu")["rows"]
    assert (rows["bound_by"], rows["work"], rows["depth"]) == ("launch", 2 * 156 * 4, 17)


def test_a_hundred_billion_edges_on_a_datasheet(workdepth):
    arguments = "--rows", "1e9", "--entries", "1e11", "--alpha", 2, "--profile", "h100"
    predicted = predict(workdepth, *arguments)
    cut = predicted["cut"]
    assert (predicted["rows"]["bound_by"], cut["bound_by"]) == ("depth", "bandwidth")
    assert cut["is_default"] and not cut["fits"] and cut["profile"] == "datasheet"
    assert 8e11 / 3.35e12 < cut["predicted_s"] < 1.2 * 1e11 * 264 / 3.35e12  # all reuse, and none
    assert "datasheet figures, not measurements" in workdepth("predict", *arguments).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--rows 1e9 --entries 1e12", "entries: expected 1 to 1e+11"),
        ("--rows 10", "either a graph, or --rows and --entries"),
        ("karate --op spmv", "op: expected one of"),
        ("karate --op gcn", "softmax, tracking; got 'gcn'"),
        ("karate --op tracking --devices 4", "devices: only spmm"),
        ("karate --latency 1e-3", "add --devices"),
        ("karate --profile b9000", "datasheets are h100"),
    ],
)
def test_refusals(workdepth, arguments, message):
    assert message in workdepth("predict", *arguments.split(), code=2).stderr


def test_a_runs_profile_gives_that_runs_predictions(workdepth, tmp_path):
    case = "--graph", "powerlaw:n=3000", "--op", "spmm", "--width", 16, "--device", "cpu"
    workdepth("run", *case, "--impl", "ours", "--max-time", 0.01, "--out", tmp_path)

    stored = read_results(tmp_path).set_index("impl")["predicted_s"]
    assert predict(workdepth, *case, "--profile", tmp_path)["cut"]["predicted_s"] == pytest.approx(
        stored["workdepth-cut"]
    )
    assert "the simple rule" in workdepth("accuracy", tmp_path).stdout
    assert (tmp_path / "figures" / "prediction.png").exists() and (
        tmp_path / "report.html"
    ).exists()


def test_accuracy_leaves_out_the_rows_that_have_no_prediction(workdepth, tmp_path):
    case = "--graph", "karate", "--width", 4, "--device", "cpu", "--max-time", 0.01
    case += "--no-figures", "--out", tmp_path
    workdepth("run", *case, "--op", "partition", "--impl", "grid")
    assert "has a prediction" in workdepth("accuracy", tmp_path, code=2).stderr

    workdepth("run", *case, "--op", "spmm", "--impl", "workdepth")
    shown = workdepth("accuracy", tmp_path).stdout
    assert re.findall(r"cpu +(\w+) +(\d+)", shown) == [("spmm", "1"), ("all", "1")]
