"""Every figure, in the order of the report. A new one is a module and an entry here."""

from collections.abc import Callable
from dataclasses import dataclass

from matplotlib.figure import Figure

from workdepth.results.store import Run

from . import (
    degrees,
    layouts,
    performance_profile,
    prediction,
    roofline,
    size,
    skew,
    speedup,
    width,
)


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    title: str
    draw: Callable[[Run], Figure | None]  # given a dressed run; None if it has nothing to show


CHARTS = (
    Chart("prediction", "Measured against predicted", prediction.draw),
    Chart("skew", "Time against skew, at a fixed size", skew.draw),
    Chart("width", "Time against width", width.draw),
    Chart("size", "Time against size", size.draw),
    Chart("speedup", "Speed-up over the fastest peer", speedup.draw),
    Chart("profile", "Performance profile", performance_profile.draw),
    Chart("roofline", "Roofline", roofline.draw),
    Chart("layouts", "Layouts and vertex orders", layouts.draw),
    Chart("degrees", "Degree distributions", degrees.draw),
)
