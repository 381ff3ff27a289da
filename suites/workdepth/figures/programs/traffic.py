"""What each engine would send between workers, over a whole run."""

from matplotlib.figure import Figure

from workdepth.display import text
from workdepth.figures import words
from workdepth.figures.panels import case_but
from workdepth.figures.scales import Scale
from workdepth.results.store import Run

from . import dots

_STYLES = [f"workdepth-{name}" for name in ("mapreduce", "pregel", "graphlab-edge", "powergraph")]
_SCALES = {
    "messages": Scale("Messages between workers"),
    "message_bytes": Scale("Bytes between workers", text.size),
}


def draw(run: Run, metric: str) -> Figure | None:
    rows = run.with_metrics("updates", metric)
    rows = rows[rows["impl"].isin(_STYLES)]
    rows = rows[rows.groupby(case_but())["impl"].transform("size") > 1]
    parts = rows["parts"].unique().tolist()
    note = (
        "Over a whole run, so an engine that makes more updates sends more. Counted, not sent: the"
        " vertices are hashed to workers, or for PowerGraph the edges."
    )
    note += f" All: {words.plural(parts[0], 'part')}." if len(parts) == 1 else ""
    return dots.draw(rows, metric, _SCALES[metric], case_but("op"), note)
