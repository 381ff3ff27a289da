"""Does dynamic scheduling reach an error in fewer updates than synchronous sweeps do?"""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workdepth.figures import words
from workdepth.figures.panels import case_but, split
from workdepth.figures.scales import Scale
from workdepth.figures.series import each_series
from workdepth.figures.sheet import Sheet, legend_of
from workdepth.figures.style import INK, Pen
from workdepth.results.store import Run

from . import dots

_SYNCHRONOUS = "workdepth-mapreduce"
# PowerGraph, and GraphLab under vertex consistency, keep to Pregel's schedule or very near it.
_DYNAMIC = [f"workdepth-{name}" for name in ("pregel", "graphlab-edge", "graphlab-priority")]
_SCHEDULES = (
    "MapReduce is synchronous and skips nothing. Pregel is synchronous and skips vertices with no"
    " news. GraphLab also writes in place, and with priority runs the larger changes first."
)


def progress(run: Run) -> pd.DataFrame:
    """A row for each iteration, in the cases that have the synchronous engine and another."""
    rows = run.table[run.table["impl"].isin([_SYNCHRONOUS, *_DYNAMIC])]
    rows = rows.assign(is_baseline=rows["impl"] == _SYNCHRONOUS)
    cases = rows.groupby(case_but())["is_baseline"]
    rows = rows[cases.transform("any") & ~cases.transform("all")]
    steps = run.metrics.dropna(subset="step").pivot(
        index=["id", "step"], columns="metric", values="value"
    )
    curves = steps.reindex(columns=["updates_so_far", "error_so_far"]).dropna()
    return rows.merge(curves.reset_index(), on="id")


def updates_to_equal_error(run: Run) -> pd.DataFrame:
    """Each engine's first iteration at the least error that all in its case reach, with `ratio`."""
    rows, case = progress(run), case_but()
    rows = rows.assign(best=rows.groupby("id")["error_so_far"].transform("min"))
    rows = rows[rows["error_so_far"] <= rows.groupby(case)["best"].transform("max")]
    rows = rows.sort_values("step").drop_duplicates("id").sort_index()
    rows = rows.assign(baseline=rows["updates_so_far"].where(rows["is_baseline"]))
    baseline = rows.groupby(case)["baseline"].transform("max")
    return rows.assign(ratio=rows["updates_so_far"] / baseline)


def draw_ratios(run: Run) -> Figure | None:
    scale = Scale("Updates, as a multiple of MapReduce's", words.times)
    rows = updates_to_equal_error(run)
    note = f"To the least error that all reach. {_SCHEDULES}"
    note += " The published figure for ALS is 0.5." * ("als" in set(rows["op"]))
    return dots.draw(rows, "ratio", scale, case_but("op"), note)


def draw_pagerank(run: Run) -> Figure | None:
    return _draw_curves(run, "pagerank", Scale("L1 error", "{:.2g}".format))


def draw_als(run: Run) -> Figure | None:
    return _draw_curves(run, "als", Scale("Held-out RMSE", None))


def _draw_curves(run: Run, op: str, error: Scale) -> Figure | None:
    rows = progress(run)
    rows = rows[(rows["op"] == op) & (rows["error_so_far"] > 0)]
    if rows.empty:
        return None
    floors = run.with_metrics("bias_only_error").set_index("id")["bias_only_error"]
    rows = rows.assign(bias_only=rows["id"].map(floors)).drop_duplicates(
        [*case_but("parts"), "impl", "step"]
    )
    panels, note = split(rows, case_but("parts"), 9)
    pens = legend_of(panels, linestyle="-")
    if rows["bias_only"].notna().any():
        pens["biases only"] = {"linestyle": ":"}
    sheet = Sheet(Scale("Vertex updates"), error)
    return sheet.draw(panels, _draw_panel, pens, _SCHEDULES, note)


def _draw_panel(axes: Axes, rows: pd.DataFrame) -> None:
    for name, look, own in each_series(rows):
        pen: Pen = look.pen | {"linestyle": "-", "markevery": 0.15}
        axes.plot(own["updates_so_far"], own["error_so_far"], label=name, **pen)
    for floor in rows["bias_only"].dropna().unique():
        axes.axhline(floor, linestyle=":", color=INK)
