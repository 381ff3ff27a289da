"""Partitioning as a command and as an operation, and the figures of it and of ranks."""

import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import workdepth as wd
from figures.figure_tables import collisions, draw, points, row, write_run
from workdepth.bench.agenda import draw_up
from workdepth.bench.catalogue import OPERATIONS
from workdepth.bench.sweep import load_sweep
from workdepth.cli import app
from workdepth.graphs.partitions import partition, quality
from workdepth.results import schema, tables
from workdepth.results.store import read_run


def test_the_command_reports_counts_beside_formulas():
    request = ["partition", "powerlaw:n=2e4,degree=6", "--symmetric", "--parts", "8", "--json"]
    edge, vertex = (
        json.loads(CliRunner().invoke(app, [*request, "--method", method, "--width", "1"]).stdout)
        for method in ("random-edge-cut", "random-vertex-cut")
    )
    degrees = np.diff(wd.load_graph(request[1], symmetric=True).indptr)
    assert edge["cut_fraction"] == pytest.approx(7 / 8, rel=0.02)
    assert vertex["expected_replication"] == pytest.approx(np.mean(8 * (1 - (7 / 8) ** degrees)))
    assert vertex["replication"] == pytest.approx(vertex["expected_replication"], rel=0.02)
    assert vertex["bytes_per_layer"] == pytest.approx(2 * 4 * 2e4 * (vertex["replication"] - 1))
    assert "edges cut" in CliRunner().invoke(app, ["partition", "karate"]).stdout


@pytest.mark.parametrize(
    ("name", "damage", "complaint"),
    [
        ("entry_part", lambda parts: parts[1:], "shape"),
        ("entry_part", lambda parts: parts + 1, "from 0 to 3"),
        ("vertex_part", lambda parts: parts / 1, "whole numbers"),
        ("vertex_part", lambda parts: (parts + 1) % 4, "a master lies with none"),
    ],
)
def test_an_invalid_placement_is_wrong(name, damage, complaint):
    operation, matrix = OPERATIONS["partition"], wd.load_graph("lesmis")
    spec = replace(next(iter(draw_up(load_sweep(op="partition", device="cpu")).cases)), parts=4)
    cut, dataset = partition(matrix, 4, "grid"), operation.dataset(spec, matrix)
    results = {"vertex_part": cut.vertex_part, "entry_part": cut.entry_part}
    assert not operation.judge(results, dataset, spec, "float32").fault
    results[name] = damage(results[name])
    assert complaint in operation.judge(results, dataset, spec, "float32").fault


def test_a_run_stores_the_figures_and_draws_them(tmp_path):
    graphs = [f"powerlaw:n=500,alpha={alpha}" for alpha in (1.8, 2.2, 3)]
    case = {"graph": graphs, "op": "partition", "parts": [2, 4, 8], "width": 8, "device": "cpu"}
    wd.run(out=tmp_path, impl="random-*", max_time=0.001, figures=False, quiet=True, **case)
    assert set(read_run(tmp_path).table["status"]) == {"ok"}
    matrices = [wd.load_graph(graph) for graph in graphs]

    def sent(matrix, parts):
        return quality(partition(matrix, parts, "random-edge-cut"), 32).bytes_per_layer / matrix.nnz

    expected = {
        "partition-exponent": [
            [a, sent(m, 2)] for a, m in zip((1.8, 2.2, 3), matrices, strict=True)
        ],
        "partition-parts": [[parts, sent(matrices[0], parts)] for parts in (2, 4, 8)],
    }
    for name, wanted in expected.items():
        figure = draw(name, tmp_path)
        assert any(
            np.allclose(points(axes, "measured")["random-edge-cut"], wanted) for axes in figure.axes
        )
        assert len(points(figure.axes[0], "expected")) == 2
        assert collisions(figure) == []
    assert collisions(draw("partition-balance", tmp_path)) == []


def test_crowded_ranks_keep_their_bytes_and_lose_their_times(tmp_path):
    rows, metrics = [], []
    for parts in (1, 2, 4):
        for pipeline, time_s in {"none": 3e-3, "macro": 2e-3}.items():
            made = row("ranks-grid", time_s, role="ours", parts=parts, id=f"r{pipeline}{parts}")
            made |= {"config": f"pipeline={pipeline}"}
            stored = {"sent_bytes": 90 * (parts - 1), "predicted_bytes": 100 * (parts - 1)}
            stored |= {"ranks_per_core": parts / 2}
            if pipeline == "macro":
                made["precision"], stored["stale_error"] = "stale", 0.25
            rows.append(made)
            metrics += [made | {"metric": name, "value": value} for name, value in stored.items()]
    tables.append(write_run(tmp_path, rows) / "metrics.csv", schema.METRIC_COLUMNS, metrics)
    time, sent, stale = (draw(f"ranks-{name}", tmp_path) for name in ("time", "bytes", "stale"))
    assert {round(x) for x, _ in points(time.axes[0], "measured")["grid"]} == {1, 2}
    assert points(sent.axes[0], "measured") == {"grid": [[2, 90], [4, 270]]}
    assert points(sent.axes[0], "predicted") == {"grid": [[2, 100], [4, 300]]}
    assert points(stale.axes[0], "measured") == {"grid": [[0.25, 1.5]]}
    assert [collisions(figure) for figure in (time, sent, stale)] == [[], [], []]
