"""Measure all the entrants of one case side by side."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np

from workdepth.implementations.registry import Entrant, Unsupported
from workdepth_kernels.cost.profile import Profile

from .catalogue import OPERATIONS
from .rigs import Sample
from .sampling import Effort, is_enough
from .spec import Spec
from .workers import RowFailedError, Worker, Workers

SCRATCH_PREFIX = ".inputs-"
HOUSEKEEPING_S = 900.0  # for importing and loading, which are not the entrant's doing


@dataclass(eq=False)
class Standing:
    entrant: Entrant
    columns: dict[str, Any] = field(default_factory=dict)  # has a status once it is over
    rounds: list[list[Sample]] = field(default_factory=list)
    first_ready_s: float = 0.0
    spent_s: float = 0.0


@dataclass
class Contest:
    spec: Spec
    matrix: Any
    profile: Profile
    workers: Workers
    effort: Effort
    scratch: Path
    together: bool  # whether memory holds all the entrants at once, so that they can take turns
    _inputs: Path = field(init=False)  # the staged dataset's folder

    def run(self, entrants: Sequence[Entrant]) -> Iterator[Standing]:
        """Yield each entrant's standing as soon as it is final."""
        standings = [Standing(entrant) for entrant in entrants]
        try:
            if OPERATIONS[self.spec.op].probe:
                with self._staged(exact=True):
                    yield from self._each(standings, self._probe)
            with self._staged(exact=False):
                for heat in [standings] if self.together else [[each] for each in standings]:
                    yield from self._each(heat, self._enter)
                    while heat := _running(heat):
                        yield from self._each(heat, self._round)
                        heat = heat[1:] + heat[:1]  # so that none always follows the same one
        except (MemoryError, OSError, Unsupported) as error:
            for standing in _running(standings):
                standing.columns = (
                    {"status": "unsupported", "reason": str(error)}
                    if isinstance(error, Unsupported)
                    else {"status": "out_of_memory", "reason": f"making the inputs: {error}"}
                )
                yield standing

    def _each(
        self, standings: list[Standing], step: Callable[[Standing], None]
    ) -> Iterator[Standing]:
        """Take a step for each that is still running, and yield those that it finishes."""
        for standing in _running(standings):
            try:
                step(standing)
            except RowFailedError as failure:
                standing.columns, standing.rounds = failure.columns, []
            if "status" in standing.columns:
                yield standing

    def _probe(self, standing: Standing) -> None:
        """Set up and check on small integers. This first meeting also pays for compilation."""
        standing.first_ready_s = self._ask(standing, "probe")

    def _enter(self, standing: Standing) -> None:
        ready_s = self._ask(standing, "enter")
        if standing.first_ready_s:
            standing.columns["compile_s"] = max(0, standing.first_ready_s - ready_s)

    def _round(self, standing: Standing) -> None:
        start = perf_counter()
        standing.rounds.append(self._ask(standing, "burst"))
        standing.spent_s += perf_counter() - start
        times = [[sample.time_s for sample in samples] for samples in standing.rounds]
        if is_enough(times, standing.spent_s, self.effort):
            samples = [sample for each in standing.rounds for sample in each]
            concluded = self._ask(standing, "conclude", self.profile)
            standing.columns |= concluded | timing_columns(samples)

    def _ask(self, standing: Standing, method: str, *arguments: Any) -> Any:
        implementation = standing.entrant.implementation
        worker = self.workers[implementation.pool, self.spec.device, self.spec.threads]
        if not self.together:
            self._unload(keep=worker)
        for request in (("require", implementation.requires), ("load", self.spec, self._inputs)):
            if request not in worker.holds:
                worker.ask(HOUSEKEEPING_S, *request)
                worker.holds.add(request)
        return worker.ask(self.effort.timeout_s, method, standing.entrant, *arguments)

    @contextmanager
    def _staged(self, exact: bool) -> Iterator[None]:
        with TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=self.scratch) as folder:
            OPERATIONS[self.spec.op].dataset(self.spec, self.matrix, exact).save(Path(folder))
            self._inputs = Path(folder)
            yield
            self._unload()

    def _unload(self, keep: Worker | None = None) -> None:
        loaded = "load", self.spec, self._inputs
        for worker in self.workers.values():
            if worker is not keep and loaded in worker.holds:
                worker.holds.remove(loaded)
                with suppress(RowFailedError):
                    worker.ask(HOUSEKEEPING_S, "unload")


def _running(standings: list[Standing]) -> list[Standing]:
    return [each for each in standings if "status" not in each.columns]


def timing_columns(samples: Sequence[Sample]) -> dict[str, Any]:
    times, host_times = np.transpose(samples)
    low, middle, high = np.quantile(times, [0.25, 0.5, 0.75])
    return {
        "status": "ok",
        "time_s": middle,
        "time_q1_s": low,
        "time_q3_s": high,
        "samples": len(times),
        "host_s": np.median(host_times),
    }
