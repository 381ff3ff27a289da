import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from workdepth import axes, extras, graphs
from workdepth.bench.agenda import draw_up
from workdepth.bench.kernels import KERNELS
from workdepth.bench.sweep import BUILT_IN, load_sweep
from workdepth.cli.inspecting import list_all
from workdepth.cli.predicting import PREDICTED
from workdepth.errors import UsageError
from workdepth_kernels.problem import REDUCTIONS, SCHEDULES


def agenda(sweep="quick", **options):
    return draw_up(load_sweep(sweep, **{"device": "cpu"} | options))


def names(entrants):
    return [entrant.implementation.name for entrant in entrants]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("widht = 3", "key 'widht' is unknown; did you mean width?"),
        ("width = [16, 0]", "width: expected a whole number from 1"),
        ("width = true", "width: expected a whole number"),
        ("width = []", "width: is empty"),
        ("op = 'spmv'", "op: expected one of spmm"),
        ("weighted = 1", "weighted: expected one of true, false"),
        ("threads = 1000", "threads: expected a whole number from 1 to"),
        ("timeout = -1", "timeout: expected a positive number"),
        ("impl = 'nobody'", "impl: none is named 'nobody'"),
        ("op = 'gat'\nwidth = 6\nheads = 4", "4 heads do not divide width 6"),
        ("symmetric = 'yes'", "symmetric: expected bool"),
        ("[[part]]\ngraph = {source = 'karate', mirror = true}", "key 'mirror' is unknown"),
        ("[[part]]\ntimeout = 1", "[[part]] key 'timeout' is unknown"),
        ("plugin = 'gone.py'", "gone.py: no such Python file"),
        ("width = [1", "Unclosed array"),
    ],
)
def test_a_bad_sweep_is_refused_by_key(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(f"graph = 'karate'\n{text}")
    with pytest.raises(UsageError, match=re.escape(message)):
        agenda(tmp_path / "s.toml")


def test_options_override_every_part_and_paths_are_the_files_own(tmp_path):
    (tmp_path / "g.txt").write_text("0 1\n")
    text = "graph = 'g.txt'\nwidth = 8\n[[part]]\nop = 'gat'\n"
    text += "[[part]]\nwidth = 6\nreduce = ['sum', 'max']"
    (tmp_path / "s.toml").write_text(text, encoding="utf-8-sig")

    def points(**options):
        return [
            (s.op, s.width, s.heads, s.reduce) for s in agenda(tmp_path / "s.toml", **options).cases
        ]

    assert points() == [("gat", 8, 4, "sum"), ("spmm", 6, 1, "sum"), ("spmm", 6, 1, "max")]
    assert points(width=7, reduce="min") == [("gat", 7, 1, "sum"), ("spmm", 7, 1, "min")]
    assert agenda(tmp_path / "s.toml").graphs["g"].source == str(tmp_path / "g.txt")


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_sweeps_name_graphs_that_exist(name):
    sources = [graph.source for part in load_sweep(name).parts for graph in part["graph"]]
    assert all(graphs.fingerprint(source) for source in sources)


def test_each_layout_has_a_kernel_of_ours():
    cases = agenda(
        graph="karate", op="spmm", width=4, layout=["csr", "coo", "ell"], impl="ours"
    ).cases
    assert [names(each)[-1] for each in cases.values()] == ["workdepth-atomic"] * 2 + [
        "workdepth-ell"
    ]


def test_graphs_with_one_name_are_kept_apart(tmp_path):
    files = [tmp_path / folder / "edges.txt" for folder in "ab"]
    for file in files:
        file.parent.mkdir()
        file.write_text("0 1\n")
    assert list(agenda(graph=[files[0], tmp_path / "b"]).graphs) == list(map(str, files))


def test_shards_cover_every_case_once():
    whole = agenda()
    shards = [spec for i in (1, 2, 3) for spec in whole.shard(f"{i}/3").cases]
    assert len(shards) == len(whole.cases) and set(shards) == set(whole.cases)
    with pytest.raises(UsageError, match="I from 1 to N"):
        whole.shard("4/3")


def test_a_missing_peer_is_named_with_its_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "sparse_dot_mkl", None)
    drawn = agenda(op="spmm")
    line = "python -m pip install mkl sparse-dot-mkl"
    assert f"Left out where a package is missing: mkl. Install it with: {line}" in drawn.notices
    assert all("mkl" not in names(entrants) for entrants in drawn.cases.values())


def test_a_model_without_torch_is_told_only_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UsageError) as refusal:
        agenda(graph="karate", op="gcn", impl="workdepth")
    assert str(refusal.value).splitlines() == [
        "the sweep has no rows.",
        "Left out where a package is missing: workdepth."
        " Install it with: python -m pip install torch",
    ]


def test_a_sweep_of_ranks_alone_asks_for_mpiexec():
    with pytest.raises(UsageError, match="ranks-grid runs only under mpiexec"):
        agenda(graph="karate", op="spmm", impl="ranks-*")


def test_the_list_does_not_say_that_our_kernels_need_torch(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    list_all()
    lines = capsys.readouterr().out.splitlines()
    assert "nothing for" in next(
        line for line in lines if line.split()[:2] == ["workdepth", "ours"]
    )


@pytest.mark.parametrize("version", [12, 13])
def test_a_gpu_without_cupy_is_told_the_install_line(tmp_path, monkeypatch, version):
    (tmp_path / "nvidia-smi").write_text(
        f"#!/bin/sh\necho '| Driver Version: 580.1  CUDA Version: {version}.0 |'"
    )
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setitem(sys.modules, "cupy", None)
    device, notice = extras.choose_device()
    assert device == "cpu" and f"pip install 'cupy-cuda{version}x[ctk]'" in notice
    with pytest.raises(UsageError, match=f"cupy-cuda{version}x"):
        extras.choose_device("cuda")


def test_light_copies_agree_with_their_originals():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for extra, packages in extras.PACKAGES.items():
        assert [
            re.split("[>;]", each)[0] for each in project["optional-dependencies"][extra]
        ] == packages
    assert tuple(KERNELS) == tuple(SCHEDULES) == PREDICTED[:-1]
    assert (axes.CHOICES["reduce"], axes.CHOICES["order"]) == (REDUCTIONS, graphs.ORDERS)


def test_a_dry_run_lists_cases_and_memory_and_writes_nothing(workdepth, tmp_path):
    graph = "powerlaw:n=1e7,degree=100"
    shown = workdepth(
        "run",
        "--graph",
        graph,
        "--op",
        "spmm",
        "--width",
        100,
        "--device",
        "cpu",
        "--dry-run",
        cwd=tmp_path,
    )
    assert re.search(r"1,000,000,000 +16 GB", shown.stdout)
    assert not list(tmp_path.iterdir())


def test_pytest_refuses_a_bad_option_without_a_traceback(tmp_path):
    suite = Path(__file__).parents[2] / "suites" / "bench_kernels.py"
    command = [sys.executable, "-m", "pytest", suite, "--layers=0"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "layers: expected a whole number" in done.stdout
    assert "raise " not in done.stdout
