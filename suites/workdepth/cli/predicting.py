"""Commands about the model."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from workdepth.errors import UsageError

from . import options as shared
from .options import AsJson, Device, axis, given, option


def predict(
    context: typer.Context,
    source: Annotated[
        str | None, typer.Argument(help="A file, a name or a generator spec.", metavar="GRAPH")
    ] = None,
    graph: Annotated[str | None, option("The same, as `run` spells it.")] = None,
    rows: Annotated[float | None, option("In place of a graph: its rows, such as 1e9.")] = None,
    entries: Annotated[
        float | None, option("Its entries, up to 1e11.", "--entries", "--nnz")
    ] = None,
    alpha: Annotated[
        float | None, option("Its power law's exponent. With none, equal rows.")
    ] = None,
    op: Annotated[str, option("spmm, sddmm, gat, segment, softmax.", metavar="NAME")] = "spmm",
    width: Annotated[int, option("Values in a dense row.", show_default=True)] = 64,
    heads: Annotated[int | None, option("GAT's heads, which share the width.")] = None,
    reduce: Annotated[str, axis("reduce")] = "sum",
    dtype: Annotated[str, axis("dtype")] = "float32",
    weighted: Annotated[
        bool, option("Whether SpMM has edge weights.", "--weighted/--unweighted")
    ] = True,
    device: Device = None,
    profile: Annotated[
        str | None, option("Another machine: h100, a100, a run or a profile file.")
    ] = None,
    as_json: AsJson = False,
    symmetric: shared.Symmetric = None,
    member: shared.Member = None,
    bipartite: shared.Bipartite = None,
    size_line: shared.SizeLine = None,
    header: shared.Header = None,
    columns: shared.Columns = None,
    names: shared.Names = None,
) -> None:
    """Predict each schedule's time, memory and binding term, with no run."""
    from workdepth import graphs
    from workdepth.bench.agenda import problem_axes
    from workdepth.bench.sweep import checked
    from workdepth.display.text import print_table, say, seconds, size
    from workdepth.forecast import profiles, schedules
    from workdepth_kernels import prepare
    from workdepth_kernels.cost.structure import structure_of
    from workdepth_kernels.problem import SCHEDULES, Problem
    from workdepth_kernels.structures import INDEX_LIMIT

    for name, value in given(context).items():
        checked("", name, value)
    if op not in SCHEDULES:
        raise UsageError(f"op: {op} is predicted only in a run; here {', '.join(SCHEDULES)} are")
    point = problem_axes({name: context.params[name] for name in Problem._fields})
    problem, machine = Problem(**point), profiles.find_profile(profile, device)
    if (named := source or graph) and rows is entries is alpha is None:
        reading = {name: context.params[name] for name in asdict(graphs.ReadOptions())}
        structure = structure_of(prepare(graphs.load_graph(named, **reading)))
    elif not named and rows is not None and entries is not None:
        structure = schedules.from_statistics(rows, entries, alpha)
    else:
        raise UsageError("give either a graph, or --rows and --entries")
    forecasts = schedules.forecast(problem, structure, machine)
    if as_json:
        about = {
            "machine": machine.name,
            "profile": machine.source,
            "max_degree": structure.max_degree,
        }
        print(json.dumps([about | point | each for each in forecasts], indent=1))
        return
    lines = [
        [
            each["schedule"] + " (default)" * each["is_default"],
            *(seconds(each["predicted_s"]), each["bound_by"], seconds(each["brent_s"])),
            *(f"{each['work']:.3g}", f"{each['depth']:,}", size(each["bytes"])),
            size(each["memory_bytes"]) + " (does not fit)" * (not each["fits"]),
        ]
        for each in forecasts
    ]
    title = f"{op}, width {width}: {structure.rows:,} rows, {structure.nnz:,} entries"
    print_table(
        title,
        ["schedule", "time", "bound by", "Brent", "work", "depth", "traffic", "memory"],
        lines,
    )
    say(f"For {machine.name} ({machine.device}), from {profiles.CAVEATS[machine.source]}.")
    if structure.nnz > INDEX_LIMIT:
        say("The kernels take at most 2**31 - 1 entries at once: this graph would run in parts.")


def calibrate(device: Device = None) -> None:
    """Measure this machine's constants anew. A run does so by itself the first time."""
    from workdepth.bench.rigs import measured_profile
    from workdepth.display.text import say, seconds, size
    from workdepth.extras import choose_device

    profile = measured_profile(choose_device(device)[0], again=True)
    say(f"{size(profile.bandwidth)}/s from memory, {profile.flops / 1e9:,.0f} GFLOP/s,")
    say(f"{seconds(profile.step_s)} a dependent step, {seconds(profile.launch_s)} a launch")
    say(f"Kept in {profile.path}")


def accuracy(
    folders: Annotated[list[Path], typer.Argument(help="Runs.", metavar="DIR...")],
) -> None:
    """Say how well the predictions and the choices of schedule held in finished runs."""
    import pandas as pd

    from workdepth.display.text import print_table
    from workdepth.forecast.accuracy import NEARLY, choices
    from workdepth.results.ranking import prediction_error
    from workdepth.results.store import read_run

    runs = [read_run(folder) for folder in folders]
    ours = pd.concat(run.table for run in runs).query("role == 'ours' and status == 'ok'")
    lines = [
        [
            device,
            op,
            len(rows),
            *(
                f"{share:.0%}"
                for column in ("predicted_s", "brent_s")
                for share in prediction_error(rows, column)
            ),
        ]
        for (device, op), rows in pd.concat([ours, ours.assign(op="all")]).groupby(
            ["device", "op"], sort=False
        )
    ]
    header = [
        "device",
        "op",
        "rows",
        "median error",
        "within 1.5x",
        "Brent: error",
        "Brent: within",
    ]
    print_table("Predicted against measured", header, lines)
    slowdowns = pd.concat(map(choices, runs))
    lines = [
        [name, len(each), f"{(each <= NEARLY).mean():.0%}", f"{each.max():.2f}x"]
        for name, each in slowdowns.items()
    ]
    print_table(
        "Choice of schedule", ["chooser", "cases", "within 10% of the best", "worst"], lines
    )
