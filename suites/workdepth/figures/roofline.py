"""Arithmetic rate against intensity, under the ceilings that were measured on the machine."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workdepth.results.store import Json, Run, profile_key

from . import words
from .panels import HARDWARE, case_but, split
from .scales import Scale
from .series import QUARTILES, mark
from .sheet import Sheet, legend_of
from .style import INK, Pen

_BY = [*HARDWARE, "op", "dtype"]
_ROOFS: dict[str, Pen] = {
    "memory": {"linestyle": "-"},
    "cache": {"linestyle": "--", "linewidth": 0.6},
}


def draw(run: Run) -> Figure | None:
    rows = run.table[(run.table[["least_work", "least_bytes"]] > 0).all(axis="columns")]
    rows = rows.assign(
        profile=list(map(profile_key, *(rows[axis] for axis in HARDWARE))),
        intensity=rows["least_work"] / rows["least_bytes"],
        low=rows["least_work"] / rows["time_q3_s"] / 1e9,
        high=rows["least_work"] / rows["time_q1_s"] / 1e9,
    )
    rows = rows[rows["profile"].isin(run.profiles)]
    if rows.empty:
        return None
    panels, note = split(rows, _BY)
    pens = legend_of(panels) | {f"{name} roof": pen for name, pen in _ROOFS.items()}
    sources = " or ".join(sorted({run.profiles[key]["source"] for key in rows["profile"]}))
    legend = f"Work and bytes are the least that the operation needs. The roofs are {sources}."
    pooled = words.pooled(rows, case_but(*_BY))
    sheet = Sheet(Scale("Intensity (FLOP/byte)"), Scale("Rate (GFLOP/s)"))
    draw_panel = partial(_draw_panel, profiles=run.profiles)
    return sheet.draw(panels, draw_panel, pens, legend, QUARTILES, pooled, note)


def _draw_panel(axes: Axes, rows: pd.DataFrame, profiles: dict[str, Json]) -> None:
    profile = profiles[rows["profile"].iloc[0]]
    peak = profile["flops"] / 1e9 / (2 if rows["dtype"].iloc[0] == "float64" else 1)
    rates = {"memory": profile["bandwidth"] / 1e9}
    if profile.get("read"):
        rates["cache"] = max(profile["read"]) / 1e9
    ridge = peak / rates["memory"]
    ends = min(rows["intensity"].min(), ridge) / 2, max(rows["intensity"].max(), ridge) * 3
    for name, rate in rates.items():
        x = np.array([ends[0], np.clip(peak / rate, *ends), ends[1]])
        axes.plot(x, np.minimum(peak, rate * x), color=INK, gid=name, **_ROOFS[name])
    mark(axes, rows, "intensity", "gflop_per_s", vlines=("low", "high"))
    axes.set(xlim=ends)
    # The ceilings are written above the roof, where no point lies.
    axes.update_datalim([(1, peak * (peak / rows["gflop_per_s"].min()) ** 0.17)], updatex=False)
    bandwidths = ", ".join(f"{name} {rate:,.0f}" for name, rate in rates.items())
    ceilings = f"{peak:,.0f} GFLOP/s\n{bandwidths} GB/s"
    axes.text(0.03, 0.99, ceilings, transform=axes.transAxes, size=6, va="top")
