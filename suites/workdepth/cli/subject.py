"""The problem, the graph and the machine that `predict` is asked about."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from workdepth import graphs
from workdepth.bench.agenda import problem_axes
from workdepth.errors import UsageError
from workdepth.forecast import profiles, schedules
from workdepth.graphs.graph import Matrix
from workdepth_kernels import prepare
from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.cost.structure import Structure, structure_of
from workdepth_kernels.problem import Problem

Options = Mapping[str, Any]  # the command's, by name


def problem(options: Options) -> Problem:
    return Problem(**problem_axes({name: options[name] for name in Problem._fields}))


def matrix(options: Options) -> Matrix | None:
    """The graph that was named, or None where only its statistics were given."""
    named = options["source"] or options["graph"]
    rows, entries = options["rows"], options["entries"]
    if named and rows is entries is options["alpha"] is None:
        reading = {name: options[name] for name in asdict(graphs.ReadOptions())}
        return graphs.read_graph(named, graphs.ReadOptions(**reading)).matrix
    if named or rows is None or entries is None:
        raise UsageError("give either a graph, or --rows and --entries")
    return None


def structure(options: Options) -> Structure:
    if (named := matrix(options)) is not None:
        return structure_of(prepare(named))
    return schedules.from_statistics(options["rows"], options["entries"], options["alpha"])


def title(problem: Problem, graph: Structure) -> str:
    return f"{problem.op}, width {problem.width}: {graph.rows:,} rows, {graph.nnz:,} entries"


def provenance(machine: Profile) -> str:
    return f"For {machine.name} ({machine.device}), from {profiles.CAVEATS[machine.source]}."
