"""Each graph's degree distribution, as the share of its rows and columns with at least a degree."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workdepth.results.store import Run

from . import words
from .panels import Panel
from .scales import Scale
from .sheet import Sheet
from .style import INK, Pen

_MOST_PANELS = 15
_PENS: dict[str, Pen] = {
    "rows": {"color": INK, "linestyle": "-"},
    "columns": {"color": "#999999", "linestyle": "--", "linewidth": 1.4, "zorder": 1.9},
}


def draw(run: Run) -> Figure | None:
    degrees = run.degrees
    degrees = degrees[degrees["graph"].isin(run.table["graph"])]
    longest = degrees.groupby("graph", sort=False)["degree"].max()
    longest = longest[longest > 0]
    if longest.empty:
        return None
    shown = longest.index[longest.index.isin(longest.nlargest(_MOST_PANELS).index)]
    names = words.short_names(longest.index)
    panels = [Panel(names[graph], degrees[degrees["graph"] == graph]) for graph in shown]
    legend = (
        "Long rows set the depth, and long columns the reuse in cache. A power law is straight."
    )
    left_out = f"The {len(shown)} of {len(longest):,} graphs with the highest degrees are shown."
    share = Scale("Share with ≥ degree", lambda share: f"{100 * share:.3g}%")
    sheet = Sheet(Scale("Degree (entries)"), share, 1.2)
    return sheet.draw(panels, _draw_panel, _PENS, legend, left_out * (len(shown) < len(longest)))


def _draw_panel(axes: Axes, degrees: pd.DataFrame) -> None:
    for axis, own in degrees.groupby("axis"):
        counts = own.set_index("degree")["count"].sort_index()
        at_least = (counts[::-1].cumsum()[::-1] / counts.sum()).drop(0, errors="ignore")
        # Starting at degree 1 gives a regular graph a line, and not one unseen point.
        x, y = [1, *at_least.index], [at_least.iloc[0], *at_least]
        axes.step(x, y, where="pre", label=str(axis), **_PENS[str(axis)])
    axes.update_datalim([(1, 1), (10, 0.1)])
