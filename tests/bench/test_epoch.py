"""The `epoch` operation: its counts against ones worked out by hand, and its judge on faults."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import workdepth as wd
from workdepth.figures.sampling import CHARTS
from workdepth.figures.series import dressed
from workdepth.graphs.samplers.blocks import Clusters, Neighbours
from workdepth.results.store import read_run
from workdepth.workloads.sampling.epoch import BATCH, as_results, batches_of, judge, pose

SPEC = SimpleNamespace(width=8, layers=2)


def drawn(graph, sampler):
    dataset = pose(SPEC, graph, None)
    batch = sampler.epoch(dataset.matrix)
    results = as_results(batch(number, SPEC.layers) for number in batches_of(graph.shape[0]))
    claim = {"fanout": np.array([sampler.fanout])} if isinstance(sampler, Neighbours) else {}
    return {name: each.copy() for name, each in results.items()} | claim, dataset


def test_the_count_on_a_graph_of_self_loops_is_scaled_to_the_epoch():
    verdict = judge(*drawn(sparse.eye_array(1000, format="csr"), Neighbours(BATCH)), SPEC, "")
    assert verdict.metrics["columns"] == verdict.metrics["entries"] == [1000, 1000]
    assert verdict.metrics["epoch_work"] == 2 * 1000 * (8 * 8 + 8)


def without_last_entry(results):
    offsets = results["offsets 0 1"]
    offsets[offsets == offsets[-1]] -= 1
    results["columns 0 1"] = results["columns 0 1"][:-1]


def repeated_batch(results):
    results |= {name.replace(" 0 ", " 1 "): each for name, each in results.items() if " 0 " in name}


@pytest.mark.parametrize("sampler", [Neighbours(BATCH, fanout=3), Clusters(BATCH)])
@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (without_last_entry, "too few or too many"),
        (repeated_batch, "the targets are not distinct"),
        (lambda results: results["columns 1 2"].sort(), "that the graph lacks"),
        (lambda results: results["columns 1 2"].fill(10**6), "must be <"),
        (lambda results: results["vertices 2 0"].fill(-1), "columns of block 1 of batch 2"),
        (lambda results: results.pop("offsets 3 2"), "returned no 'offsets 3 2'"),
    ],
)
def test_the_judge_finds_each_fault(sampler, spoil, fault):
    results, dataset = drawn(wd.load_graph("uniform:n=500,degree=8"), sampler)
    assert not judge(results, dataset, SPEC, "").fault
    spoil(results)
    assert fault in judge(results, dataset, SPEC, "").fault


def test_a_run_stores_counts_near_their_formulas_and_draws_both(tmp_path):
    case = {"graph": "uniform:n=2e4,degree=20", "op": "epoch", "width": 512, "layers": [1, 2]}
    table = wd.run(out=tmp_path, device="cpu", max_time=0.001, figures=False, quiet=True, **case)
    assert [*table["status"]] == ["ok"] * 18
    run = dressed(read_run(tmp_path))
    rows = run.with_metrics("epoch_work", "formula_work").query("layers == 2")
    ratio = (rows["epoch_work"] / rows["formula_work"]).set_axis(
        rows["impl"] + " " + rows["config"]
    )
    assert ratio["cluster-gcn default"] == pytest.approx(1, 0.02)
    assert ratio["fastgcn fanout=4"] == pytest.approx(1, 0.02)
    assert 0.95 < ratio["graphsage fanout=2"] * 2**2 / (3 + 3**2) < 1  # less what overlaps
    for chart, panels in zip(CHARTS, (4, 2), strict=True):
        figure = chart.draw(run)
        lines = [line for axes in figure.axes for line in axes.lines]
        assert len(figure.axes) == panels
        for gid, metric in ("measured", "epoch_work"), ("predicted", "formula_work"):
            shown = {y for line in lines if line.get_gid() == gid for y in line.get_ydata()}
            assert shown == set(run.with_metrics(metric)[metric])
