"""What edge cuts and vertex cuts send, with the lines that hashing is expected to follow."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from workdepth.display import text
from workdepth.figures import words
from workdepth.figures.panels import case_but, split
from workdepth.figures.scales import Scale
from workdepth.figures.series import each_series
from workdepth.figures.sheet import Sheet, legend_of
from workdepth.figures.style import Pen
from workdepth.results.store import Run

from .methods import by_method, joined

_EXPECTED: Pen = {"linestyle": "-", "linewidth": 1.1}
_UNCOMBINED: Pen = {"linestyle": "--", "linewidth": 0.9}
_PARTS = Scale("Parts", doubling=True)
_SENT = Scale("Sent per layer and stored entry", text.size)
_NOTE = (
    "Markers are counted, and solid lines are the formulas of the two hashed methods. An edge cut"
    " sends a vertex once to each part that reads it; uncombined, once along each cut edge."
    " A vertex cut sends values to mirrors, and partial sums back."
)


def by_exponent(run: Run) -> Figure | None:
    rows = _partitions(run).query("origin == 'synthetic' and alpha > 0")
    family = rows["graph"].str.replace(r",? ?alpha=[\d.]+", "", regex=True)
    rows = rows.assign(family=family.map(words.short_names(family)))
    scale = Scale("Exponent of the degrees", None)
    return _sent(rows, "alpha", scale, [*case_but("graph"), "family"])


def by_parts(run: Run) -> Figure | None:
    return _sent(_partitions(run), "parts", _PARTS, case_but("parts"))


def balance(run: Run) -> Figure | None:
    if (rows := _spanning(_partitions(run), "parts", case_but("parts"))).empty:
        return None
    panels, note = split(rows, case_but("parts"))
    sheet = Sheet(_PARTS, Scale("Entries of the fullest part, over the mean", words.times))
    guide = "An edge cut keeps a hub's row in one part."
    draw = partial(joined, x="parts", y="balance")
    return sheet.draw(panels, draw, legend_of(panels), guide, note)


def _partitions(run: Run) -> pd.DataFrame:
    rows = run.with_metrics("bytes_per_layer", "expected_bytes_per_layer", "balance")
    rows = rows[(rows["op"] == "partition") & (rows["bytes_per_layer"] > 0)]
    uncombined = run.with_metrics("uncombined_bytes").set_index("id")["uncombined_bytes"]
    return by_method(rows).assign(
        sent=rows["bytes_per_layer"] / rows["nnz"],
        expected=rows["expected_bytes_per_layer"] / rows["nnz"],
        uncombined=uncombined.reindex(rows["id"]).to_numpy() / rows["nnz"],
    )


def _spanning(rows: pd.DataFrame, x: str, by: Sequence[str]) -> pd.DataFrame:
    return rows[rows.groupby(list(by))[x].transform("nunique") > 2].sort_values(x, kind="stable")


def _sent(rows: pd.DataFrame, x: str, scale: Scale, by: Sequence[str]) -> Figure | None:
    if (rows := _spanning(rows, x, by)).empty:
        return None
    panels, note = split(rows, by)
    pens = legend_of(panels) | {"expected": _EXPECTED, "uncombined": _UNCOMBINED}
    return Sheet(scale, _SENT).draw(panels, partial(_draw_sent, x=x), pens, _NOTE, note)


def _draw_sent(axes: Axes, rows: pd.DataFrame, x: str) -> None:
    joined(axes, rows, x, "sent")
    if axes.get_xscale() == "linear":
        low, high = rows[x].min() - 1e-9, rows[x].max() + 1e-9
        ticks = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high)
        axes.set_xticks([at for at in ticks if low <= at <= high])
    for name, look, own in each_series(rows[rows["series"].str.startswith("random-")]):
        line = partial(axes.plot, own[x].to_numpy(float), label=name, color=look.colour)
        line(own["expected"].to_numpy(float), gid="expected", **_EXPECTED)
        line(own["uncombined"].to_numpy(float), gid="uncombined", **_UNCOMBINED)
