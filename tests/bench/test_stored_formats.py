"""Folders that an earlier release wrote open whole, and metrics follow their rows."""

import shutil
from pathlib import Path

import pandas as pd

import workdepth as wd
from workdepth.figures import render
from workdepth.results import tables
from workdepth.results.store import merge, open_store, read_run

SCHEMA_1 = Path(__file__).with_name("schema1")  # rows as that release wrote them
COUNTING = """
import workdepth as wd
@wd.implementation("spmm")
def counting(case):
    case.report(lambda: {"entries": case.nnz, "error": [0.5, 0.25]})
    return lambda: case.a @ case.x
"""


def test_schema_1_opens_with_every_cell():
    written, table = pd.read_csv(SCHEMA_1 / "results.csv"), wd.read_results(SCHEMA_1)
    assert len(written) > 5
    for name in written:
        assert table[name][written[name].notna()].tolist() == written[name].dropna().tolist()
    assert set(table) - set(written) == {"layers", "parts", "bundled"}
    assert (table[["layers", "parts"]] == 1).all(axis=None)


def test_schema_1_is_drawn_merged_and_added_to(tmp_path):
    old, before = shutil.copytree(SCHEMA_1, tmp_path / "old"), wd.read_results(SCHEMA_1)
    assert old / "figures" / "speedup.png" in render(old)
    pd.testing.assert_frame_equal(merge([old], tmp_path / "merged").table, before)
    with open_store(old) as store:
        for layers in (2, 3):
            store.add([tables.records(before)[0] | {"id": f"new{layers}", "layers": layers}], [])
    after = wd.read_results(old)
    pd.testing.assert_frame_equal(after[:-2], before)
    assert after["layers"].tolist()[-2:] == [2, 3]


def test_metrics_are_stored_in_long_form_and_merged(tmp_path):
    (plugin := tmp_path / "counting.py").write_text(COUNTING)
    case = {"graph": "karate", "op": "spmm", "width": 2, "impl": "counting", "device": "cpu"}
    wd.run(plugin=plugin, out=tmp_path / "run", max_time=0.01, figures=False, quiet=True, **case)
    for run in read_run(tmp_path / "run"), merge([tmp_path / "run"], tmp_path / "merged"):
        lines = run.metrics[["impl", "graph", "metric", "step", "value"]].fillna(-1)
        assert lines.to_numpy().tolist() == [
            ["counting", "karate", "entries", -1, 156],
            ["counting", "karate", "error", 0, 0.5],
            ["counting", "karate", "error", 1, 0.25],
        ]
        assert run.with_metrics("entries")["entries"].tolist() == [156]
