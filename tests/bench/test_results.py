"""Storing, ranking, comparing and exporting, on made-up numbers."""

import csv
import re

import numpy as np
import pandas as pd
import pytest

from workdepth.bench import kernels
from workdepth.display import summaries
from workdepth.figures import report
from workdepth.results import ranking
from workdepth.results.comparison import Side, compare
from workdepth.results.export import export
from workdepth.results.schema import COLUMNS, KERNELS
from workdepth.results.store import open_store, read_results, read_run

BLANK = {name: {"str": "-", "int64": 1, "bool": True}.get(dtype) for name, dtype in COLUMNS.items()}
BLANK |= {
    "config": "default",
    "status": "ok",
    "dtype": "float32",
    "precision": "float32",
    "role": "peer",
}


def stored(folder, rows, noise=0.0, seed=0):
    """A run whose rows have seven rounds, scattered about their time."""
    rng = np.random.default_rng(seed)
    with open_store(folder) as store:
        for number, row in enumerate(rows):
            row = BLANK | {"id": f"r{number}"} | row
            times = row["time_s"] * rng.lognormal(0, noise, 7) if row["time_s"] else []
            samples = [{"id": row["id"], "round": i, "time_s": t} for i, t in enumerate(times)]
            store.add([row | {"time_s": np.median(times) if samples else None}], samples)
    return folder


def test_names_stay_text_and_come_back_unchanged(tmp_path):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "'quoted", "<b>", "$x$", "NA", "007", 'a,"b"', "é"]
    stored(tmp_path, [{"graph": name, "time_s": 1} for name in names])
    with (tmp_path / "results.csv").open(encoding="utf-8") as file:
        assert not any(row["graph"].startswith(tuple("=+-@")) for row in csv.DictReader(file))
    assert list(read_results(tmp_path)["graph"]) == names


def test_a_last_row_without_its_line_end_is_kept(tmp_path):
    table = stored(tmp_path, [{"graph": "a", "time_s": 1}]) / "results.csv"
    table.write_text(table.read_text().rstrip())
    stored(tmp_path, [{"graph": "b", "time_s": 1}])
    assert list(read_results(tmp_path)["graph"]) == ["a", "b"]


def test_only_correct_rows_at_full_precision_win(tmp_path):
    rows = [
        {"impl": "workdepth", "role": "ours", "time_s": 2},
        {"impl": "workdepth-cut", "role": "ours", "time_s": 3},
        {"impl": "slow", "time_s": 12},
        {"impl": "fast", "time_s": 8},
        {"impl": "coarse", "time_s": 1, "precision": "tf32"},
        {"impl": "broken", "status": "wrong"},
        {"impl": "workdepth", "role": "ours", "time_s": 5, "graph": "b"},
        {"impl": "slow", "time_s": 5, "graph": "b"},
    ]
    table = read_results(stored(tmp_path, rows))
    assert ranking.winners(table).loc[0, ["impl", "runner_up", "lead"]].tolist() == [
        "workdepth",
        "fast",
        4,
    ]
    assert ranking.summary(table).loc[0, ["speedup", "worst", "best"]].tolist() == pytest.approx(
        [2, 1, 4]
    )


def test_samplers_show_their_work_and_are_not_ranked(tmp_path, capsys):
    with open_store(tmp_path) as store:
        for impl, time_s, work in [("hasty", 1, 9e9), ("frugal", 2, 3e6)]:
            row = BLANK | {"op": "epoch", "id": impl, "impl": impl, "time_s": time_s}
            counted = {"epoch_work": work, "formula_work": 5e6}
            store.add([row], [], [row | {"metric": m, "value": v} for m, v in counted.items()])
    run = read_run(tmp_path)
    summaries.print_ranking(run.table)
    summaries.print_outcomes(run)
    printed = capsys.readouterr().out
    assert re.search("frugal +3M +5M +2 s.*hasty +9G +5M +1 s", printed, re.DOTALL)
    page = report.write(run, {}, tmp_path / "page").read_text("utf-8")
    assert re.search("none is ranked.*hasty.*>9G<", page, re.DOTALL)
    assert "fastest" not in printed + page


def test_the_tables_know_which_operations_are_kernels():
    assert set(KERNELS) == set(kernels.KERNELS)


def test_verdicts(tmp_path, workdepth):
    before = [{"width": width, "time_s": 1} for width in range(4)] + [
        {"width": 4, "status": "crashed"}
    ]
    after = [{"width": width, "time_s": time} for width, time in enumerate([0.5, 1.03, 2, None, 1])]
    after[3]["status"] = "wrong"
    a, b = stored(tmp_path / "a", before, 0.02), stored(tmp_path / "b", after, 0.02, seed=1)
    verdicts = compare(Side.read(str(a)), Side.read(str(b)))["verdict"]
    assert list(verdicts) == ["faster", "within noise", "slower", "broken", "mended"]
    worst = workdepth("compare", a, b).stdout.rpartition("worst case ")[2]
    assert float(worst.strip("x\n")) == pytest.approx(0.5, rel=0.05)
    workdepth("compare", a, b, "--fail-if-slower", code=1)
    workdepth("compare", a, a, "--fail-if-slower")


@pytest.mark.parametrize("noise", [0.01, 0.5])
def test_the_same_times_raise_few_alarms_however_noisy(tmp_path, noise):
    rows = [{"width": width, "time_s": 1} for width in range(200)]
    a, b = (Side.read(str(stored(tmp_path / str(seed), rows, noise, seed))) for seed in (0, 1))
    assert (compare(a, b)["verdict"] != "within noise").mean() < 0.05


def test_two_implementations_of_one_run(tmp_path):
    stored(tmp_path, [{"impl": "a", "time_s": 4}, {"impl": "b", "time_s": 1}])
    for a, b in [
        (Side.read("a", tmp_path), Side.read("b", tmp_path)),
        map(Side.read, (f"{tmp_path}:a", f"{tmp_path}:b")),
    ]:
        assert compare(a, b)[["speedup", "verdict"]].to_numpy().tolist() == [[4, "faster"]]


def test_exports(tmp_path):
    rows = [
        {"graph": "$x_1$", "impl": "a&b", "time_s": 0.002},
        {"graph": "$x_1$", "impl": "c", "time_s": 0.5},
    ]
    table = read_results(
        stored(tmp_path, [*rows, {"graph": "g", "impl": "c", "status": "timed_out"}])
    )
    export(table, tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t.parquet"), table)
    export(table, tmp_path / "t.tex")
    lines = (tmp_path / "t.tex").read_text().splitlines()
    assert r"graph & a\&b & c \\" in lines
    assert r"\$x\_1\$ & \textbf{2.00} & 500 \\" in lines and r"g & -- & timed out \\" in lines
