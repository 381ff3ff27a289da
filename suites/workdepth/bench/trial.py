"""One implementation on one case, in this process: set it up, check it, sample it."""

import gc
import zlib
from dataclasses import asdict
from time import perf_counter
from typing import Any

import numpy as np

from workdepth.implementations.registry import Entrant
from workdepth_kernels.cost import model
from workdepth_kernels.cost.counts import Cost
from workdepth_kernels.cost.profile import Profile

from .case import Arrays, Case
from .checking import check
from .rigs import Sample
from .sampling import BURST_S, WARM_UP_S, calls_per_sample


class WrongResultError(Exception):
    def __init__(self, fault: str, max_error: float = np.nan) -> None:
        super().__init__(fault)
        self.max_error = max_error


class Trial:
    """Raises `WrongResultError` on creation unless the first result is right."""

    def __init__(self, entrant: Entrant, arrays: Arrays) -> None:
        self.entrant, self.rig, self.case = entrant, arrays.rig, Case(arrays, entrant.params)
        arrays.out.fill(np.nan)
        with self.rig.watch_memory() as memory:
            start = perf_counter()
            self.call = entrant.implementation.set_up(self.case)
            if not callable(self.call):
                raise TypeError("the body is set-up, and must return the call to be timed")
            self.rig.synchronize()
            self.setup_s = perf_counter() - start
        self.setup_bytes, self.max_error, self.digests = memory.kept, 0.0, set[int]()
        self.ready_s = self.setup_s + self._checked_call()  # lazy libraries compile in this call
        self.call_s = 0.0

    def burst(self) -> list[Sample]:
        """Warm up, then sample for one turn."""
        cold, samples = self.case.cache == "cold", list[Sample]()
        gc.disable()
        try:
            start = perf_counter()
            while self.call_s < 10 * BURST_S:  # a longer call warms itself
                self.call_s = self.rig.sample(self.call, 1, False).time_s
                if perf_counter() - start > WARM_UP_S:
                    break
            calls, start = 1 if cold else calls_per_sample(self.call_s), perf_counter()
            while not samples or perf_counter() - start < BURST_S:
                samples.append(self.rig.sample(self.call, calls, cold))
        finally:
            gc.enable()
        return samples

    def conclude(self, profile: Profile) -> dict[str, Any]:
        """Check the result once more, and give this row's columns that are not timings."""
        clock_hz = self.rig.clock_hz()
        self._checked_call()
        with self.rig.watch_memory() as memory:
            self.call()
            self.rig.synchronize()
        return self._prediction(profile) | {
            "setup_s": self.setup_s,
            "setup_bytes": self.setup_bytes,
            "peak_bytes": memory.peak,
            "max_error": self.max_error,
            "repeatable": len(self.digests) == 1,
            "clock_hz": clock_hz,
        }

    def _checked_call(self) -> float:
        case, dataset = self.case, self.case.arrays.dataset
        case.out.fill(np.nan)  # so that a value that is never written is never right
        self.rig.synchronize()
        start = perf_counter()
        returned = self.call()
        self.rig.synchronize()
        elapsed = perf_counter() - start
        result = np.ascontiguousarray(self.rig.download(case.out if returned is None else returned))
        if result.dtype.hasobject:
            raise WrongResultError(f"the call returned a {type(returned).__name__}, not an array")
        digest = zlib.crc32(result.reshape(-1).view(np.uint8).data)
        if digest not in self.digests:
            precision = self.entrant.implementation.precision
            verdict = check(
                result, case.out.shape, dataset.reference, case.dtype, precision, dataset.exact
            )
            if verdict.fault:
                later = "on a later call, " if self.digests else ""
                raise WrongResultError(later + verdict.fault, verdict.max_error)
            self.max_error = max(self.max_error, verdict.max_error)
            self.digests.add(digest)
        return elapsed

    def _prediction(self, profile: Profile) -> dict[str, Any]:
        stated, cold = self.entrant.implementation.cost, self.case.cache == "cold"
        if stated is None:
            return {}
        cost = stated(self.case)
        if isinstance(cost, Cost):
            return asdict(model.from_cost(cost, self.case.problem, profile, cold))
        structure, config = cost
        prediction = model.predict(
            self.case.problem,
            structure,
            config,
            profile,
            cold,
            self.case.dense_layout == "column-major",
        )
        return asdict(prediction) | asdict(config)
