"""Speed-up over each case's fastest correct peer, graph by graph."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workdepth.results import ranking
from workdepth.results.schema import KERNELS
from workdepth.results.store import Run

from . import words
from .panels import case_but, split, unusual
from .scales import Scale
from .series import fastest_configs, mark
from .sheet import Sheet, legend_of
from .style import INK

_MOST_NAMES = 40
_SPEEDUP = Scale("Speed-up over fastest peer", words.times)


def draw(run: Run) -> Figure | None:
    rows, swept = fastest_configs(ranking.against_peers(run.table))
    if rows.empty:
        return None
    rows = rows.assign(
        low=rows["peer_time_s"] / rows["time_q3_s"], high=rows["peer_time_s"] / rows["time_q1_s"]
    )
    along = _axes_down_the_side(rows)
    lines = rows.drop_duplicates(along).sort_values(["op"] * ("op" in along) + ["nnz", *along])
    if len(lines) <= _MOST_NAMES:
        name = unusual if "op" in along else words.case
        names = [name(line, along) for line in lines.to_dict("records")]
        rows = rows.merge(lines[along].assign(y=range(len(lines))))
        sheet = Sheet(_SPEEDUP, Scale("", None), 0.15 + 0.15 * len(names), names=names)
    else:
        rows, sheet = rows.assign(y=rows["nnz"]), Sheet(_SPEEDUP, Scale("Stored entries"))
    panels, note = split(rows, case_but(*along))
    legend = "Right of the line is faster than every peer. Bars span the kernel's own quartiles."
    return sheet.draw(panels, _draw_panel, legend_of(panels), legend, swept, note)


def _axes_down_the_side(rows: pd.DataFrame) -> list[str]:
    """The graph, and the width and order too while the lines stay few. Others make panels."""
    along = ["graph"] if rows["graph"].nunique() > 1 else []
    workloads = set(rows["op"]) - set(KERNELS)
    if len(workloads) > 1 and rows.groupby(["op", "graph"]).ngroups <= _MOST_NAMES:
        # A panel for each workload would hold a point or two. Its own settings go with its name.
        fixed = [axis for axis in case_but("op", "graph") if axis not in ranking.varying(rows)]
        return ["op", *along, *(axis for axis in fixed if rows[axis].nunique() > 1)]
    for axis in ("width", "order"):
        if rows[axis].nunique() > 1 and rows.groupby([*along, axis]).ngroups <= _MOST_NAMES / 2:
            along.append(axis)
    return along or ["graph"]


def _draw_panel(axes: Axes, rows: pd.DataFrame) -> None:
    axes.axvline(1, color=INK, linewidth=0.7)
    axes.update_datalim([(0.9, 1), (1.5, 1)], updatey=False)
    mark(axes, rows, "speedup", "y", hlines=("low", "high"))
