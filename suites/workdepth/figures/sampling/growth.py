"""The work of an epoch of mini-batches: markers are counted, and lines are the published forms."""

from dataclasses import replace
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workdepth.figures.panels import Panel, case_but, split
from workdepth.figures.scales import Scale
from workdepth.figures.series import each_series, mark
from workdepth.figures.sheet import Sheet, legend_of
from workdepth.figures.style import Look
from workdepth.figures.words import plural
from workdepth.results.store import Run

_WORK = Scale("Multiply-adds per epoch")
_LOOKS = {
    "graphsage": Look("#d55e00", "o", layer=3),
    "fastgcn": Look("#0072b2", "s"),
    "cluster-gcn": Look("#009e73", "^"),
}
_GUIDE = (
    "Markers are counted on an epoch's first batches and scaled to all of it. Lines are the"
    " formulas, for n vertices, L layers of width k and fan-out c: c^L n k² for neighbour sampling"
    " (GraphSAGE), c L n k² for layer sampling (FastGCN) and L n k² for subgraphs (Cluster-GCN)."
)


def against_layers(run: Run) -> Figure | None:
    return _draw(run, "layers", Scale("Layers", None), "fanout")


def against_fanout(run: Run) -> Figure | None:
    return _draw(run, "fanout", Scale("Fan-out", doubling=True), "layers")


def _draw(run: Run, x: str, scale: Scale, fixed: str) -> Figure | None:
    """A line of panels for each case, with one panel for each value of `fixed`."""
    rows = _counted(run)
    if rows.empty or rows[x].nunique() < 2:
        return None
    rows = rows.assign(look=rows["impl"].map(_LOOKS).fillna(rows["look"]))
    cases, note = split(rows, case_but("layers"), 4)
    panels = [
        Panel(", ".join(filter(None, [_title(case), _phrase(fixed, own[fixed].iloc[0])])), own)
        for case in cases
        for _, own in _with_range(case).rows.groupby(fixed)
    ]
    sheet = Sheet(scale, _WORK, columns=min(4, rows[fixed].nunique()))
    legend = legend_of(panels) | {"formula": {"linestyle": "-"}}
    return sheet.draw(panels, partial(_draw_panel, x=x), legend, _GUIDE, note)


def _counted(run: Run) -> pd.DataFrame:
    """A sampler that has no fan-out is repeated at each of the others'."""
    rows = run.with_metrics("epoch_work", "formula_work")
    swept = run.with_metrics("epoch_work", "formula_work", "fanout")
    fanouts = swept[["fanout"]].drop_duplicates()
    others = rows[~rows["id"].isin(swept["id"])].merge(fanouts, how="cross")
    return pd.concat([swept, others], ignore_index=True)


def _title(case: Panel) -> str:
    return case.title.removeprefix("epoch").removeprefix(", ")


def _phrase(axis: str, value: float) -> str:
    return plural(int(value), "layer") if axis == "layers" else f"fan-out {value:g}"


def _with_range(case: Panel) -> Panel:
    works = case.rows[["epoch_work", "formula_work"]].to_numpy()
    return replace(case, rows=case.rows.assign(least=works.min(), most=works.max()))


def _draw_panel(axes: Axes, rows: pd.DataFrame, x: str) -> None:
    rows = rows.sort_values(x)
    mark(axes, rows, x, "epoch_work")
    for name, look, own in each_series(rows):
        xs, formula = own[x].to_numpy(float), own["formula_work"].to_numpy()
        axes.plot(xs, formula, label=name, color=look.colour, gid="predicted")
    axes.set_ylim(rows["least"].iloc[0] / 1.5, rows["most"].iloc[0] * 1.5)
    if x == "layers":
        axes.locator_params("x", integer=True)
