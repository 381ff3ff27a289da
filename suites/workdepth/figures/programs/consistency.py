"""How many updates GraphLab can overlap, as a power law's hubs grow."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workdepth.figures.panels import case_but, split
from workdepth.figures.scales import Scale
from workdepth.figures.series import each_series, mark
from workdepth.figures.sheet import Sheet, legend_of
from workdepth.results.store import Run

_MODELS = [f"workdepth-graphlab-{name}" for name in ("vertex", "edge", "full")]
_NOTE = (
    "A step runs the waiting vertices of one colour. Its mean size is the most processors that a"
    " run could keep busy. A lower exponent means larger hubs."
)


def draw(run: Run) -> Figure | None:
    rows = run.with_metrics("updates", "steps")
    rows = rows[rows["impl"].isin(_MODELS) & rows["alpha"].notna()]
    by = [*case_but("graph"), "rows", "nnz"]
    rows = rows[rows.groupby(by)["alpha"].transform("nunique") > 1]
    if rows.empty:
        return None
    rows = rows.assign(parallelism=rows["updates"] / rows["steps"]).sort_values("alpha")
    sizes = [f"{n:,} vertices, {m:,} edges" for n, m in zip(rows["rows"], rows["nnz"], strict=True)]
    panels, note = split(rows.assign(size=sizes), [*case_but("graph"), "size"])
    sheet = Sheet(Scale("Exponent of the degrees", None), Scale("Updates in a step"))
    return sheet.draw(panels, _draw_panel, legend_of(panels), _NOTE, note)


def _draw_panel(axes: Axes, rows: pd.DataFrame) -> None:
    mark(axes, rows, "alpha", "parallelism")
    for name, look, own in each_series(rows):
        axes.plot(own["alpha"], own["parallelism"], color=look.colour, label=name)
