"""Work through an agenda, putting each row on disk as soon as it is measured."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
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
from .ledger import Ledger, Row
from .spec import Spec
from .workers import RowFailedError, Workers

Cases = dict[Spec, list[Entrant]]
MISHAPS = ("crashed", "timed_out", "out_of_memory")  # which another try may not meet


class Progress(Protocol):
    def begin(self, folder: Path, done: int, total: int) -> None: ...
    def doing(self, activity: str) -> None: ...
    def measured(self, row: Row) -> None: ...


def run_agenda(
    agenda: Agenda,
    out: Path | None,
    retry: bool,
    progress: Progress,
    measurer: "Callable[..., Measurer]",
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
        # Named after all that must not change: the same command resumes, and new code starts anew.
        identity = provenance.digest([machines, hashes, fingerprints])[:6]
        folder = out or Path("runs", f"{agenda.sweep.name}-{identity}")
        with results.open_store(folder) as store:
            store.require_same("code", results.code_hashes(store.run.table), hashes)
            store.require_same("contents", results.fingerprints(store.run.graphs), fingerprints)
            ledger = Ledger(store, {})
            for device, description in machines.items():
                ledger.note_machine(device, description)
            for leftover in folder.glob(f"{SCRATCH_PREFIX}*"):
                shutil.rmtree(leftover)
            missing = _missing(agenda.cases, ledger, retry)
            total, left = (sum(map(len, cases.values())) for cases in (agenda.cases, missing))
            progress.begin(folder, total - left, total)
            return folder, list(measurer(agenda, ledger, workers, progress).measure(missing))


def _describe(spec: Spec, workers: Workers) -> dict[str, Any]:
    return provenance.machine(None if spec.device == "cpu" else _ask_own(workers, spec, "describe"))


def _ask_own(workers: Workers, spec: Spec, method: str) -> Any:
    worker = workers["workdepth", spec.device, spec.threads]
    try:
        return worker.ask(HOUSEKEEPING_S, method, spec.device)
    except RowFailedError as failure:
        raise UsageError(f"device {spec.device} cannot be measured: {failure}") from None


def _missing(cases: Cases, ledger: Ledger, retry: bool) -> Cases:
    ids = {(spec, each): ledger.key(spec, each)["id"] for spec in cases for each in cases[spec]}
    table = ledger.store.run.table
    kept = table[~(retry & table["status"].isin(MISHAPS) & table["id"].isin(ids.values()))]
    if len(kept) < len(table):
        ledger.store.keep_only(kept)
    ledger.store.add([], [])  # so that an empty shard still has a table
    done = set(kept["id"])
    left = {spec: [each for each in cases[spec] if ids[spec, each] not in done] for spec in cases}
    return {spec: entrants for spec, entrants in left.items() if entrants}


@dataclass(frozen=True)
class Measurer:
    agenda: Agenda
    ledger: Ledger
    workers: Workers
    progress: Progress

    def measure(self, cases: Cases) -> Iterator[str]:
        """Yield the error of each graph that cannot be read."""
        for name, of_graph in groupby(cases, lambda spec: spec.graph):
            self.progress.doing(f"loading {name}")
            try:
                given = self._read(name)
            except graphs.GraphError as error:
                yield str(error)
                continue
            for (order, seed), specs in groupby(of_graph, lambda spec: (spec.order, spec.seed)):
                matrix, reorder_s = self._reordered(given, order, seed)
                for spec in specs:
                    for each in self._standings(spec, cases[spec], matrix):
                        outcome = each.columns | {"reorder_s": reorder_s}
                        self.progress.measured(
                            self.ledger.add(spec, each.entrant, matrix, outcome, each.rounds)
                        )

    def _read(self, name: str) -> Any:
        source = self.agenda.graphs[name]
        graph = graphs.read_graph(source.source, source.options)
        self.ledger.note_graph(name, source, graph)
        return graph.matrix

    def _reordered(self, matrix: Any, order: str, seed: int) -> tuple[Any, float]:
        if order == "given":
            return matrix, 0.0
        self.progress.doing(f"ordering by {order}")
        graphs.reorder(matrix[:8, :8], order, seed)  # compiling is not the order's cost
        start = perf_counter()
        return graphs.reorder(matrix, order, seed), perf_counter() - start

    def _standings(self, spec: Spec, entrants: list[Entrant], matrix: Any) -> Iterator[Standing]:
        profile, size = self._profile(spec), (*matrix.shape, matrix.nnz)
        self.progress.doing(f"{spec.op}, width {spec.width}, {spec.graph}")
        alone, installed, willing = memory_needed(spec, size, []), psutil.virtual_memory().total, []
        for entrant in entrants:
            if refusal := entrant.implementation.refusal(spec):
                yield Standing(entrant, {"status": "unsupported", "reason": refusal})
            elif alone > installed * (spec.parts if entrant.implementation.on_ranks else 1):
                reason = f"the inputs and their reference need {alone / 1e9:,.0f} GB"
                yield Standing(entrant, {"status": "out_of_memory", "reason": reason})
            else:
                willing.append(entrant)
        if willing:
            together = memory_needed(spec, size, willing) < 0.8 * min(
                profile.memory_bytes, installed
            )
            effort, scratch = self.agenda.sweep.effort, self.ledger.store.folder
            contest = self._contest(spec, matrix, profile, self.workers, effort, scratch, together)
            yield from contest.run(willing)

    def _contest(self, *fields: Any) -> Contest:
        return Contest(*fields)

    def _profile(self, spec: Spec) -> Profile:
        if not (profile := self.ledger.profile(spec)):
            self.progress.doing(f"finding the constants of the {spec.device}")
            profile = _ask_own(self.workers, spec, "profile")
            self.ledger.note_profile(spec, profile)
        return profile
