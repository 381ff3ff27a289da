"""Each model's time against m, k, d and L, with its exponent beside those of the work."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workdepth.figures.panels import Panel, case_but, split
from workdepth.figures.scales import TIME, Scale
from workdepth.figures.series import QUARTILES, mark
from workdepth.figures.sheet import Sheet, legend_of
from workdepth.figures.style import INK, Pen
from workdepth.results.store import Run

_FITTED = ("time_s", "counted_work", "published_work")
_LINES: dict[str, Pen] = {
    "counted_work": {"linestyle": "-", "color": "#0072b2"},
    "published_work": {"linestyle": "--", "color": INK},
}
_LEAST_POINTS = 3


@dataclass(frozen=True)
class Scan:
    name: str
    column: str
    scale: Scale
    setting: str = ""  # the one in which its generated graphs differ; or else it is an axis


SCANS = {
    "m": Scan("entries", "nnz", Scale("Entries m, at one mean degree"), "n|scale"),
    "k": Scan("width", "width", Scale("Width k", "{:.0f}".format, doubling=True)),
    "d": Scan("degree", "max_degree", Scale("Largest degree d"), "alpha"),
    "L": Scan("layers", "layers", Scale("Layers L, or the power", "{:.0f}".format, doubling=True)),
}


def _scanned(run: Run, scan: Scan) -> tuple[pd.DataFrame, list[str]]:
    """Our rows of each model's largest scan, and the columns that a scan holds fixed."""
    rows = run.with_metrics(*_FITTED[1:])
    rows, by = rows[rows["impl"] == "workdepth"], case_but(scan.column, "heads")
    if scan.setting:
        family = rows["graph"].str.replace(f"(?<=[:,])({scan.setting})=[^,]*,?", "", regex=True)
        rows, by = rows.assign(family=family), [*case_but("graph", "heads"), "family"]
    groups = rows.groupby(by, sort=False)
    # Of two scans, that on more entries says more: a small one is mostly the cost of a call.
    rows = rows.assign(points=groups[scan.column].transform("nunique"), scan=groups.ngroup())
    rows = rows[rows["points"] >= _LEAST_POINTS]
    largest = rows.sort_values(["nnz", "points"]).drop_duplicates("op", keep="last")
    return rows[rows["scan"].isin(largest["scan"])], by


def _exponents(rows: pd.DataFrame, x: str) -> dict[str, float]:
    """The slopes of least-squares lines on logarithmic axes."""
    fit = partial(np.polyfit, np.log(rows[x].to_numpy(float)), deg=1)
    return {y: float(fit(np.log(rows[y].to_numpy(float)))[0]) for y in _FITTED}


def slopes(run: Run) -> pd.DataFrame:
    """For each model and scan, the exponents of its time and of its counted and published work."""
    fits = [
        {"op": op, "along": symbol} | _exponents(rows, scan.column)
        for symbol, scan in SCANS.items()
        for op, rows in _scanned(run, scan)[0].groupby("op", sort=False)
    ]
    return pd.DataFrame(fits, columns=["op", "along", *_FITTED])


def draw(symbol: str, run: Run) -> Figure | None:
    x = SCANS[symbol].column
    rows, by = _scanned(run, SCANS[symbol])
    if rows.empty:
        return None
    panels, note = split(rows, [axis for axis in by if axis != "layers"], 30)
    titles = "{}: {time_s:z.2f}; counted {counted_work:z.2f}, published {published_work:z.2f}"
    panels = [Panel(titles.format(p.title, **_exponents(p.rows, x)), p.rows) for p in panels]
    legend = legend_of(panels) | {name.replace("_", " "): pen for name, pen in _LINES.items()}
    guide = (
        f"Each title gives the exponent of {symbol} fitted to the time, then to the work."
        " The lines of work are scaled to pass through the first point."
    )
    sheet = Sheet(SCANS[symbol].scale, TIME, height=0.9)
    return sheet.draw(panels, partial(_draw_panel, x=x), legend, guide, QUARTILES, note)


def _draw_panel(axes: Axes, rows: pd.DataFrame, x: str) -> None:
    rows = rows.sort_values(x)
    mark(axes, rows, x, "time_s", vlines=("time_q1_s", "time_q3_s"))
    for work, pen in _LINES.items():
        scaled = rows[work] / rows[work].iloc[0] * rows["time_s"].iloc[0]
        axes.plot(rows[x].to_numpy(float), scaled.to_numpy(), gid=work, **pen)
    axes.update_datalim([(rows[x].iloc[0], rows["time_s"].iloc[0] * f) for f in (0.8, 2)])
