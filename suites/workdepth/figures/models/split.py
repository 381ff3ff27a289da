"""The share of each model's time that our sparse kernels take."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workdepth.figures import words
from workdepth.figures.panels import case_but, split
from workdepth.figures.scales import Scale
from workdepth.figures.sheet import Sheet
from workdepth.results.store import Run

_COLOURS = {"sparse": "#d55e00", "dense and the rest": "#93a3bd"}


def draw(run: Run) -> Figure | None:
    rows = run.with_metrics("sparse_s", "dense_s")
    rows = rows[rows["impl"] == "workdepth"]
    if rows.empty:
        return None
    by = case_but("op", "heads", "layers")
    usual = rows.groupby(["op", "layers"])["op"].transform("size")
    rows = rows.loc[usual.sort_values(ascending=False, kind="stable").index]
    rows = rows.drop_duplicates(["op", *by]).sort_index()
    # Where a run has both phases, they are shown side by side, on the same graphs.
    phases = rows.groupby([axis for axis in by if axis != "phase"])["phase"].transform("nunique")
    rows = rows[phases == phases.max()]
    panels, note = split(rows, by, 4)
    names = [*dict.fromkeys(op for panel in panels for op in panel.rows["op"])]
    sheet = Sheet(
        Scale("Share of the time (%)", None), Scale("", None), 0.15 * len(names) + 0.15, 2, names
    )
    legend = {name: {"color": colour, "linewidth": 6} for name, colour in _COLOURS.items()}
    guide = "Each bar is labelled with the whole time of a call."
    return sheet.draw(panels, partial(_draw_panel, names=names), legend, guide, note)


def _draw_panel(axes: Axes, rows: pd.DataFrame, names: list[str]) -> None:
    y = rows["op"].map(names.index).to_numpy()
    share = (100 * rows["sparse_s"] / (rows["sparse_s"] + rows["dense_s"])).to_numpy()
    sparse, dense = _COLOURS.values()
    axes.barh(y, share, 0.75, color=sparse, gid="sparse")
    axes.barh(y, 100 - share, 0.75, left=share, color=dense)
    for place, seconds in zip(y, rows["time_s"], strict=True):
        axes.text(102, place, words.seconds(seconds), va="center", size=6)
    axes.set(xlim=(0, 122), xticks=range(0, 101, 25))
