"""The peers in the vertex programs: SciPy, NumPy and igraph."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from workdepth.bench.case import Case
from workdepth.graphs.graph import Array
from workdepth.workloads.programs.als import plain_als
from workdepth.workloads.programs.cosegmentation import COUPLING, TOLERANCE, cosegment
from workdepth.workloads.programs.propagation import plain_propagation
from workdepth.workloads.programs.ranking import DAMPING
from workdepth.workloads.programs.ranking_operation import power_steps, scaled_links

from .registry import implementation
from .scipy_peers import peer

Call = Callable[[], Array]


@peer("pagerank", name="scipy")
def power_iteration(case: Case) -> Call:
    scaled, least_change = scaled_links(case.host), float(case.least_change[0])

    def iterate() -> tuple[int, Array]:
        steps = enumerate(power_steps(*scaled), 1)
        return next((count, ranks) for count, (ranks, change) in steps if change <= least_change)

    case.report(lambda: {"iterations": iterate()[0]})
    return lambda: iterate()[1]


@implementation("pagerank", name="igraph", role="peer", requires=["igraph"], extra="igraph")
def prpack(case: Case) -> Call:
    """It works in float64 to its own tolerance of 1e-10, which no argument changes."""
    import igraph
    from pyarrow import csv, table

    # From an array, igraph would make Python objects of every edge.
    with TemporaryDirectory() as folder:
        edges, path = case.host.tocoo(), str(Path(folder, "edges"))
        options = csv.WriteOptions(include_header=False, delimiter=" ")
        csv.write_csv(table({"from": edges.row, "to": edges.col}), path, options)
        graph = igraph.Graph.Read_Edgelist(path, directed=True)
    graph.add_vertices(case.rows - graph.vcount())
    return lambda: np.array(graph.pagerank(damping=DAMPING, implementation="prpack"))


@peer("als", name="numpy")
def als(case: Case) -> Call:
    return partial(plain_als, case.host, case.start)


@peer("cosegmentation", name="numpy")
def cosegmentation(case: Case) -> Call:
    smooth = partial(plain_propagation, case.host, coupling=COUPLING, tolerance=TOLERANCE)
    return partial(cosegment, case.colours, case.guess, smooth)
