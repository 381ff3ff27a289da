"""Time against the number of entries. Lines join only graphs generated alike but for size."""

from matplotlib.figure import Figure

from workdepth.results.store import Run

from . import curves
from .panels import case_but
from .scales import Scale
from .words import short_names

_SIZE_PARAMETER = r"(?<=[:,])(n|scale)=[^,]*,?"


def draw(run: Run) -> Figure | None:
    rows = run.table
    is_generated = rows["origin"] == "synthetic"
    family = rows["graph"].str.replace(_SIZE_PARAMETER, "", regex=True).str.rstrip(",:")
    family = family.where(is_generated, "real graphs")
    rows = rows.assign(family=family.map(short_names(family)), joined=is_generated)
    by = [*case_but("graph"), "family"]
    return curves.draw(rows, "nnz", Scale("Stored entries"), by, span=1.25)
