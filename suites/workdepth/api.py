"""Run a sweep from Python."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING, Any

import pandas as pd

from workdepth.bench.agenda import Agenda, draw_up
from workdepth.bench.rigs.load import Load
from workdepth.bench.runner import Measurer, run_agenda
from workdepth.bench.sweep import load_sweep
from workdepth.display.progress import RunProgress
from workdepth.graphs import GraphError
from workdepth.ranks.launch import joined
from workdepth.results.store import read_results

if TYPE_CHECKING:
    from workdepth.ranks.crew import Crew


def run(
    sweep: str | Path = "quick",
    *,
    out: str | Path | None = None,
    shard: str | None = None,
    retry_failed: bool = False,
    figures: bool = True,
    quiet: bool = False,
    ranks: bool | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Measure a sweep as `workdepth run` does, and return the folder's table.

    `options` are the command's, each a value or a list: `run(graph="cora", width=[16, 64])`.
    Functions marked with `@implementation` in the calling program take part. The table's
    `attrs["folder"]` says where it is stored. Under mpiexec, rank 0 gets the table and the
    others an empty one.
    """
    with joined(ranks) as crew:
        if crew and not crew.leads:
            return pd.DataFrame()
        agenda = draw_up(load_sweep(sweep, **options), crew.ranks if crew else None).shard(shard)
        wanted = Path(out) if out else None
        folder, unreadable = carry_out(agenda, wanted, retry_failed, figures, quiet, crew)
    if unreadable:
        raise GraphError("\n".join([*unreadable, f"Any other graphs' rows are in {folder}."]))
    table = read_results(folder)
    table.attrs["folder"] = str(folder)
    return table


def carry_out(
    agenda: Agenda,
    out: Path | None,
    retry: bool,
    figures: bool,
    quiet: bool = False,
    crew: "Crew | None" = None,
) -> tuple[Path, list[str]]:
    """Measure and draw. Return the folder, and why any graph could not be read."""
    measurer: Callable[..., Measurer] = Measurer
    if crew:
        from workdepth.ranks.measurer import RankMeasurer

        measurer = partial(RankMeasurer, crew=crew)
    with RunProgress(quiet) as progress:
        for notice in agenda.notices:
            progress.say(notice)
        load = Load()
        sleep(0.1)
        if disturbance := load.disturbance():
            progress.say(disturbance)
        folder, unreadable = run_agenda(agenda, out, retry, progress, measurer)
        if figures and len(read_results(folder)):
            from workdepth.figures import render

            progress.doing("drawing")
            render(folder)
    return folder, unreadable
