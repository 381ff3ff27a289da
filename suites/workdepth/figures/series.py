"""The rows that get drawn, and their marks. A series is an implementation at one precision."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from workdepth.results.schema import CASE
from workdepth.results.store import Run

from .style import Look, Pen, looks
from .words import short_names

QUARTILES = "Bars span the quartiles of the samples."
_ROLES = {"ours": 0, "plugin": 1, "peer": 2, "baseline": 3}
_CROWD = 600


def dressed(run: Run) -> Run:
    """The run with its timed rows only, each with its `series`, `look` and short `graph_name`."""
    table = run.table
    rows = table[(table["status"] == "ok") & (table["time_s"] > 0)]
    look, name = looks(table["impl"]), short_names(table["impl"].unique(), 28)
    variants = list(zip(rows["impl"], rows["precision"], rows["dtype"], strict=True))
    half_filled = {impl: replace(full, fill="left") for impl, full in look.items()}
    rows = rows.assign(
        series=[name[impl] + f" ({used})" * (used != asked) for impl, used, asked in variants],
        look=np.array([(look if used == asked else half_filled)[i] for i, used, asked in variants]),
        graph_name=rows["graph"].map(short_names(table["graph"].unique())),
    )
    return replace(run, table=rows)


def fastest_configs(rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """One row for each case and series, and a sentence that says so if others were dropped."""
    best = rows.sort_values("time_s").drop_duplicates([*CASE, "series"]).sort_index()
    return best, "Swept parameters are at their fastest in each case." * (len(best) < len(rows))


def each_series(rows: pd.DataFrame) -> Iterator[tuple[str, Look, pd.DataFrame]]:
    """Ours first, then plug-ins, peers and baselines."""
    for (_, name), own in rows.groupby([rows["role"].map(_ROLES), "series"], dropna=False):
        yield str(name), own["look"].iloc[0], own


def mark(axes: Axes, rows: pd.DataFrame, x: str, y: str, **spread: tuple[str, str]) -> None:
    """Plot column `y` against column `x`. `hlines` or `vlines` names the ends of the bars."""
    is_crowd = len(rows) > _CROWD
    for name, look, own in each_series(rows):
        xs, ys = own[x].to_numpy(float), own[y].to_numpy(float)
        pen = look.pen | (_in_a_crowd(look) if is_crowd else {})
        axes.plot(xs, ys, label=name, gid="measured", **pen)
        for lines, ends in spread.items():
            getattr(axes, lines)(
                ys if lines == "hlines" else xs,
                *(np.asarray(own[end], float) for end in ends),
                color=look.colour,
                linewidth=0.2 if is_crowd else 0.7,
                label=name,
                zorder=look.layer,
                rasterized=is_crowd,
            )


def _in_a_crowd(look: Look) -> Pen:
    """Small and faint, so that density shows, and an image within the vector form."""
    return {"markersize": look.size / 2, "markeredgewidth": 0.4, "alpha": 0.6, "rasterized": True}
