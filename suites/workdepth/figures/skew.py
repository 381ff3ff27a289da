"""Time against the longest row at a fixed size, where whole rows hit the depth wall."""

import pandas as pd
from matplotlib.figure import Figure

from workdepth.display import text
from workdepth.results.store import Run

from . import curves
from .panels import case_but
from .scales import Scale

_ALIKE = 1.25  # sizes within this factor count as equal


def draw(run: Run) -> Figure | None:
    rows = run.table
    rows = rows.assign(size=_about(rows["rows"], "rows") + " and " + _about(rows["nnz"], "entries"))
    scale = Scale("Entries in the longest row")
    return curves.draw(rows, "max_degree", scale, [*case_but("graph"), "size"], span=2)


def _about(sizes: "pd.Series[int]", unit: str) -> "pd.Series[str]":
    """Gather sizes into classes, from the smallest up, and name each by its smallest."""
    names, least = {}, -1
    for size in sorted(sizes.unique()):
        least = size if size > least * _ALIKE else least
        names[size] = f"\N{ALMOST EQUAL TO}{text.count(least)}\N{NO-BREAK SPACE}{unit}"
    return sizes.map(names).astype(str)
