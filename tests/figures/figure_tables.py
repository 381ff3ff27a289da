"""Made-up runs, and ways to read back what was drawn from them."""

import json
from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from workdepth.figures.charts import CHARTS
from workdepth.figures.series import dressed
from workdepth.figures.style import house_style
from workdepth.results import schema, tables
from workdepth.results.store import profile_key, read_run

PROFILE = {
    **{"device": "cpu", "source": "measured", "processors": 2, "launch_s": 3e-6},
    **{"flops": 200e9, "bandwidth": 40e9, "read": [160e9, 40e9]},
}
USUAL = {
    **{"machine": "box", "device": "cpu", "threads": 2, "op": "spmm", "graph": "g", "seed": 0},
    **{"width": 32, "heads": 1, "layers": 1, "parts": 1},
    **{"reduce": "sum", "weighted": True, "phase": "forward"},
    **{"dtype": "float32", "layout": "csr", "dense_layout": "row-major", "order": "given"},
    **{"cache": "warm", "config": "default", "origin": "synthetic", "status": "ok", "schema": 1},
    **{"rows": 1000, "cols": 1000, "nnz": 16000, "max_degree": 40},
    **{"least_work": 1e6, "least_bytes": 5e5, "lower_bound_s": 1e-4},
}


def row(impl, time_s=None, **columns):
    """A peer's row, unless the name is one of ours. Ours are predicted exactly."""
    made = USUAL | {"impl": impl, "role": "peer", "precision": columns.get("dtype", "float32")}
    if impl.startswith("workdepth"):
        made |= {"role": "ours", "bound_by": "bandwidth"}
        made |= {"predicted_s": time_s, "brent_s": time_s and time_s / 4}
    if time_s:
        made |= {"time_s": time_s, "time_q1_s": time_s * 0.9, "time_q3_s": time_s * 1.1}
        made["gflop_per_s"] = (made | columns)["least_work"] / time_s / 1e9
    return made | columns


def write_run(folder, rows, degrees=()):
    folder.mkdir(parents=True, exist_ok=True)
    for name, columns, lines in [
        ("results.csv", schema.COLUMNS, rows),
        ("degrees.csv", schema.DEGREE_COLUMNS, degrees),
    ]:
        (folder / name).unlink(missing_ok=True)
        tables.append(folder / name, columns, lines)
    about = {
        "machines": {"box": {"cpu": {"name": "Abacus 9", "cache_bytes": 32e6}}},
        "profiles": {profile_key(r["machine"], r["device"], r["threads"]): PROFILE for r in rows},
    }
    (folder / "run.json").write_text(json.dumps(about))
    return folder


def draw(name, folder):
    """The chart, laid out as it would be saved; None if it has nothing to show."""
    with house_style():
        figure = next(c for c in CHARTS if c.name == name).draw(dressed(read_run(folder)))
        if figure:
            FigureCanvasAgg(figure).draw()
    return figure


def lines(axes, gid=None):
    return {line.get_label(): line for line in axes.lines if line.get_gid() == gid}


def points(axes, gid=None):
    return {name: line.get_xydata().tolist() for name, line in lines(axes, gid).items()}


def note(figure):
    return figure.texts[0].get_text().replace("\n", " ")


def texts(figure):
    """Every piece of text that is drawn."""
    shown = [*figure.texts, *(text for legend in figure.legends for text in legend.get_texts())]
    for axes in figure.axes:
        shown += [child for child in axes.get_children() if isinstance(child, Text)]
        for axis in (axes.xaxis, axes.yaxis):
            shown += [axis.label, *axis.get_ticklabels()]
    return [text for text in shown if text.get_text()]


def collisions(figure):
    """The texts that overlap each other or leave the page."""
    with house_style():
        boxes = [(text.get_text(), text.get_window_extent().padded(-0.5)) for text in texts(figure)]
    page = figure.bbox
    outside = [a for a, box in boxes if not (page.contains(*box.min) and page.contains(*box.max))]
    return outside + [(a, b) for (a, one), (b, two) in combinations(boxes, 2) if one.overlaps(two)]


def crowd(graphs, widths):
    """Five implementations on many graphs, on two devices."""
    speeds = {"workdepth": 1, "workdepth-rows": 1.3, "workdepth-cut": 1.02, "mkl": 2, "scipy": 6}
    return [
        row(
            impl,
            time_s := (1e-5 + nnz * width * 1e-10) * slowness * (1 + number * 37 % 11 / 20),
            graph=f"suitesparse:Group{number % 9}/matrix-{number}",
            **{"origin": "real", "device": device, "width": width, "least_work": 2 * nnz * width},
            **{"nnz": nnz, "rows": nnz // 10, "max_degree": 10 + number * 61 % 900},
            **{"least_bytes": nnz * (8 + width)},
            **({"predicted_s": time_s * (0.6 + number % 7 / 7)} if slowness < 2 else {}),
        )
        for number in range(graphs)
        for nnz in [int(1e3 * 1e5 ** (number / graphs))]
        for width in widths
        for device in ("cpu", "cuda")
        for impl, slowness in speeds.items()
    ]


AWKWARD = ["=1+1", "<b>bold", "$x^$", "_hidden", "W" * 100 + "1" + "W" * 99, "W" * 200, "图"]


def awkward():
    """Awkward text as graphs, implementations and reasons, in a run that has every figure."""
    rows = [
        row(impl, 1e-3 * (1 + i + j) * width**0.5, graph=graph, width=width, order=order)
        | {"max_degree": 10**i, "origin": "real", "nnz": 16000 * (1 + i // 5)}
        | ({"role": "plugin"} if j > 1 else {})
        for i, graph in enumerate(AWKWARD)
        for j, impl in enumerate(["workdepth", "scipy", *AWKWARD])
        for width, order in [(8, "given"), (64, "given"), (64, "rcm")]
        if width == 8 or i in (2, 5)
    ]
    rows += [row(name, graph="h", status="crashed", reason=name) for name in AWKWARD]
    return rows, [{"graph": name, "axis": "rows", "degree": 3, "count": 5} for name in AWKWARD]
