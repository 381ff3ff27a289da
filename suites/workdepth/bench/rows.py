"""Assemble the rows of the results table."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from workdepth import graphs
from workdepth.implementations.registry import Entrant
from workdepth.results.schema import SCHEMA
from workdepth_kernels import PreparedGraph
from workdepth_kernels.cost import counts, model
from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.cost.structure import Structure, structure_of

from .provenance import code_hash, digest
from .spec import Spec
from .sweep import GraphSource

Row = dict[str, Any]


def row_key(machine: str, spec: Spec, entrant: Entrant) -> Row:
    key = {
        "machine": machine,
        **asdict(spec),
        "impl": entrant.implementation.name,
        "config": entrant.config,
    }
    return key | {"id": "r" + digest(key)}


def describe_graph(source: GraphSource, graph: graphs.Graph) -> Row:
    """What run.json keeps of a graph. Its exponent is the generator's, or else a fitted one."""
    described = graphs.describe(graph)
    return described | {
        "alpha": graph.alpha or described["alpha"],
        "origin": "synthetic" if source.source.partition(":")[0] in graphs.GENERATORS else "real",
        "source": source.source,
        "options": asdict(source.options),
        "fingerprint": graphs.fingerprint(source.source, source.options),
    }


def degree_rows(name: str, matrix: Any) -> list[Row]:
    degrees = {
        "rows": np.diff(matrix.indptr),
        "columns": np.bincount(matrix.indices, minlength=matrix.shape[1]),
    }
    return [
        {"graph": name, "axis": axis, "degree": degree, "count": count}
        for axis, each in degrees.items()
        for degree, count in zip(*np.unique(each, return_counts=True), strict=True)
    ]


@dataclass(frozen=True)
class RowMaker:
    """What all the rows of one case share."""

    machine: str
    spec: Spec
    graph: Row
    structure: Structure
    profile: Profile
    reorder_s: float

    @classmethod
    def of(
        cls,
        machine: str,
        spec: Spec,
        graph: Row,
        matrix: Any,
        profile: Profile,
        reorder_s: float = np.nan,
    ) -> Self:
        structure = structure_of(PreparedGraph(matrix.indptr, None, None, matrix.shape[1]))
        return cls(machine, spec, graph, structure, profile, reorder_s)

    def __call__(self, entrant: Entrant, outcome: Row) -> Row:
        spec, implementation = self.spec, entrant.implementation
        least = counts.least(spec.problem, self.structure)
        # Rates count the useful work and the least traffic, so that they rank as times do.
        per_second = 1e-9 / outcome.get("time_s", np.nan)
        return {
            **row_key(self.machine, spec, entrant),
            **{
                name: self.graph[name]
                for name in ("rows", "cols", "nnz", "max_degree", "alpha", "origin")
            },
            "role": implementation.role,
            "precision": implementation.precision or spec.dtype,
            "reorder_s": self.reorder_s,
            "gflop_per_s": least.work * per_second,
            "gb_per_s": least.bytes * per_second,
            "least_work": least.work,
            "least_bytes": least.bytes,
            "lower_bound_s": model.lower_bound_s(
                least, spec.problem, self.profile, spec.cache == "cold"
            ),
            "code_hash": code_hash(implementation),
            "schema": SCHEMA,
            **outcome,
        }
