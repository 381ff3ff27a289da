"""Where forming a power or an inverse overtakes repeated SpMM, or falls behind it."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workdepth.figures.panels import case_but, split
from workdepth.figures.scales import TIME, Scale
from workdepth.figures.series import QUARTILES, each_series, mark
from workdepth.figures.sheet import Sheet, legend_of
from workdepth.results.store import Run

_SPARSE, _EXPLICIT = "workdepth", ("workdepth-explicit", "workdepth-kept")
_GUIDE = (
    "workdepth repeats SpMM; explicit forms the dense operator in each call, and kept only once."
    " A dotted line marks where one of them crosses workdepth."
)


def powers(run: Run) -> Figure | None:
    scale = Scale("Power", "{:.0f}".format, doubling=True)
    return _draw(run.table, "layers", scale, case_but("layers"))


def inverses(run: Run) -> Figure | None:
    rows = run.table[run.table["layers"] == 1]
    with_powers = run.table.loc[run.table["layers"] > 1, "op"]
    return _draw(rows[~rows["op"].isin(with_powers)], "rows", Scale("Vertices"), case_but("graph"))


def _draw(rows: pd.DataFrame, x: str, scale: Scale, by: list[str]) -> Figure | None:
    rows = rows[rows["impl"].isin([_SPARSE, *_EXPLICIT])]
    cases = rows.loc[rows["impl"] != _SPARSE, case_but()].drop_duplicates()
    rows = rows.merge(cases)
    rows = rows[rows.groupby(by)[x].transform("nunique") > 1]
    if rows.empty:
        return None
    panels, note = split(rows, by)
    draw_panel = partial(_draw_panel, x=x)
    return Sheet(scale, TIME).draw(panels, draw_panel, legend_of(panels), _GUIDE, QUARTILES, note)


def _draw_panel(axes: Axes, rows: pd.DataFrame, x: str) -> None:
    mark(axes, rows, x, "time_s", vlines=("time_q1_s", "time_q3_s"))
    times = rows.pivot_table("time_s", x, "series", "median")
    for name, look, _ in each_series(rows):
        axes.plot(times[name].dropna(), color=look.colour)
        if name != _SPARSE and _SPARSE in times:
            for crossing in _crossings((times[name] / times[_SPARSE]).dropna()):
                axes.axvline(crossing, color=look.colour, linestyle=":", gid="crossing")


def _crossings(ratios: "pd.Series[float]") -> list[float]:
    """Where straight lines between the ratios, on logarithmic axes, pass through 1."""
    x, y = np.log(ratios.index.to_numpy(float)), np.log(ratios.to_numpy(float))
    steps = np.flatnonzero((y[:-1] > 0) != (y[1:] > 0))
    return [float(np.exp(x[i] + (x[i + 1] - x[i]) * y[i] / (y[i] - y[i + 1]))) for i in steps]
