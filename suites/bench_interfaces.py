"""What a user waits for besides the kernels: calls, set-up, start-up, checking and drawing."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import workdepth as wd
from workdepth.bench.checking import check
from workdepth.bench.entries import Entries
from workdepth.bench.kernels import KERNELS
from workdepth.figures import render

RESULTS = Path(__file__).parents[1] / "results"
SIZES = ["n=6250", "n=62500", "n=625000"]  # 1e5 to 1e7 entries, ten times apart
FIRST_RESULT = (
    "import numpy, workdepth as w; w.spmm(w.load_graph('grid:n=4e4'), numpy.ones((40000, 16)))"
)


def operands(graph, width=16, dtype=np.float32):
    a = wd.load_graph(graph).astype(dtype)
    return a, np.ones((a.shape[1], width), dtype)


def python(*arguments, **environment):
    subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, check=True, capture_output=True
    )


def test_call_on_a_prepared_tiny_graph(benchmark):
    a, x = operands("karate")
    benchmark(wd.spmm, wd.prepare(a), x, out=x.copy())


@pytest.mark.parametrize("library", ["workdepth", "scipy"])
@pytest.mark.parametrize("width", [1, 4, 64])
@pytest.mark.parametrize("size", SIZES[:2])
def test_one_off_call(benchmark, size, width, library):
    a, x = operands(f"powerlaw:{size}", width)
    benchmark.group = f"one-off {size} width {width}"
    benchmark(wd.spmm if library == "workdepth" else type(a).dot, a, x)


@pytest.mark.parametrize("size", SIZES)
def test_prepare_and_first_call(benchmark, size):
    a, x = operands(f"powerlaw:{size}")
    benchmark(lambda: wd.spmm(wd.prepare(a), x))


@pytest.mark.parametrize("form", ["plain", "float64", "column-major", "atomic", "ell"])
def test_other_forms(benchmark, form):
    a, x = operands("powerlaw:n=62500", 32, np.float64 if form == "float64" else np.float32)
    x = np.asfortranarray(x) if form == "column-major" else x
    benchmark.group = "forms"
    schedule = form if form in wd.SCHEDULES["spmm"] else None
    benchmark(wd.spmm, wd.prepare(a), x, out=np.empty_like(x), schedule=schedule)


@pytest.mark.parametrize(
    "arguments",
    [("-c", "import workdepth"), ("-m", "workdepth", "--help"), ("-c", FIRST_RESULT)],
    ids=["import", "help", "first-result"],
)
def test_new_process(benchmark, arguments):
    benchmark.group = "new process"
    benchmark.pedantic(python, arguments, rounds=5, warmup_rounds=1)


def test_new_width(benchmark, monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    graph, widths = wd.prepare(wd.load_graph("karate")), iter(range(70, 99))
    benchmark.pedantic(
        lambda: wd.spmm(graph, np.ones((34, next(widths)))), rounds=5, warmup_rounds=1
    )


@pytest.mark.parametrize("size", SIZES)
def test_reference_and_check(benchmark, size):
    a, x = operands(f"powerlaw:{size}")
    result, reference = a @ x, KERNELS["spmm"].reference
    benchmark.group = "checking"
    benchmark(
        lambda: check(result, result.shape, reference(Entries.of(a), {"x": x}, "sum"), "float32")
    )


@pytest.mark.parametrize(
    "run", sorted(RESULTS.glob("*/*/results.csv")), ids=lambda path: path.parent.name
)
def test_drawing(benchmark, run, tmp_path):
    benchmark.group = "drawing"
    benchmark.pedantic(render, (run.parent, tmp_path), rounds=1)
