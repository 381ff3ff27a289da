"""The graph and the machine that `predict` is asked about."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from workdepth import graphs
from workdepth.errors import UsageError
from workdepth.forecast import profiles, schedules
from workdepth.graphs.graph import Matrix
from workdepth_kernels import prepare
from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.cost.structure import Structure, structure_of

Options = Mapping[str, Any]  # the command's, by name


def matrix(options: Options) -> Matrix | None:
    """The graph that was named, or None where only its statistics were given."""
    named, rows, entries = (
        options["source"] or options["graph"],
        options["rows"],
        options["entries"],
    )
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


def provenance(machine: Profile) -> str:
    return f"For {machine.name} ({machine.device}), from {profiles.CAVEATS[machine.source]}."
