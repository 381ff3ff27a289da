"""A line for each case, with a marker for each engine."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workdepth.figures import words
from workdepth.figures.panels import Panel
from workdepth.figures.scales import Scale
from workdepth.figures.series import mark
from workdepth.figures.sheet import Sheet, legend_of

_MOST_LINES = 40


def draw(rows: pd.DataFrame, x: str, scale: Scale, by: Sequence[str], note: str) -> Figure | None:
    rows = rows[rows[x] > 0].sort_values("op", kind="stable")
    if rows.empty:
        return None
    differs = rows.groupby("op")[list(by)].nunique().max() > 1
    said = ["op", "graph", *(axis for axis in by if differs[axis] and axis != "graph")]
    cases = [words.case(row, said) for row in rows.to_dict("records")]
    lines, names = pd.factorize(np.array(cases))
    if len(names) > _MOST_LINES:
        note += f" The first {_MOST_LINES} of {len(names):,} cases are shown."
    engines, count = rows["series"].rank(method="dense"), rows["series"].nunique()
    nudge = 0.6 * (engines - (count + 1) / 2) / count  # so that equal values do not hide each other
    panels = [Panel("", rows.assign(line=lines + nudge)[lines < _MOST_LINES])]

    def draw_panel(axes: Axes, own: pd.DataFrame) -> None:
        mark(axes, own, x, "line")

    shown = list(names[:_MOST_LINES])
    sheet = Sheet(scale, Scale("", None), max(0.8, 0.26 * len(shown)), names=shown)
    return sheet.draw(panels, draw_panel, legend_of(panels), note)
