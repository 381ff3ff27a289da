"""Time against the width of the dense operand."""

from matplotlib.figure import Figure

from workdepth.results.store import Run

from . import curves
from .panels import case_but
from .scales import Scale


def draw(run: Run) -> Figure | None:
    scale = Scale("Width (values per row)", "{:.0f}".format, doubling=True)
    return curves.draw(run.table, "width", scale, case_but("width"), span=1)
