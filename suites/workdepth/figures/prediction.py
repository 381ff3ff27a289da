"""Measured against predicted time: by Brent's bound, and by the full model."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workdepth.results.ranking import CLOSE, prediction_error
from workdepth.results.store import Run

from . import words
from .panels import HARDWARE, Panel, case_but, split
from .scales import TIME
from .series import QUARTILES, mark
from .sheet import Sheet, legend_of
from .style import FAINT, INK

_MODELS = {"brent_s": "Brent: W/P + D", "predicted_s": "Full model: with traffic and launch"}


def draw(run: Run) -> Figure | None:
    rows = run.table[(run.table[list(_MODELS)] > 0).any(axis="columns")]
    if rows.empty:
        return None
    machines, note = split(rows, HARDWARE, most=6)
    panels = [
        Panel(", ".join(filter(None, [model, each.title])), each.rows.assign(x=each.rows[column]))
        for each in machines
        for column, model in _MODELS.items()
    ]
    sheet = Sheet(replace(TIME, label="Predicted time"), replace(TIME, label="Measured time"), 2, 2)
    band = f"On the diagonal the prediction is exact; the band is within {words.times(CLOSE)}."
    pooled = words.pooled(rows, case_but(*HARDWARE))
    return sheet.draw(panels, _draw_panel, legend_of(panels), band, QUARTILES, pooled, note)


def _draw_panel(axes: Axes, rows: pd.DataFrame) -> None:
    times = rows[[*_MODELS, "time_s"]].to_numpy()  # both models get the same limits
    ends = np.array([times[times > 0].min() / 2, times[times > 0].max() * 2])
    axes.fill_between(ends, ends / CLOSE, ends * CLOSE, color=FAINT, linewidth=0)
    axes.plot(ends, ends, color=INK, linewidth=0.6, gid="diagonal")
    axes.set(xlim=ends, ylim=ends)
    if len(rows := rows[rows["x"] > 0]):
        mark(axes, rows, "x", "time_s", vlines=("time_q1_s", "time_q3_s"))
        axes.text(0.98, 0.03, _error(rows), transform=axes.transAxes, ha="right", zorder=6)


def _error(rows: pd.DataFrame) -> str:
    median, share = prediction_error(rows, "x")
    count = words.plural(len(rows), "row")
    return f"median error {median:.0%}\n{share:.0%} within {words.times(CLOSE)}\n{count}"
