"""The tracking network's latency against an event's size, and its rate against a batch's."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from workdepth.figures import curves
from workdepth.figures.panels import case_but, split
from workdepth.figures.scales import Scale
from workdepth.figures.series import QUARTILES, fastest_configs
from workdepth.figures.sheet import Sheet, legend_of
from workdepth.results.store import Run

_TIMES = ["time_s", "time_q1_s", "time_q3_s", "predicted_s"]


def _tracking(run: Run) -> pd.DataFrame:
    return run.with_metrics("events").query("op == 'tracking'")


def latency(run: Run) -> Figure | None:
    rows = _tracking(run).query("events == 1")
    return curves.draw(rows, "rows", Scale("Hits in the event"), case_but("graph"), span=1)


def rate(run: Run) -> Figure | None:
    """A panel for each size of event that was run in batches of several sizes."""
    rows, swept = fastest_configs(_tracking(run))
    each = rows[["rows", "nnz"]].div(rows["events"], axis=0)
    rows = rows.assign(
        event=[f"events of {n:,.0f} hits and {e:,.0f} segments" for n, e in each.to_numpy()],
        joined=True,
        **{column: rows["events"] / rows[column] for column in _TIMES},
    )
    by = [*case_but("graph"), "event"]
    rows = rows[rows.groupby(by)["events"].transform("nunique") > 1]
    if rows.empty:
        return None
    panels, note = split(rows, by)
    sheet = Sheet(Scale("Events in the batch", doubling=True), Scale("Events a second"))
    guide = "Markers are measured. A solid line in a marker's colour is its prediction."
    draw_panel = partial(curves.draw_panel, x="events")
    return sheet.draw(panels, draw_panel, legend_of(panels), guide, QUARTILES, swept, note)
