"""`workdepth run --device cuda` and `workdepth gpu`, through the stand-in. No time here is real."""

import subprocess
import sys
import tarfile
import threading

import pandas as pd
import psutil
import pytest
from typer.testing import CliRunner

from workdepth.bench.agenda import draw_up
from workdepth.bench.sweep import load_sweep
from workdepth.cli import app
from workdepth.gpu import checks, findings, programme, tasks
from workdepth.gpu.stages import Stage, run_stage
from workdepth.results.schema import CASE
from workdepth.results.store import read_results
from workdepth_kernels import SCHEDULES
from workdepth_kernels.cuda import launch

TINY = "powerlaw:n=40,degree=4"


def python(code):
    return [sys.executable, "-c", code]


def workdepth(*arguments):
    command = [sys.executable, "-m", "workdepth", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def repeated(option, *values):
    return [word for value in values for word in (option, value)]


def test_a_whole_run_on_cuda(standin, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # Numba must not be handed host arrays
    workdepth(
        *("run", "--device", "cuda", "--graph", TINY, "--width", 8, "--max-time", 0.001),
        *repeated("--op", *SCHEDULES),
        *repeated("--cache", "warm", "cold"),
        *repeated("--dtype", "float32", "float16"),
        *repeated("--impl", "workdepth", "cu*", "baseline"),
        *("--no-figures", "--out", tmp_path),
    )
    table = read_results(tmp_path)
    can_run = table["impl"] != "numba-textbook"
    assert set(table["status"][can_run]) == {"ok"}, table["reason"].unique()
    assert set(table["status"][~can_run]) <= {"unsupported"}
    assert set(table["impl"][can_run]) == {"workdepth", "cusparse", "cusparse-staged", "cupy"}
    assert table.query("impl == 'workdepth'")["predicted_s"].count() == len(SCHEDULES) * 4
    assert table["machine"].str.contains("not-a-gpu").all()


def test_the_measuring_stages_skip_a_bad_graph_and_end_on_the_ratios(standin, tmp_path):
    (tmp_path / "bad.mtx").write_text("%%MatrixMarket nonsense\n")
    sweep = tmp_path / "tiny.toml"
    sweep.write_text(f'graph = ["bad.mtx", "{TINY}"]\nwidth = 8\nimpl = ["workdepth", "cupy"]')
    stages = repeated("--stage", "calibrate", "sweep")
    said = workdepth("gpu", *stages, "--sweep", sweep, "--out", tmp_path / "visit")
    assert "were skipped" in said and "not a GPU" in said
    assert said.split()[-8:-2] == ["spmm", "float32", "synthetic", "fits", "L2", "1"]
    with tarfile.open(tmp_path / "visit.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    assert len(read_results(tmp_path / "gpu" / "sweep")) == 2
    assert (tmp_path / "gpu" / "profile.json").exists()
    assert not (tmp_path / "gpu" / "sweep" / ".lock").exists()


def test_each_tile_is_a_row_that_names_its_configuration(standin, tmp_path):
    options = "--graph", TINY, "--op", "spmm", "--width", 8
    workdepth("run", "tiles", *options, "--no-figures", "--out", tmp_path)
    tiles = read_results(tmp_path).query("status != 'unsupported'")
    assert set(tiles["status"]) == {"ok"}
    assert len(tiles) == len(tiles.groupby(["chunk", "window", "features", "gathers"])) > 1


@pytest.mark.parametrize("name", ["gpu", "smoke", "tiles"])
def test_the_built_in_sweeps_hold_what_they_should(standin, name):
    agenda = draw_up(load_sweep(name))
    for entrants in agenda.cases.values():
        entered = {each.implementation.name for each in entrants}
        assert (entered == {"workdepth-tiles"}) if name == "tiles" else ("workdepth" in entered)
        assert ("workdepth-tiles" in entered) == (name == "tiles")


def test_the_check_compiles_all_ahead_and_reports_a_fault(standin, monkeypatch, capsys):
    monkeypatch.setitem(checks.EXTENTS, "one", (["parallel_edges"], ["float32"]))
    compilers, module = {}, standin.RawModule

    def noted(code, options):
        compilers.setdefault(code, threading.current_thread())
        return module(code, options=options)

    launch._compiled.cache_clear()
    monkeypatch.setattr(standin, "RawModule", noted)
    tasks.check("one", "unpooled")
    assert compilers and threading.main_thread() not in compilers.values()
    assert "parallel_edges: ok" in capsys.readouterr().out
    monkeypatch.setattr(checks, "faults", lambda *trial: ["planted"])
    with pytest.raises(SystemExit, match="parallel_edges"):
        tasks.check("one")


def test_the_workloads_check_reaches_cut_rows_and_reports_a_fault(standin, monkeypatch):
    launched, launch_it = [], launch.Launcher.__call__

    def noted(launcher, *arguments):
        launched.append(launcher.name)
        if launcher.name not in dropped:
            launch_it(launcher, *arguments)

    monkeypatch.setattr(launch.Launcher, "__call__", noted)
    cases = draw_up(load_sweep(checks.WORKLOADS)).cases
    assert {spec.op for spec in cases} == {*SCHEDULES, "tracking"}
    narrowed, dropped = {"op": "gat", "dtype": "float32"}, []
    assert next(checks.workloads(**narrowed)) == ("workdepth-cut, gat sum, float32", [])
    dropped.append("sum_heads")
    assert "in d_score_src" in next(checks.workloads(**narrowed))[1][0]
    assert launched[launched.index("attention_columns_pieces") + 1] == "merge_pieces"


def test_a_failing_stage_stops_no_other(standin, tmp_path, monkeypatch):
    stages = {
        "first": Stage({"crash": python("import os; print('oh no'); os.abort()")}, 60),
        "second": Stage({"hang": ["sleep", "600"], "absent": ["no-such-program"]}, 0),
        "third": Stage({"fine": python("print('done')")}, 60),
    }
    monkeypatch.setattr(programme, "programme", lambda *options: stages)
    result = CliRunner().invoke(app, ["gpu", "--out", str(tmp_path / "visit")])
    assert result.exit_code == 1 and "oh no" in result.output
    assert "crash failed, absent not installed, hang timed out, fine ok" in result.output
    with tarfile.open(tmp_path / "visit.tar.gz") as archive:
        assert archive.extractfile("gpu/fine.log").read() == b"done\n"


def test_a_stage_leaves_no_worker_behind(tmp_path):
    spawn = python("import subprocess; print(subprocess.Popen(['sleep', '600']).pid)")
    (outcome,) = run_stage(Stage({"parent": spawn}, 60), tmp_path)
    for _ in range(600):
        try:
            if psutil.Process(int(outcome.last_words)).status() == psutil.STATUS_ZOMBIE:
                return
            psutil.wait_procs([psutil.Process(int(outcome.last_words))], 0.1)
        except psutil.NoSuchProcess:
            return
    pytest.fail("the worker lives on")


def test_a_sweep_that_meets_its_limit_has_not_failed(tmp_path):
    (outcome,) = run_stage(Stage({"long": ["sleep", "600"]}, 0, resumes=True), tmp_path)
    assert outcome.status == "unfinished" and not outcome.is_failure


def test_ratios_keep_small_from_large_and_real_from_synthetic():
    cases = [
        ("a", "real", 5, 2),
        ("b", "real", 9, 8),
        ("c", "real", 99, 3),
        ("d", "synthetic", 9, 5),
    ]
    table = pd.DataFrame(
        dict.fromkeys([*CASE, "precision"], "same")
        | {"graph": graph, "origin": origin, "least_bytes": size, "config": "default"}
        | {"impl": impl, "role": role, "time_s": time_s, "status": "ok"}
        for graph, origin, size, lead in cases
        for impl, role, time_s in [("workdepth", "ours", 1), ("p", "peer", lead), ("q", "peer", 50)]
    )
    found = findings.ratios(table, cache_bytes=10).set_index(["origin", "data"])["speedup"]
    expected = {("real", "fits L2"): 4, ("real", "larger"): 3, ("synthetic", "fits L2"): 5}
    assert found.to_dict() == pytest.approx(expected)
