"""One implementation on one case, on every rank at once: set it up, check it, sample it.

Each decision rests on numbers that all ranks share, or they would part ways and wait for ever.
"""

import gc
import zlib
from time import perf_counter
from typing import Any, cast

import numpy as np

from workdepth.bench.checking import ROUNDOFF
from workdepth.bench.rigs import Sample, get_rig
from workdepth.bench.sampling import BURST_S, calls_per_sample
from workdepth.bench.trial import WrongResultError
from workdepth.graphs.graph import Array
from workdepth.implementations.registry import Entrant
from workdepth.workloads.programs.ranking_operation import ERRORS

from .case import Posed, RankCase
from .reference import pick

_ROUNDINGS = 1000  # of the largest value, allowed to any value beyond one for each of its terms


class RankTrial:
    """Raises `WrongResultError` on creation, on every rank, unless the first result is right."""

    def __init__(self, entrant: Entrant, posed: Posed) -> None:
        self.posed, self.team, self.rig = posed, posed.team, get_rig(posed.spec.device)
        self.case, self.digests = RankCase(posed, entrant.params), set[int]()
        start = perf_counter()
        self.call = entrant.implementation.set_up(cast(Any, self.case))
        self.setup_s = float(self.team.most(perf_counter() - start))
        self.result: Any = None
        self._checked_call()

    def burst(self) -> list[Sample]:
        """Warm up, then sample for one turn."""
        cold = self.posed.spec.cache == "cold"
        gc.disable()
        try:
            call_s = self._sample(1, False).time_s
            calls = 1 if cold else calls_per_sample(call_s)
            count = 1 if cold else max(1, int(BURST_S / (calls * call_s)))
            return [self._sample(calls, cold) for _ in range(count)]
        finally:
            gc.enable()

    def conclude(self) -> dict[str, Any]:
        """Check once more, and give this row's columns that are not timings."""
        team, division = self.team, self.case.division
        team.sent_bytes = division.products = 0
        got, error = self._checked_call()
        mean_entries = team.total(division.entries) / team.size
        metrics: dict[str, Any] = {
            "sent_bytes": team.total(team.sent_bytes),
            "predicted_bytes": self.case.predicted_bytes() * division.products,
            "products": division.products,
            "balance": team.most(division.entries) / mean_entries if mean_entries else 1,
            "norm": self._norm(got),
        }
        columns: dict[str, Any] = {
            "setup_s": self.setup_s,
            "max_error": error,
            "repeatable": bool(team.most(len(self.digests)) == 1),
            "clock_hz": self.rig.clock_hz(),
        }
        if self.case.is_stale:  # a precision of its own keeps it from winning
            exact = self._own(self.posed.answer)
            metrics["stale_error"] = self._norm(got - exact) / (self._norm(exact) or 1)
            columns["precision"] = "stale"
        return columns | {"metrics": {name: float(value) for name, value in metrics.items()}}

    def _sample(self, calls: int, cold: bool) -> Sample:
        """From a barrier until the slowest rank is done. The host's clock sees the messages."""
        if cold:
            self.rig.sample(lambda: None, 1, cold)
        self.rig.synchronize()
        self.team.barrier()
        start = perf_counter()
        for _ in range(calls):
            self.call()
        self.rig.synchronize()
        slowest = float(self.team.most(perf_counter() - start)) / calls
        return Sample(slowest, slowest)

    def _checked_call(self) -> tuple[Array, float]:
        if self.result is not None:
            self.result.fill(np.nan)  # so that a value that is never written is never right
        self.result = self.call()
        got = np.array(self.rig.download(self.result), np.float64, order="C")
        self.digests.add(zlib.crc32(got.reshape(-1).view(np.uint8).data))
        wanted = self._own(self.case.answer())
        errors = np.nan_to_num(np.abs(got - wanted), nan=np.inf, posinf=np.inf)
        if self.posed.job.sums_errors:
            return got, self._judged_in_sum(errors)
        return got, self._judged_by_value(errors, wanted)

    def _judged_in_sum(self, errors: Array) -> float:
        error = float(self.team.total(errors.sum()))
        if error > ERRORS[self.posed.spec.dtype]:
            raise WrongResultError(f"it is off by {error:.3g} in L1", error)
        return error

    def _judged_by_value(self, errors: Array, wanted: Array) -> float:
        team, terms = self.team, self.posed.degree[self.case.division.rows, None]
        errors = errors / (float(team.most(np.abs(wanted).max(initial=0))) or 1)
        allowed = (_ROUNDINGS + terms) * ROUNDOFF[self.posed.spec.dtype]
        error = float(team.most(errors.max(initial=0)))
        if wrong := int(team.total(np.count_nonzero(errors > allowed))):
            fault = f"{wrong:,} values are off, by up to {error:.3g} of the largest"
            raise WrongResultError(fault, error)
        return error

    def _own(self, block: Array) -> Array:
        division, rows = self.case.division, self.posed.entries.shape[0]
        return pick(self.team, block, rows, division.rows, division.features)

    def _norm(self, own: Array) -> float:
        return float(np.sqrt(self.team.total(np.square(own).sum())))
