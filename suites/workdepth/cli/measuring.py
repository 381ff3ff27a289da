"""Commands that run kernels."""

from pathlib import Path
from typing import Annotated

import typer

from workdepth.errors import UsageError

from . import options as shared
from .options import Device, Folder, Plugins, axis, given, option

Texts = list[str] | None
Numbers = list[int] | None


def run(
    context: typer.Context,
    sweep: Annotated[str, typer.Argument(help="A built-in sweep, or a TOML file.")] = "quick",
    graph: Annotated[Texts, option("A file, a folder, a name or a generator spec.")] = None,
    op: Annotated[Texts, option("A kernel or a workload, as `list` shows.", metavar="NAME")] = None,
    width: Annotated[Numbers, option("Values in a dense row.")] = None,
    impl: Annotated[
        Texts, option("A name, a pattern like 'torch-*', ours, peers or plugins.")
    ] = None,
    device: Annotated[Texts, axis("device")] = None,
    plugin: Plugins = None,
    out: Annotated[Path | None, option("The results folder. By default one under runs/.")] = None,
    reduce: Annotated[Texts, axis("reduce")] = None,
    weighted: Annotated[
        bool | None, option("Whether SpMM has edge weights.", "--weighted/--unweighted")
    ] = None,
    heads: Annotated[Numbers, option("GAT's heads, which share the width.")] = None,
    layers: Annotated[Numbers, option("A model's layers, or its operator's power.")] = None,
    parts: Annotated[Numbers, option("The parts of a partition. Under mpiexec, the ranks.")] = None,
    phase: Annotated[Texts, axis("phase")] = None,
    dtype: Annotated[Texts, axis("dtype")] = None,
    layout: Annotated[Texts, axis("layout")] = None,
    dense_layout: Annotated[Texts, axis("dense_layout")] = None,
    order: Annotated[Texts, axis("order")] = None,
    cache: Annotated[Texts, axis("cache")] = None,
    threads: Annotated[Numbers, option("CPU threads for every contestant.")] = None,
    seed: Annotated[Numbers, option("Seeds the inputs and the random order.")] = None,
    timeout: Annotated[float | None, option("Seconds after which a kernel has hung.")] = None,
    max_time: Annotated[float | None, option("Seconds of sampling a row, at most.")] = None,
    shard: Annotated[str | None, option("Run every Nth case, from the Ith.", metavar="I/N")] = None,
    dry_run: Annotated[bool, option("List the cases and their memory.", "--dry-run")] = False,
    retry_failed: Annotated[
        bool, option("Try crashed, hung and out-of-memory rows again.", "--retry-failed")
    ] = False,
    figures: Annotated[bool, option("Whether to draw the figures and the report.")] = True,
    ranks: Annotated[
        bool | None, option("Whether to run as one MPI job. By default, under mpiexec.")
    ] = None,
    symmetric: shared.Symmetric = None,
    member: shared.Member = None,
    bipartite: shared.Bipartite = None,
    size_line: shared.SizeLine = None,
    header: shared.Header = None,
    columns: shared.Columns = None,
    names: shared.Names = None,
) -> None:
    """Check and time every implementation on every case of a sweep.

    Options override the sweep's axes, and may be repeated. The same command again measures only
    what is missing.
    """
    from workdepth import api
    from workdepth.bench.agenda import draw_up
    from workdepth.bench.sweep import load_sweep
    from workdepth.display import summaries, text
    from workdepth.ranks.launch import joined
    from workdepth.results.store import read_run

    own = "sweep", "out", "shard", "dry_run", "retry_failed", "figures", "ranks"
    try:
        with joined(ranks) as crew:
            if crew and not crew.leads:
                return
            swept = load_sweep(sweep, **given(context, *own))
            agenda = draw_up(swept, crew.ranks if crew else None).shard(shard)
            if dry_run:
                summaries.print_agenda(agenda)
                return
            folder, unreadable = api.carry_out(agenda, out, retry_failed, figures, crew=crew)
    except KeyboardInterrupt:
        text.say("Stopped. The finished rows are kept, and the same command goes on.", stderr=True)
        raise
    if len((measured := read_run(folder)).table):
        summaries.print_ranking(measured.table)
        summaries.print_outcomes(measured)
        text.say(f"Results: {folder / 'results.csv'}")
        if figures:
            text.say(f"Report:  {folder / 'report.html'}")
    if unreadable:
        raise UsageError("\n".join(unreadable))


def rerun(
    folder: Folder,
    row: Annotated[str, typer.Argument(help="The row's `id` in results.csv.")],
    plugin: Plugins = None,
    calls: Annotated[int, option("How many calls to make.", min=1, show_default=True)] = 100,
) -> None:
    """Run one row again in this process, for a profiler or a debugger. Stores nothing."""
    from workdepth.bench.alone import rerun_row
    from workdepth.display.text import say, seconds

    stored_s, now_s, is_same = rerun_row(folder, row, plugin or [], calls)
    stored = seconds(stored_s) + ("" if is_same else ", from other code")
    say(f"{seconds(now_s)} a call over {calls} calls; the table has {stored}")


def check(
    device: Device = None,
    quick: Annotated[bool, option("Leave out the cases of a million entries.", "--quick")] = False,
) -> None:
    """Run every kernel variant on the awkward cases, on this machine's devices."""
    from workdepth.bench.self_check import check_device
    from workdepth.display.text import say
    from workdepth.extras import choose_device

    chosen, notice = choose_device(device)
    if notice:
        say(notice)
    failed = 0
    for each in [chosen] if device else dict.fromkeys([chosen, "cpu"]):
        for label, faults in check_device(each, quick):
            verdict = (
                "skipped: too little memory" if faults is None else "WRONG" if faults else "ok"
            )
            say("\n    ".join([f"{each}: {label.replace('_', ' ')}: {verdict}", *(faults or [])]))
            failed += bool(faults)
    say(
        f"{failed} kinds of input went wrong."
        if failed
        else "All kernels agree with the reference."
    )
    raise typer.Exit(1 if failed else 0)
