"""The command that cuts a graph into parts."""

import json
from typing import Annotated

import typer

from . import options as shared
from .options import AsJson, axis, given, option

_METHODS = "random-edge-cut, metis, random-vertex-cut, grid, greedy."


def partition(
    context: typer.Context,
    graph: Annotated[str, typer.Argument(help="A file, a name or a generator spec.")],
    parts: Annotated[int, option("How many parts.", show_default=True)] = 4,
    method: Annotated[str, option(_METHODS, metavar="NAME", show_default=True)] = "random-edge-cut",
    width: Annotated[int, option("Values in a dense row.", show_default=True)] = 64,
    dtype: Annotated[str, axis("dtype")] = "float32",
    seed: Annotated[int, option("Seeds the hashing and the order of the edges.")] = 0,
    as_json: AsJson = False,
    symmetric: shared.Symmetric = None,
    member: shared.Member = None,
    bipartite: shared.Bipartite = None,
    size_line: shared.SizeLine = None,
    header: shared.Header = None,
    columns: shared.Columns = None,
    names: shared.Names = None,
) -> None:
    """Cut a graph into parts, and show what that costs beside what hashing is expected to cost."""
    from workdepth import graphs
    from workdepth.bench.sweep import checked
    from workdepth.display.text import print_table, size
    from workdepth.graphs import partitions
    from workdepth.graphs.partitions.methods import check_request
    from workdepth_kernels.problem import ITEM_BYTES

    check_request(parts, method, seed)
    vertex_bytes = checked("", "width", width) * ITEM_BYTES[checked("", "dtype", dtype)]
    request = {"parts": parts, "method": method, "width": width, "dtype": dtype, "seed": seed}
    read = graphs.read_graph(
        graph, graphs.ReadOptions(**given(context, "graph", "as_json", *request))
    )
    cut = partitions.partition(read.matrix, parts, method, seed)
    figures = partitions.figures(cut, vertex_bytes)
    hashing = "random-edge-cut" if cut.cuts_edges else "random-vertex-cut"
    if as_json:
        about = {"graph": read.name, "vertices": cut.ends.vertices, "nnz": int(read.matrix.nnz)}
        print(json.dumps(about | request | figures | {"expected_of": hashing}, indent=1))
        return
    shown = {
        "replication": ("replicas of a vertex", "{:.3f}".format),
        "cut_fraction": ("edges cut" if cut.cuts_edges else "vertices cut", "{:.1%}".format),
        "balance": ("fullest part over the mean", "{:.3f}".format),
        "bytes_per_layer": (f"sent per layer, width {width}", size),
    }
    lines = [
        [label, say(figures[name]), say(figures[f"expected_{name}"])]
        for name, (label, say) in shown.items()
    ]
    print_table(f"{read.name}, parts {parts}", ["", method, f"expected of {hashing}"], lines)
