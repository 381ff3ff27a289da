"""The command for a short visit to a GPU."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from workdepth.errors import UsageError

from .options import option


def gpu(
    stage: Annotated[
        list[str] | None, option("Only these: check, sanitize, calibrate, sweep, tiles.")
    ] = None,
    smoke: Annotated[
        bool, option("A short check, then us and cuSPARSE on one graph.", "--smoke")
    ] = False,
    sweep: Annotated[str | None, option("Another sweep, built in or a TOML file.")] = None,
    limit: Annotated[float | None, option("Seconds that each stage may take.", min=0)] = None,
    out: Annotated[Path, option("The working folder.", show_default=True)] = Path("runs/gpu"),
    archive: Annotated[Path | None, option("Its packed copy. By default OUT.tar.gz.")] = None,
) -> None:
    """Check, sanitize, calibrate and time the CUDA kernels, and pack the results.

    Each stage has its own processes and time limit. The same command again measures only what is
    missing.
    """
    from workdepth.display.summaries import print_ranking
    from workdepth.display.text import say
    from workdepth.extras import choose_device
    from workdepth.gpu import findings
    from workdepth.gpu.programme import programme
    from workdepth.gpu.stages import pack, run_stage
    from workdepth.results.store import Run, read_run

    def measured(name: str) -> Run | None:
        run = read_run(out / name) if (out / name / "results.csv").exists() else None
        return run if run and len(run.table) else None

    stages, outcomes = programme(out, sweep, smoke), []
    if unknown := set(stage or ()) - stages.keys():
        raise UsageError(f"stage: expected one of {', '.join(stages)}; got {min(unknown)!r}")
    choose_device("cuda")
    archive = archive or Path(f"{out.resolve()}.tar.gz")
    for folder in out, archive.parent:
        folder.mkdir(parents=True, exist_ok=True)
    for name in (name for name in stages if not stage or name in stage):
        limited = stages[name] if limit is None else replace(stages[name], limit_s=limit)
        for each in run_stage(limited, out):
            say(f"{each.step}: {each.status} after {each.seconds:.0f} s. {each.last_words}")
            outcomes.append(each)
        pack(out, archive)  # after each, in case the machine is taken away
    run = measured("sweep")
    if run:
        print_ranking(run.table)
    say(f"{', '.join(f'{each.step} {each.status}' for each in outcomes)}. Archive: {archive}")
    if run:
        findings.print_ratios(run)
    raise typer.Exit(1 if any(each.is_failure for each in outcomes) else 0)
