"""What `render` and `plots/regenerate.py` write, and what the report says."""

import re
import shutil
import subprocess
import sys
from html import unescape
from pathlib import Path

import matplotlib
import pytest
from figure_tables import AWKWARD, row, write_run

from workdepth.errors import UsageError
from workdepth.figures import render, report
from workdepth.results.store import read_run

ROOT = Path(__file__).resolve().parents[2]


def page_of(folder, rows):
    return report.write(read_run(write_run(folder, rows)), {}, folder / "page").read_text("utf-8")


def cells(page, section):
    """The text of the first table after a heading, row by row."""
    body = page.split(f'id="{section}"')[1].split("<tbody>")[1].split("</tbody>")[0]
    found = (re.findall(r"<td[^>]*>([^<]*)</td>", line) for line in body.strip().splitlines())
    return [[unescape(cell).replace("\N{MULTIPLICATION SIGN}", "x") for cell in f] for f in found]


def test_one_row_gives_the_same_bytes_whatever_the_settings(tmp_path):
    folder = write_run(tmp_path / "run", [row("workdepth", 1e-3)])
    first = render(folder)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        second = render(folder, into=tmp_path / "elsewhere")
    figures = [f"figures/{name}.{x}" for name in ("prediction", "roofline") for x in ("png", "pdf")]
    assert first == [folder / name for name in [*figures, "report.html"]]
    assert second == [tmp_path / "elsewhere" / path.relative_to(folder) for path in first]
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    assert b"CreationDate" not in first[1].read_bytes()
    links = re.findall(r'(?:src|href)="([^"]{,22})', first[-1].read_text("utf-8"))
    assert [link for link in links if link[0] != "#"] == ["data:image/png;base64,"] * 2


@pytest.mark.parametrize("rows", [[], [row("scipy", status="crashed", reason="signal 11")]])
def test_with_no_timed_row_only_our_stale_figures_go(tmp_path, rows):
    (tmp_path / "figures").mkdir()
    for name in ("skew.png", "skew.pdf", "mine.png"):
        (tmp_path / "figures" / name).touch()
    [page] = render(write_run(tmp_path, rows))
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["mine.png"]
    assert "<h1>No kernel gave a correct result" in page.read_text("utf-8")


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_a_graph_with_no_entries_is_drawn_where_it_can_be(tmp_path):
    nothing = {"nnz": 0, "max_degree": 0, "least_work": 0, "lower_bound_s": 0, "brent_s": 0}
    paths = render(write_run(tmp_path, [row("workdepth", 1e-6, **nothing)]))
    assert {path.stem for path in paths} == {"prediction", "report"}


def test_a_target_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"run\.json: cannot hold the figures"):
        render(write_run(tmp_path, []), into=tmp_path / "run.json")


def test_the_report_opens_with_the_fastest_fair_kernel(tmp_path):
    rows = [
        *(row("workdepth", 1e-3), row("workdepth-cut", 1.1e-3), row("scipy", 3e-3)),
        row("mine", 1e-4, precision="tf32", role="plugin"),
        row("mkl", status="wrong", reason="row 7 differs"),
    ]
    page = page_of(tmp_path, rows)
    headline = re.search("<h1>(.*)</h1>", page)[1]
    assert re.match(r"workdepth.* in 1 of 1 case.* by 3.\. .* bound by bandwidth", headline)
    case = ["spmm", "g", "32"]
    answer = [*case, "workdepth", "1 ms", "3x", "scipy", "bandwidth", "10x"]
    assert cells(page, "fastest") == [answer]
    assert cells(page, "rows")[-1][:7] == [*case, "mine", "tf32", "100 µs", "20.0%"]
    assert 'data-key="0.0001">100 µs<' in page
    assert cells(page, "failures") == [[*case, "mkl", "wrong", "row 7 differs"]]
    assert "name Abacus 9, cache 32 MB" in page
    assert "memory at 40 GB/s, 200 GFLOP/s" in page


def test_the_report_keeps_names_whole_and_plain(tmp_path):
    rows = [row(name, graph=name, status="crashed", reason=name) for name in AWKWARD]
    page = page_of(tmp_path, [*rows, row("<b>won", 1.0)])
    assert cells(page, "failures") == [["spmm", n, "32", n, "crashed", n] for n in AWKWARD]
    assert "<b>" not in page


def test_regenerate_draws_each_published_run_without_the_kernels(tmp_path):
    for machine in ("one", "two"):
        write_run(tmp_path / "results" / machine / "quick", [row("scipy", 1e-3)])
    for stale in ("one/quick/renamed.png", "one/gone/roofline.png"):
        (tmp_path / "plots" / stale).parent.mkdir(parents=True)
        (tmp_path / "plots" / stale).touch()
    script = shutil.copy(ROOT / "plots" / "regenerate.py", tmp_path / "plots")
    command = [sys.executable, "-X", "importtime", script]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    drawn = sorted(path.relative_to(tmp_path) for path in tmp_path.glob("plots/*/*/*"))
    assert drawn == [Path("plots", machine, "quick/roofline.png") for machine in ("one", "two")]
    assert "workdepth.figures" in done.stderr
    banned = r" (numba|workdepth_kernels|workdepth\.(bench|graphs|implementations))\b"
    assert not re.search(banned, done.stderr)
