"""Whole runs, through the command line and real worker processes."""

import json
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import psutil
import pytest

import workdepth as wd
from workdepth.errors import UsageError
from workdepth.results.schema import KEY
from workdepth.results.store import open_store, read_run

BRIEFLY = ["--device", "cpu", "--max-time", "0.01", "--no-figures"]
ONE_CASE = ["--graph", "karate", "--op", "spmm", "--width", "8", *BRIEFLY]
TROUBLE = """
import ctypes, os, time
import numpy as np
import workdepth as wd

def kernel(name, call, **options):
    wd.implementation("spmm", name=name, **options)(lambda case: lambda: call(case))

def decline(case):
    raise wd.Unsupported("not today")

def stale(case, calls=[]):
    calls.append(1)
    return case.a @ case.x * (len(calls) < 5)

kernel("right", lambda case: print("noise") or case.a @ case.x)
kernel("slightly_wrong", lambda case: case.a @ case.x * np.float32(1.0001))
kernel("nan", lambda case: case.out)
kernel("segfault", lambda case: ctypes.string_at(0))
kernel("hang", lambda case: time.sleep(1000))
kernel("greedy", lambda case: np.ones(1 << 50))
kernel("raises", lambda case: 1 / 0)
kernel("exits", lambda case: ctypes.CDLL(None).exit(3))
kernel("stale", stale)
kernel("clobbers", lambda case: case.x.fill(0) or case.a @ case.x)
kernel("returns_0", lambda case: 0)
kernel("forks", lambda case: ctypes.string_at(0) if os.fork() else time.sleep(1000))
kernel("precise", lambda case: case.a @ case.x, precision="float64", params={"b": [1, 1]})
wd.implementation("spmm", name="hoisted")(lambda case: lambda done=case.a @ case.x: done)
kernel("max_only", lambda case: None, reduce="max")
wd.implementation("spmm")(decline)
"""
PLAIN = """
import workdepth as wd
@wd.implementation("spmm")
def mine(case):
    return lambda: case.a @ case.x
"""


def test_each_kind_of_trouble_becomes_one_row(workdepth, tmp_path):
    (tmp_path / "trouble.py").write_text(TROUBLE)
    options = (
        "--plugin",
        tmp_path / "trouble.py",
        "--impl",
        "plugins",
        "--impl",
        "scipy",
        "--timeout",
        10,
    )
    workdepth("run", *ONE_CASE, *options, "--out", tmp_path / "run")
    table = wd.read_results(tmp_path / "run").set_index("impl")
    assert table["status"].to_dict() == {
        **{
            "right": "ok",
            "scipy": "ok",
            "slightly_wrong": "wrong",
            "nan": "wrong",
            "stale": "wrong",
        },
        **{"segfault": "crashed", "raises": "crashed", "exits": "crashed", "hang": "timed_out"},
        **{
            "clobbers": "wrong",
            "returns_0": "wrong",
            "hoisted": "wrong",
            "forks": "crashed",
            "precise": "ok",
        },
        **{"greedy": "out_of_memory", "max_only": "unsupported", "decline": "unsupported"},
    }
    assert (table["time_s"].notna() == (table["status"] == "ok")).all()
    reasons = table["reason"]
    assert "SIGSEGV" in reasons["segfault"] and "trouble.py:" in reasons["raises"]
    assert (reasons["decline"], reasons["max_only"]) == ("not today", "does not declare reduce sum")


