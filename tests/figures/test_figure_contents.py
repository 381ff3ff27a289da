"""What each figure plots, read back from its artists."""

import numpy as np
import pytest
from figure_tables import draw, lines, note, points, row, texts, write_run


def titles(figure):
    return [axes.get_title("left").replace("\n", " ") for axes in figure.axes]


def test_prediction_shows_both_models_with_their_errors(tmp_path):
    rows = [
        row("workdepth", 1.0, graph=name, predicted_s=predicted, brent_s=0.25)
        for name, predicted in zip("abcd", [1.1, 0.8, 0.6, 2.0], strict=True)
    ]
    brent, full = draw("prediction", write_run(tmp_path, [*rows, row("scipy", 9.0)])).axes
    assert points(brent, "measured") == {"workdepth": [[0.25, 1]] * 4}
    assert points(full, "measured") == {"workdepth": [[1.1, 1], [0.8, 1], [0.6, 1], [2, 1]]}
    assert brent.texts[0].get_text().startswith("median error 75%\n0% within 1.5")
    assert full.texts[0].get_text().startswith("median error 30%\n50% within 1.5")
    [diagonal] = lines(full, "diagonal").values()
    assert list(diagonal.get_xdata()) == list(diagonal.get_ydata())
    assert full.collections[-1].get_segments()[0].tolist() == [[1.1, 0.9], [1.1, 1.1]]


def test_skew_joins_only_graphs_of_one_size(tmp_path):
    graphs = [("hub", 16500, 900, 5.0), ("flat", 16000, 20, 1.0), ("big", 10**6, 300, 70.0)]
    rows = [
        row("workdepth-rows", time, graph=name, nnz=nnz, max_degree=longest, predicted_s=2 * time)
        for name, nnz, longest, time in graphs
    ]
    figure = draw("skew", write_run(tmp_path, rows))
    [axes] = figure.axes
    assert points(axes, "measured") == {"workdepth-rows": [[20, 1], [900, 5]]}
    assert points(axes, "predicted") == {"workdepth-rows": [[20, 2], [900, 10]]}
    assert "16k\N{NO-BREAK SPACE}entries" in note(figure)


@pytest.mark.parametrize(
    ("axis", "other", "said"),
    [
        ("device", "cuda", "cuda"),
        ("threads", 8, "8 threads"),
        ("dtype", "float64", "float64"),
        ("reduce", "max", "max"),
        ("weighted", False, "unweighted"),
        ("order", "rcm", "rcm order"),
    ],
)
def test_unlike_cases_get_panels_of_their_own(tmp_path, axis, other, said):
    rows = [row("workdepth", width, width=width) for width in (4, 8)]
    rows += [row("workdepth", 10 * width, width=width, **{axis: other}) for width in (4, 8)]
    figure = draw("width", write_run(tmp_path, rows))
    plotted = [points(axes, "measured")["workdepth"] for axes in figure.axes]
    assert plotted == [[[4, 4], [8, 8]], [[4, 40], [8, 80]]]
    assert [said in title for title in titles(figure)] == [False, True]


def test_an_axis_is_named_only_for_the_operations_that_have_it(tmp_path):
    cases = [{"reduce": "sum"}, {"reduce": "max"}, {"op": "softmax"}]
    rows = [row("scipy", 1.0, width=w, weighted=False, **case) for case in cases for w in (4, 8)]
    figure = draw("width", write_run(tmp_path, rows))
    assert titles(figure) == ["spmm, sum", "spmm, max", "softmax"]


def test_swept_parameters_show_their_fastest_and_say_so(tmp_path):
    timings = [(4, "tile=1", 1.0), (4, "tile=2", 2.0), (8, "tile=1", 5.0), (8, "tile=2", 3.0)]
    rows = [row("mine", time, width=width, config=config) for width, config, time in timings]
    figure = draw("width", write_run(tmp_path, rows))
    assert points(figure.axes[0], "measured") == {"mine": [[4, 1], [8, 3]]}
    assert "at their fastest" in note(figure)


def test_size_joins_a_generator_but_not_real_graphs(tmp_path):
    names = ["powerlaw:n=1e3,degree=4", "powerlaw:n=1e4,degree=4", "cora", "pubmed", "star:n=9"]
    rows = [
        row("workdepth", 1.0, graph=name, nnz=10**i, origin="synthetic" if ":" in name else "real")
        for i, name in enumerate(names)
    ]
    figure = draw("size", write_run(tmp_path, rows))
    assert titles(figure) == ["spmm, powerlaw:degree=4", "spmm, real graphs"]
    generated, real = (lines(axes, "predicted")["workdepth"] for axes in figure.axes)
    assert (list(generated.get_xdata()), generated.get_linestyle()) == ([1, 10], "-")
    assert (list(real.get_xdata()), real.get_linestyle()) == ([100, 1000], "None")


