import json

import pytest
from typer.testing import CliRunner

from workdepth import load_graph
from workdepth.cli import app
from workdepth.errors import UsageError
from workdepth.forecast import fpga


def run(arguments):
    command = ["predict", "--profile", "h100", *arguments.split()]
    return CliRunner().invoke(app, command, catch_exceptions=False).stdout


def predict(arguments):
    return json.loads(run(f"--op tracking --json {arguments}"))


def event(tracks, layers):
    return fpga.largest_event(load_graph(f"tracks:tracks={tracks},layers={layers}"))


def test_the_counts_are_the_published_ones():
    counts = predict("tracks:tracks=4,layers=4")["multiplications"]
    parts = "edge network", "node network", "dense incidence product"
    assert [counts[part] for part in parts] == [2880, 1600, 5376]


@pytest.mark.parametrize(("side", "dsps"), [(3, [5067, 1484, 1161]), (4, [17616, 5664, 4640])])
def test_reuse_1_is_within_a_tenth_and_the_others_stand_beside_the_ideal(side, dsps):
    published = predict(f"tracks:tracks={side},layers={side},events=3 --reuse 2")["published"]
    assert [(row["reuse"], row["dsps"]) for row in published] == [
        *zip((1, 7, 21), dsps, strict=True)
    ]
    assert published[0]["ideal_dsps"] == pytest.approx(dsps[0], rel=0.1)
    assert published[2]["ideal_dsps"] == pytest.approx(published[0]["ideal_dsps"] / 21, rel=0.02)


@pytest.mark.parametrize(("tracks", "layers"), [(1, 2), (3, 7), (10, 10)])
def test_the_total_follows_the_formula(tracks, layers):
    n, e = tracks * layers, tracks**2 * (layers - 1)
    totals = [fpga.budget(event(tracks, layers), f, "pipelined", 1).dsps for f in fpga.FORMS]
    assert totals == [112 * n + 120 * e + 14 * n * e, 112 * n + 120 * e + 14 * e]


def test_cycles_counted_by_hand():
    # Sparse 4 x 4 at reuse 7. A layer is 7 for products, a tree with its bias, and an activation.
    first, edge, node = 7 + 2 + 1, (7 + 4 + 1) + (7 + 3 + 1), (7 + 2) + (7 + 5 + 1) + (7 + 3 + 1)
    pipelined, dataflow = (fpga.budget(event(4, 4), "sparse", each, 7) for each in fpga.DESIGNS)
    assert (pipelined.interval_cycles, pipelined.depth_cycles) == (7, first + 2 * edge + node)
    assert (dataflow.interval_cycles, dataflow.depth_cycles) == (
        node + 1,
        pipelined.depth_cycles + 4,
    )


def test_the_least_reuse_for_10_by_10():
    report = predict("tracks")
    least = {(row["form"], row["chip"]): row["reuse"] for row in report["least_reuse"]}
    assert least == {
        ("dense", "xcku115"): -(-1_379_200 // 5520),
        ("dense", "xcvu13p"): -(-1_379_200 // 12288),
        ("sparse", "xcku115"): -(-131_800 // 5520),
        ("sparse", "xcvu13p"): -(-131_800 // 12288),
    }
    assert not report["published"]
    for reuse, enough in (23, False), (24, True):
        budgets = predict(f"--rows 100 --entries 900 --fpga xcku115 --reuse {reuse}")["budgets"]
        assert budgets[-1]["enough_dsps"] == {"xcku115": enough}


def test_the_text_has_its_caveats():
    said = run("tracks:tracks=4,layers=4 --op tracking --fpga xcku115 --reuse 7")
    assert all(text in said for text in ("a count, not a synthesis", "LUTs", "5,664", "2,617"))
    assert "xcvu13p" not in said


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("tracks --op tracking --fpga zynq", "expected xcku115 or xcvu13p"),
        ("tracks --op tracking --reuse 0", "reuse: expected 1 or more"),
        ("tracks --fpga xcku115", "add --op tracking"),
        ("hub:n=200 --op tracking", "square"),
        ("--op tracking", "either a graph"),
    ],
)
def test_refusals(arguments, complaint):
    with pytest.raises(UsageError, match=complaint):
        run(arguments)
