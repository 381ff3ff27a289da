"""The share of cases in which each implementation is within a factor of the fastest.

Dolan and Moré call this a performance profile. A case that it failed or skipped is never reached.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from workdepth.results import ranking
from workdepth.results.schema import CASE
from workdepth.results.store import Run

from . import words
from .panels import HARDWARE, case_but, split
from .scales import Scale
from .series import each_series, fastest_configs
from .sheet import Sheet, legend_of
from .style import Pen

_BY = [*HARDWARE, "op", "dtype"]


def draw(run: Run) -> Figure | None:
    fair = ranking.contenders(run.table).sort_index()
    rows, swept = fastest_configs(fair)
    cases = rows.groupby(list(CASE))
    rows = rows.assign(case=cases.ngroup(), ratio=rows["time_s"] / cases["time_s"].transform("min"))
    rows = rows[(rows.groupby(_BY)[["case", "series"]].transform("nunique") > 1).all(axis=1)]
    if rows.empty:
        return None
    panels, note = split(rows, _BY)
    sheet = Sheet(Scale("Time over the case's fastest", words.times), Scale("Share of cases", None))
    legend = "Up and left is better. A curve ends below 100% if some cases failed or were not run."
    unfair = "Rows at another precision are left out." * (len(fair) < len(run.table))
    pooled = words.pooled(rows, case_but(*_BY))
    pens = legend_of(panels, linestyle="-")
    return sheet.draw(panels, _draw_panel, pens, legend, unfair, swept, pooled, note)


def _draw_panel(axes: Axes, rows: pd.DataFrame) -> None:
    cases, end = rows["case"].nunique(), rows["ratio"].max() * 1.2
    for name, look, own in each_series(rows):
        ratios = np.sort(own["ratio"])
        shares = np.arange(len(ratios) + 1) / cases
        is_peer = own["role"].iloc[0] in ("peer", "baseline")
        pen: Pen = look.pen | {"linestyle": "-", "linewidth": 0.6 if is_peer else 1.2}
        axes.step(
            np.r_[ratios[0], ratios, end],
            np.r_[shares, shares[-1]],
            where="post",
            label=name,
            markevery=[len(ratios) // 2 + 1, len(ratios)],
            **pen,
        )
    axes.set(ylim=(0, 1.06), yticks=[0, 0.25, 0.5, 0.75, 1])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