@pytest.fixture
def contest(tmp_path):
    """Two graphs. A wrong peer and a TF32 one would win, if they counted."""
    rows = [
        *(row("workdepth", 1.0), row("scipy", 3.0), row("mkl", 2.0)),
        row("torch-sparse", 0.1, precision="tf32"),
        row("mine", 0.5, precision="tf32", role="plugin"),
        *(row("workdepth", 4.0, graph="h"), row("scipy", 1.0, graph="h")),
        row("mkl", 0.01, graph="h", status="wrong"),
    ]
    return write_run(tmp_path, rows)


def test_speedup_is_over_the_fastest_fair_peer(contest):
    [axes] = draw("speedup", contest).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["g", "h"]
    assert points(axes, "measured") == {"workdepth": [[2, 0], [0.25, 1]], "mine (tf32)": [[4, 0]]}
    assert lines(axes, "measured")["mine (tf32)"].get_fillstyle() == "left"


def test_speedup_gives_each_of_many_workloads_a_line(tmp_path):
    cases = [{"op": "gcn", "layers": 2}, {"op": "pagerank", "width": 1}]
    timings = [("workdepth", 1.0), ("pyg", 2.0)]
    rows = [row(*timing, weighted=False, **case) for case in cases for timing in timings]
    figure = draw("speedup", write_run(tmp_path, rows))
    [axes] = figure.axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert names == ["gcn, width 32, 2 layers", "pagerank"]
    assert points(axes, "measured") == {"workdepth": [[2, 0], [2, 1]]}
    assert "weighted" not in note(figure)


@pytest.mark.parametrize("name", ["width", "profile", "roofline"])
def test_workloads_and_ranks_stay_out_of_the_kernels_charts(tmp_path, name):
    def rows(op, *impls):
        return [row(impl, width, op=op, width=width) for impl in impls for width in (4, 8)]

    others = rows("gcn", "workdepth", "pyg") + rows("spmm", "ranks-grid", "ranks-metis")
    assert draw(name, write_run(tmp_path, others)) is None
    figure = draw(name, write_run(tmp_path, others + rows("sddmm", "workdepth", "pyg")))
    assert titles(figure) == ["sddmm"]


def test_profile_never_reaches_a_failed_case(contest):
    figure = draw("profile", contest)
    steps = {name: line[1:-1] for name, line in points(figure.axes[0]).items()}
    assert steps == {
        "workdepth": [[1, 0.5], [4, 1]],
        "scipy": [[1, 0.5], [3, 1]],
        "mkl": [[2, 0.5]],
    }
    assert "another precision" in note(figure)
    assert "Pooled over graph (2)" in note(figure)


def test_roofline_has_half_the_ceiling_in_float64(tmp_path):
    rows = [row("workdepth", 1e-3, dtype=dtype) for dtype in ("float32", "float64")]
    for axes, peak in zip(
        draw("roofline", write_run(tmp_path, rows)).axes, (200, 100), strict=True
    ):
        assert points(axes, "measured") == {"workdepth": [[2, 1]]}
        [memory] = points(axes, "memory").values()
        assert memory[1] == pytest.approx([peak / 40, peak])
        assert axes.texts[0].get_text() == f"{peak} GFLOP/s\nmemory 40, cache 160 GB/s"


def test_heat_map_puts_each_time_in_its_cell(tmp_path):
    rows = [
        *(row("scipy", 2e-3, order="rcm"), row("scipy", 4e-3)),
        row("scipy", 8e-3, layout="coo", time_q3_s=2e-2),
        row("scipy", 1e-3, precision="tf32", config="fast"),
    ]
    [axes] = draw("layouts", write_run(tmp_path, rows)).axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert names == ["scipy, csr", "scipy (tf32), csr", "scipy, coo"]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["given", "rcm"]
    cells = {text.get_position(): text.get_text() for text in axes.texts}
    assert cells == {(0, 0): "4 ms", (1, 0): "2 ms", (0, 1): "1 ms", (0, 2): "8 ms*"}
    assert axes.collections[0].get_array().filled(0).tolist() == [
        [4e-3, 2e-3],
        [1e-3, 0],
        [8e-3, 0],
    ]
    assert [text.get_text() for text in axes.texts if text.get_weight() == "bold"] == ["2 ms"]


def test_degrees_count_empty_rows_in_the_share(tmp_path):
    degrees = [
        {"graph": graph, "axis": "rows", "degree": degree, "count": count}
        for graph, degree, count in [("g", 0, 2), ("g", 2, 7), ("g", 30, 1), ("empty", 0, 5)]
    ]
    [axes] = draw("degrees", write_run(tmp_path, [row("scipy", 1.0)], degrees)).axes
    np.testing.assert_allclose(points(axes)["rows"], [[1, 0.8], [2, 0.8], [30, 0.1]])


def test_time_axes_carry_units(tmp_path):
    rows = [row("scipy", 1e-6, width=1), row("scipy", 1.0, width=512)]
    shown = {text.get_text() for text in texts(draw("width", write_run(tmp_path, rows)))}
    assert {"1 µs", "1 ms", "1 s", "512"} <= shown
