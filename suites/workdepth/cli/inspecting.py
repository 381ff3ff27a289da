"""Commands that say what is there."""

import json
from dataclasses import fields
from typing import TYPE_CHECKING, Annotated

import typer

from workdepth.extras import install_line

from . import options as shared
from .options import AsJson, Plugins, given

if TYPE_CHECKING:
    from workdepth.implementations.registry import Implementation


def describe(
    context: typer.Context,
    graph: Annotated[str, typer.Argument(help="A file, a name or a generator spec.")],
    as_json: AsJson = False,
    symmetric: shared.Symmetric = None,
    member: shared.Member = None,
    bipartite: shared.Bipartite = None,
    size_line: shared.SizeLine = None,
    header: shared.Header = None,
    columns: shared.Columns = None,
    names: shared.Names = None,
) -> None:
    """Show a graph's size and skew, and how it was read."""
    from workdepth import graphs

    reading = graphs.ReadOptions(**given(context, "graph", "as_json"))
    described = graphs.describe(graphs.read_graph(graph, reading))
    if as_json:
        print(json.dumps(described, indent=1))
        return
    for key, value in described.items():
        for line in value if isinstance(value, list) else [value]:
            if line not in (None, ""):
                print(f"{key:18} {f'{line:.10g}' if isinstance(line, float) else line}")


def list_all(plugin: Plugins = None) -> None:
    """List the operations, implementations, sweeps, named graphs and generators."""
    from workdepth import graphs
    from workdepth.bench.catalogue import OPERATIONS
    from workdepth.bench.sweep import BUILT_IN, load_sweep
    from workdepth.display.text import print_table
    from workdepth.implementations.loading import implementations

    print_table(
        "Operations", ["name", "result"], [(name, op.formula) for name, op in OPERATIONS.items()]
    )
    by_name: dict[str, list[Implementation]] = {}
    for each in implementations(plugin or []):
        by_name.setdefault(each.name, []).append(each)
    lines = [
        (
            name,
            group[0].role,
            ", ".join(dict.fromkeys(each.op for each in group)),
            ", ".join(sorted({each.device for each in group})),
            _needs(group),
        )
        for name, group in by_name.items()
    ]
    print_table("Implementations", ["name", "role", "operations", "devices", "needs"], lines)
    print_table(
        "Sweeps", ["name", "shows"], [(name, load_sweep(name).description) for name in BUILT_IN]
    )
    named = [
        (name, each.kind, f"{each.nnz:,}" if each.nnz else "")
        for name, each in graphs.named_graphs().items()
    ]
    print_table(
        "Graphs (also snap:NAME, suitesparse:GROUP/NAME, ogb:NAME)",
        ["name", "kind", "entries"],
        named,
    )
    specs = [
        (
            f"{kind}:" + ",".join(f"{key}={value}" for key, value in each.defaults().items()),
            each.__doc__,
        )
        for kind, each in graphs.GENERATORS.items()
    ]
    print_table("Generators", ["spec, with its defaults", "graph"], specs)
    samplers = [
        (f"{kind}:{','.join(f'{key.name}={key.default}' for key in fields(each))}@GRAPH",)
        for kind, each in graphs.SAMPLERS.items()
    ]
    print_table("Mini-batches of a graph", ["spec, with its defaults"], samplers)


def _needs(namesakes: "list[Implementation]") -> str:
    """What to install for one name, and which of its operations run without that."""
    if not (lacking := [each for each in namesakes if each.missing]):
        return ""
    line = install_line(lacking[0].extra or " ".join(lacking[0].missing))
    ready = dict.fromkeys(each.op for each in namesakes if not each.missing)
    return f"nothing for {', '.join(ready)}; for the rest, {line}" if ready else line
