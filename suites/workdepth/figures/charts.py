"""Every figure, in the order of the report. A new one is a module and an entry here."""

from collections.abc import Callable
from dataclasses import replace

from matplotlib.figure import Figure

from workdepth.results.schema import KERNELS
from workdepth.results.store import Run

from . import (
    degrees,
    layouts,
    models,
    partitioning,
    performance_profile,
    prediction,
    programs,
    ranks,
    roofline,
    sampling,
    size,
    skew,
    speedup,
    tracking,
    width,
)
from .chart import Chart


def _of_kernels(name: str, title: str, draw: Callable[[Run], Figure | None]) -> Chart:
    """A chart of single kernels on one device. Workloads and ranks have their own."""

    def draw_kernels(run: Run) -> Figure | None:
        rows = run.table[
            run.table["op"].isin(KERNELS) & ~run.table["impl"].str.startswith("ranks-")
        ]
        return draw(replace(run, table=rows)) if len(rows) else None

    return Chart(name, title, draw_kernels)


CHARTS = (
    *models.CHARTS,
    *sampling.CHARTS,
    *programs.CHARTS,
    *partitioning.CHARTS,
    *ranks.CHARTS,
    *tracking.CHARTS,
    Chart("prediction", "Measured against predicted", prediction.draw),
    _of_kernels("skew", "Time against skew, at a fixed size", skew.draw),
    _of_kernels("width", "Time against width", width.draw),
    _of_kernels("size", "Time against size", size.draw),
    Chart("speedup", "Speed-up over the fastest peer", speedup.draw),
    _of_kernels("profile", "Performance profile", performance_profile.draw),
    _of_kernels("roofline", "Roofline", roofline.draw),
    Chart("layouts", "Layouts and vertex orders", layouts.draw),
    _of_kernels("degrees", "Degree distributions", degrees.draw),
)
