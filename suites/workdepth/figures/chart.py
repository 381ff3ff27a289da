"""One kind of figure."""

from collections.abc import Callable
from dataclasses import dataclass

from matplotlib.figure import Figure

from workdepth.results.store import Run


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    title: str
    draw: Callable[[Run], Figure | None]  # given a dressed run; None if it has nothing to show
