"""Run a sweep from Python."""

from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from workdepth.bench.agenda import draw_up
from workdepth.bench.runner import run_sweep
from workdepth.bench.sweep import load_sweep
from workdepth.display.progress import RunProgress
from workdepth.graphs import GraphError
from workdepth.results.store import read_results


def run(
    sweep: str | Path = "quick",
    *,
    out: str | Path | None = None,
    shard: str | None = None,
    figures: bool = True,
    quiet: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Measure a sweep as `workdepth run` does, and return the folder's table.

    `options` are the command's, each a value or a list: `run(graph="cora", width=[16, 64])`.
    Functions marked with `@implementation` in the calling program take part. The table's
    `attrs["folder"]` says where it is stored.
    """
    loaded = load_sweep(sweep, **options)
    agenda = draw_up(loaded)
    agenda = agenda.shard(shard) if shard else agenda
    with RunProgress(quiet) as progress:
        for notice in agenda.notices + _busy_notice():
            progress.say(notice)
        folder, unreadable = run_sweep(loaded, agenda, Path(out) if out else None, progress)
        table = read_results(folder)
        if figures and not table.empty:
            from workdepth.figures import render

            progress.doing("drawing")
            render(folder)
    if unreadable:
        kept = [f"The other graphs' rows are in {folder}."] if len(table) else []
        raise GraphError("\n".join(unreadable + kept))
    table.attrs["folder"] = str(folder)
    return table


def _busy_notice() -> list[str]:
    """One core taken by something else is enough to stall every barrier of a thread pool."""
    busy = psutil.cpu_percent(0.1) / 100 * (psutil.cpu_count() or 1)
    return [f"Other programs keep {busy:.1f} cores busy, which will disturb the times."] * (
        busy > 0.5
    )
