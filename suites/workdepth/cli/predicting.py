"""The command that predicts with no run. Each kind of prediction has a module that shows it."""

from typing import Annotated

import typer

from workdepth.errors import UsageError

from . import options as shared
from .options import AsJson, Device, axis, given, option

PREDICTED = "spmm", "sddmm", "gat", "segment", "softmax", "tracking"
LATENCY_S, LINK_BANDWIDTH = 2e-6, 25e9  # round figures for a 200 Gbit/s network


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
    op: Annotated[str, option(f"{', '.join(PREDICTED)}.", metavar="NAME")] = "spmm",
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
    fpga: Annotated[
        str | None, option("For tracking: xcku115 or xcvu13p. By default both.", metavar="NAME")
    ] = None,
    reuse: Annotated[
        list[int] | None,
        option("For tracking: a reuse factor. By default 1, 7 and 21.", metavar="N"),
    ] = None,
    devices: Annotated[int | None, option("Model SpMM on this many devices, up to 1,024.")] = None,
    latency: Annotated[
        float, option("With --devices: seconds a message.", show_default=True)
    ] = LATENCY_S,
    link_bandwidth: Annotated[
        float, option("With --devices: bytes a second into each.", show_default=True)
    ] = LINK_BANDWIDTH,
    as_json: AsJson = False,
    symmetric: shared.Symmetric = None,
    member: shared.Member = None,
    bipartite: shared.Bipartite = None,
    size_line: shared.SizeLine = None,
    header: shared.Header = None,
    columns: shared.Columns = None,
    names: shared.Names = None,
) -> None:
    """Predict each schedule's time, memory and binding term, or tracking's FPGA budget."""
    from workdepth.bench.sweep import checked

    from . import cluster, predicted_schedules, predicted_tracking

    if op not in PREDICTED:
        known = ", ".join(PREDICTED)
        raise UsageError(f"op: expected one of {known}; got {op!r}. Models are predicted in a run")
    for name, value in given(context).items():
        checked("", name, value)
    if op != "tracking" and (fpga is not None or reuse):
        raise UsageError("--fpga and --reuse are for the tracking network: add --op tracking")
    if devices is None and (latency, link_bandwidth) != (LATENCY_S, LINK_BANDWIDTH):
        raise UsageError("--latency and --link-bandwidth are for a cluster: add --devices")
    if devices is not None:
        cluster.show(context.params)
    elif op == "tracking":
        predicted_tracking.show(context.params)
    else:
        predicted_schedules.show(context.params)
