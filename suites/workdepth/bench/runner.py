"""Work through an agenda, putting each row on disk as soon as it is measured."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field
from itertools import groupby
from pathlib import Path
from time import perf_counter
from typing import Any, Protocol

import psutil

from workdepth import graphs
from workdepth.errors import UsageError
from workdepth.implementations.registry import Entrant
from workdepth.results import store as results
from workdepth_kernels.cost.profile import Profile

from . import provenance
from .agenda import Agenda, memory_needed
from .contest import HOUSEKEEPING_S, SCRATCH_PREFIX, Contest, Standing
from .rows import Row, RowMaker, degree_rows, describe_graph, row_key
from .sampling import Effort
from .spec import Spec
from .sweep import Sweep
from .workers import RowFailedError, Workers

Cases = list[tuple[Spec, list[Entrant]]]


class Progress(Protocol):
    def begin(self, folder: Path, done: int, total: int) -> None: ...
    def doing(self, activity: str) -> None: ...
    def measured(self, row: Row) -> None: ...


def run_sweep(
    sweep: Sweep, agenda: Agenda, out: Path | None, progress: Progress
) -> tuple[Path, list[str]]:
    """Measure what the folder lacks. Return the folder, and why any graph could not be read."""
    sources = agenda.graphs.items()
    fingerprints = {name: graphs.fingerprint(each.source, each.options) for name, each in sources}
    hashes = {
        results.code_name(each.name, each.op, each.device): provenance.code_hash(each)
        for each in agenda.implementations
    }
    with closing(Workers()) as workers:
        by_device = {spec.device: spec for spec in agenda.cases}
        machines = {device: _describe(spec, workers) for device, spec in by_device.items()}
        names = {device: provenance.machine_name(each) for device, each in machines.items()}
        # Named after all that must not change: the same command resumes, and new code starts anew.
        folder = out or Path(
            "runs", f"{sweep.name}-{provenance.digest([names, hashes, fingerprints])[:6]}"
        )
        with results.open_store(folder) as store:
            held = store.run
            _require_same_machine(store, names)
            store.require_same("code", results.code_hashes(held.table), hashes)
            store.require_same("contents", results.fingerprints(held.graphs), fingerprints)
            kernels = {"kernel_hash": provenance.kernel_hash()}
            store.describe(
                machines={names[device]: each | kernels for device, each in machines.items()}
            )
            for leftover in folder.glob(f"{SCRATCH_PREFIX}*"):
                shutil.rmtree(leftover)
            session = _Session(agenda, sweep.effort, store, workers, names, progress)
            session.measure_missing()
    return folder, session.unreadable


def _describe(spec: Spec, workers: Workers) -> dict[str, Any]:
    if spec.device == "cpu":
        return provenance.host()
    return provenance.host() | {"gpu": _ask_own(workers, spec, "describe", spec.device)}


def _ask_own(workers: Workers, spec: Spec, method: str, *arguments: Any) -> Any:
    try:
        return workers["workdepth", spec.device, spec.threads].ask(
            HOUSEKEEPING_S, method, *arguments
        )
    except RowFailedError as failure:
        raise UsageError(f"device {spec.device} cannot be measured: {failure}") from None


def _require_same_machine(store: results.Store, names: dict[str, str]) -> None:
    table, host = store.run.table, provenance.host()
    for device, name in table[["device", "machine"]].drop_duplicates().itertuples(index=False):
        described = store.run.machines.get(name, {})
        if names.get(device, name) != name or any(
            described.get(part) != host[part] for part in host
        ):
            raise UsageError(
                f"{store.folder} holds results from another machine or other library versions"
                f" ({name}). They are kept: choose another --out"
            )


@dataclass
class _Session:
    agenda: Agenda
    effort: Effort
    store: results.Store
    workers: Workers
    machines: dict[str, str]  # by device
    progress: Progress
    unreadable: list[str] = field(default_factory=list)

    def measure_missing(self) -> None:
        done, cases = set(self.store.run.table["id"]), self.agenda.cases
        missing = [
            (
                spec,
                [
                    e
                    for e in entrants
                    if row_key(self.machines[spec.device], spec, e)["id"] not in done
                ],
            )
            for spec, entrants in cases.items()
        ]
        total = sum(map(len, cases.values()))
        self.progress.begin(self.store.folder, total - sum(len(each) for _, each in missing), total)
        self.store.add([], [])  # so that an empty shard still has a table
        for name, of_graph in groupby(
            (case for case in missing if case[1]), lambda case: case[0].graph
        ):
            self.progress.doing(f"loading {name}")
            source = self.agenda.graphs[name]
            try:
                graph = graphs.read_graph(source.source, source.options)
            except graphs.GraphError as error:
                self.unreadable.append(str(error))
                continue
            if name not in self.store.run.graphs:
                self.store.add_degrees(degree_rows(name, graph.matrix))
                self.store.describe(graphs={name: describe_graph(source, graph)})
            self._measure_graph(graph.matrix, list(of_graph))

    def _measure_graph(self, given: Any, cases: Cases) -> None:
        for (order, seed), of_order in groupby(cases, lambda case: (case[0].order, case[0].seed)):
            matrix, reorder_s = given, 0.0
            if order != "given":
                self.progress.doing(f"ordering by {order}")
                graphs.reorder(given[:8, :8], order, seed)  # compiling is not the order's cost
                start = perf_counter()
                matrix = graphs.reorder(given, order, seed)
                reorder_s = perf_counter() - start
            for spec, entrants in of_order:
                profile, described = self._profile(spec), self.store.run.graphs[spec.graph]
                make_row = RowMaker.of(
                    self.machines[spec.device], spec, described, matrix, profile, reorder_s
                )
                self.progress.doing(f"{spec.op}, width {spec.width}, {spec.graph}")
                for standing in self._standings(spec, entrants, matrix, profile):
                    row = make_row(standing.entrant, standing.columns)
                    samples = [
                        {"id": row["id"], "round": number, "time_s": sample.time_s}
                        for number, each in enumerate(standing.rounds)
                        for sample in each
                    ]
                    self.store.add([row], samples)
                    self.progress.measured(row)

    def _standings(
        self, spec: Spec, entrants: list[Entrant], matrix: Any, profile: Profile
    ) -> Iterator[Standing]:
        size, memory = (
            (*matrix.shape, matrix.nnz),
            min(profile.memory_bytes, psutil.virtual_memory().total),
        )
        alone, willing = memory_needed(spec, size, []), []
        for entrant in entrants:
            if refusal := entrant.implementation.refusal(spec):
                yield Standing(entrant, {"status": "unsupported", "reason": refusal})
            elif alone > psutil.virtual_memory().total:
                reason = f"the inputs and their reference need {alone / 1e9:,.0f} GB"
                yield Standing(entrant, {"status": "out_of_memory", "reason": reason})
            else:
                willing.append(entrant)
        if willing:
            together = memory_needed(spec, size, willing) < 0.8 * memory
            contest = Contest(
                spec, matrix, profile, self.workers, self.effort, self.store.folder, together
            )
            yield from contest.run(willing)

    def _profile(self, spec: Spec) -> Profile:
        key = results.profile_key(self.machines[spec.device], spec.device, spec.threads)
        if key not in self.store.run.profiles:
            self.progress.doing(f"finding the constants of the {spec.device}")
            profile = _ask_own(self.workers, spec, "profile", spec.device, False)
            self.store.describe(profiles={key: asdict(profile)})
        return Profile.from_json(self.store.run.profiles[key])
