"""Each division of the work, as ranks are added."""

from dataclasses import replace
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workdepth.display import text
from workdepth.figures import words
from workdepth.figures.panels import case_but, split
from workdepth.figures.partitioning.methods import by_method, joined
from workdepth.figures.scales import TIME, Scale
from workdepth.figures.series import QUARTILES, each_series, mark
from workdepth.figures.sheet import Sheet, legend_of
from workdepth.figures.style import INK, Pen
from workdepth.results.store import Run

_BY = case_but("parts", "threads")  # the ranks share the threads out
_RANKS = Scale("Ranks", doubling=True)
_FILLS = {"pipeline=micro": "none", "pipeline=macro": "left"}
_PREDICTED: Pen = {"linestyle": "-", "marker": "_", "markersize": 10}


def time(run: Run) -> Figure | None:
    every = _on_ranks(run)
    if (rows := every[every["ranks_per_core"] <= 1]).empty:
        return None
    panels, note = split(rows, _BY)
    pens = legend_of(panels) | {
        "micro-pipeline": {"marker": "o", "linestyle": "none", "fillstyle": "none"},
        "macro-pipeline (stale)": {"marker": "o", "linestyle": "none", "fillstyle": "left"},
    }
    guide = "A time is the slowest rank's. The ranks of a node share its threads."
    left_out = "Runs with more ranks than cores are left out." * (len(rows) < len(every))
    return Sheet(_RANKS, TIME).draw(panels, _draw_time, pens, guide, QUARTILES, left_out, note)


def sent(run: Run) -> Figure | None:
    rows = _on_ranks(run).query("sent_bytes > 0 and config not in @_FILLS")
    if rows.empty:
        return None
    panels, note = split(rows, _BY)
    pens = legend_of(panels) | {"predicted": _PREDICTED}
    guide = (
        "Markers count what was handed to MPI, and lines follow from the partition."
        " SpMM over feature slices sends nothing."
    )
    sheet = Sheet(_RANKS, Scale("Sent in one call", text.size))
    return sheet.draw(panels, _draw_sent, pens, guide, note)


def staleness(run: Run) -> Figure | None:
    same = [*case_but(), "impl"]
    exact = _on_ranks(run).query("ranks_per_core <= 1 and precision == dtype")
    best = exact.groupby(same)["time_s"].min().rename("exact_s")
    rows = by_method(run.with_metrics("stale_error")).join(best, on=same, how="inner")
    if (rows := rows[(rows["stale_error"] > 0) & (rows["parts"] > 1)]).empty:
        return None
    panels, note = split(rows.assign(speedup=rows["exact_s"] / rows["time_s"]), case_but())
    error = Scale("Error of the result, over its norm", "{:.3g}".format)
    sheet = Sheet(error, Scale("Speed-up over the best exact pipeline", words.times))
    guide = "After the first layer, each layer reads its mirrors as they were a layer earlier."
    return sheet.draw(panels, _draw_staleness, legend_of(panels), guide, note)


def _on_ranks(run: Run) -> pd.DataFrame:
    rows = run.with_metrics("sent_bytes", "predicted_bytes", "ranks_per_core")
    return by_method(rows).sort_values("parts", kind="stable")


def _draw_time(axes: Axes, rows: pd.DataFrame) -> None:
    fills = rows["config"].map(_FILLS).fillna("full")
    for place, (fill, own) in enumerate(rows.groupby(fills)):
        looks = own["look"].map(partial(replace, fill=fill))
        own = own.assign(look=looks, parts=own["parts"] * 1.05**place)  # side by side
        joined(axes, own, "parts", "time_s", vlines=("time_q1_s", "time_q3_s"))


def _draw_sent(axes: Axes, rows: pd.DataFrame) -> None:
    mark(axes, rows, "parts", "sent_bytes")
    for name, look, own in each_series(rows):
        line = (own[column].to_numpy(float) for column in ("parts", "predicted_bytes"))
        axes.plot(*line, label=name, color=look.colour, gid="predicted", **_PREDICTED)


def _draw_staleness(axes: Axes, rows: pd.DataFrame) -> None:
    axes.axhline(1, color=INK, linewidth=0.6)
    mark(axes, rows, "stale_error", "speedup")