def test_every_implementation_is_right_on_every_axis_that_it_declares(tmp_path):
    (tmp_path / "s.toml").write_text("""
        graph = "rmat:n=256,degree=4"
        width = 8
        [[part]]
        op = ["spmm", "sddmm", "gat", "segment", "softmax"]
        reduce = ["sum", "mean", "max", "min"]
        [[part]]
        layout = ["csr", "coo", "ell"]
        dense_layout = "column-major"
        order = "rcm"
        dtype = "float64"
        [[part]]
        weighted = false
        reduce = ["mean", "max"]
        cache = "cold"
    """)
    table = wd.run(
        tmp_path / "s.toml", out=tmp_path, device="cpu", max_time=0.001, figures=False, quiet=True
    )
    failed = table[table["status"] != "ok"]
    assert set(failed["reason"]) <= {"embedding_bag has no weighted max"}
    assert set(table.groupby("op")["role"].agg(frozenset)) == {frozenset(["ours", "peer"])}
    for module, impl in [
        ("torch", "torch-embedding-bag"),
        ("torch_geometric", "pyg"),
        ("sparse_dot_mkl", "mkl"),
    ]:
        assert (impl in set(table["impl"])) == bool(find_spec(module))
    ours = table[table["role"] == "ours"]
    assert (
        ours[["time_s", "work", "depth", "bytes", "brent_s", "predicted_s", "setup_s"]] > 0
    ).all(axis=None)
    assert ours.loc[ours["schedule"] != "atomic", "repeatable"].all()
    run = read_run(tmp_path)
    timed, samples = (
        table[table["status"] == "ok"].set_index("id"),
        run.samples.groupby("id")["time_s"],
    )
    assert samples.median().to_dict() == pytest.approx(timed["time_s"].to_dict())
    assert samples.size().to_dict() == timed["samples"].to_dict()
    assert "numba" in run.machines[table["machine"][0]]["versions"]


