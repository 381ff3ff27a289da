"""Partitioning as an operation: any valid placement is right, and its metrics say how good."""

from math import log2

import numpy as np

from workdepth.bench.dataset import Dataset
from workdepth.bench.operation import Operation, Results, Verdict, misshapen
from workdepth.bench.spec import Spec
from workdepth.graphs.graph import Matrix
from workdepth.graphs.partitions import Partition, figures
from workdepth.graphs.partitions.methods import MOST_PARTS
from workdepth.graphs.partitions.placement import Ends
from workdepth.implementations.registry import Unsupported
from workdepth_kernels.cost.counts import INDEX_BYTES, Cost
from workdepth_kernels.cost.structure import Structure


def _pose(spec: Spec, graph: Matrix, random: np.random.Generator) -> Dataset:
    if spec.parts > MOST_PARTS:
        raise Unsupported(f"a partition has at most {MOST_PARTS:,} parts")
    return Dataset(graph, {}, {})


def _judge(results: Results, dataset: Dataset, spec: Spec, precision: str) -> Verdict:
    ends = Ends.of(dataset.matrix)
    for name, length in {"vertex_part": ends.vertices, "entry_part": len(ends.row)}.items():
        if fault := misshapen(results, name, (length,)):
            return Verdict(np.nan, fault)
        parts = results[name]
        if parts.dtype.kind not in "iu" or ((parts < 0) | (parts >= spec.parts)).any():
            return Verdict(np.nan, f"{name} must hold whole numbers from 0 to {spec.parts - 1}")
    owner, entry_part = results["vertex_part"], results["entry_part"]
    by_row, by_column = (ends.count(x[entry_part == owner[x]]) for x in (ends.row, ends.column))
    cuts_edges = by_row.sum() == len(entry_part)
    if not cuts_edges and not (by_row + by_column)[np.append(ends.row, ends.column)].all():
        return Verdict(np.nan, "rows are split, and a master lies with none of its vertex's edges")
    vertex_bytes = spec.width * spec.problem.item_bytes
    metrics = figures(Partition(ends, spec.parts, cuts_edges, owner, entry_part), vertex_bytes)
    if cuts_edges:  # as Pregel with no combiner, which is what PowerGraph was compared with
        apart = np.count_nonzero(entry_part != owner[ends.column])
        metrics["uncombined_bytes"] = int(apart) * vertex_bytes
    return Verdict(0.0, metrics=metrics)


def _least(spec: Spec, graph: Structure) -> Cost:
    """Read each entry and write its part."""
    return Cost(graph.nnz, 1 + log2(1 + graph.max_degree), 2 * INDEX_BYTES * graph.nnz)


OPERATIONS = {
    "partition": Operation(
        "a part for each vertex and each entry",
        ("width", "parts"),
        _pose,
        _judge,
        _least,
        lambda spec, rows, cols, nnz: 24 * (rows + cols + nnz),
    )
}
