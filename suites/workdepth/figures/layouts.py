"""Time in each layout and vertex order, as a heat map."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from workdepth.axes import CHOICES
from workdepth.results import ranking
from workdepth.results.store import Run

from . import words
from .panels import case_but, split
from .scales import Scale
from .series import each_series, fastest_configs
from .sheet import Sheet

_FREE = ["layout", "dense_layout", "order"]
_MOST_LINES, _SLOWEST, _NOISY = 40, 30, 1.25


def draw(run: Run) -> Figure | None:
    rows, swept = fastest_configs(run.table)
    rows = rows[(rows.groupby(case_but(*_FREE))[_FREE].transform("nunique") > 1).any(axis=1)]
    if rows.empty:
        return None
    rows = rows.assign(line=rows["series"] + ", " + rows["layout"] + ", " + rows["dense_layout"])
    panels, note = split(rows, case_but(*_FREE), most=6)
    shown = pd.concat([panel.rows for panel in panels])
    lines = [
        line
        for _, layout in shown.groupby(["dense_layout", "layout"], sort=False)
        for _, _, own in each_series(layout)
        for line in own["line"].unique()
    ]
    if len(lines) > _MOST_LINES:
        note += f" The first {_MOST_LINES} of {len(lines)} lines are shown."
    lines, present = lines[:_MOST_LINES], shown["order"].unique().tolist()
    orders = [order for order in dict.fromkeys([*CHOICES["order"], *present]) if order in present]
    names = [line.removesuffix(", row-major") for line in lines]
    sheet = Sheet(Scale("Vertex order", None), Scale("", None), 0.16 * len(lines), 2, names)
    legend = (
        "A cell gives the median time. The panel's fastest is bold and yellow, and"
        f" {words.times(_SLOWEST)} slower is dark blue. An empty cell failed or was not run."
        f" * The upper quartile is over {words.times(_NOISY)} the lower."
    )
    draw_panel = partial(_draw_panel, lines=lines, orders=orders)
    return sheet.draw(panels, draw_panel, {}, legend, swept, note)


def _draw_panel(axes: Axes, rows: pd.DataFrame, lines: list[str], orders: list[str]) -> None:
    fair = ranking.contenders(rows)
    fastest = (fair if len(fair) else rows)["time_s"].min()
    times = rows.pivot(index="line", columns="order", values="time_s")
    grid = times.reindex(index=lines, columns=orders).to_numpy()
    norm = LogNorm(fastest, fastest * _SLOWEST)
    edges = [np.arange(length + 1) - 0.5 for length in (len(orders), len(lines))]
    axes.pcolormesh(*edges, grid, norm=norm, cmap="cividis_r", edgecolor="w", linewidth=0.5)
    for row in rows[rows["line"].isin(lines)].to_dict("records"):
        axes.text(
            orders.index(row["order"]),
            lines.index(row["line"]),
            words.seconds(row["time_s"]) + "*" * (row["time_q3_s"] > row["time_q1_s"] * _NOISY),
            color="white" if norm(row["time_s"]) > 0.45 else "black",
            weight="bold" if row["time_s"] == fastest else "normal",
            size=5.5,
            ha="center",
            va="center_baseline",
        )
    axes.set_xticks(range(len(orders)), orders, size=5.5)
    axes.set_frame_on(False)
    axes.grid(False)