def ends(process):
    """An orphan that nobody reaps stays a zombie, so waiting for it would never return."""
    with suppress(psutil.NoSuchProcess):
        for _ in range(1200):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.05)
        return False
    return True


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_sweep_resumes_with_no_row_lost_or_doubled(workdepth, tmp_path, stop):
    widths = [f"--width={width}" for width in range(1, 25)]
    arguments = [
        "run",
        "--graph",
        "karate",
        "--op",
        "spmm",
        "--impl",
        "scipy",
        *widths,
        *BRIEFLY,
        "--out",
        tmp_path,
    ]
    table = tmp_path / "results.csv"
    with subprocess.Popen(
        [sys.executable, "-m", "workdepth", *arguments],
        stderr=subprocess.DEVNULL,
        # A shell's background job inherits an order to ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as runner:
        while not table.exists() or table.read_text().count("\n") < 4:
            assert runner.poll() is None
            time.sleep(0.01)
        workers = psutil.Process(runner.pid).children()
        runner.send_signal(stop)
    assert workers and all(map(ends, workers))
    before = table.read_text()
    assert before.count("\n") < 25
    table.write_text(before + before.splitlines()[-1][:90])  # as if killed in the middle of a line
    workdepth(*arguments)
    after = pd.read_csv(table)
    assert table.read_text().startswith(before)
    assert sorted(after["width"]) == list(range(1, 25)) and set(after["status"]) == {"ok"}
    assert len(pd.read_csv(tmp_path / "samples.csv")) == after["samples"].sum()
    assert not list(tmp_path.glob(".inputs-*"))


def test_other_code_graphs_and_machines_are_never_mixed_in(workdepth, tmp_path):
    plugin, graph, out = tmp_path / "mine.py", tmp_path / "g.txt", tmp_path / "run"
    plugin.write_text(PLAIN)
    graph.write_text("0 1\n1 2\n")
    arguments = (
        "run",
        *ONE_CASE[2:],
        "--graph",
        graph,
        "--plugin",
        plugin,
        "--impl",
        "mine",
        "--out",
        out,
    )
    workdepth(*arguments)
    measured = (out / "results.csv").read_bytes()
    assert "has 1 of these 1 rows" in workdepth(*arguments).stderr
    for file, old, new, message in [
        (plugin, "case.a @", "1 * case.a @", "different code for mine"),
        (graph, "1 2", "2 1", "different contents for g"),
        (out / "run.json", '"numba": "', '"numba": "0.', "another machine"),
    ]:
        original = file.read_text()
        file.write_text(original.replace(old, new))
        assert message in workdepth(*arguments, code=2).stderr
        file.write_text(original)
    with open_store(out):
        assert "another run is writing" in workdepth(*arguments, code=2).stderr
    assert (out / "results.csv").read_bytes() == measured
    row = wd.read_results(out)["id"][0]
    assert "name its file with --plugin" in workdepth("rerun", out, row, code=2).stderr
    assert (
        "a call over 7 calls"
        in workdepth("rerun", out, row, "--plugin", plugin, "--calls", 7).stdout
    )


def test_an_edit_beside_the_plugin_counts_and_a_mishap_can_be_retried(workdepth, tmp_path):
    (tmp_path / "mine.py").write_text(
        PLAIN.replace("case.a @ case.x", "helper.product(case)") + "import helper"
    )
    helper = "import os\ndef product(case):\n    os.stat('ready')\n    return case.a @ case.x\n"
    (tmp_path / "helper.py").write_text(helper)
    arguments = "run", *ONE_CASE, "--plugin", "mine.py", "--impl", "mine", "--out", "run"
    for more, status in [([], "crashed"), ([], "crashed"), (["--retry-failed"], "ok")]:
        workdepth(*arguments, *more, cwd=tmp_path)
        assert list(wd.read_results(tmp_path / "run")["status"]) == [status]
        (tmp_path / "ready").touch()
    (tmp_path / "helper.py").write_text(helper + "# edited")
    assert "different code for mine" in workdepth(*arguments, cwd=tmp_path, code=2).stderr


def test_someone_elses_table_is_left_alone(tmp_path):
    (tmp_path / "results.csv").write_text("name,score\nada,3")
    with pytest.raises(UsageError, match="not a table"):
        wd.run(graph="karate", device="cpu", out=tmp_path, quiet=True)
    assert (tmp_path / "results.csv").read_text() == "name,score\nada,3"


def test_shards_merge_into_the_whole(workdepth, tmp_path):
    for shard in (1, 2):
        options = "--width", 3, "--width", 5, "--impl", "scipy", "--shard", f"{shard}/2"
        workdepth("run", *ONE_CASE, *options, "--out", tmp_path / str(shard))
    for _ in range(2):
        workdepth("merge", tmp_path / "1", tmp_path / "2", "--out", tmp_path / "all")
    merged = read_run(tmp_path / "all")
    assert (
        sorted(merged.table["width"]) == [3, 5, 8] and not merged.table.duplicated(list(KEY)).any()
    )
    assert len(merged.samples) == merged.table["samples"].sum()


def test_an_unreadable_graph_and_a_case_past_memory_lose_nothing_else(workdepth, tmp_path):
    (tmp_path / "bad.txt").write_text("0 1\n1 2\n2\n")
    graphs = "--graph", tmp_path / "bad.txt", "--graph", "grid:n=250000", "--width", 2**20
    done = workdepth(
        "run", *graphs, *ONE_CASE[2:], "--impl", "scipy", "--out", tmp_path / "run", code=2
    )
    assert "bad.txt: line 3" in done.stderr
    assert list(wd.read_results(tmp_path / "run")["status"]) == ["out_of_memory", "ok"]


def test_a_kernel_defined_in_a_script_and_one_from_an_entry_point(tmp_path):
    (tmp_path / "theirs.py").write_text(PLAIN.replace("mine", "theirs"))
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[workdepth.implementations]\ntheirs = theirs\n")
    call = "wd.run(graph='karate', op='spmm', width=2, impl='plugins', device='cpu', figures=False)"
    (tmp_path / "script.py").write_text(
        f"{PLAIN}print({call}.set_index('impl')['status'].to_json())"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, check=True
    )
    assert json.loads(done.stdout) == {"mine": "ok", "theirs": "ok"}
    assert len(list(tmp_path.glob("runs/quick-*/results.csv"))) == 1


def test_pytest_benchmark_runs_the_same_cases(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # under which it would time nothing
    suite = Path(__file__).parents[2] / "suites" / "bench_kernels.py"
    options = (
        "--graph=karate",
        "--op=spmm",
        "--width=8",
        "--impl=workdepth",
        "--impl=scipy",
        "--device=cpu",
    )
    command = [
        sys.executable,
        "-m",
        "pytest",
        suite,
        "--benchmark-only",
        "--benchmark-max-time=0.01",
        *options,
    ]
    subprocess.run(
        [*command, "--benchmark-json=b.json", "--benchmark-save=a", "--out=run"],
        cwd=tmp_path,
        check=True,
    )
    timed = json.loads((tmp_path / "b.json").read_text())["benchmarks"]
    medians = {each["extra_info"]["impl"]: each["stats"]["median"] for each in timed}
    assert wd.read_results(tmp_path / "run").set_index("impl")["time_s"].to_dict() == pytest.approx(
        medians
    )
    compared = subprocess.run(
        [*command, "--benchmark-compare"], cwd=tmp_path, check=True, capture_output=True
    )
    assert b"(0001_a)" in compared.stdout
