"""Write measurements into a run's folder, with the machine, profile and graph that they need."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from workdepth import graphs
from workdepth.errors import UsageError
from workdepth.implementations.registry import Entrant
from workdepth.results.schema import SCHEMA
from workdepth.results.store import Store, profile_key
from workdepth_kernels import PreparedGraph
from workdepth_kernels.cost import model
from workdepth_kernels.cost.profile import Profile
from workdepth_kernels.cost.structure import structure_of

from . import provenance
from .catalogue import OPERATIONS
from .checking import working_precision
from .rigs import Sample
from .spec import Spec
from .sweep import GraphSource

Row = dict[str, Any]
_GRAPH_COLUMNS = ("rows", "cols", "nnz", "max_degree", "alpha", "origin")


@dataclass(frozen=True)
class Ledger:
    store: Store
    machines: dict[str, str]  # the name of each device's machine

    def note_machine(self, device: str, description: dict[str, Any]) -> None:
        name, run = provenance.machine_name(description), self.store.run
        held = run.table[["device", "machine"]].drop_duplicates().itertuples(index=False)
        for held_device, held_name in held:
            is_this_host = provenance.host().items() <= run.machines.get(held_name, {}).items()
            if not is_this_host or (held_device == device and held_name != name):
                raise UsageError(
                    f"{run.folder} holds results from another machine or other library versions"
                    f" ({held_name}). They are kept: choose another --out"
                )
        self.machines[device] = name
        self.store.describe(
            machines={name: description | {"kernel_hash": provenance.kernel_hash()}}
        )

    def note_graph(
        self, name: str, source: GraphSource, graph: graphs.Graph, by_column: Any = None
    ) -> None:
        """`by_column` counts each column's entries, for a graph that lies on several ranks."""
        if name in self.store.run.graphs:
            return
        described = graphs.describe(graph)
        described |= {
            "alpha": graph.alpha or described["alpha"],
            "origin": "synthetic" if graphs.is_generated(source.source) else "real",
            "source": source.source,
            "options": asdict(source.options),
            "fingerprint": graphs.fingerprint(source.source, source.options),
        }
        self.store.add_degrees(_degree_rows(name, graph.matrix, by_column))
        self.store.describe(graphs={name: described})

    def note_profile(self, spec: Spec, profile: Profile) -> None:
        self.store.describe(profiles={self._profile_key(spec): asdict(profile)})

    def profile(self, spec: Spec) -> Profile | None:
        fields = self.store.run.profiles.get(self._profile_key(spec))
        return Profile.from_json(fields) if fields else None

    def key(self, spec: Spec, entrant: Entrant) -> Row:
        key = {"machine": self.machines[spec.device], **asdict(spec)}
        key |= {"impl": entrant.implementation.name, "config": entrant.config}
        return key | {"id": "r" + provenance.digest(key)}

    def add(
        self,
        spec: Spec,
        entrant: Entrant,
        matrix: Any,
        outcome: Row,
        rounds: Sequence[Sequence[Sample]],
    ) -> Row:
        """Store one row: `outcome`, with all that the case and the implementation say."""
        implementation, profile = entrant.implementation, self.profile(spec)
        graph = self.store.run.graphs[spec.graph]
        assert profile
        least = OPERATIONS[spec.op].least(
            spec, structure_of(PreparedGraph(matrix.indptr, None, None, matrix.shape[1]))
        )
        if implementation.on_ranks:  # one rank's share, since the profile is one rank's
            least = replace(least, work=least.work / spec.parts, bytes=least.bytes / spec.parts)
        per_second = 1e-9 / outcome.get("time_s", np.nan)
        row = {
            **self.key(spec, entrant),
            **{name: graph[name] for name in _GRAPH_COLUMNS},
            "role": implementation.role,
            "precision": working_precision(spec.dtype, implementation.precision),
            "gflop_per_s": least.work * per_second,
            "gb_per_s": least.bytes * per_second,
            "least_work": least.work,
            "least_bytes": least.bytes,
            "lower_bound_s": model.lower_bound_s(
                least, spec.problem, profile, spec.cache == "cold"
            ),
            "code_hash": provenance.code_hash(implementation),
            "schema": SCHEMA,
            **outcome,
        }
        samples = [
            {"id": row["id"], "round": number, "time_s": sample.time_s}
            for number, each in enumerate(rounds)
            for sample in each
        ]
        self.store.add([row], samples, _metric_rows(row))
        return row

    def _profile_key(self, spec: Spec) -> str:
        return profile_key(self.machines[spec.device], spec.device, spec.threads)


def _metric_rows(row: Row) -> list[Row]:
    return [
        row | {"metric": metric, "step": step, "value": float(value)}
        for metric, values in row.get("metrics", {}).items()
        for step, value in (enumerate(values) if np.ndim(values) else [(None, values)])
    ]


def _degree_rows(name: str, matrix: Any, by_column: Any) -> list[Row]:
    if by_column is None:
        by_column = np.bincount(matrix.indices, minlength=matrix.shape[1])
    return [
        {"graph": name, "axis": axis, "degree": degree, "count": count}
        for axis, degrees in {"rows": np.diff(matrix.indptr), "columns": by_column}.items()
        for degree, count in zip(*np.unique(degrees, return_counts=True), strict=True)
    ]
