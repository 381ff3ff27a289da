"""Time along one axis, all else fixed: markers are measurements, and solid lines predictions."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .panels import split
from .scales import TIME, Scale
from .series import QUARTILES, each_series, fastest_configs, mark
from .sheet import Sheet, legend_of
from .style import Pen

_PREDICTED: Pen = {"linestyle": "-", "linewidth": 1.1}
_DASH: Pen = {"linestyle": "none", "marker": "_"}
_GUIDE: Pen = {"linestyle": ":", "linewidth": 0.6}


def draw(rows: pd.DataFrame, x: str, scale: Scale, by: Sequence[str], span: float) -> Figure | None:
    """A panel for each value of `by` within which `x` spans more than the factor `span`."""
    rows, swept = fastest_configs(rows.assign(joined=rows.get("joined", True))[rows[x] > 0])
    along = rows.groupby(list(by))[x]
    rows = rows[along.transform("max") > along.transform("min") * span]
    if rows.empty:
        return None
    panels, note = split(rows, by, 15 if rows[x].nunique() > 2 else 6)  # two points say little
    pens = legend_of(panels)
    if rows["predicted_s"].notna().any():
        pens["predicted"] = _PREDICTED
    guide = "Markers are measured. A solid line or dash in a marker's colour is its prediction."
    sheet = Sheet(scale, TIME)
    return sheet.draw(panels, partial(draw_panel, x=x), pens, guide, QUARTILES, swept, note)


def draw_panel(axes: Axes, rows: pd.DataFrame, x: str) -> None:
    rows = rows.sort_values(x, kind="stable")
    mark(axes, rows, x, "time_s", vlines=("time_q1_s", "time_q3_s"))
    for name, look, own in each_series(rows):
        is_joined, is_predicted = own["joined"].all(), own["predicted_s"].notna().any()
        line = partial(axes.plot, own[x].to_numpy(), label=name, color=look.colour)
        if is_predicted:
            # A dash stands in for the line between unrelated graphs, or at a lone point.
            pen = _PREDICTED if is_joined and len(own) > 1 else _DASH
            # The ring's line lies under that of the schedule which it chose.
            layer = 1.8 if look.fill == "none" else 1.9
            line(own["predicted_s"].to_numpy(), gid="predicted", zorder=layer, **pen)
        elif is_joined:
            line(own["time_s"].to_numpy(), zorder=1.7, **_GUIDE)
