"""The models' figures, on made-up runs whose exponents and crossings are known."""

import subprocess
import sys

import pytest

from figures.figure_tables import draw, row, write_run
from workdepth.results import schema, tables


def model_row(op="gcn", impl="workdepth", n=1000, alpha=2, width=32, layers=2, time_s=None):
    graph, d = f"powerlaw:n={n},alpha={alpha}", 1200 // alpha
    case = {"op": op, "graph": graph, "width": width, "layers": layers}
    made = row(impl, time_s or 1e-9 * n * width**1.5 * layers, **case)
    made |= {"id": f"r{impl}{case}", "rows": n, "nnz": 16 * n, "max_degree": d}
    works = {"counted_work": n * width**2 * layers, "published_work": n**2 * d}
    return made, works | {"sparse_s": 1, "dense_s": 3}


def written(folder, made):
    made = {each["id"]: (each, metrics) for each, metrics in made}.values()
    write_run(folder, [each for each, _ in made])
    lines = [each | {"metric": k, "value": v} for each, metrics in made for k, v in metrics.items()]
    tables.append(folder / "metrics.csv", schema.METRIC_COLUMNS, lines)
    return folder


@pytest.fixture
def scans(tmp_path):
    values = {
        "n": (1000, 2000, 8000),
        "alpha": (2, 3, 8),
        "width": (8, 32, 64),
        "layers": (1, 2, 4),
    }
    return written(tmp_path, [model_row(**{k: v}) for k, each in values.items() for v in each])


def test_the_exponents_are_printed(scans):
    command = [sys.executable, "-m", "workdepth.figures.models", scans]
    last = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[
        -1
    ]
    cells = "1.00 / 1.00 / 2.00", "1.50 / 2.00 / 0.00", "0.00 / 0.00 / 1.00", "1.00 / 1.00 / 0.00"
    assert last == f"| `gcn` | {' | '.join(cells)} |"


def test_a_scan_s_title_has_its_exponents(scans):
    (axes,) = draw("models-width", scans).axes
    assert "1.50; counted 2.00, published 0.00" in axes.get_title("left")


def test_the_split_is_the_sparse_share(scans):
    bars = [bar for axes in draw("models-split", scans).axes for bar in axes.patches]
    assert {bar.get_width() for bar in bars if bar.get_gid() == "sparse"} == {25}


def test_the_crossing_is_marked(tmp_path):
    made = [model_row("sgc", layers=s, time_s=s * 1e-3) for s in (1, 4, 16)]
    made += [model_row("sgc", "workdepth-kept", layers=s, time_s=6e-3) for s in (1, 4, 16)]
    (axes,) = draw("models-powers", written(tmp_path, made)).axes
    marks = [line.get_xdata()[0] for line in axes.lines if line.get_gid() == "crossing"]
    assert marks == pytest.approx([6])
    assert draw("models-inverses", tmp_path) is None
