"""Every figure, in the order of the report. A new one is a module and an entry here."""

from collections.abc import Callable
from dataclasses import dataclass

from matplotlib.figure import Figure

from workdepth.results.store import Run

from . import prediction


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    title: str
    draw: Callable[[Run], Figure | None]  # given a dressed run; None if it has nothing to show


CHARTS = (Chart("prediction", "Measured against predicted", prediction.draw),)
